"""A set of taxa that names can be looked up in."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from cladewise.records.errors import CladewiseError
from cladewise.records.taxon import UNRANKED, Taxon
from cladewise.taxonomy import lineages, names


class UnknownNameError(CladewiseError):
    """No taxon has the name."""


class AmbiguousNameError(CladewiseError):
    """Several taxa have the name."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One row of a checklist. `source` says where it stands, for messages.

    `never_below` is the lowest rank at which the taxon may be answered, if there is one.
    `description` says in a few words what it looks like.
    """

    taxon: Taxon
    common_name: str = ""
    synonyms: tuple[str, ...] = ()
    source: str = ""
    never_below: str = ""
    description: str = ""


class Taxonomy:
    """The taxa of a checklist and all their ancestors, keyed by lineage."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        written = list(entries)
        completed = lineages.complete(entry.taxon for entry in written)
        self.entries = tuple(replace(entry, taxon=completed[entry.taxon]) for entry in written)
        self._sources: dict[Taxon, str] = {}
        self._common_names: dict[Taxon, str] = {}
        self.rank_limits: dict[Taxon, str] = {}
        self.descriptions: dict[Taxon, str] = {}
        self._by_name: dict[str, set[Taxon]] = defaultdict(set)
        self._by_alias: dict[str, set[Taxon]] = defaultdict(set)
        for node, first in lineages.with_ancestors(entry.taxon for entry in self.entries):
            self._sources[node] = self.entries[first].source
            self._by_name[names.name_key(node.name)].add(node)
        for entry in self.entries:
            if entry.common_name:
                self._common_names.setdefault(entry.taxon, entry.common_name)
            if entry.never_below:
                self.rank_limits.setdefault(entry.taxon, entry.never_below)
            if entry.description:
                self.descriptions.setdefault(entry.taxon, entry.description)
            for alias in filter(None, (entry.common_name, *entry.synonyms)):
                self._by_alias[names.name_key(alias)].add(entry.taxon)

    def __iter__(self) -> Iterator[Taxon]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __contains__(self, taxon: object) -> bool:
        return taxon in self._sources

    def common_name(self, taxon: Taxon) -> str:
        return self._common_names.get(taxon, "")

    def by_any_name(self) -> list[tuple[str, set[Taxon]]]:
        """The key of every name, common name and synonym, with its taxa."""
        return [*self._by_name.items(), *self._by_alias.items()]

    def heirs(self, taxon: Taxon) -> list[Taxon]:
        """The taxa that have this one's name, as their own or as a synonym. Several are a split."""
        key = names.name_key(taxon.name)
        return sorted(
            heir
            for heir in {*self._by_name.get(key, ()), *self._by_alias.get(key, ())}
            if taxon.rank in (heir.rank, UNRANKED)
            and not lineages.in_different_kingdoms(heir, taxon)
        )

    def matches(self, name: str) -> list[Taxon]:
        """Every taxon that the name, as a person wrote it, could mean."""
        bare = names.undecorated(name)
        if found := self._named(name) or self._named(bare):
            return found
        if qualified := self._qualified(bare):
            return qualified
        if found := self._named(names.canonical(bare)):
            return found
        if parts := names.morphospecies(bare):
            groups = [group for group in self._named(parts[0]) if group.rank != "species"]
            return [group.child("species", f"{group.name} {parts[1]}") for group in groups]
        return []

    def resolve(self, name: str) -> Taxon:
        """The one taxon meant. "Morus (Aves)" or "Aves > Morus" picks among homonyms."""
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        if not found:
            close = " or ".join(f"'{other}'" for other in self.suggestions(name))
            hint = f"did you mean {close}?" if close else "correct it or add it to the taxonomy"
            raise UnknownNameError(f"'{name}' is not in the taxonomy; {hint}")
        choices = " or ".join(f"'{self.unique_name(taxon)}' for {taxon}" for taxon in found)
        raise AmbiguousNameError(f"'{name}' names {len(found)} taxa; write {choices}")

    def suggestions(self, name: str, likeness: float = 0.75) -> list[str]:
        """The known names nearest in spelling."""
        key = names.name_key(names.canonical(names.undecorated(name)))
        close = difflib.get_close_matches(key, [*self._by_name, *self._by_alias], cutoff=likeness)
        return list(dict.fromkeys(self._named(other)[0].name for other in close))

    def unique_name(self, taxon: Taxon) -> str:
        """The taxon's name, with an ancestor in brackets if it has a homonym."""
        others = [other for other in self._named(taxon.name) if other != taxon]
        for node in taxon.path() if others else ():
            if not any(node.contains(other) for other in others):
                return f"{taxon.name} ({node.rank if node == taxon else node.name})"
        return f"{taxon.name} ({taxon.rank})" if others else taxon.name

    def conflicts(self) -> dict[tuple[Taxon, Taxon], str]:
        """Names that stand in two places, each with a message that cites both rows."""
        return {
            (first, second): (
                f"the {first.rank} {first.name} is under {first.parent} ({self._sources[first]}) "
                f"and under {second.parent} ({self._sources[second]}); correct one row, or give "
                "each its kingdom if they are homonyms"
            )
            for first, second in lineages.contradictions(entry.taxon for entry in self.entries)
        }

    def rehome(self, taxon: Taxon) -> Taxon:
        """Where a taxon from another checklist stands in this one."""
        if taxon in self:
            return taxon
        for node in reversed(taxon.path()):
            key = names.name_key(node.name)
            # This checklist may know the taxon itself as a synonym or by its common name.
            aliases = self._by_alias.get(key, set()) if node == taxon else set()
            homes = [
                home
                for home in self._by_name.get(key) or aliases
                if (node.rank in (home.rank, UNRANKED) or len(node.lineage) == 1)
                and not lineages.in_different_kingdoms(home, node)
            ]
            if len(homes) == 1:
                return lineages.graft(taxon, node, homes[0])
        return taxon

    def _named(self, name: str) -> list[Taxon]:
        key = names.name_key(name)
        found = self._by_name.get(key) or self._by_alias.get(key, set())
        # A subgenus often repeats its genus's name; people mean the genus.
        return sorted(taxon for taxon in found if taxon.parent not in found)

    def _qualified(self, name: str) -> list[Taxon]:
        if ">" in name:
            *above, own = name.split(">")
        elif name.endswith(")") and "(" in name:
            own, *above = name[:-1].rsplit("(", 1)
        else:
            return []
        wanted = {names.name_key(ancestor) for ancestor in above}
        return [
            taxon
            for taxon in self.matches(own)
            if wanted <= {taxon.rank, *(names.name_key(step[1]) for step in taxon.lineage)}
        ]


def with_bare_names_placed(entries: Iterable[Entry]) -> Taxonomy:
    """A bare "Bombus" is a genus once a binomial says so."""
    entries = list(entries)
    placed = Taxonomy(entry for entry in entries if not is_unplaced(entry.taxon))
    if len(placed.entries) == len(entries):
        return placed
    return Taxonomy(
        replace(entry, taxon=placed.rehome(entry.taxon)) if is_unplaced(entry.taxon) else entry
        for entry in entries
    )


def is_unplaced(taxon: Taxon) -> bool:
    return taxon.rank == UNRANKED and len(taxon.lineage) == 1
