"""Answer for a stream of photos with one revision of a guide."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from cladewise.encoders.cache import key_of
from cladewise.encoders.pipeline import Request, process
from cladewise.encoders.recipe import FULL, RECIPES
from cladewise.encoders.seen import Seen
from cladewise.guide import heads
from cladewise.guide.example_views import ExampleViews
from cladewise.guide.places import PlacePrior, Prior
from cladewise.guide.size_bands import SizeBands
from cladewise.guide.store import Settings, Store
from cladewise.guide.whereabouts import ExifMaker, placed
from cladewise.guide.workshop import Progress, Speed, Workshop, reporting
from cladewise.learning.decide import Decider
from cladewise.learning.fitting import Fit
from cladewise.learning.head import Beliefs, Head
from cladewise.learning.tree import Tree
from cladewise.photos.crop import crops_of
from cladewise.photos.decode import UnusablePhotoError
from cladewise.photos.exif import Taken
from cladewise.records.errors import CladewiseError
from cladewise.records.identification import Identification
from cladewise.records.photo import Photo
from cladewise.records.taxon import ROOT
from cladewise.taxonomy.tree import Taxonomy

# Matrix libraries round differently for different shapes, so every batch is padded to this.
_BATCH = 64


@dataclass(frozen=True)
class Batch:
    """Photos with their views, or with the reason why they have none. `beliefs` rest on looks
    alone, and have a row for each of `rows`, the positions of the photos with views."""

    photos: list[Photo]
    looks: list[Seen | str]
    rows: list[int]
    beliefs: Beliefs | None


class Identifier:
    def __init__(self, store: Store, settings: Settings, workshop: Workshop, speed: Speed) -> None:
        self.store, self.settings, self._workshop, self.speed = store, settings, workshop, speed
        taxa = store.taught_taxa()
        if not taxa:
            raise CladewiseError(f"{store.path} has no examples yet. Run `cladewise teach` first.")
        self.tree = Tree(taxa)
        self.taxonomy = Taxonomy(store.entries())
        self.places = PlacePrior(store, taxa)
        self._recipe = FULL if speed == "exact" else RECIPES.get(settings.recipe, FULL)
        self._name = heads.head_name(self._recipe.fingerprint(settings.weights))
        self._bands = SizeBands(store.sides())
        stored = heads.unpack(self.tree, store.head(self._name))
        self._heads: dict[int | None, Head] = {None: stored} if stored else {}

    def identify(
        self,
        photos: Sequence[Photo],
        decider: Decider,
        prior: Prior,
        usual: Taken,
        progress: Progress | None,
    ) -> Iterator[Identification]:
        for batch in self.batches(photos, usual, progress):
            answers = self._answers(batch, decider, prior)
            for row, (photo, seen) in enumerate(zip(batch.photos, batch.looks, strict=True)):
                if isinstance(seen, str):
                    yield Identification(photo, None, None, seen)
                elif seen.is_blank and decider.may_abstain:
                    guesses = tuple(replace(it, confidence=0.0) for it in answers[row].guesses)
                    yield Identification(photo, ROOT, 1.0, "a blank frame", guesses)
                else:
                    yield answers[row]

    def batches(
        self, photos: Sequence[Photo], usual: Taken, progress: Progress | None
    ) -> Iterator[Batch]:
        self._head(None, progress)
        looks = reporting(self._look(photos, usual), "Identifying", len(photos), progress)
        # The first answer is not kept waiting for a whole batch.
        size = 1
        while pairs := list(islice(looks, size)):
            yield self._batch([it[0] for it in pairs], [it[1] for it in pairs], progress)
            size = _BATCH

    def fit(self, band: int | None, progress: Progress | None) -> Fit:
        """The head fitted anew to `store.examples()`, as they are or shrunk to the band's side."""
        source = ExampleViews(self.store, self.settings, self._workshop, self.speed, progress)
        examples, recipe = self.store.examples(), self._recipe
        with closing(source):
            if band is not None:
                views = source.shrunken(examples, recipe, band)
                return heads.fit_examples(examples, views, source, recipe)
            views = source.get(examples, recipe)[1]
            return heads.fit_examples(examples, views, source, recipe, self.store.unlabelled())

    def _look(self, photos: Sequence[Photo], usual: Taken) -> Iterator[tuple[Photo, Seen | str]]:
        settings = self.settings
        encoder = self._workshop.encoder(
            settings.encoder, settings.weights, self._recipe, self.speed
        )
        requests = (
            Request(photo.file, crops_of(photo.box, settings.context, settings.small_subjects))
            for photo in photos
            if not photo.problem
        )
        results = process(requests, [encoder, ExifMaker()], self._workshop.cache)
        for photo in photos:
            made = UnusablePhotoError(photo.problem) if photo.problem else next(results)
            if isinstance(made, UnusablePhotoError):
                yield photo, str(made)
            else:
                yield placed(photo, made[1][0], usual), Seen.unpack(made[0])

    def _batch(
        self, photos: list[Photo], looks: list[Seen | str], progress: Progress | None
    ) -> Batch:
        by_band: dict[int | None, dict[int, Seen]] = {}
        for row, seen in enumerate(looks):
            if isinstance(seen, Seen):
                by_band.setdefault(self._bands.of(seen.side), {})[row] = seen
        parts = []
        for band, in_band in by_band.items():
            views = np.stack([seen.views for seen in in_band.values()])
            padded = np.resize(views, (_BATCH, *views.shape[1:]))
            parts.append(self._head(band, progress).beliefs(padded).of(slice(len(views))))
        rows = [row for in_band in by_band.values() for row in in_band]
        return Batch(photos, looks, rows, Beliefs.joined(parts) if parts else None)

    def _answers(self, batch: Batch, decider: Decider, prior: Prior) -> dict[int, Identification]:
        if batch.beliefs is None:
            return {}
        photos = [batch.photos[row] for row in batch.rows]

        def answers(beliefs: Beliefs) -> list[Identification]:
            common_name = self.taxonomy.common_name
            return [
                Identification(
                    photo, it.taxon, it.confidence, it.reason, it.guesses, common_name(it.taxon)
                )
                for photo, it in zip(photos, decider.decide(beliefs), strict=True)
            ]

        plain = answers(batch.beliefs)
        weighed = self.places.apply(batch.beliefs, photos, prior)
        final = plain if weighed.beliefs is batch.beliefs else answers(weighed.beliefs)
        for at in weighed.rows:
            final[at] = replace(final[at], without_prior=plain[at])
        for at, (taxon, what) in weighed.astray.items():
            flag = f"looks like {self.taxonomy.unique_name(taxon)}, outside its known {what}"
            final[at] = replace(final[at], out_of_range=flag)
        return dict(zip(batch.rows, final, strict=True))

    def _head(self, band: int | None, progress: Progress | None) -> Head:
        """Heads that the guide does not hold are made from its copies of the examples, once."""
        if band not in self._heads:
            cache, key = self._workshop.cache, key_of(self.settings.revision, self._name, band)
            head = heads.unpack(self.tree, cache.get(key))
            if head is None:
                head = self.fit(band, progress).head
                cache.put(key, heads.pack(head))
            self._heads[band] = head
        return self._heads[band]
