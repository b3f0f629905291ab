"""Read the configuration of a DINOv2 model or a plain ViT in transformers' layout."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from cladewise.encoders.checkpoint import Checkpoint

CONFIG, WEIGHTS, PREPROCESSING = "config.json", "model.safetensors", "preprocessor_config.json"


def is_supported(config: Any) -> bool:
    if config.get("model_type") == "vit":
        return bool(config.get("hidden_act", "gelu") == "gelu" and config.get("qkv_bias", True))
    is_dinov2 = config.get("model_type") in ("dinov2", "dinov2_with_registers")
    return is_dinov2 and not config.get("use_swiglu_ffn")


def describe(config: Any, file: Path) -> Checkpoint:
    is_plain = config["model_type"] == "vit"
    return Checkpoint(
        family="vit" if is_plain else "dinov2",
        weights=file.with_name(WEIGHTS),
        width=int(config["hidden_size"]),
        blocks=int(config["num_hidden_layers"]),
        heads=int(config["num_attention_heads"]),
        patch=int(config["patch_size"]),
        epsilon=float(config.get("layer_norm_eps", 1e-12 if is_plain else 1e-6)),
        pixel_mean=(0.5,) * 3 if is_plain else (0.485, 0.456, 0.406),
        pixel_deviation=(0.5,) * 3 if is_plain else (0.229, 0.224, 0.225),
        registers=int(config.get("num_register_tokens", 0)),
    )


def with_pixel_scale(checkpoint: Checkpoint, preprocessing: Any) -> Checkpoint:
    """Plain ViTs differ in how they scale pixels, and say so in a file of its own."""
    return replace(
        checkpoint,
        pixel_mean=tuple(map(float, preprocessing.get("image_mean", checkpoint.pixel_mean))),
        pixel_deviation=tuple(
            map(float, preprocessing.get("image_std", checkpoint.pixel_deviation))
        ),
    )
