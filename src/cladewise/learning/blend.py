"""How much each view counts. Birds show in the class token, butterflies in the patches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cladewise.learning.arrays import Floats, Ints
from cladewise.learning.optimise import cross_entropy, minimise

SPREAD = 4.0


@dataclass(frozen=True)
class Matches:
    """Photos of known taxa: `similarities` (photos, taxa, channels), and -inf in `offsets`
    (photos, taxa) for a taxon that is not on offer."""

    similarities: Floats
    offsets: Floats
    labels: Ints
    weights: Floats


def fit_blend(batches: Sequence[Matches], prior: Floats, spread: float = SPREAD) -> Floats:
    """Non-negative weights under which the blended similarities are the taxa's logits."""

    def loss(blend: Floats) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros(len(blend))
        for batch in batches:
            flat = batch.similarities.reshape(-1, len(blend))
            logits = (flat @ blend.astype(np.float32)).reshape(batch.offsets.shape) + batch.offsets
            value, errors = cross_entropy(logits, batch.labels, batch.weights)
            total += value
            gradient += errors.ravel() @ flat
        return total, gradient

    return minimise(loss, prior, spread, positive=True)
