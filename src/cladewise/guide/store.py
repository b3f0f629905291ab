"""A guide's file: one SQLite database of plain data. docs/guide-format.md describes it."""

import datetime
import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cladewise.formats.output import replacing
from cladewise.guide import sightings
from cladewise.guide.sightings import Sightings
from cladewise.records.errors import CladewiseError
from cladewise.records.example import Example
from cladewise.records.identification import Thresholds
from cladewise.records.photo import Box, Photo
from cladewise.records.taxon import Taxon
from cladewise.taxonomy.tree import Entry

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Clad")
_EXAMPLE_COLUMNS = """
    id TEXT PRIMARY KEY, frame TEXT NOT NULL, photo TEXT NOT NULL, lineage TEXT NOT NULL,
    name TEXT NOT NULL, named_by TEXT NOT NULL, named_at TEXT NOT NULL, side REAL NOT NULL
"""
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE taxonomy (lineage TEXT NOT NULL, common_name TEXT NOT NULL, synonyms TEXT NOT NULL);
CREATE TABLE examples ({_EXAMPLE_COLUMNS});
CREATE TABLE pixels (example TEXT, crop INTEGER, jpeg BLOB NOT NULL, PRIMARY KEY (example, crop));
CREATE TABLE views (
    example TEXT, fingerprint TEXT, numbers BLOB NOT NULL, PRIMARY KEY (fingerprint, example)
);
CREATE TABLE heads (name TEXT PRIMARY KEY, arrays BLOB NOT NULL);
"""
# A guide may lack these, which is the same as having them empty.
_OPTIONAL_TABLES = {
    "occurrences": "lineage TEXT PRIMARY KEY, sightings BLOB NOT NULL",
    "rank_limits": "lineage TEXT PRIMARY KEY, rank TEXT NOT NULL",
    "unlabelled": _EXAMPLE_COLUMNS,
}

Views = dict[str, NDArray[np.float16]]


@dataclass(frozen=True)
class Settings:
    """`weights` is the encoder's SHA-256, known once something is taught. `revision` is new after
    every change. The recipe was checked when there were `checked_examples` examples. With
    `small_subjects`, every photo gets a second look. A weight of place is None if not fitted."""

    encoder: str
    context: bool
    weights: str = ""
    recipe: str = "full"
    recipe_reason: str = ""
    small_subjects: bool = False
    checked_examples: int = 0
    thresholds: Sequence[float] = Thresholds()
    held_out: int = 0
    held_out_right: int = 0
    place_weight: float | None = None
    place_weights_without_fold: Sequence[float | None] = ()
    revision: str = field(default_factory=lambda: secrets.token_hex(16))

    def thresholds_for(self, confidence: float | None) -> Thresholds:
        """A given confidence holds for every answer."""
        return Thresholds(*self.thresholds if confidence is None else (confidence, confidence))


@dataclass(frozen=True)
class Change:
    """A guide's whole new state, but for the pixels and views that it has already."""

    settings: Settings
    entries: Sequence[Entry]
    examples: Iterable[Example]
    new_pixels: Iterable[tuple[str, int, bytes]]
    new_views: Mapping[str, Views]
    heads: Mapping[str, bytes]
    occurrences: Sightings = field(default_factory=dict)
    unlabelled: Iterable[Example] = ()


class ChangedMeanwhileError(CladewiseError):
    """Another command changed the guide after this one read it."""


def create_store(path: Path, settings: Settings) -> None:
    if path.exists():
        raise CladewiseError(f"{path} exists already. Open it, or choose another name.")
    with replacing(path) as partial, closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA)
        _write_settings(database, settings)
        database.commit()
        partial.write_bytes(database.serialize())


