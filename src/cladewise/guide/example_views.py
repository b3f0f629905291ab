"""The examples' views under any recipe: stored, or embedded from originals or copies."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cladewise.encoders.encoder import Encoder, Seen
from cladewise.encoders.pipeline import CopyMaker, Maker, Request, process
from cladewise.encoders.recipe import VIEW_COUNT, Recipe
from cladewise.guide.store import Settings, Store, Views, damaged
from cladewise.guide.workshop import Progress, Speed, Workshop, reporting
from cladewise.photos.crop import Crop, crops_of
from cladewise.photos.decode import UnusablePhotoError
from cladewise.records.example import Example

_CONTEXT_CROPS = 4


class ExampleViews:
    """Gathers what a change to the guide will store: `new_views`, `new_pixels` and `failed`."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        workshop: Workshop,
        speed: Speed,
        progress: Progress | None,
    ) -> None:
        self._store, self._settings, self._workshop = store, settings, workshop
        self._speed, self._progress = speed, progress
        self._crop_count = _CONTEXT_CROPS if settings.context else 1
        # Copies of 24,000 examples would not fit in memory beside their views.
        self._spool = tempfile.SpooledTemporaryFile(max_size=64 * 1024**2)  # noqa: SIM115
        self._spooled: list[tuple[str, int, int]] = []
        self._sides: dict[str, float] = {}
        self.new_views: dict[str, Views] = {}
        self.failed: dict[str, str] = {}

    def get(
        self, examples: Sequence[Example], recipe: Recipe
    ) -> tuple[list[Example], NDArray[np.float16]]:
        """The examples that can be used, with their sides, and their (examples, views, width)."""
        encoder = self._encoder(recipe)
        made = self.new_views.setdefault(encoder.fingerprint, {})
        stored = self._store.views(encoder.fingerprint)
        missing = [
            it
            for it in examples
            if it.id not in stored and it.id not in made and it.id not in self.failed
        ]
        title = f"Studying examples ({recipe.name})"
        made |= self._from_originals([it for it in missing if not it.side], encoder, title)
        made |= self._from_copies([it for it in missing if it.side], encoder, title)
        usable = [
            it if it.side else replace(it, side=self._sides[it.id])
            for it in examples
            if it.id not in self.failed
        ]
        return usable, self._stacked(usable, stored | made)

    def shrunken(
        self, examples: Sequence[Example], recipe: Recipe, side: int
    ) -> NDArray[np.float16]:
        """The views of stored examples as if none had more than `side` pixels a side."""
        title = f"Studying examples at {side} pixels"
        return self._stacked(
            examples, self._from_copies(examples, self._encoder(recipe), title, side)
        )

    def new_pixels(self) -> Iterator[tuple[str, int, bytes]]:
        self._spool.seek(0)
        return ((key, crop, self._spool.read(length)) for key, crop, length in self._spooled)

    def close(self) -> None:
        self._spool.close()

    def _encoder(self, recipe: Recipe) -> Encoder:
        settings = self._settings
        return self._workshop.encoder(settings.encoder, settings.weights, recipe, self._speed)

    def _stacked(self, examples: Sequence[Example], views: Views) -> NDArray[np.float16]:
        count = VIEW_COUNT * self._crop_count
        if not examples:
            return np.empty((0, count, 0), np.float16)
        try:
            return np.stack([views[it.id].reshape(count, -1) for it in examples])
        except (KeyError, ValueError):
            raise damaged(self._store.path, "some examples' views or pixels are lost") from None

    def _from_originals(self, examples: list[Example], encoder: Encoder, title: str) -> Views:
        examples.sort(
            key=lambda it: it.photo.file
        )  # So that a frame is decoded once for its boxes.
        context = self._settings.context
        requests = (Request(it.photo.file, crops_of(it.photo.box, context)) for it in examples)
        needs_copies = any(it.id not in self._sides for it in examples)
        makers: list[Maker] = [encoder, CopyMaker()] if needs_copies else [encoder]
        results = process(requests, makers, self._workshop.cache)
        views = {}
        for example, made in zip(
            examples, reporting(results, title, len(examples), self._progress), strict=True
        ):
            if isinstance(made, UnusablePhotoError):
                box = example.photo.annotation_id
                where = f"{example.photo.path}{f', annotation {box}' if box else ''}"
                self.failed[example.id] = f"{where}: {made}"
                continue
            seen = Seen.unpack(made[0])
            views[example.id] = seen.views
            if example.id not in self._sides:
                self._sides[example.id] = seen.side
                for crop, jpeg in enumerate(made[1]):
                    self._spooled.append((example.id, crop, self._spool.write(jpeg)))
        return views

    def _from_copies(
        self, examples: Sequence[Example], encoder: Encoder, title: str, side: int | None = None
    ) -> Views:
        # Context crops shrink with their box. The frame, which is last, stays as it is.
        sides = [(side and side * scale) or None for scale in (1, 3, 5, 0)]
        requests = (
            Request(jpeg, (Crop(shrink_to=shrink_to),))
            for example in examples
            for jpeg, shrink_to in zip(self._store.pixels(example.id), sides, strict=False)
        )
        results = process(requests, [encoder], self._workshop.cache)
        total = len(examples) * self._crop_count
        crops = [
            made[0][0]
            for made in reporting(results, title, total, self._progress)
            if not isinstance(made, UnusablePhotoError)
        ]
        if len(crops) != total:
            raise damaged(self._store.path, "some examples' pixels are lost")
        count = self._crop_count
        return {
            example.id: Seen.unpack(crops[at * count : (at + 1) * count]).views
            for at, example in enumerate(examples)
        }
