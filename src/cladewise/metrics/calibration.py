"""How far stated confidence lies from the share of answers that are right."""

import math

import numpy as np

from cladewise.metrics.intervals import Z_95, Estimate, Floats, Integers, variance

BINS = 15  # Of equal width, the usual choice, so that figures compare with published ones.


def calibration_error(
    confidences: Floats, right: Floats, groups: Integers | None = None
) -> Estimate:
    """Expected calibration error. `right` is 1 for a right answer and 0 for a wrong one.

    Chance alone opens a gap in every bin, so the figure runs high on few rows. The interval's
    lower end allows for that, and reaches 0 when chance could explain the whole error.
    """
    bins = np.clip(np.ceil(confidences * BINS).astype(np.intp) - 1, 0, BINS - 1)
    gaps = (right - confidences) / len(right)
    bin_gaps = np.bincount(bins, gaps)
    value = float(np.abs(bin_gaps).sum())

    noise = gaps - (bin_gaps / np.maximum(np.bincount(bins), 1))[bins]
    # A bin of few rows may show no spread at all, so assume at least what its confidences imply.
    implied = confidences * (1 - confidences) / len(right) ** 2
    variances = np.array(
        [
            max(variance(np.where(bins == at, noise, 0), groups), implied[bins == at].sum())
            for at in np.unique(bins)
        ]
    )
    by_chance = math.sqrt(2 / math.pi) * float(np.sqrt(variances).sum())
    reach = Z_95 * math.sqrt(variances.sum())
    return Estimate(value, max(value - by_chance - reach, 0.0), min(value + reach, 1.0))