class Store:
    """The guide as it was when this was made. Each read is short, so no lock is held for long."""

    def __init__(self, path: Path) -> None:
        self.path = path
        _check_header(path)
        with self._transaction() as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise CladewiseError(
                    f"{path} is a guide of format {version}, from a newer Cladewise; this one "
                    f"reads up to format {FORMAT_VERSION}. Upgrade Cladewise."
                )
            self.settings = _read_settings(database)

    def entries(self) -> list[Entry]:
        with self._unchanged() as database:
            limits, source = dict(_optional_rows(database, "rank_limits")), str(self.path)
            return [
                Entry(_taxon(it), common, tuple(json.loads(synonyms)), source, limits.get(it, ""))
                for it, common, synonyms in database.execute("SELECT * FROM taxonomy")
            ]

    def occurrences(self) -> Sightings:
        with self._unchanged() as database:
            rows = _optional_rows(database, "occurrences")
            return {_taxon(lineage): sightings.unpack(packed) for lineage, packed in rows}

    def examples(self) -> list[Example]:
        with self._unchanged() as database:
            return list(map(_example, database.execute("SELECT * FROM examples ORDER BY id")))

    def unlabelled(self) -> list[Example]:
        """Photos without a name, kept like examples of the root."""
        with self._unchanged() as database:
            return list(map(_example, sorted(_optional_rows(database, "unlabelled"))))

    def taught_taxa(self) -> list[Taxon]:
        with self._unchanged() as database:
            rows = database.execute("SELECT DISTINCT lineage FROM examples")
            return sorted(_taxon(lineage) for (lineage,) in rows)

    def sides(self) -> list[float]:
        with self._unchanged() as database:
            return [float(side) for (side,) in database.execute("SELECT side FROM examples")]

    def pixels(self, example: str) -> list[bytes]:
        query = "SELECT jpeg FROM pixels WHERE example = ? ORDER BY crop"
        with self._unchanged() as database:
            return [jpeg for (jpeg,) in database.execute(query, (example,))]

    def views(self, fingerprint: str) -> Views:
        """Each example's views, flattened."""
        query = "SELECT example, numbers FROM views WHERE fingerprint = ?"
        with self._unchanged() as database:
            rows = database.execute(query, (fingerprint,))
            return {example: np.frombuffer(numbers, "<f2") for example, numbers in rows}

    def head(self, name: str) -> bytes | None:
        with self._unchanged() as database:
            row = database.execute("SELECT arrays FROM heads WHERE name = ?", (name,)).fetchone()
            return bytes(row[0]) if row else None

    def check_writable(self) -> None:
        with self._unchanged("IMMEDIATE") as database:
            _write_settings(database, self.settings)
            database.rollback()

    def apply(self, change: Change) -> None:
        """All of the change or none of it, even if the power fails."""
        with self._unchanged("IMMEDIATE") as database:
            for table, columns in _OPTIONAL_TABLES.items():
                database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            for table in ("taxonomy", "examples", "heads", *_OPTIONAL_TABLES):
                database.execute(f"DELETE FROM {table}")
            _write_settings(database, change.settings)
            entries = dict.fromkeys(
                (json.dumps(it.taxon.lineage), it.common_name, json.dumps(it.synonyms))
                for it in change.entries
            )
            database.executemany("INSERT INTO taxonomy VALUES (?, ?, ?)", entries)
            limited = (it for it in change.entries if it.never_below)
            limits = ((json.dumps(it.taxon.lineage), it.never_below) for it in limited)
            database.executemany("INSERT OR IGNORE INTO rank_limits VALUES (?, ?)", limits)
            for taxon, seen in change.occurrences.items():
                row = (json.dumps(taxon.lineage), sightings.pack(seen))
                database.execute("INSERT INTO occurrences VALUES (?, ?)", row)
            for table, kept in (("examples", change.examples), ("unlabelled", change.unlabelled)):
                insert = f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
                database.executemany(insert, map(_example_row, kept))
            database.executemany("REPLACE INTO pixels VALUES (?, ?, ?)", change.new_pixels)
            for fingerprint, views in change.new_views.items():
                rows = ((key, fingerprint, it.tobytes()) for key, it in views.items())
                database.executemany("REPLACE INTO views VALUES (?, ?, ?)", rows)
            database.executemany("INSERT INTO heads VALUES (?, ?)", change.heads.items())
            ids = "SELECT id FROM examples UNION SELECT id FROM unlabelled"
            for table in ("pixels", "views"):
                database.execute(f"DELETE FROM {table} WHERE example NOT IN ({ids})")

    @contextmanager
    def _unchanged(self, lock: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with self._transaction(lock) as database:
            if _read_settings(database).revision != self.settings.revision:
                raise ChangedMeanwhileError(
                    f"Another command changed {self.path} meanwhile. Run this one again."
                )
            yield database

    @contextmanager
    def _transaction(self, lock: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            # SQLite would put an empty file in the place of a guide that has been deleted.
            self.path.stat()
            with closing(sqlite3.connect(self.path, timeout=120, isolation_level=None)) as database:
                database.execute("PRAGMA trusted_schema = OFF")
                database.execute(f"BEGIN {lock}")
                yield database
                database.commit()
        except FileNotFoundError:
            raise _missing(self.path) from None
        except sqlite3.OperationalError as error:
            raise CladewiseError(
                f"Cannot use the guide {self.path}: {error}. It is unchanged. Check that there "
                "is room and permission, and that no other program holds it."
            ) from None
        except (sqlite3.DatabaseError, ValueError, TypeError, KeyError) as error:
            raise damaged(self.path, error) from None


def damaged(path: Path, cause: object) -> CladewiseError:
    return CladewiseError(f"The guide {path} is damaged ({cause}). Restore a copy, or teach anew.")


def _missing(path: Path) -> CladewiseError:
    return CladewiseError(f"There is no guide at {path}. Make one with `cladewise teach`.")


def _check_header(path: Path) -> None:
    """Look before SQLite does, since it would turn an empty file into a database."""
    if not path.exists():
        raise _missing(path)
    try:
        with path.open("rb") as file:
            header = file.read(72)
    except OSError as error:
        raise CladewiseError(f"Cannot read the guide {path}: {error.strerror}.") from None
    if (
        not header.startswith(b"SQLite format 3\0")
        or int.from_bytes(header[68:]) != _APPLICATION_ID
    ):
        raise CladewiseError(
            f"{path} is not a Cladewise guide, so it was left alone. Choose another path."
        )


def _optional_rows(database: sqlite3.Connection, table: str) -> list[Any]:
    exists = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone()
    return database.execute(f"SELECT * FROM {table}").fetchall() if exists else []


def _read_settings(database: sqlite3.Connection) -> Settings:
    rows = database.execute("SELECT name, value FROM settings")
    return Settings(**{name: json.loads(value) for name, value in rows})


def _write_settings(database: sqlite3.Connection, settings: Settings) -> None:
    rows = ((name, json.dumps(value)) for name, value in asdict(settings).items())
    database.executemany("REPLACE INTO settings VALUES (?, ?)", rows)


def _taxon(lineage: str) -> Taxon:
    return Taxon(tuple((str(rank), str(name)) for rank, name in json.loads(lineage)))


def _example_row(example: Example) -> tuple[Any, ...]:
    # Where the original lay is of no use on another computer, and is nobody else's business.
    photo = asdict(example.photo) | {"file": None, "problem": None}
    known = {name: value for name, value in photo.items() if value is not None}
    described = (json.dumps(known, default=str), json.dumps(example.taxon.lineage))
    naming = (example.name, example.named_by, example.named_at)
    return (example.id, example.frame, *described, *naming, example.side)


def _example(row: Sequence[Any]) -> Example:
    key, frame, photo, lineage, *rest = row
    return Example(key, frame, _photo(photo), _taxon(lineage), *rest)


def _photo(text: str) -> Photo:
    fields = json.loads(text)
    if box := fields.get("box"):
        fields["box"] = Box(**box | {"frame": box["frame"] and tuple(box["frame"])})
    if date := fields.get("date"):
        fields["date"] = datetime.date.fromisoformat(date)
    return Photo(file="", **fields)
