"""The fitted classifier: from views to probabilities on the tree."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cladewise.learning import strangeness
from cladewise.learning.arrays import Floats, sigmoid, softmax
from cladewise.learning.matcher import plain_likeness
from cladewise.learning.outcomes import Clues, Outcomes
from cladewise.learning.space import Space
from cladewise.learning.tree import Tree


@dataclass(frozen=True)
class Beliefs:
    """Probabilities for some photos. In each row, `taught` (photos, taxa), `untaught` (photos,
    forks) and `strange` (photos) sum to 1. `scores` are the taught taxa's logits."""

    taught: Floats
    untaught: Floats
    strange: Floats
    scores: Floats

    def first(self, count: int) -> Beliefs:
        parts = (self.taught, self.untaught, self.strange, self.scores)
        return Beliefs(*(part[:count] for part in parts))

    def among_taught(self, or_strange: bool) -> Beliefs:
        """The probabilities if no photo can show an untaught relative of the taught taxa."""
        strange = self.strange * or_strange
        taught = softmax(self.scores) * (1 - strange[:, None])
        return Beliefs(taught, np.zeros_like(self.untaught), strange, self.scores)

    def on_nodes(self, tree: Tree) -> Floats:
        """The probability that stops at each node, shaped (photos, nodes)."""
        own = np.zeros((len(self.taught), len(tree.nodes)))
        own[:, tree.taught] = self.taught
        own[:, tree.forks] += self.untaught
        own[:, 0] += self.strange
        return own


class Head:
    """`arrays` is all that was fitted, in the form in which it is stored."""

    def __init__(self, tree: Tree, arrays: Mapping[str, Floats]) -> None:
        self.tree, self.arrays = tree, arrays
        self._space = Space(arrays["centres"], arrays["whiteners"])
        self._outcomes = Outcomes(tree)

    def measure(self, views: Floats) -> tuple[Clues, Floats]:
        """For views (photos, views, width): the clues, and the signs of strangeness."""
        directions, distances = self._space.place(views)
        scores = directions.reshape(len(views), -1) @ self.arrays["templates"].T
        likeness = plain_likeness(views, self.arrays["plain_means"])
        measured = strangeness.measurements(distances, likeness, scores)
        clues = Clues(
            scores, scores - self.arrays["tightness"], likeness - self.arrays["usual_likeness"]
        )
        return clues, strangeness.signs(measured, self.arrays.get("usual"))

    def beliefs(self, views: Floats) -> Beliefs:
        clues, signs = self.measure(views)
        strange = sigmoid(signs @ self.arrays["strangeness"])
        logits = self._outcomes.evidence(clues).logits(self.arrays["outcomes"])
        probabilities = softmax(logits) * (1 - strange[:, None])
        taught, untaught = np.hsplit(probabilities, [len(self.tree.taxa)])
        return Beliefs(taught, untaught, strange, logits[:, : len(self.tree.taxa)])
