"""Real guides, taught through the public library on a draw of evaluation photos."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from embedding import SMALL, with_views
from fit_defaults import fit_defaults
from photo_sets import SETS_WITH_BASE_SPECIES, PhotoSet, load

from cladewise import Guide, Identification, LabelledPhoto, Photo, Taxon


@contextmanager
def defaults_without(name: str, least_size: int = 10) -> Iterator[None]:
    """Refit the shipped defaults without the set that is being reported, if they include it."""
    if name not in SETS_WITH_BASE_SPECIES:
        yield
        return
    others = [with_views(load(it).only("base")) for it in SETS_WITH_BASE_SPECIES if it != name]
    refitted = fit_defaults(others, least_size)
    with mock.patch("cladewise.learning.fitting.shipped_defaults", lambda: refitted):
        yield


@contextmanager
def taught_guide(
    photos: PhotoSet, rows: np.ndarray, encoder: str = SMALL, by_group: bool = False
) -> Iterator[Guide]:
    examples = [
        LabelledPhoto(
            Photo(str(file), str(file), group=str(group) if by_group else None),
            photos.taxa[label].name,
        )
        for file, group, label in zip(
            photos.files[rows], photos.groups[rows], photos.labels[rows], strict=True
        )
    ]
    with tempfile.TemporaryDirectory() as folder:
        guide = Guide.create(Path(folder) / "trial.guide", encoder=encoder)
        guide.teach(examples, photos.taxonomy_file)
        yield guide


def as_photos(files: Sequence[str]) -> list[Photo]:
    return [Photo(str(file), str(file)) for file in files]


def truths_of(photos: PhotoSet, rows: np.ndarray) -> list[Taxon]:
    return [photos.taxa[label] for label in photos.labels[rows]]


def top1(answers: Sequence[Identification], truths: Sequence[Taxon]) -> float:
    return 100 * np.mean([a.best_guess.taxon == t for a, t in zip(answers, truths, strict=True)])


def wrong(answers: Sequence[Identification], truths: Sequence[Taxon]) -> float:
    return 100 * np.mean([not a.taxon.contains(t) for a, t in zip(answers, truths, strict=True)])


def exactly_right(answers: Sequence[Identification], truths: Sequence[Taxon]) -> float:
    return 100 * np.mean([a.taxon == t for a, t in zip(answers, truths, strict=True)])


def print_table(heading: str, columns: dict[str, dict[str, float]], digits: int = 1) -> None:
    """A Markdown table with one column for each key."""
    print(f"\n| {heading} | {' | '.join(columns)} |\n|---{'|---:' * len(columns)}|")
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        cells = (f"{it[row]:.{digits}f}" if row in it else "" for it in columns.values())
        print(f"| {row} | {' | '.join(cells)} |", flush=True)
