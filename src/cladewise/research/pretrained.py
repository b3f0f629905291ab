"""Run pretrained networks: in transformers, without their own code, or as the product's graph."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from cladewise.encoders.cache import Cache, key_of
from cladewise.encoders.encoder import Encoder
from cladewise.encoders.graph.build import build_graph
from cladewise.encoders.graph.precision import fastest_precision
from cladewise.encoders.recipe import Recipe
from cladewise.encoders.weights.find import find_checkpoint
from cladewise.encoders.weights.model_files import check_not_gated, hub, repository_and_revision
from cladewise.locations import cache_folder
from cladewise.records.errors import CladewiseError


@contextmanager
def loading(name: str) -> Iterator[Any]:
    """Yield the transformers module, and turn its failures into advice."""
    hub()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, ImportError) as error:
        check_not_gated(name, error)
        cause = str(error).strip().partition("\n")[0]
        raise CladewiseError(
            f"Cannot load the model {name}: {cause}\nCheck the name and the connection."
        ) from None


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether this is a processor with instructions for it. The others emulate it, slowly."""
    return device.type == "cpu" and fastest_precision(cache_folder(), int8=False).floats == "bf16"


def load(kind: Any, name: str, **options: Any) -> Any:
    """`name` is a folder or a hub id, which may end in @ and a commit."""
    source, revision = (name, None) if Path(name).is_dir() else repository_and_revision(name)
    return kind.from_pretrained(
        source, revision=revision or "main", trust_remote_code=False, **options
    )


def load_model(kind: Any, name: str, device: torch.device, exact: bool = False) -> Any:
    """Unless it is `exact`, it is in bfloat16 on a processor that is quick at that."""
    on_processor = torch.bfloat16 if not exact and has_fast_bfloat16(device) else torch.float32
    precision = on_processor if device.type == "cpu" else "auto"
    return load(kind, name, dtype=precision, use_safetensors=True).to(device).eval()


def digest_of(tensors: Iterable[torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def device_named(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise CladewiseError(
            "PyTorch finds no CUDA device. Install its CUDA build, or leave out `device` cuda."
        )
    return torch.device(name)


class TokenGraph(Encoder):
    """The product's graph, cut short to give the tokens after `depth` blocks.

    `digest` covers those blocks' weights.
    """

    def __init__(self, name: str, digest: str, depth: int, recipe: Recipe, cache: Cache) -> None:
        super().__init__(name, key_of(digest, depth).hex(), recipe, cache, exact=True, device="cpu")
        self._depth = depth

    def _build(self, path: Path, weight_limit: int) -> None:
        build_graph(path, find_checkpoint(self._name), self._recipe, weight_limit, self._depth)
