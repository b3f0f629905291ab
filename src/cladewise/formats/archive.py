"""The table of records in a zipped download or a Darwin Core archive, packed or unpacked."""

import csv
import io
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from cladewise.formats.table import TABLE_SUFFIXES
from cladewise.formats.text import MAX_FILE_BYTES, decode, read_bytes
from cladewise.records.errors import CladewiseError

_ESCAPES = {"\\t": "\t"}
_TERMS = frozenset({
    "scientificName", "species", "genus", "kingdom", "decimalLatitude", "decimalLongitude",
    "eventDate", "year", "month", "day", "occurrenceStatus", "basisOfRecord", "captive",
    "coordinateUncertaintyInMeters",
})  # fmt: skip

_Files = Mapping[str, Callable[[], bytes]]


def table_within(path: Path) -> bytes | None:
    """The table's bytes, with a header row. None if `path` is no archive."""
    if path.is_dir():
        files = {it.name: partial(read_bytes, it) for it in path.iterdir() if it.is_file()}
        return _table(files, path)
    if path.suffix.lower() == ".xlsx" or not zipfile.is_zipfile(path):
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(it.filename).name: it for it in archive.infolist()}
            return _table({k: partial(_unpack, archive, it) for k, it in members.items()}, path)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise CladewiseError(f"Cannot unpack {path} ({error}). Download it again.") from None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_FILE_BYTES:
        raise CladewiseError(
            f"{member.filename} in {archive.filename} is over the limit of 2 GiB. "
            "Download it in parts."
        )
    return archive.read(member)


def _table(files: _Files, path: Path) -> bytes:
    if "meta.xml" in files:
        try:
            return _described(ElementTree.fromstring(files["meta.xml"]()), files, path)
        except (ElementTree.ParseError, KeyError, ValueError, TypeError, csv.Error) as error:
            raise CladewiseError(
                f"The meta.xml in {path} does not describe its files ({error}). "
                "Download it again, or give the table of occurrences itself."
            ) from None
    tables = [
        name
        for name in files
        if Path(name).suffix.lower() in TABLE_SUFFIXES
        and not name.lower().startswith((".", "readme", "citation", "rights", "licen"))
    ]
    if len(tables) != 1:
        raise CladewiseError(f"{path} holds {len(tables)} tables. Give the one of occurrences.")
    return files[tables[0]]()


def _described(meta: ElementTree.Element, files: _Files, path: Path) -> bytes:
    """In an archive, meta.xml decides the separator, the quoting, the columns and defaults."""
    part = next((it for it in meta if it.get("rowType", "").endswith("/Occurrence")), None)
    if part is None:
        raise CladewiseError(f"{path} is an archive without occurrences. Give one that has them.")
    separator, quote = part.get("fieldsTerminatedBy", ","), part.get("fieldsEnclosedBy", '"')
    fields = [
        (it.attrib["term"].rpartition("/")[2], int(it.get("index", -1)), it.get("default", ""))
        for it in part.findall("{*}field")
    ]
    # GBIF's archives have over 200 columns, and copying them all would take most of the time.
    fields = [it for it in fields if it[0] in _TERMS]
    name = PurePosixPath(part.findtext(".//{*}location", "").strip()).name
    text = decode(files[name](), path)
    rows = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=_ESCAPES.get(separator, separator),
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
    )
    for _ in range(int(part.get("ignoreHeaderLines", 0))):
        next(rows, None)
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(term for term, _, _ in fields)
    writer.writerows(
        [(0 <= at < len(row) and row[at]) or default for _, at, default in fields]
        for row in rows
        if row
    )
    return table.getvalue().encode()
