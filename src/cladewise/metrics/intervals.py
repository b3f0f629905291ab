"""Figures with 95% intervals, in closed form so that they never vary between runs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

Z_95 = 1.959963984540054


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def as_plain(figures: Mapping[str, Estimate]) -> dict[str, Any]:
    """For JSON: figures as numbers, and their intervals under "intervals"."""
    return {
        **{name: figure.value for name, figure in figures.items()},
        "intervals": {name: [figure.low, figure.high] for name, figure in figures.items()},
    }


def mean(values: Floats, groups: Integers | None = None, most: float = 1.0) -> Estimate:
    """The mean of values from 0 to `most`. Rows with one number in `groups` are not independent."""
    value = float(values.mean())
    rows = len(values) if groups is None else group_count(groups)
    return bounded(value, variance((values - value) / len(values), groups), rows, most)


def ratio(parts: Floats, wholes: Floats, groups: Integers | None = None) -> Estimate:
    """The sum of `parts` over the sum of `wholes`, which must not be zero."""
    value = float(parts.sum() / wholes.sum())
    influences = (parts - value * wholes) / wholes.sum()
    rows = int(np.count_nonzero(wholes)) if groups is None else group_count(groups[wholes != 0])
    return bounded(value, variance(influences, groups), rows)


def group_count(groups: Integers) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def variance(influences: Floats, groups: Integers | None) -> float:
    """A figure's variance, from how far each row moves it. Groups can only increase it."""
    independent = float(np.square(influences).sum())
    count = 0 if groups is None else group_count(groups)
    if groups is None or not 1 < count < len(groups):
        return independent
    grouped = float(np.square(np.bincount(groups, influences)).sum())
    return max(independent, grouped * count / (count - 1))


def bounded(value: float, its_variance: float, rows: int, most: float = 1.0) -> Estimate:
    """Wilson's interval, at the sample size that would give a proportion this variance.

    Unlike value ± 2 standard errors, it stays in range and is not empty when all rows agree.
    Its size is then that of `rows`, the number of independent ones.
    """
    share = min(max(value / most, 0.0), 1.0)
    spread = share * (1 - share)
    size = spread * most**2 / its_variance if spread > 0 and its_variance > 1e-20 else rows
    pull = Z_95**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    low, high = max(centre - reach, 0.0) * most, min(centre + reach, 1.0) * most
    return Estimate(value, min(low, value), max(high, value))
