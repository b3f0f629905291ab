"""The least confidence at which the share of wrong answers is provably small.

Confidences are tested from the highest down, and the search stops at the first that fails, so
nothing is paid for trying many (fixed-sequence testing; Angelopoulos et al., "Learn then Test").
"""

import math
from dataclasses import dataclass

import numpy as np

from cladewise.metrics.intervals import Floats, Integers, group_count, variance

CERTAINTY = 0.9
_EVIDENCE = -math.log(1 - CERTAINTY)
_Z_CERTAINTY = 1.2815515655446004
# Staking everything would let a single wrong answer sink the test for good.
_MOST_STAKE = 0.95
# No single answer may be more than this many times likelier to be wrong than the error allowed.
# A guide without look-alikes passes every test at any confidence, until an untaught one turns up.
_MOST_RISK_OF_ONE = 4
# Below a half, the taxa that reach the confidence need not lie on one lineage.
_CONFIDENCES = (0.9999, 0.9995, *(step / 1000 for step in range(999, 499, -1)))


@dataclass(frozen=True)
class Risks:
    """For each held-out photo: the highest confidence at which its answer is wrong, and the
    numbers of its group and its taxon."""

    wrong_up_to: Floats
    groups: Integers
    taxa: Integers

    def weights(self) -> Floats:
        """They sum to 1, and a group counts as one photo however many it has."""
        weights: Floats = 1 / (np.bincount(self.groups)[self.groups] * group_count(self.groups))
        return weights


def groups_needed(max_error: float) -> int:
    """The fewest independent photos that can bound the error, which takes all to be right."""
    return math.ceil(_EVIDENCE / -math.log1p(-_MOST_STAKE * max_error))


def least_confidence(
    taught: Risks, untaught: Risks, untaught_share: float, max_error: float
) -> float | None:
    """None if no confidence will do. The two sets of risks number their groups alike, so a photo
    that is in both is one piece of evidence."""
    if not (len(taught.groups) and len(untaught.groups)):
        return None
    parts = ((taught, 1 - untaught_share), (untaught, untaught_share))
    weights = [share * risks.weights() for risks, share in parts]
    groups = np.unique(np.concatenate([taught.groups, untaught.groups]), return_inverse=True)[1]
    sizes = np.bincount(groups, np.concatenate(weights))
    # Few taxa may hold no look-alikes at all, so allow for one more than they show.
    unseen = min(untaught_share / group_count(untaught.taxa) ** 2, (max_error / 2) ** 2)
    least = None
    for confidence in _CONFIDENCES:
        if least is not None and confidence < round(1 - _MOST_RISK_OF_ONE * max_error, 6):
            break
        wrong = [risks.wrong_up_to >= confidence for risks, _ in parts]
        losses = np.bincount(groups, np.concatenate(weights) * np.concatenate(wrong))
        if not _is_below(losses.astype(float), sizes.astype(float), max_error):
            break
        # A survey meets only a few untaught taxa, and one look-alike among them moves its error
        # a long way. With a quarter as many as are taught, that is five times the variance.
        luck = unseen + _variance(wrong[0], weights[0], taught.groups)
        luck += _variance(wrong[1], weights[1], untaught.taxa) / untaught_share
        if losses.sum() + _Z_CERTAINTY * math.sqrt(luck) > max_error:
            break
        least = confidence
    return least


def _is_below(losses: Floats, sizes: Floats, max_error: float) -> bool:
    """A test by betting (Waudby-Smith and Ramdas), on independent losses from 0 to their `sizes`.

    Each group takes a share of the wealth in proportion to its loss. If the expected losses summed
    to `max_error` or more, the expected wealth would be at most the fair one (the arithmetic and
    geometric means), so ten times that has a chance of at most a tenth (Markov's inequality).
    The stake depends on the sizes alone. It is the best one when about half of a loss is at risk.
    """
    largest, count = float(sizes.max()), len(sizes)
    spread = max_error / 2 * float(np.square(sizes / largest).sum())
    stake = min(_MOST_STAKE, math.sqrt(2 * _EVIDENCE / spread)) / largest
    log_wealth = float(np.log1p(-stake * losses).sum())
    log_fair = count * math.log1p(-stake * max_error / count)
    return log_wealth - log_fair >= _EVIDENCE


def _variance(wrong: np.ndarray, weights: Floats, groups: Integers) -> float:
    return variance((wrong - np.average(wrong, weights=weights)) * weights, groups)
