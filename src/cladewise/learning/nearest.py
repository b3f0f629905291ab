"""Answer with the candidate that is expected to lie nearest the truth on the tree."""

from collections.abc import Sequence

import numpy as np

from cladewise.learning.arrays import Floats, Ints
from cladewise.learning.tree import Tree
from cladewise.records.taxon import Taxon
from cladewise.taxonomy.distance import tree_distance

# Sums that are equal on paper differ in their last bits with the order of addition.
_TIE = 1e-9


class Nearest:
    """A step down to a node brings the probability below it one step nearer and takes the rest one
    step further. So expected distances are sums along the tree, with no table of all pairs."""

    def __init__(self, tree: Tree, candidates: Sequence[Taxon]) -> None:
        self._tree, self.candidates = tree, candidates
        self._steps = np.array([tree_distance(node, node.parent) for node in tree.nodes])
        self.anchors: Ints = np.array([tree.home_of(taxon) for taxon in candidates])
        anchors = (tree.nodes[it] for it in self.anchors)
        self._beyond = np.array(list(map(tree_distance, candidates, anchors)))

    def expected_distances(self, below: Floats) -> Floats:
        """From the probability at or below each node (photos, nodes) to (photos, candidates)."""
        tree = self._tree
        expected = (1 - 2 * below) * self._steps
        expected[:, 0] = below @ self._steps
        for depth in range(1, tree.depths.max() + 1):
            level = np.flatnonzero(tree.depths == depth)
            expected[:, level] += expected[:, tree.parents[level]]
        distances: Floats = expected[:, self.anchors] + self._beyond
        return distances

    def choose(self, below: Floats) -> Ints:
        """Each photo's best candidate. Ties go to the first."""
        expected = self.expected_distances(below)
        chosen: Ints = (expected <= expected.min(axis=1, keepdims=True) + _TIE).argmax(axis=1)
        return chosen
