"""What to assume before a guide's own examples say otherwise.

`defaults.json` is written by benchmarks/fit_defaults.py, from base species alone.
"""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources

import numpy as np

from cladewise.learning.arrays import Floats, Ints

# Centring makes scores depend on how many taxa there are, so each size has defaults of its own.
SIZES = (1, 2, 3, 5, 10, 20)


@dataclass(frozen=True)
class Defaults:
    blend: Floats
    outcomes: Floats
    strangeness: Floats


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
