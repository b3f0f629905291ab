"""The baseline: DINOv2+kNN."""

import numpy as np

from cladewise.learning.arrays import unit
from cladewise.learning.space import PLAIN_VIEW


def knn_votes(examples: np.ndarray, labels: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """DINOv2's own protocol: the last class token, 10 neighbours, votes of exp(cosine / 0.07).

    Further neighbours only put the taxa without a vote in order.
    """
    cosines = unit(queries[:, PLAIN_VIEW]) @ unit(examples[:, PLAIN_VIEW]).T
    is_near = cosines >= np.sort(cosines, axis=1)[:, [-min(10, len(labels))]]
    return (np.exp(cosines / 0.07) * np.where(is_near, 1, 1e-6)) @ np.eye(labels.max() + 1)[labels]
