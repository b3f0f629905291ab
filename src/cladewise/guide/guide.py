"""The public `Guide`."""

from __future__ import annotations

import getpass
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from cladewise.encoders.encoder import checked_checkpoint, weights_digest
from cladewise.encoders.runtime import check_device
from cladewise.encoders.weights import DEFAULT_ENCODER, portable_name
from cladewise.formats.cells import DateOrder
from cladewise.formats.name_list import read_names
from cladewise.formats.taxonomy_table import read_taxonomy
from cladewise.guide.forgetting import examples_meant
from cladewise.guide.identifier import Identifier
from cladewise.guide.lesson import Lesson, plan_lesson
from cladewise.guide.listing import PathLike, list_examples, list_photos
from cladewise.guide.reports import GuideInfo, TaughtTaxon, TeachReport
from cladewise.guide.store import (
    FORMAT_VERSION,
    ChangedMeanwhileError,
    Settings,
    Store,
    create_store,
)
from cladewise.guide.teaching import learn
from cladewise.guide.workshop import Progress, Speed, Workshop, check_speed
from cladewise.learning.decide import Decider
from cladewise.records.errors import CladewiseError
from cladewise.records.example import Example
from cladewise.records.identification import DEFAULT_CONFIDENCE, Identification
from cladewise.records.photo import LabelledPhoto, Listing, Photo
from cladewise.records.taxon import Taxon
from cladewise.taxonomy import names
from cladewise.taxonomy.tree import Taxonomy

Photos = PathLike | Listing | Iterable[PathLike | Photo]
Rule = Literal["confidence", "nearest"]
_Result = TypeVar("_Result")


class Guide:
    """What was learned from examples, in one portable file.

        guide = Guide.create("moths.guide")
        guide.teach("examples", taxonomy="taxonomy.csv")
        for answer in guide.identify("photos"):
            print(answer.photo.path, answer.taxon, answer.confidence)

    Get one from `create` or `open`. Mistakes in the input raise `CladewiseError`.
    """

    def __init__(self, path: Path, encoder: str | None, device: str) -> None:
        self.path = path
        self._encoder = encoder and portable_name(encoder)
        Store(path)
        self._workshop = Workshop(device)
        self._identifier: Identifier | None = None

    @classmethod
    def create(
        cls,
        path: PathLike,
        *,
        encoder: str | None = None,
        context: bool = False,
        device: str = "cpu",
    ) -> Guide:
        """Start an empty guide. `encoder` is a hub id or a folder.

        With `context`, a box is also seen at 3 and 5 times its size, and in its whole frame.
        """
        check_device(device)
        create_store(Path(path), Settings(portable_name(encoder or DEFAULT_ENCODER), context))
        return cls(Path(path), None, device)

    @classmethod
    def open(cls, path: PathLike, *, encoder: str | None = None, device: str = "cpu") -> Guide:
        """`encoder` says where the guide's weights are on this computer; others are refused."""
        return cls(Path(path), encoder, device)

    def teach(
        self,
        examples: PathLike | Iterable[LabelledPhoto],
        taxonomy: PathLike | None = None,
        *,
        images: PathLike | None = None,
        date_order: DateOrder | None = None,
        skip_invalid: bool = False,
        named_by: str | None = None,
        speed: Speed = "auto",
        progress: Progress | None = None,
    ) -> TeachReport:
        """Add examples from a folder, a table, a box file or a list, and learn from them all.

        Unknown names and photos under two names stop it before any long work, unless
        `skip_invalid` leaves them out. `named_by` is the login name unless given.
        """
        check_speed(speed)
        table = None if taxonomy is None else read_taxonomy(Path(taxonomy))
        if isinstance(examples, str | os.PathLike):
            known = table or Taxonomy(Store(self.path).entries())
            listing = list_examples(Path(examples), _name_test(known), images, date_order)
        else:
            listing = Listing(tuple(examples))

        def change(store: Store) -> TeachReport:
            lesson = plan_lesson(
                listing.entries,
                table,
                Taxonomy(store.entries()),
                store.examples(),
                self._workshop.cache,
                named_by=named_by or _login_name(),
                skip_invalid=skip_invalid,
            )
            lesson.notes[:0] = listing.notes
            settings = self._settings(store, is_empty=not lesson.old)
            return learn(lesson, store, settings, self._workshop, speed, progress)

        return self._change(change)

    def forget(self, *targets: PathLike) -> list[Example]:
        """Remove examples, each given by its id, its path or its file, or by a taxon's name.

        A taught taxon loses its own examples; any other group, all those below it.
        """

        def change(store: Store) -> list[Example]:
            taxonomy, examples = Taxonomy(store.entries()), store.examples()
            gone = {
                example.id: example
                for target in targets
                for example in examples_meant(str(target), examples, taxonomy, self._workshop.cache)
            }
            lesson = Lesson(taxonomy, {it.id: it for it in examples if it.id not in gone})
            learn(lesson, store, self._settings(store), self._workshop, "auto", None)
            return list(gone.values())

        return self._change(change)

    def identify(
        self,
        photos: Photos,
        *,
        confidence: float = DEFAULT_CONFIDENCE,
        top: int = 1,
        decide: Rule = "confidence",
        among: PathLike | Sequence[str | Taxon] | None = None,
        speed: Speed = "auto",
        progress: Progress | None = None,
    ) -> list[Identification]:
        """One identification for each photo or box, in order. A bad photo gives a failed one.

        The answer is the deepest taxon that reaches `confidence` or, with `decide="nearest"`, the
        one of least expected tree distance, from `among` (names, or a file of them) if given.
        Each carries the `top` likeliest taught taxa.
        """
        answers = self.identify_each(
            photos,
            confidence=confidence,
            top=top,
            decide=decide,
            among=among,
            speed=speed,
            progress=progress,
        )
        return list(answers)

    def identify_each(
        self,
        photos: Photos,
        *,
        confidence: float = DEFAULT_CONFIDENCE,
        top: int = 1,
        decide: Rule = "confidence",
        among: PathLike | Sequence[str | Taxon] | None = None,
        speed: Speed = "auto",
        progress: Progress | None = None,
    ) -> Iterator[Identification]:
        """Like `identify`, but yields the answers as they come."""
        _check_rule(confidence, top, decide, among)
        check_speed(speed)
        listed = _as_photos(photos)
        store, last = Store(self.path), self._identifier
        if last is None or (last.settings.revision, last.speed) != (store.settings.revision, speed):
            last = self._identifier = Identifier(
                store, self._settings(store), self._workshop, speed
            )
        taxonomy = last.taxonomy
        choices = None if among is None else _as_taxa(among, taxonomy)
        decider = Decider(
            last.tree, taxonomy.unique_name, confidence, top, decide == "nearest", choices
        )
        return last.identify(listed, decider, progress)

    def examples(self) -> list[Example]:
        return sorted(Store(self.path).examples(), key=lambda it: (it.taxon, it.photo.path))

    def info(self) -> GuideInfo:
        store = Store(self.path)
        settings, taxonomy, examples = store.settings, Taxonomy(store.entries()), store.examples()
        counts = Counter(example.taxon for example in examples)
        labels = {example.taxon: example.name for example in examples}
        taxa = (
            TaughtTaxon(
                it, taxonomy.unique_name(it), taxonomy.common_name(it), labels[it], counts[it]
            )
            for it in sorted(counts)
        )
        return GuideInfo(
            encoder=settings.encoder,
            context=settings.context,
            recipe=settings.recipe,
            recipe_reason=settings.recipe_reason,
            taxa=tuple(taxa),
            examples=len(examples),
            held_out=settings.held_out,
            held_out_accuracy=settings.held_out_right / settings.held_out
            if settings.held_out
            else None,
            format_version=FORMAT_VERSION,
        )

    def _settings(self, store: Store, is_empty: bool = False) -> Settings:
        """The guide's settings with the encoder to use, which is fixed by the first example."""
        settings = replace(store.settings, encoder=self._encoder or store.settings.encoder)
        if is_empty:
            return replace(settings, weights=weights_digest(settings.encoder, self._workshop.cache))
        if settings.encoder != store.settings.encoder and settings.weights:
            try:
                checked_checkpoint(settings.encoder, settings.weights, self._workshop.cache)
            except CladewiseError as error:
                raise CladewiseError(
                    f"{self.path} was taught with {store.settings.encoder}. {error}"
                ) from None
        return settings

    def _change(self, change: Callable[[Store], _Result]) -> _Result:
        """No lock is held during the long work. If another command gets in first, the change is
        made again on top of that one's, which the cache makes quick."""
        while True:
            try:
                store = Store(self.path)
                store.check_writable()
                return change(store)
            except ChangedMeanwhileError:
                continue


