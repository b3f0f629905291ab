"""Answer with the candidate that is expected to lie nearest the truth on the tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Sums that are equal on paper differ in their last bits with the order of addition.
_TIE = 1e-9


def least_expected_distance(
    probabilities: NDArray[np.floating[Any]], distances: NDArray[np.number[Any]]
) -> NDArray[np.intp]:
    """The index of each photo's best candidate, shaped (photos,). Ties go to the first.

    `probabilities` is (photos, outcomes) and `distances` is (outcomes, candidates).
    """
    expected = np.asarray(probabilities, np.float64) @ np.asarray(distances, np.float64)
    is_least = expected <= expected.min(axis=1, keepdims=True) + _TIE
    return np.asarray(is_least.argmax(axis=1), dtype=np.intp)
