"""Where PyTorch runs."""

import torch

from cladewise.records.errors import CladewiseError


def device_named(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise CladewiseError(
            "PyTorch finds no CUDA device. Install its CUDA build, or leave out --device cuda."
        )
    return torch.device(name)
