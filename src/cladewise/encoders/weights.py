"""Find an encoder's weights, in a folder or on the Hugging Face hub."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from cladewise.records.errors import CladewiseError

DEFAULT_ENCODER = "facebook/dinov2-small"
_FILES = ("config.json", "model.safetensors")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Checkpoint:
    """A DINOv2 model in transformers' layout."""

    weights: Path
    width: int
    blocks: int
    heads: int
    patch: int
    registers: int
    epsilon: float


def portable_name(name: str) -> str:
    """A hub id as it is; a folder as an absolute path, which works from anywhere."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def find_checkpoint(name: str) -> Checkpoint:
    """The hub is asked only for files that are not yet on this computer."""
    config_file = _fetch(name, _FILES[0])
    try:
        config = json.loads(config_file.read_bytes())
        if config["model_type"] not in ("dinov2", "dinov2_with_registers") or config.get(
            "use_swiglu_ffn"
        ):
            raise CladewiseError(
                f"The encoder {name} is not DINOv2 small, base or large. Try {DEFAULT_ENCODER}."
            )
        return Checkpoint(
            weights=_fetch(name, _FILES[1]),
            width=int(config["hidden_size"]),
            blocks=int(config["num_hidden_layers"]),
            heads=int(config["num_attention_heads"]),
            patch=int(config["patch_size"]),
            registers=int(config.get("num_register_tokens", 0)),
            epsilon=float(config.get("layer_norm_eps", 1e-6)),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CladewiseError(
            f"{config_file} is not a DINOv2 configuration ({error!r}). "
            "Delete it and download the encoder again."
        ) from None


def _fetch(name: str, file: str) -> Path:
    if Path(name).is_dir():
        if not (Path(name) / file).is_file():
            raise CladewiseError(
                f"The encoder folder {name} has no {file}. It needs {' and '.join(_FILES)}."
            )
        return Path(name) / file
    if not _HUB_ID.fullmatch(name):
        raise CladewiseError(
            f"The encoder '{name}' is neither a folder nor a hub id such as {DEFAULT_ENCODER}. "
            "Give one with --encoder."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(name, file)
        return Path(
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(name, file)
        )
    except Exception as error:  # The client's errors share no base class.
        raise CladewiseError(
            f"Cannot download {file} of the encoder {name}: {str(error).partition(chr(10))[0]}\n"
            f"Check the name and the connection, or give --encoder a folder with "
            f"{' and '.join(_FILES)}."
        ) from None
