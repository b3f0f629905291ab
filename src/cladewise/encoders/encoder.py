"""An encoder: weights and a recipe, loaded only when a photo is not in the cache."""

from __future__ import annotations

import hashlib
import logging
import struct
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cladewise.encoders.cache import Cache
from cladewise.encoders.checkpoint import Checkpoint
from cladewise.encoders.graph_store import stored_graph
from cladewise.encoders.processor import processor
from cladewise.encoders.recipe import VIEW_COUNT, Recipe
from cladewise.encoders.runtime import OnnxRuntimeRunner, OpenVinoRunner, Runner
from cladewise.encoders.weights import find_checkpoint
from cladewise.photos.crop import Crop, side_of, square
from cladewise.photos.decode import Frame, UnusablePhotoError
from cladewise.records.errors import CladewiseError

_log = logging.getLogger(__name__)
_HEADER = struct.Struct("<f?3x")
# Sensor noise in a black frame stays under this, in levels of 255.
_BLANK_DEVIATION = 2.0


@dataclass(frozen=True, slots=True)
class Seen:
    """The views (views, width) of a photo's crops in turn; `side` in pixels is the first crop's."""

    views: NDArray[np.float16]
    side: float
    is_blank: bool

    @classmethod
    def unpack(cls, crops: list[bytes]) -> Seen:
        views = np.frombuffer(b"".join(crop[_HEADER.size :] for crop in crops), "<f2")
        return cls(views.reshape(VIEW_COUNT * len(crops), -1), *_HEADER.unpack_from(crops[0]))


def weights_digest(name: str, cache: Cache) -> str:
    return _digest(find_checkpoint(name), cache)


def checked_checkpoint(name: str, digest: str, cache: Cache) -> Checkpoint:
    checkpoint = find_checkpoint(name)
    if _digest(checkpoint, cache) != digest:
        raise CladewiseError(
            f"The encoder {name} does not have the weights that the guide was taught with, and "
            "views from different encoders cannot be compared. Use the guide's own encoder "
            "(`cladewise info` names it), or teach a new guide."
        )
    return checkpoint


def _digest(checkpoint: Checkpoint, cache: Cache) -> str:
    digest = cache.digest(checkpoint.weights)
    if checkpoint.family == "dinov2":
        return digest
    # The same open_clip tensors make another network under another configuration.
    settings = (
        (checkpoint.heads, checkpoint.epsilon, checkpoint.activation),
        (checkpoint.pooling, checkpoint.pools_before_norm),
        (checkpoint.pixel_mean, checkpoint.pixel_deviation),
    )
    return hashlib.sha256(f"{digest} {settings}".encode()).hexdigest()


class Encoder:
    """With `exact`, everything is computed in float32, whatever the processor offers."""

    def __init__(
        self, name: str, digest: str, recipe: Recipe, cache: Cache, *, exact: bool, device: str
    ) -> None:
        self._name, self._digest, self._recipe, self._cache = name, digest, recipe, cache
        self._exact, self._device = exact, device
        self._runner: Runner | None = None
        self._loading = threading.Lock()
        self.fingerprint = recipe.fingerprint(digest)
        self.key = (self.fingerprint, exact)

    def make(self, frame: Frame, crop: Crop) -> bytes:
        """One crop's views, packed for the cache and for `Seen.unpack`."""
        side, runner = side_of(frame, crop), self.runner()
        pixels = np.asarray(square(frame, crop, runner.side))
        views = runner(pixels).astype("<f2")
        if not np.isfinite(views).all():
            raise UnusablePhotoError("the encoder gave no usable views")
        is_blank = pixels[::4, ::4].std(axis=(0, 1)).max() < _BLANK_DEVIATION
        return _HEADER.pack(side, is_blank) + views.tobytes()

    def runner(self) -> Runner:
        with self._loading:
            if self._runner is None and self._device == "cpu":
                # Between int8 products, converting to bf16 and back costs what it saves.
                allow_bf16 = not (self._exact or self._recipe.int8)
                self._runner = OpenVinoRunner(self._graph(), allow_bf16)
            elif self._runner is None:
                self._runner = OnnxRuntimeRunner(self._graph(), self._device)
            return self._runner

    def _graph(self) -> Path:
        # Seven-bit weights cannot overflow where products are added in 16 bits.
        bits = 32 if not self._recipe.int8 else 8 if processor().has_wide_int8_sums else 7

        def build(path: Path) -> None:
            from cladewise.encoders.build import build_graph

            checkpoint = checked_checkpoint(self._name, self._digest, self._cache)
            _log.info("Preparing %s (%s), once only.", self._name, self._recipe.name)
            build_graph(path, checkpoint, self._recipe, weight_limit=2 ** (bits - 1) - 1)

        folder = self._cache.folder / "graphs" / f"{self.fingerprint}-{bits}bit"
        return stored_graph(folder, self._cache, build)
