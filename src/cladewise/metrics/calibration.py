"""How far stated confidence lies from the share of answers that are right."""

import math
from dataclasses import dataclass

import numpy as np

from cladewise.metrics.intervals import Z_95, Estimate, Floats, Integers, ratio, variance

BINS = 15  # Of equal width, the usual choice, so that figures compare with published ones.


@dataclass(frozen=True, slots=True)
class Bin:
    """`n` answers of much the same confidence: its mean, and the share that were right."""

    n: int
    confidence: float
    right: Estimate


def reliability(
    confidences: Floats, right: Floats, groups: Integers, weights: Floats, count: int
) -> tuple[Bin, ...]:
    """The points of a reliability plot: those of `count` equal bins that are not empty."""
    bins = _binned(confidences, count)
    return tuple(
        Bin(
            int(rows.sum()),
            float(np.average(confidences[rows], weights=weights[rows])),
            ratio((right * weights)[rows], weights[rows], groups[rows]),
        )
        for rows in (bins == at for at in np.unique(bins))
    )


def calibration_error(
    confidences: Floats,
    right: Floats,
    groups: Integers | None = None,
    weights: Floats | None = None,
) -> Estimate:
    """Expected calibration error. `right` is 1 for a right answer and 0 for a wrong one.

    Chance alone opens a gap in every bin, so the figure runs high on few rows. The interval's
    lower end allows for that, and reaches 0 when chance could explain the whole error.
    """
    bins = _binned(confidences, BINS)
    shares = np.full(len(right), 1 / len(right)) if weights is None else weights / weights.sum()
    gaps = (right - confidences) * shares
    bin_gaps = np.bincount(bins, gaps)
    value = float(np.abs(bin_gaps).sum())

    noise = gaps - shares * bin_gaps[bins] / np.bincount(bins, shares)[bins]
    # A bin of few rows may show no spread at all, so assume at least what its confidences imply.
    implied = confidences * (1 - confidences) * shares**2
    variances = np.array(
        [
            max(variance(np.where(bins == at, noise, 0), groups), implied[bins == at].sum())
            for at in np.unique(bins)
        ]
    )
    by_chance = math.sqrt(2 / math.pi) * float(np.sqrt(variances).sum())
    reach = Z_95 * math.sqrt(variances.sum())
    return Estimate(value, max(value - by_chance - reach, 0.0), min(value + reach, 1.0))


def _binned(confidences: Floats, count: int) -> Integers:
    bins: Integers = np.clip(np.ceil(confidences * count).astype(np.intp) - 1, 0, count - 1)
    return bins
