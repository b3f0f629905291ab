"""The taught taxa and their ancestors, laid out so that sums up the tree are array operations."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from cladewise.learning.arrays import Bools, Floats, Ints
from cladewise.records.taxon import NOT_WILDLIFE, ROOT, Taxon
from cladewise.taxonomy.distance import common_ancestor


class Tree:
    """`taxa` must be sorted. Then every node's descendants follow it without a gap.

    Nodes are numbered in that order, the root first. `taught` gives each taxon's node. `forks`
    are the nodes where an untaught taxon could branch off: the inner nodes from the common
    ancestor down. Nothing taught can tell the nodes above that apart.
    """

    def __init__(self, taxa: Sequence[Taxon]) -> None:
        self.taxa = tuple(taxa)
        self.nodes = sorted({ROOT, *(node for taxon in taxa for node in taxon.path())})
        self.number = {node: number for number, node in enumerate(self.nodes)}
        self.taught: Ints = np.array([self.number[taxon] for taxon in taxa])
        self.parents: Ints = np.array([self.number[node.parent] for node in self.nodes])
        self.depths: Ints = np.array([len(node.lineage) for node in self.nodes])
        self.children: list[list[int]] = [[] for _ in self.nodes]
        self.ends: Ints = np.arange(1, len(self.nodes) + 1)
        for number in range(len(self.nodes) - 1, 0, -1):
            parent = self.parents[number]
            self.children[parent].append(number)
            self.ends[parent] = max(self.ends[parent], self.ends[number])
        self.is_wildlife: Bools = np.array(
            [bool(taxon.lineage) and taxon not in NOT_WILDLIFE for taxon in taxa]
        )
        # Empty frames hang from the root, and must not put forks above the organisms' own.
        wildlife = list(compress(taxa, self.is_wildlife))
        spanned = wildlife if len(wildlife) > 1 else taxa
        self.top = common_ancestor(spanned[0], spanned[-1])
        below_top = range(self.number[self.top], len(self.nodes))
        self.forks: Ints = np.array([node for node in below_top if self.children[node]], dtype=int)
        # Each fork's taxa, as a range of positions in `taxa`.
        self.fork_starts: Ints = np.searchsorted(self.taught, self.forks)
        self.fork_stops: Ints = np.searchsorted(self.taught, self.ends[self.forks])

    def home_of(self, taxon: Taxon) -> int:
        """The taxon's node or, if it is not on the tree, that of its deepest ancestor that is."""
        return max((self.number.get(node, 0) for node in taxon.path()), default=0)

    def sum_up(self, own: Floats) -> Floats:
        """For values on nodes (photos, nodes), each node's own plus all below it."""
        return range_sums(own, np.arange(len(self.nodes)), self.ends)


def range_sums(values: Floats | Bools, starts: Ints, stops: Ints) -> Floats:
    """Each row's sums over the column ranges."""
    running = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, dtype=np.float64, out=running[:, 1:])
    return running[:, stops] - running[:, starts]


def range_maxima(values: Floats, starts: Ints, stops: Ints) -> Floats:
    """Each row's maxima over the column ranges, none of which is empty."""
    maxima = np.empty((len(starts), len(values)), values.dtype)
    # Two windows of the largest power of two that fits cover a range. The windows double in turn.
    windows, powers = np.ascontiguousarray(values.T), np.frexp(stops - starts)[1] - 1
    for power in range(powers.max(initial=-1) + 1):
        width, own = 2**power, powers == power
        maxima[own] = np.maximum(windows[starts[own]], windows[stops[own] - width])
        windows = np.maximum(windows[:-width], windows[width:])
    return maxima.T
