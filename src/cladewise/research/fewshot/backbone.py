"""The part of a pretrained network that learns, and the frozen stem before it."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn


class Stem(Protocol):
    """`key` is the same for stems that give the same activations."""

    @property
    def key(self) -> object: ...

    @property
    def side(self) -> int: ...

    def activations(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From one photo (side, side, 3) to (tokens, width), on the processor."""

    def on_device(self) -> nn.Module:
        """The same in PyTorch, for a batch."""


class Backbone(nn.Module, ABC):
    """Takes a stem's activations (photos, tokens, width). `leading` of those are not patches."""

    width: int
    leading: int
    stem: Stem
    learns_every_block: bool

    @abstractmethod
    def forward(self, activations: Tensor) -> Tensor:
        """One embedding for each photo: (photos, width)."""

    @abstractmethod
    def tokens(self, activations: Tensor) -> Tensor:
        """The embedding, then the patches: (photos, 1 + patches, width)."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Write the whole network in the layout that it was read from."""

    def thinned(self, activations: Tensor, share: float) -> Tensor:
        """With a random share of the patches, which makes a training step that much cheaper."""
        return activations
