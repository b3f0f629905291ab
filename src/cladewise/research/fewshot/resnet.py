"""A ResNet in transformers' layout as a backbone. Its blocks are its residual layers."""

import math
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cladewise.research.fewshot.backbone import Backbone
from cladewise.research.pretrained import digest_of, load_model, loading

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ResNetBackbone(Backbone):
    """Batch normalisation keeps its pretrained statistics, so no query affects another."""

    def __init__(self, name: str, blocks: int, side: int) -> None:
        super().__init__()
        with loading(name) as transformers:
            # Its blocks learn, and its activations are cached, so it is float32 on any processor.
            model = load_model(transformers.ResNetModel, name, torch.device("cpu"), exact=True)
        layers = [layer for stage in model.encoder.stages for layer in stage.layers]
        depth = max(0, len(layers) - blocks)
        self.width = model.config.hidden_sizes[-1]
        self.leading = 0
        self.learns_every_block = not depth
        self.blocks = nn.Sequential(*layers[depth:])
        self.stem = _ResNetStem(_Frozen(nn.Sequential(model.embedder, *layers[:depth])), side)
        self._save = model.save_pretrained

    def forward(self, activations: Tensor) -> Tensor:
        return self.tokens(activations)[:, 0]

    def tokens(self, activations: Tensor) -> Tensor:
        grid = math.isqrt(activations.shape[1])
        patches = self.blocks.eval()(activations.mT.unflatten(2, (grid, grid))).flatten(2).mT
        return torch.cat([patches.mean(1, keepdim=True), patches], dim=1)

    def export(self, folder: Path) -> None:
        self._save(folder)


class _Frozen(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers
        self.mean = nn.Buffer(255 * torch.tensor(_IMAGENET_MEAN))
        self.deviation = nn.Buffer(255 * torch.tensor(_IMAGENET_DEVIATION))

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        maps: Tensor = self.layers(((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2))
        return maps.flatten(2).mT


class _ResNetStem:
    def __init__(self, frozen: _Frozen, side: int) -> None:
        digest = digest_of(frozen.state_dict().values())
        self._frozen, self.side, self.key = frozen, side, (digest, side)

    def activations(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        return np.asarray(self._frozen(torch.tensor(pixels)[None])[0])

    def on_device(self) -> nn.Module:
        return self._frozen
