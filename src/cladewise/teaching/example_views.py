"""The examples' views under any recipe: stored, or embedded from originals or copies."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cladewise.detection.finders import follows_sequences
from cladewise.encoders.embedding import Embedding
from cladewise.encoders.encoder import Encoder
from cladewise.encoders.metadata import NO_SCENE, ExifMaker, SceneMaker, placed
from cladewise.encoders.pipeline import CopyMaker, Made, Maker, Request, process
from cladewise.encoders.recipe import VIEW_COUNT, Recipe
from cladewise.encoders.resources import Resources, Speed
from cladewise.encoders.second import joined
from cladewise.learning.arrays import Floats
from cladewise.media.altered_copies import COPY_COUNT, altered_copies
from cladewise.media.crop import ANY_SPREAD, COPY_SIDE, Crop, crops_of, pixel_copy
from cladewise.media.decode import Frame, UnusablePhotoError
from cladewise.media.exif import Taken
from cladewise.records.errors import CladewiseError
from cladewise.records.example import Example
from cladewise.records.progress import Progress, reporting
from cladewise.store.database import damaged
from cladewise.store.guide_file import SCENES, Store, Views
from cladewise.store.settings import Settings

_CONTEXT_CROPS = 4
# A copy is fine enough if the second look's window has this many pixels a side in it.
_WINDOW_SIDE = 240


def encoder_of(settings: Settings, recipe: Recipe, resources: Resources, speed: Speed) -> Encoder:
    at_cameras = follows_sequences(settings.find)
    return resources.encoder(settings.encoder, settings.weights, recipe, speed, at_cameras)


def views_name(encoder: Encoder, settings: Settings) -> str:
    """What the examples' views are stored under."""
    return _fingerprint(encoder, settings) + ("/zoomed" if settings.small_subjects else "")


def _fingerprint(encoder: Encoder, settings: Settings) -> str:
    return encoder.fingerprint + (f"+{settings.second[1][:16]}" if settings.second else "")


class _FineCopyMaker(CopyMaker):
    """Copies the whole frame, as finely as the crop's window needs."""

    @property
    def key(self) -> str:
        return "fine copy 1"

    def make(self, frame: Frame, crop: Crop) -> bytes:
        return pixel_copy(
            frame, Crop(), round(_WINDOW_SIDE / crop.window.size) if crop.window else 1
        )


