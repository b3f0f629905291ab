"""Lists of names: one a line, or a column of a table."""

from pathlib import Path

from cladewise.formats.table import header_key, read_cells, read_table
from cladewise.records.errors import CladewiseError

NAME_HEADERS = (
    "scientific_name", "sci_name", "concept_name", "concept", "latin_name", "species",
    "species_name", "taxon", "taxon_name", "label", "name",
)  # fmt: skip


def read_names(path: Path) -> list[str]:
    """The distinct names, in the file's order."""
    rows = read_cells(path)
    headers = set(map(header_key, NAME_HEADERS))
    if any(header_key(cell) in headers for _, cells in rows[:30] for cell in cells):
        table = read_table(path, {NAME_HEADERS[0]: NAME_HEADERS[1:]})
        names = [row[NAME_HEADERS[0]] for row in table.rows]
    else:
        names = [cells[0] for _, cells in rows]
    if not any(names):
        raise CladewiseError(f"{path} holds no names. Write one name on each line.")
    return list(dict.fromkeys(filter(None, names)))
