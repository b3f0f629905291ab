"""Follow the links between a checklist's rows: to a parent, or to an accepted name."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cladewise.formats.table import Row
from cladewise.records.errors import CladewiseError
from cladewise.records.taxon import MAX_DEPTH, RANKS
from cladewise.taxonomy import names

# Darwin Core's terms, and eBird's.
LINK_COLUMNS = {
    "taxon_id": ("species_code",),
    "id": (),
    "parent": ("parent_name_usage_id", "parent_id"),
    "accepted": ("accepted_name_usage_id", "report_as"),
}


class Links:
    def __init__(self, rows: Sequence[Row], id_columns: Iterable[str]) -> None:
        self._rows = {row[it]: row for it in id_columns for row in reversed(rows) if row[it]}

    def accepted(self, row: Row) -> Row:
        """A synonym, or a form that eBird reports as its species, stands for another row."""
        return self._chain(row, "accepted")[-1]

    def with_ancestors(self, row: Row) -> Row:
        """The row with its blank ranks filled in from its parents, as far as the file has them."""
        above = {
            rank: names.canonical(it["name"])
            for it in self._chain(row, "parent")[1:]
            if (rank := it["rank"].casefold()) in RANKS and not row[rank]
        }
        return replace(row, cells=row.cells | above) if above else row

    def _chain(self, row: Row, link: str) -> list[Row]:
        chain = [row]
        while (linked := self._rows.get(chain[-1][link])) and linked is not chain[-1]:
            chain.append(linked)
            if len(chain) > MAX_DEPTH:
                raise CladewiseError(
                    f"{row.place}: its {link} links go round in a circle, or over the limit of "
                    f"{MAX_DEPTH} steps. Correct '{row[link]}' or what it leads to."
                )
        return chain
