"""TerraIncognita's layout: Known and Novel hold numbered folders, which a table names."""

from collections.abc import Mapping
from pathlib import Path

from cladewise.formats.determinations import identifier
from cladewise.formats.table import TABLE_SUFFIXES, read_table
from cladewise.records.errors import CladewiseError
from cladewise.records.taxon import ROOT, Taxon
from cladewise.taxonomy.names import with_genus

PARTS = ("known", "novel")
TERRA_RANKS = ("order", "family", "genus", "species")


def find_parts(folder: Path) -> dict[str, Path]:
    """Empty unless the folder is laid out so."""
    inside = {it.name.casefold(): it for it in sorted(folder.glob("*")) if it.is_dir()}
    return {
        part: inside[part]
        for part in PARTS
        if part in inside and any(it.name.isdecimal() for it in inside[part].iterdir())
    }


def read_folder_names(part: Path) -> Mapping[str | None, Taxon]:
    """By folder number. The table is in the part, or beside it under its name, or the only one."""
    own, beside = (
        sorted(it for it in place.iterdir() if it.suffix.lower() in TABLE_SUFFIXES - {".txt"})
        for place in (part, part.parent)
    )
    tables = own or [it for it in beside if part.name.casefold() in it.name.casefold()] or beside
    if len(tables) != 1:
        raise CladewiseError(
            f"{part} needs one table of Folder, Order, Family, Genus and Species, and "
            f"{len(tables)} were found. Put it in that folder."
        )
    columns = dict.fromkeys(("folder", *TERRA_RANKS), ())
    taxa: dict[str | None, Taxon] = {}
    for row in read_table(tables[0], columns, required=("folder", "order")).rows:
        names = {
            rank: row[rank] for rank in TERRA_RANKS if row[rank].title() not in ("", ROOT.name)
        }
        if "species" in names:
            names["species"] = with_genus(names.get("genus", ""), names["species"])
        taxon = Taxon(tuple(names.items()))
        if taxa.setdefault(identifier(row["folder"]), taxon) != taxon:
            raise CladewiseError(f"{row.place}: folder {row['folder']} is named twice. Remove one.")
    return taxa
