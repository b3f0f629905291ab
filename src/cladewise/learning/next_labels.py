"""Which photos would teach most if they were named.

Doubt alone picks oddities. On base and validation insects, weighing it by how typical a photo is
added 4 points, and spreading a page over the taxa 2.5.
"""

from collections.abc import Callable

import numpy as np

from cladewise.learning.arrays import Floats, Ints

_MOST_CANDIDATES, _MOST_COMPARED, _NEIGHBOURS = 1500, 1500, 5


def label_order(
    doubts: Floats, guesses: Ints, counts: Ints, features: Callable[[Ints], Floats]
) -> Ints:
    """The most useful first. `guesses` index the taxa, which have `counts` examples."""
    by_doubt = np.argsort(-doubts, kind="stable")
    rows, rest = by_doubt[:_MOST_CANDIDATES], by_doubt[_MOST_CANDIDATES:]
    merits = doubts[rows] * _typicality(rows, len(doubts), features)
    order = np.lexsort((-merits, guesses[rows]))
    rows, merits, own = rows[order], merits[order], guesses[rows][order]
    # Each photo counts as an example against later ones of its guess.
    earlier = np.arange(len(own)) - np.searchsorted(own, own)
    return np.concatenate(
        [rows[np.argsort(-merits / (counts[own] + earlier), kind="stable")], rest]
    )


def _typicality(rows: Ints, count: int, features: Callable[[Ints], Floats]) -> Floats:
    """Each row's rank, up to 1, by how close its nearest other photos are."""
    if count <= _NEIGHBOURS:
        return np.ones(len(rows))
    others = np.arange(count)[:: -(-count // _MOST_COMPARED)]
    likeness = np.where(rows[:, None] == others, -1, features(rows) @ features(others).T)
    closeness = np.partition(likeness, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:].mean(axis=1)
    ranks: Floats = (1 + closeness.argsort().argsort()) / len(rows)
    return ranks
