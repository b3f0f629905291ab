"""The confidence that a guide uses unless it is given one.

Honest probabilities alone do not keep errors low: where most answers barely reach 0.8, nearly a
fifth of them are wrong. So the confidence is raised until the held-out examples do well enough.
"""

import numpy as np

from cladewise.learning.arrays import Bools, Floats, Ints
from cladewise.learning.calibration import weighed_roles
from cladewise.learning.folds import HeldOut
from cladewise.learning.head import Judge
from cladewise.learning.tree import Tree
from cladewise.records.identification import DEFAULT_CONFIDENCE

_AIM = 0.05
# Held-out examples flatter a guide, the more so the fewer they are. Chosen on base and validation
# species; it is divided by the root of their number.
_MARGIN = 0.15
_MOST_MARGIN = 0.025
# Higher than this, a few wrongly named examples could silence a guide.
_HIGHEST = 0.95
_ROWS_AT_ONCE = 256


def usual_confidence(tree: Tree, held: HeldOut | None, arrays: dict[str, Floats]) -> float:
    if held is None or len(tree.taxa) < 3:
        return DEFAULT_CONFIDENCE
    judge, scores = Judge(tree, arrays), held.similarities @ arrays["blend"]
    confidences = np.arange(round(100 * DEFAULT_CONFIDENCE), round(100 * _HIGHEST) + 1) / 100
    errors = np.zeros(len(confidences))
    for rows, weights in weighed_roles(held):
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            at = rows[part]
            beliefs = judge.beliefs(
                scores[at], held.likeness[at], held.distances[at], held.known[at]
            )
            below = tree.sum_up(beliefs.on_nodes(tree))
            risks = wrong_up_to(tree, below, tree.taught[held.labels[at]])
            errors += (risks >= confidences[:, None]) @ weights[part]
    limit = _AIM - min(_MOST_MARGIN, _MARGIN / len(held.once_each) ** 0.5)
    return float(confidences[errors <= limit].min(initial=_HIGHEST))


def wrong_up_to(tree: Tree, below: Floats, truths: Ints, beyond: Bools | None = None) -> Floats:
    """For each photo, the highest confidence at which its answer is wrong, from a half up.

    `below` is (photos, nodes), and `truths` are nodes. An answer under the truth's node cannot be
    called wrong, unless the truth is known to lie `beyond` the tree there.
    """
    nodes, own = np.arange(len(tree.nodes)), truths[:, None]
    is_above = (nodes <= own) & (own < tree.ends)
    is_under = (own <= nodes) & (nodes < tree.ends[own])
    if beyond is not None:
        is_under[beyond] = False
    risks: Floats = np.where(is_above | is_under, 0, below).max(axis=1)
    return risks
