"""Scores of one path from the top rank to the leaf (He et al. 2026, arXiv 2603.00431).

`hits` says for each level of the truth, from the top down, whether the answer was right.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple


class PathScores(NamedTuple):
    """One photo's scores, each from 0 to 1."""

    hca: float
    acc_leaf: float
    por: float
    s_por: float
    tor: float


def by_formula(hits: Sequence[bool]) -> PathScores:
    """The paper's formulas. TOR divides by zero at depth one, where it is the level's own hit.

    >>> by_formula([False, True, True, True]).s_por
    0.75
    """
    depth = len(hits)
    longest_run = max((len(list(run)) for hit, run in groupby(hits) if hit), default=0)
    return PathScores(
        hca=float(all(hits)),
        acc_leaf=float(hits[-1]),
        por=sum(hits) / depth,
        s_por=longest_run / depth,
        tor=sum(map(all, pairwise(hits))) / (depth - 1) if depth > 1 else float(hits[0]),
    )


def by_released_scorer(truth: Sequence[str], answer: Sequence[str]) -> PathScores:
    """What the paper's released scorer gives. `answer` has its null levels taken out."""
    hits = [at < len(answer) and answer[at] == name for at, name in enumerate(truth)]
    formula = by_formula(hits)
    return PathScores(
        hca=float(list(truth) == list(answer)),
        acc_leaf=float(bool(answer) and answer[-1] == truth[-1]),
        por=formula.por,
        s_por=len(list(takewhile(bool, hits))) / len(hits),
        tor=formula.tor if len(hits) > 1 else 0.0,
    )
