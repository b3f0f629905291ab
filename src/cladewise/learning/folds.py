"""Cross-validation: how each example looks to a matcher that never saw it or its group."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cladewise.learning.arrays import Bools, Floats, Ints
from cladewise.learning.matcher import Aids, Matcher, plain_likeness

FOLDS = 5
# More held-out photos than this change the few fitted numbers very little.
_MOST_ROWS = 3000
_MOST_SIMILARITIES = 100_000_000


@dataclass(frozen=True)
class HeldOut:
    """One row for each held-out example. `known` (rows, taxa) marks the taxa left in its fold."""

    examples: Ints
    labels: Ints
    similarities: Floats
    known: Bools
    distances: Floats
    likeness: Floats
    folds: Ints

    def __len__(self) -> int:
        return len(self.examples)

    def where(self, chosen: Bools) -> HeldOut:
        return HeldOut(*(column[chosen] for column in vars(self).values()))

    def without_own_taxon(self) -> tuple[Ints, Bools]:
        """The rows that can play an untaught photo, and the taxa that are known to each."""
        others = self.known.copy()
        others[np.arange(len(self)), self.labels] = False
        rows = np.flatnonzero(others.any(axis=1))
        return rows, others[rows]

    @property
    def testable(self) -> Ints:
        """The rows whose own taxon still had examples."""
        return np.flatnonzero(self.known[np.arange(len(self.labels)), self.labels])


def assign_folds(labels: Ints, groups: Ints) -> Ints:
    """Spread each taxon's examples over the folds, never splitting a group."""
    folds = np.zeros(len(labels), dtype=int)
    load = np.zeros((labels.max() + 1, FOLDS))
    total = np.zeros(FOLDS)
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    for group in sorted(members, key=len, reverse=True):
        fold = np.argmin(load[labels[group]].sum(axis=0) + total / (len(labels) + 1))
        folds[group] = fold
        total[fold] += len(group)
        np.add.at(load[:, fold], labels[group], 1)
    return folds


def hold_out(
    views: Floats, labels: Ints, groups: Ints, taxon_count: int, regress: bool, aids: Aids
) -> HeldOut | None:
    """None when all the examples are one group."""
    folds = assign_folds(labels, groups)
    if not folds.any():
        return None
    room = min(_MOST_ROWS, max(200, _MOST_SIMILARITIES // (taxon_count * views.shape[1])))
    parts = []
    # Half the room at most, so that a rehearsal has another fold to be calibrated on.
    most = room // 2
    for fold in np.unique(folds):
        held = np.random.default_rng(0).permutation(np.flatnonzero(folds == fold))
        held = held[: min(room, most)]
        kept = folds != fold
        matcher = Matcher.fit(views[kept], labels[kept], taxon_count, regress, aids)
        directions, distances = matcher.space.place(views[held])
        known = np.tile(np.bincount(labels[kept], minlength=taxon_count) > 0, (len(held), 1))
        likeness = plain_likeness(views[held], matcher.plain_means)
        similarities = matcher.similarities(directions)
        parts.append((held, labels[held], similarities, known, distances, likeness, folds[held]))
        room -= len(held)
        if room == 0:
            break
    return HeldOut(*(np.concatenate(column) for column in zip(*parts, strict=True)))
