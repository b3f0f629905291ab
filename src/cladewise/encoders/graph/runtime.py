"""Run a graph on one photo at a time, from as many threads as there are cores.

A stream for each core is faster than a batch shared between cores, and no photo can affect another.
"""

import queue
import threading
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cladewise.encoders.cache import Cache, key_of
from cladewise.encoders.graph.processor import core_count, openvino, runtime_identity
from cladewise.encoders.graph.store import stored_graph
from cladewise.records.errors import CladewiseError
from cladewise.records.machine_faults import check_memory

_PROVIDERS = {"cuda": "CUDAExecutionProvider", "onnxruntime": "CPUExecutionProvider"}

Outputs = list[NDArray[np.float32]]


class Runner(Protocol):
    side: int  # The height of the photo that the graph takes, in pixels.

    def __call__(self, pixels: NDArray[np.uint8]) -> Outputs: ...


class OpenVinoRunner:
    """With a `cache`, the compiled graph is kept beside the graph. Compiling takes most of the time
    to a first answer in int8, and little in floating point."""

    _first_call = threading.Lock()
    _is_set_up = False

    def __init__(self, graph: Path, float_type: str = "f32", cache: Cache | None = None) -> None:
        settings = {
            "INFERENCE_PRECISION_HINT": float_type,
            "NUM_STREAMS": core_count(),
            "INFERENCE_NUM_THREADS": core_count(),
            # Pinned threads would pile up on the same cores when two commands run at once.
            "ENABLE_CPU_PINNING": False,
        }
        core = openvino().Core()
        check_memory()
        if cache is None:
            model = core.compile_model(graph, "CPU", settings)
        else:
            # The model uses these very bytes as its weights, so they must outlive it.
            self._compiled = np.fromfile(_compiled(core, graph, settings, cache), np.uint8)
            compiled = openvino().Tensor(self._compiled, shared_memory=True)
            model = core.import_model(compiled, "CPU", settings)
        self.side = int(model.input().shape[0])
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(core_count()):
            self._idle.put(model.create_infer_request())

    def __call__(self, pixels: NDArray[Any]) -> Outputs:
        # OpenVINO's Python binding sets itself up in its first call, and deadlocks if a second
        # thread calls meanwhile.
        with OpenVinoRunner._first_call:
            if not OpenVinoRunner._is_set_up:
                outputs = self._infer(pixels)
                OpenVinoRunner._is_set_up = True
                return outputs
        return self._infer(pixels)

    def _infer(self, pixels: NDArray[Any]) -> Outputs:
        request = self._idle.get()
        try:
            return [np.asarray(output, np.float32) for output in request.infer([pixels]).to_tuple()]
        finally:
            self._idle.put(request)


def _compiled(core: Any, graph: Path, settings: dict[str, object], cache: Cache) -> Path:
    """OpenVINO's own cache would not notice damaged weights."""

    def build(path: Path) -> None:
        path.write_bytes(core.compile_model(graph, "CPU", settings).export_model().getbuffer())

    key = key_of(runtime_identity(), settings["INFERENCE_PRECISION_HINT"]).hex()[:16]
    return stored_graph(graph.with_name(f"compiled-{key}"), cache, build, "graph.blob")


class OnnxRuntimeRunner:
    def __init__(self, graph: Path, device: str, exact: bool = False) -> None:
        check_device(device)
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        provider = _PROVIDERS[device]
        # By default, CUDA's matrix products keep only 10 bits of each number.
        settings = {"use_tf32": "0"} if exact and device == "cuda" else {}
        check_memory()
        self._session = onnxruntime.InferenceSession(str(graph), options, [(provider, settings)])
        self.side = int(self._session.get_inputs()[0].shape[0])
        # Left alone, ONNX Runtime falls back to the processor with only a warning.
        if provider not in self._session.get_providers():
            raise CladewiseError(
                "ONNX Runtime could not start CUDA. Install the CUDA and cuDNN versions that "
                "onnxruntime-gpu needs, or leave out `device` cuda."
            )

    def __call__(self, pixels: NDArray[np.uint8]) -> Outputs:
        return [
            np.asarray(output, np.float32) for output in self._session.run(None, {"pixels": pixels})
        ]


def check_device(device: str) -> None:
    """Refuse a device that cannot work, before anything slow is done."""
    if device == "cpu":
        return
    if device not in _PROVIDERS:
        raise CladewiseError(f"There is no device '{device}'. Choose cpu, cuda or onnxruntime.")
    extra = f"In the Cladewise folder, run: pip install '.[{device}]'"
    try:
        import onnxruntime
    except ImportError:
        raise CladewiseError(f"`device` {device} needs ONNX Runtime. {extra}") from None
    onnxruntime.disable_telemetry_events()
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise CladewiseError(f"This build of ONNX Runtime has no CUDA. Uninstall it. {extra}")
    if device == "cuda":
        onnxruntime.preload_dlls()
