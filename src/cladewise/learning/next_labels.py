"""Which photos would teach most if they were named.

Doubt alone picks oddities, and twenty photos of one kind. So each pick is the photo that brings the
doubtful ones closest to an example. On base and validation insects that was 1 to 2 points better
than doubt alone, or than doubt weighed by typicality.
"""

import numpy as np

from cladewise.learning.arrays import Floats, Ints, softmax

# The page asks again after this many.
_PICKS = 20
# Of the most doubtful photos, and of the examples.
MOST_COMPARED = 1500


def doubts_of(scores: Floats) -> Floats:
    """From logits (photos, taxa): 1 less the best guess's lead over the runner-up."""
    padded = np.pad(softmax(scores), ((0, 0), (1, 0)))
    second, best = np.partition(padded, -2, axis=1)[:, -2:].T
    doubts: Floats = 1 - (best - second)
    return doubts


def label_order(doubts: Floats, features: Floats, examples: Floats) -> Ints:
    """The most useful first. `doubts` are in falling order, and the first photos have `features`,
    whose products with each other and with the `examples`' are cosines."""
    closeness = np.exp(features @ features.T)
    covered = np.exp((features @ examples.T).max(axis=1))
    weights, picks = doubts[: len(features)].astype(np.float32), np.zeros(0, int)
    for _ in range(min(_PICKS, len(features))):
        gains = np.maximum(closeness - covered, 0) @ weights
        gains[picks] = -1
        picks = np.append(picks, gains.argmax())
        covered = np.maximum(covered, closeness[picks[-1]])
    return np.concatenate([picks, np.delete(np.arange(len(doubts)), picks)])
