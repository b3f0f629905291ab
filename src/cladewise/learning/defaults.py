"""What to assume before a guide's own examples say otherwise.

`defaults.json` is written by benchmarks/fit_defaults.py, from base species alone.
"""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources

import numpy as np

from cladewise.learning.arrays import Floats, Ints, unit
from cladewise.learning.matcher import PLAIN_VIEW
from cladewise.learning.space import taxon_means

# Centring makes scores depend on how many taxa there are, so each size has defaults of its own.
SIZES = (1, 2, 3, 5, 10, 20)
# Mean cosines between examples of different base species: birds, and butterflies.
_DISTINCT_TO_ALIKE = (0.1, 0.25)
# Never more than half way: warblers are as alike as butterflies, yet need the class token.
_MOST_ALIKE = 0.5


@dataclass(frozen=True)
class Defaults:
    """`blends` is (2, views): for taxa that the class token tells apart, and for those that it
    may not. `blend_mixture` weighs the two."""

    blends: Floats
    outcomes: Floats
    strangeness: Floats


def blend_mixture(views: Floats, labels: Ints, most_alike: float = _MOST_ALIKE) -> Floats:
    """Where the class token of every taxon is much the same, it may show pose instead of species,
    so the patches get a say. This is seen even with one example each."""
    count = int(labels.max()) + 1
    means = taxon_means(unit(views[:, PLAIN_VIEW]), labels, count)
    between = (np.square(means.sum(axis=0)).sum() - np.square(means).sum()) / max(
        1, count**2 - count
    )
    alike = np.interp(between, _DISTINCT_TO_ALIKE, (0, most_alike))
    return np.array([1 - alike, alike])


def situation(labels: Ints) -> str:
    """The key of the defaults that suit these examples."""
    counts = np.bincount(labels)
    size = max(size for size in SIZES if size <= len(counts))
    return f"{size} taxa, {'one example' if np.median(counts) < 2 else 'several examples'}"


@functools.cache
def shipped_defaults() -> Mapping[str, Defaults]:
    stored = json.loads(resources.files(__package__).joinpath("defaults.json").read_bytes())
    return {
        key: Defaults(**{name: np.array(values) for name, values in fields.items()})
        for key, fields in stored.items()
    }