class ExampleViews:
    """Gathers what a change to the guide will store: `new_views`, `new_pixels`, and the examples
    that `failed`.

    An example without a `side` is read from its original, and gets the `usual` place and date if it
    has none. One that has a `donor` comes from that guide's copies.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        resources: Resources,
        speed: Speed,
        progress: Progress | None,
        usual: Taken = Taken(),  # noqa: B008
        donors: Mapping[str, Store] | None = None,
    ) -> None:
        self._store, self.settings, self._resources = store, settings, resources
        self._speed, self._progress = speed, progress
        self._usual, self._donors = usual, donors or {}
        self._crop_count = _CONTEXT_CROPS if settings.context else 1
        # Copies of 24,000 examples would not fit in memory beside their views.
        self._spool = tempfile.SpooledTemporaryFile(max_size=64 * 1024**2)  # noqa: SIM115
        self._spooled: dict[str, list[tuple[int, int]]] = {}
        self._read: dict[str, Example] = {}
        self.new_views: dict[str, Views] = {}
        self.failed: dict[str, str] = {}

    def get(
        self, examples: Sequence[Example], recipe: Recipe, what: str = "examples"
    ) -> tuple[list[Example], NDArray[np.float16]]:
        """The examples that can be used, as they were read, and their (examples, views, width)."""
        encoders, title = self._encoders(recipe), f"Studying {what} ({recipe.name})"

        def make(missing: list[Example]) -> Views:
            unread = [one for one in missing if not (one.side or one.id in self.failed)]
            copied = [example for example in missing if example.side]
            views = self._from_originals(unread, encoders, title)
            return views | self._from_pixels(copied, encoders, title)

        views = self._views(views_name(encoders[0], self.settings), examples, make)
        usable = [self._read.get(one.id, one) for one in examples if one.id not in self.failed]
        return usable, self._stacked(usable, views, self._crop_count * len(encoders))

    def shrunken(
        self, examples: Sequence[Example], recipe: Recipe, side: int
    ) -> NDArray[np.float16]:
        """The views of usable examples as if none had more than `side` pixels a side."""
        encoders, title = self._encoders(recipe), f"Studying examples at {side} pixels"
        views = self._views(
            f"{_fingerprint(encoders[0], self.settings)}/{side}px",
            examples,
            lambda missing: self._from_pixels(missing, encoders, title, side),
        )
        return self._stacked(examples, views, self._crop_count * len(encoders))

    def of_copies(self, examples: Sequence[Example], recipe: Recipe) -> NDArray[np.float16]:
        """The views of altered copies of usable examples: (examples, copies, views, width)."""
        encoder = self._encoder(recipe)

        def make(missing: list[Example]) -> Views:
            requests = (Request(copy, (Crop(),)) for one in missing for copy in self._altered(one))
            return self._embedded(
                missing, requests, COPY_COUNT, [encoder], "Studying altered copies"
            )

        views = self._views(f"{encoder.fingerprint}/copies", examples, make)
        stacked = self._stacked(examples, views, COPY_COUNT)
        return stacked.reshape(len(examples), COPY_COUNT, VIEW_COUNT, -1)

    def can_copy(self, examples: Sequence[Example], recipe: Recipe) -> list[bool]:
        """A guide without photos has only the altered copies that it came with."""
        if not self.settings.without_photos:
            return [True] * len(examples)
        stored = self._views(f"{self._encoder(recipe).fingerprint}/copies", examples, lambda _: {})
        return [example.id in stored or example.id in self._spooled for example in examples]

    def scenes(self, examples: Sequence[Example]) -> Floats:
        """A row for each usable example. Format 1 has none, but a whole photo's copy gives one."""

        def make(missing: list[Example]) -> Views:
            whole = [one for one in missing if not (one.photo.box or self.settings.without_photos)]
            requests = (Request(self._pixels(example)[0], (Crop(),)) for example in whole)
            results = process(requests, [SceneMaker()], self._resources.cache)
            return {
                example.id: np.frombuffer(made[0][0], "<f2")
                for example, made in zip(whole, results, strict=True)
                if not isinstance(made, UnusablePhotoError)
            }

        if not examples:
            return np.zeros((0, len(NO_SCENE)), np.float32)
        known = self._views(SCENES, examples, make)
        scenes = (known.get(example.id, NO_SCENE) for example in examples)
        return np.array([np.resize(scene, len(NO_SCENE)) for scene in scenes], np.float32)

    def first_looks(
        self, examples: Sequence[Example], recipe: Recipe
    ) -> Iterator[tuple[str, Embedding]]:
        """Each usable example's id, and what the encoder sees in it before any second look. The
        full recipe, which the others are measured against, is run in float32."""
        requests = (
            Request(self._pixels(example)[0], (Crop(),))
            if example.side
            else _request(example, (Crop(example.photo.box),))
            for example in examples
        )
        title = f"Trying some examples ({recipe.name})"
        encoder = encoder_of(self.settings, recipe, self._resources, "exact")
        results = self._made(requests, len(examples), [encoder], title)
        return (
            (example.id, Embedding.unpack(made[0]))
            for example, made in zip(examples, results, strict=True)
            if not isinstance(made, UnusablePhotoError)
        )

    def new_pixels(self) -> Iterator[tuple[str, list[bytes]]]:
        yield from ((key, self._unspooled(key)) for key in self._spooled)
        yield from ((key, donor.pixels(key)) for key, donor in self._donors.items())

    def close(self) -> None:
        self._spool.close()

    def _encoder(self, recipe: Recipe) -> Encoder:
        return encoder_of(self.settings, recipe, self._resources, self._speed)

    def _encoders(self, recipe: Recipe) -> list[Encoder]:
        return self._resources.with_second(self._encoder(recipe), self.settings.second)

    def _views(
        self, name: str, examples: Sequence[Example], make: Callable[[list[Example]], Views]
    ) -> Views:
        """The views under `name`, of which `make` gives those that no guide has."""
        made, stored = self.new_views.setdefault(name, {}), self._store.views(name)
        for donor in set(self._donors.values()):
            lent = donor.views(name).items()
            made |= {key: views for key, views in lent if self._donors.get(key) is donor}
        # What is stored of an example that is read anew is of another box, or from before its name.
        unread = {example.id for example in examples if not example.side} | self._read.keys()
        known = made.keys() | (stored.keys() - unread)
        made |= make([example for example in examples if example.id not in known])
        return stored | made

    def _made(
        self, requests: Iterable[Request], count: int, makers: Sequence[Maker], title: str
    ) -> Iterator[Made]:
        results = process(requests, makers, self._resources.cache)
        return reporting(results, title, count, self._progress)

    def _stacked(
        self, examples: Sequence[Example], views: Views, crops: int
    ) -> NDArray[np.float16]:
        if not examples:
            return np.empty((0, crops * VIEW_COUNT, 0), np.float16)
        try:
            return np.stack([views[one.id].reshape(crops * VIEW_COUNT, -1) for one in examples])
        except (KeyError, ValueError):
            raise damaged(self._store.path, "some examples' views or pixels are lost") from None

    def _crops(self, example: Example) -> tuple[Crop, ...]:
        return crops_of(example.photo.box, self.settings.context, self.settings.small_subjects)

    def _from_originals(
        self, examples: list[Example], encoders: Sequence[Encoder], title: str
    ) -> Views:
        # In order of their files, so that a frame is decoded once for its boxes.
        examples.sort(key=lambda example: (example.photo.file, example.photo.frame_number or 0))
        requests = (_request(example, self._crops(example)) for example in examples)
        makers: list[Maker] = [CopyMaker(), ExifMaker(), SceneMaker(), *encoders]
        views, too_coarse = {}, []
        results = self._made(requests, len(examples), makers, title)
        for example, made in zip(examples, results, strict=True):
            if isinstance(made, UnusablePhotoError):
                self.failed[example.id] = f"{example.photo.where}: {made}"
                continue
            (copies, exif, scene), embedding = made[:3], joined(made[3:])
            views[example.id] = embedding.views
            if example.id in self._read:
                continue
            photo = placed(example.photo, exif[0], self._usual)
            self._read[example.id] = replace(
                example, photo=photo, side=embedding.side, is_blank=embedding.is_blank
            )
            self.new_views.setdefault(SCENES, {})[example.id] = np.frombuffer(scene[0], "<f2")
            self._keep(example.id, copies)
            closer = None if photo.box else embedding.second_crop(ANY_SPREAD)
            needed = _WINDOW_SIDE / closer.window.size if closer and closer.window else 0
            if closer and min(needed, embedding.side) > COPY_SIDE:
                too_coarse.append((example, closer))
        finer = (_request(example, (closer,)) for example, closer in too_coarse)
        results = self._made(finer, len(too_coarse), [_FineCopyMaker()], "Keeping finer copies")
        for (example, _), made in zip(too_coarse, results, strict=True):
            if not isinstance(made, UnusablePhotoError):
                self._keep(example.id, made[0] * self._crop_count)
        return views

    def _from_pixels(
        self,
        examples: Sequence[Example],
        encoders: Sequence[Encoder],
        title: str,
        side: int | None = None,
    ) -> Views:
        def requests(example: Example) -> Iterator[Request]:
            # Context crops shrink with their box. The frame, which is last, stays as it is.
            parts = zip(self._pixels(example), self._crops(example), (1, 3, 5, 0), strict=False)
            for jpeg, crop, scale in parts:
                shrunk = Crop(shrink_to=side * scale) if side and scale else None
                yield Request(jpeg, (shrunk or Crop(zoom_under=crop.zoom_under),))

        every = (request for example in examples for request in requests(example))
        return self._embedded(examples, every, self._crop_count, encoders, title)

    def _embedded(
        self,
        examples: Sequence[Example],
        requests: Iterable[Request],
        each: int,
        encoders: Sequence[Encoder],
        title: str,
    ) -> Views:
        """From `each` requests for every example in turn."""
        results = self._made(requests, len(examples) * each, encoders, title)
        crops = [made for made in results if not isinstance(made, UnusablePhotoError)]
        if len(crops) != len(examples) * each:
            raise damaged(self._store.path, "some examples' pixels are lost")
        return {
            example.id: joined([[made[by][0] for made in own] for by in range(len(encoders))]).views
            for at, example in enumerate(examples)
            for own in [crops[at * each : (at + 1) * each]]
        }

    def _altered(self, example: Example) -> list[bytes]:
        try:
            return altered_copies(self._pixels(example)[0])
        except UnusablePhotoError as error:
            raise damaged(self._store.path, error) from None

    def _pixels(self, example: Example) -> list[bytes]:
        key, store = example.id, self._donors.get(example.id, self._store)
        if pixels := self._unspooled(key) if key in self._spooled else store.pixels(key):
            return pixels
        if store.settings.without_photos:
            raise CladewiseError(
                f"{store.path} was shared without its photos, which this needs to look at "
                "again. Keep to its own encoder and speed, or ask for a copy made `with_photos`."
            )
        raise damaged(store.path, "some examples' pixels are lost")

    def _keep(self, key: str, copies: Sequence[bytes]) -> None:
        self._spooled[key] = [(self._spool.seek(0, 2), self._spool.write(jpeg)) for jpeg in copies]

    def _unspooled(self, key: str) -> list[bytes]:
        self._spool.seek(self._spooled[key][0][0])
        return [self._spool.read(length) for _, length in self._spooled[key]]


def _request(example: Example, crops: tuple[Crop, ...]) -> Request:
    return Request(example.photo.file, crops, example.photo.frame_number)
