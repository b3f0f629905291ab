"""Which photos would teach most if they were named."""

import numpy as np

from cladewise.learning.arrays import Floats, Ints


def doubt_of(scores: Floats) -> Floats:
    """From 0 to 1, by how close the two best logits (photos, taxa) are."""
    if scores.shape[1] < 2:
        return np.ones(len(scores))
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    doubt: Floats = np.exp(second - best)
    return doubt


def label_order(doubts: Floats, guesses: Ints, counts: Ints) -> Ints:
    """The most doubtful first. `guesses` index the taxa, which have `counts` examples.

    Each photo counts against later ones of its guess, so that a page covers many taxa.
    """
    order = np.lexsort((-doubts, guesses))
    earlier = np.arange(len(order)) - np.searchsorted(guesses[order], guesses[order])
    merits = doubts[order] / (counts[guesses[order]] + earlier)
    return order[np.argsort(-merits, kind="stable")]
