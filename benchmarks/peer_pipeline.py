"""The plain way to run DINOv2 over photos, as a peer for speed.py.

python benchmarks/peer_pipeline.py torch|onnxruntime ENCODER PHOTOS.txt OUTPUT.npy [GRAPH]

As in pybioclip: open each photo whole, preprocess, and run batches of 10 in float32.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

BATCH = 10


def with_torch(encoder: str, files: list[str]) -> np.ndarray:
    import torch
    from transformers import AutoModel, BitImageProcessorPil

    processor = BitImageProcessorPil.from_pretrained(encoder, local_files_only=True)
    model = AutoModel.from_pretrained(encoder, local_files_only=True).eval()
    tokens = []
    for start in range(0, len(files), BATCH):
        images = [Image.open(file).convert("RGB") for file in files[start : start + BATCH]]
        with torch.inference_mode():
            tokens.append(
                model(**processor(images, return_tensors="pt")).pooler_output.clone().numpy()
            )
    return np.vstack(tokens)


def with_onnxruntime(graph: str, files: list[str]) -> np.ndarray:
    """Cladewise's own float32 graph, under ONNX Runtime's default settings."""
    import onnxruntime

    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    tokens = []
    for file in files:
        image = Image.open(file).convert("RGB")
        side, (width, height) = 0.875 * min(image.size), image.size
        middle = ((width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2)
        pixels = np.asarray(image.resize((224, 224), Image.Resampling.BICUBIC, middle))
        tokens.append(session.run(None, {"pixels": pixels})[0][1])
    return np.stack(tokens)


if __name__ == "__main__":
    runtime, encoder, listing, output, *graph = sys.argv[1:]
    files = Path(listing).read_text(encoding="utf-8").splitlines()
    tokens = with_torch(encoder, files) if runtime == "torch" else with_onnxruntime(graph[0], files)
    np.save(output, tokens)
