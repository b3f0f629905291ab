"""Reconcile lineages: fill the gaps of one from another, and find those that contradict."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import combinations

from cladewise.records.taxon import RANKS, Taxon

_DEPTH = {rank: depth for depth, rank in enumerate(RANKS)}


def complete(taxa: Iterable[Taxon]) -> dict[Taxon, Taxon]:
    """Map each taxon to its lineage with the gaps filled that other lineages can fill.

    Otherwise a family written once with its order and once without would be two families.
    """
    completed = {taxon: taxon for taxon in taxa}
    while fuller := _fuller_lineages(completed.values()):
        for written, taxon in completed.items():
            node = deepest_among(taxon, fuller)
            if node is not None:
                completed[written] = graft(taxon, node, fuller[node])
    return completed


def contradictions(taxa: Iterable[Taxon]) -> list[tuple[Taxon, Taxon]]:
    """Pairs that put one name in two places, each given at the highest rank where it shows.

    A name may stand once in each kingdom, as the codes of nomenclature allow. No phylum does, so
    there it shows a misspelt kingdom.
    """
    return [
        (first, second)
        for namesakes in _namesakes(taxa)
        for first, second in combinations(namesakes, 2)
        if (first.rank == "phylum" or not in_different_kingdoms(first, second))
        and not _agree(first, second)
        and first.parent.lineage[-1:] != second.parent.lineage[-1:]
    ]


def differ_only_by_gaps(first: Taxon, second: Taxon) -> bool:
    """Whether two lineages are of one taxon, and neither says anything against the other."""
    ranks = {name: rank for rank, name in first.lineage}
    return (
        first.lineage[-1:] == second.lineage[-1:]
        and _agree(first, second)
        and all(ranks.get(name, rank) == rank for rank, name in second.lineage)
    )


def in_different_kingdoms(first: Taxon, second: Taxon) -> bool:
    kingdoms = {first.name_at("kingdom"), second.name_at("kingdom")}
    return len(kingdoms) == 2 and None not in kingdoms


def deepest_among(taxon: Taxon, taxa: Container[Taxon]) -> Taxon | None:
    """The taxon itself or its nearest ancestor, if either is one of the `taxa`."""
    return next((node for node in reversed(taxon.path()) if node in taxa), None)


def graft(taxon: Taxon, ancestor: Taxon, onto: Taxon) -> Taxon:
    """`taxon` as it stands once its `ancestor` is replaced by `onto`."""
    return Taxon(onto.lineage + taxon.lineage[len(ancestor.lineage) :])


def with_ancestors(taxa: Iterable[Taxon]) -> Iterator[tuple[Taxon, int]]:
    """Every node once, after its ancestors, with the position of the first taxon at or below it."""
    seen: set[tuple[tuple[str, str], ...]] = {()}
    for position, taxon in enumerate(taxa):
        lineage, known = taxon.lineage, len(taxon.lineage)
        while lineage[:known] not in seen:
            known -= 1
        for depth in range(known + 1, len(lineage) + 1):
            seen.add(lineage[:depth])
            yield Taxon(lineage[:depth]), position


def _namesakes(taxa: Iterable[Taxon]) -> list[list[Taxon]]:
    by_name: dict[tuple[str, str], list[Taxon]] = defaultdict(list)
    for node, _ in with_ancestors(taxa):
        by_name[node.lineage[-1]].append(node)
    return [sorted(nodes) for nodes in by_name.values() if len(nodes) > 1]


def _fuller_lineages(taxa: Iterable[Taxon]) -> dict[Taxon, Taxon]:
    fuller = {}
    for namesakes in _namesakes(taxa):
        for node in namesakes:
            fitting = [other for other in namesakes if _agree(node, other)]
            # A lineage that fits two homonyms could be either, so it stays as written.
            if all(_agree(*pair) for pair in combinations(fitting, 2)):
                steps = {step for other in fitting for step in other.lineage[:-1]}
                above = sorted(steps, key=lambda step: _DEPTH.get(step[0], len(RANKS)))
                if len(above) >= len(node.lineage):
                    fuller[node] = Taxon((*above, node.lineage[-1]))
    return fuller


def _agree(first: Taxon, second: Taxon) -> bool:
    names = dict(first.lineage)
    return all(names.get(rank, name) == name for rank, name in second.lineage)
