"""Read the configuration of a DINOv2 model in transformers' layout."""

from pathlib import Path
from typing import Any

from cladewise.encoders.checkpoint import Checkpoint

CONFIG, WEIGHTS = "config.json", "model.safetensors"


def is_supported(config: Any) -> bool:
    is_dinov2 = config.get("model_type") in ("dinov2", "dinov2_with_registers")
    return is_dinov2 and not config.get("use_swiglu_ffn")


def describe(config: Any, file: Path) -> Checkpoint:
    return Checkpoint(
        family="dinov2",
        weights=file.with_name(WEIGHTS),
        width=int(config["hidden_size"]),
        blocks=int(config["num_hidden_layers"]),
        heads=int(config["num_attention_heads"]),
        patch=int(config["patch_size"]),
        epsilon=float(config.get("layer_norm_eps", 1e-6)),
        pixel_mean=(0.485, 0.456, 0.406),
        pixel_deviation=(0.229, 0.224, 0.225),
        registers=int(config.get("num_register_tokens", 0)),
    )
