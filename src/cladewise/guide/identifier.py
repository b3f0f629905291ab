"""Answer for a stream of photos with one revision of a guide."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from cladewise.encoders.cache import key_of
from cladewise.encoders.encoder import Seen
from cladewise.encoders.pipeline import Request, process
from cladewise.encoders.recipe import FULL, RECIPES
from cladewise.guide import heads
from cladewise.guide.example_views import ExampleViews
from cladewise.guide.store import Settings, Store
from cladewise.guide.workshop import Progress, Speed, Workshop, reporting
from cladewise.learning.decide import Decider, Decision
from cladewise.learning.head import Head
from cladewise.learning.tree import Tree
from cladewise.photos.crop import crops_of
from cladewise.photos.decode import UnusablePhotoError
from cladewise.records.errors import CladewiseError
from cladewise.records.identification import Identification
from cladewise.records.photo import Photo
from cladewise.records.taxon import ROOT
from cladewise.taxonomy.tree import Taxonomy

# Matrix libraries round differently for different shapes, so every batch is padded to this.
_BATCH = 64
# A photo under the first side is compared with the examples shrunk to the second, unless a
# quarter of them are that small anyway. docs/figures.md has the evidence.
SIZE_BANDS = ((28, 20), (44, 36), (72, 56))


class Identifier:
    def __init__(self, store: Store, settings: Settings, workshop: Workshop, speed: Speed) -> None:
        self._store, self.settings, self._workshop, self.speed = store, settings, workshop, speed
        taxa = store.taught_taxa()
        if not taxa:
            raise CladewiseError(f"{store.path} has no examples yet. Run `cladewise teach` first.")
        self.tree = Tree(taxa)
        self.taxonomy = Taxonomy(store.entries())
        self._recipe = FULL if speed == "exact" else RECIPES.get(settings.recipe, FULL)
        self._name = heads.head_name(self._recipe.fingerprint(settings.weights))
        small = float(np.quantile(store.sides(), 0.25))
        self._bands = [(under, side) for under, side in SIZE_BANDS if under <= small]
        stored = heads.unpack(self.tree, store.head(self._name))
        self._heads: dict[int | None, Head] = {None: stored} if stored else {}

    def identify(
        self, photos: Sequence[Photo], decider: Decider, progress: Progress | None
    ) -> Iterator[Identification]:
        self._head(None, progress)
        looks = reporting(self._look(photos), "Identifying", len(photos), progress)
        # The first answer is not kept waiting for a whole batch.
        size = 1
        while batch := list(islice(looks, size)):
            yield from self._answer(batch, decider, progress)
            size = _BATCH

    def _look(self, photos: Sequence[Photo]) -> Iterator[tuple[Photo, Seen | str]]:
        """Each photo with its views, or with the reason why it has none."""
        settings = self.settings
        encoder = self._workshop.encoder(
            settings.encoder, settings.weights, self._recipe, self.speed
        )
        requests = (
            Request(photo.file, crops_of(photo.box, settings.context))
            for photo in photos
            if not photo.problem
        )
        results = process(requests, [encoder], self._workshop.cache)
        for photo in photos:
            made = UnusablePhotoError(photo.problem) if photo.problem else next(results)
            yield photo, str(made) if isinstance(made, UnusablePhotoError) else Seen.unpack(made[0])

    def _answer(
        self, batch: list[tuple[Photo, Seen | str]], decider: Decider, progress: Progress | None
    ) -> Iterator[Identification]:
        by_band: dict[int | None, dict[int, Seen]] = {}
        for row, (_, seen) in enumerate(batch):
            if isinstance(seen, Seen):
                band = next((side for under, side in self._bands if seen.side < under), None)
                by_band.setdefault(band, {})[row] = seen
        decisions: dict[int, Decision] = {}
        for band, rows in by_band.items():
            views = np.stack([seen.views for seen in rows.values()])
            padded = np.resize(views, (_BATCH, *views.shape[1:]))
            beliefs = self._head(band, progress).beliefs(padded).of(slice(len(rows)))
            decisions.update(zip(rows, decider.decide(beliefs), strict=True))
        for row, (photo, seen) in enumerate(batch):
            if isinstance(seen, str):
                yield Identification(photo, None, None, seen)
            elif seen.is_blank and decider.may_abstain:
                guesses = tuple(replace(it, confidence=0.0) for it in decisions[row].guesses)
                yield Identification(photo, ROOT, 1.0, "a blank frame", guesses)
            else:
                it = decisions[row]
                common_name = self.taxonomy.common_name(it.taxon)
                yield Identification(
                    photo, it.taxon, it.confidence, it.reason, it.guesses, common_name
                )

    def _head(self, band: int | None, progress: Progress | None) -> Head:
        """Heads that the guide does not hold are made from its copies of the examples, once."""
        if band not in self._heads:
            cache, key = self._workshop.cache, key_of(self.settings.revision, self._name, band)
            head = heads.unpack(self.tree, cache.get(key))
            if head is None:
                head = self._fit(band, progress)
                cache.put(key, heads.pack(head))
            self._heads[band] = head
        return self._heads[band]

    def _fit(self, band: int | None, progress: Progress | None) -> Head:
        source = ExampleViews(self._store, self.settings, self._workshop, self.speed, progress)
        examples = self._store.examples()
        with closing(source):
            if band is None:
                views = source.get(examples, self._recipe)[1]
            else:
                views = source.shrunken(examples, self._recipe, band)
        return heads.fit_examples(examples, views).head
