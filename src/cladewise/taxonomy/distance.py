"""Distance on the tree: the steps from one taxon to another, counting the seven main ranks."""

from cladewise.records.taxon import MAIN_RANKS, UNRANKED, Taxon

_COUNTED = frozenset((*MAIN_RANKS, UNRANKED))


def counted(taxon: Taxon) -> Taxon:
    """The taxon without minor ranks: a subfamily merges into its family."""
    return Taxon(tuple(step for step in taxon.lineage if step[0] in _COUNTED))


def common_ancestor(first: Taxon, second: Taxon) -> Taxon:
    depth = 0
    for own, other in zip(first.lineage, second.lineage, strict=False):
        if own != other:
            break
        depth += 1
    return Taxon(first.lineage[:depth])


def tree_distance(first: Taxon, second: Taxon) -> int:
    """The steps up to the common ancestor and down again. A missing rank is no step."""
    first, second = counted(first), counted(second)
    shared = len(common_ancestor(first, second).lineage)
    return len(first.lineage) + len(second.lineage) - 2 * shared