def _check_rule(confidence: float, top: int, decide: str, among: object) -> None:
    if not 0 <= confidence <= 1:
        raise CladewiseError(f"The confidence is {confidence}. Give one from 0 to 1, such as 0.8.")
    if top < 1:
        raise CladewiseError(f"--top is {top}. Ask for 1 or more.")
    if decide not in ("confidence", "nearest"):
        raise CladewiseError(f"There is no rule '{decide}'. Choose confidence or nearest.")
    if among is not None and decide != "nearest":
        raise CladewiseError("--among limits the nearest answer. Add --decide nearest.")


def _as_photos(photos: Photos) -> list[Photo]:
    if not isinstance(photos, Listing):
        items = [photos] if isinstance(photos, str | os.PathLike | Photo) else list(photos)
        paths = [it for it in items if not isinstance(it, Photo)]
        if not items or len(paths) < len(items):
            return [
                photo
                for it in items
                for photo in ([it] if isinstance(it, Photo) else _as_photos(it))
            ]
        photos = list_photos(paths)
    return [entry.photo for entry in photos.entries]


def _as_taxa(among: PathLike | Sequence[str | Taxon], taxonomy: Taxonomy) -> list[Taxon]:
    is_file = isinstance(among, str | os.PathLike)
    listed = read_names(Path(among)) if isinstance(among, str | os.PathLike) else among
    if not listed:
        raise CladewiseError("The list of names to choose among is empty. Give at least one.")
    try:
        return [it if isinstance(it, Taxon) else taxonomy.resolve(it) for it in listed]
    except CladewiseError as error:
        raise CladewiseError(f"{among}: {error}" if is_file else str(error)) from None


def _name_test(taxonomy: Taxonomy) -> Callable[[str], bool]:
    """Whether a folder is named after a taxon. Any binomial counts, so that a misspelt species
    is reported instead of being taken for the family folder around it."""
    return lambda name: (
        bool(taxonomy.matches(name))
        or (
            names.implied_taxon(name).rank == "species"
            and (not len(taxonomy) or bool(taxonomy.suggestions(name)))
        )
    )


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""
