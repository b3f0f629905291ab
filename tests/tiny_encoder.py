"""A tiny DINOv2 with random weights, and plain pictures that even it can tell apart."""

import json

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base
from safetensors.numpy import save_file

COLOURS = {
    "Alpha rubra": (200, 40, 40),
    "Alpha viridis": (40, 180, 60),
    "Beta caerulea": (40, 60, 200),
}
TAXONOMY = """order,family,genus,species,common_name
Ordales,Alphidae,Alpha,Alpha rubra,Red alpha
Ordales,Alphidae,Alpha,Alpha viridis,
Ordales,Betidae,Beta,Beta caerulea,
Ordales,Betidae,Beta,Beta flava,
"""


def write_encoder(folder, seed=0, width=32, blocks=3):
    rng = np.random.default_rng(seed)
    tensors = {
        "embeddings.cls_token": rng.normal(0, 0.02, (1, 1, width)),
        "embeddings.position_embeddings": rng.normal(0, 0.02, (1, 26, width)),
    }

    def layer(name, *shape):
        tensors[f"{name}.weight"] = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        tensors[f"{name}.bias"] = rng.normal(0, 0.02, shape[0])

    def norm(name):
        tensors[f"{name}.weight"] = rng.normal(1, 0.1, width)
        tensors[f"{name}.bias"] = rng.normal(0, 0.1, width)

    layer("embeddings.patch_embeddings.projection", width, 3, 14, 14)
    norm("layernorm")
    for at in (f"encoder.layer.{number}" for number in range(blocks)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            layer(f"{at}.attention.{part}", width, width)
        layer(f"{at}.mlp.fc1", 4 * width, width)
        layer(f"{at}.mlp.fc2", width, 4 * width)
        for number in (1, 2):
            norm(f"{at}.norm{number}")
            tensors[f"{at}.layer_scale{number}.lambda1"] = rng.normal(0.5, 0.1, width)
    folder.mkdir(parents=True, exist_ok=True)
    save_file({k: v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    shape = {"hidden_size": width, "num_hidden_layers": blocks, "num_attention_heads": 2}
    config = {"model_type": "dinov2", "patch_size": 14, "image_size": 70, **shape}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def picture(name, seed, size=(96, 96)):
    rng = np.random.default_rng([seed, *COLOURS[name]])
    pixels = COLOURS[name] + rng.normal(0, 6, 3) + rng.normal(0, 25, (12, 12, 3))
    return Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8)).resize(size)


def exif_of(place=None, date=None):
    exif = Image.Exif()
    for tag, degrees, letters in zip((1, 3), place or (), ("NS", "EW"), strict=False):
        minutes, seconds = divmod(abs(degrees) * 3600, 60)
        parts = (*map(float, divmod(minutes, 60)), float(seconds))
        exif.get_ifd(IFD.GPSInfo).update({tag: letters[degrees < 0], tag + 1: parts})
    if date is not None:
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = date
    return exif


def write_pictures(folder, count, first_seed=0, names=tuple(COLOURS)):
    """`count` pictures of each taxon, in a sub-folder named after it."""
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for seed in range(first_seed, first_seed + count):
            picture(name, seed).save(folder / name / f"{seed}.jpg")
    return folder
