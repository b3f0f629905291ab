"""Results as a CSV table."""

import csv
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cladewise.formats.output import FORMULA_STARTS, as_text_cell, check_room, replacing
from cladewise.formats.submission import SUBMISSION_COLUMNS
from cladewise.records.errors import CladewiseError
from cladewise.records.identification import Identification
from cladewise.records.photo import Photo
from cladewise.records.taxon import MAIN_RANKS

COLUMNS = (
    "path", "status", "taxon", "rank", "confidence", *MAIN_RANKS, "best_guess",
    "best_guess_confidence", "reason", "common_name", "latitude", "longitude", "date",
    "out_of_range", "taxon_without_prior", "confidence_without_prior", "best_guess_without_prior",
)  # fmt: skip
_BOX_COLUMNS = ("annotation_id", "box_left", "box_top", "box_width", "box_height")
_OWN_HEADER = rf"{','.join(COLUMNS)}(,guess_\d+(_confidence)?)*(,{','.join(_BOX_COLUMNS)})?"

Cell = str | float | None


def result_columns(photos: Iterable[Photo], top: int) -> list[str]:
    guesses = [f"guess_{n}{part}" for n in range(2, top + 1) for part in ("", "_confidence")]
    has_boxes = any(photo.box or photo.annotation_id for photo in photos)
    return [*COLUMNS, *guesses, *(_BOX_COLUMNS if has_boxes else ())]


def result_fields(answer: Identification) -> dict[str, Cell]:
    """A result row's values by column. Columns that do not apply are absent."""
    photo = answer.photo
    fields: dict[str, Cell] = {"path": photo.path, "status": answer.status, "reason": answer.reason}
    if answer.taxon is not None:
        fields |= {"taxon": answer.taxon.name, "rank": answer.taxon.rank}
        fields |= {"confidence": answer.confidence, "common_name": answer.common_name}
        fields |= {rank: name for rank, name in answer.taxon.lineage if rank in MAIN_RANKS}
        plain = answer.without_prior or answer
        fields |= {
            "taxon_without_prior": plain.taxon.name if plain.taxon else None,
            "confidence_without_prior": plain.confidence,
            "best_guess_without_prior": plain.best_guess.name if plain.best_guess else None,
            "out_of_range": answer.out_of_range,
        }
    fields |= {"latitude": photo.latitude, "longitude": photo.longitude}
    fields["date"] = photo.date.isoformat() if photo.date else None
    for place, guess in enumerate(answer.guesses, 1):
        column = "best_guess" if place == 1 else f"guess_{place}"
        fields |= {column: guess.name, f"{column}_confidence": guess.confidence}
    fields["annotation_id"] = photo.annotation_id
    if box := photo.box:
        fields |= zip(_BOX_COLUMNS[1:], (box.left, box.top, box.width, box.height), strict=True)
    return fields


def result_rows(answers: Iterable[Identification], columns: Sequence[str]) -> Iterator[list[str]]:
    yield list(columns)
    for answer in answers:
        fields = result_fields(answer)
        if answer.photo.path.startswith(FORMULA_STARTS):
            fields["path"] = f"./{answer.photo.path}"
        yield [_cell(fields.get(column)) for column in columns]


def check_output(path: Path, is_submission: bool = False) -> None:
    """Refuse a path that cannot be written or that holds anything but earlier results."""
    if path.exists() and not (path.is_file() and _is_replaceable(path, is_submission)):
        raise CladewiseError(
            f"{path} exists and is not a Cladewise result, so it was left alone. "
            "Choose another --output."
        )
    check_room(path)


def write_rows(rows: Iterable[list[str]], path: Path | None) -> None:
    """Write UTF-8 CSV to `path`, whole or not at all, or else to standard output."""
    with tempfile.SpooledTemporaryFile(
        32 * 1024**2, "w+", encoding="utf-8", errors="backslashreplace", newline=""
    ) as spool:
        plain = csv.writer(spool, lineterminator="\n")
        quoted = csv.writer(spool, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for row in rows:
            # Older Pythons leave a carriage return unquoted, which would split the row.
            (quoted if "\r" in "".join(row) else plain).writerow(row)
        spool.seek(0)
        if path is None:
            sys.stdout.buffer.writelines(line.encode() for line in spool)
            return
        with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            shutil.copyfileobj(spool, file)


def _is_replaceable(path: Path, is_submission: bool) -> bool:
    """Results to which somebody has added a column are that person's work now."""
    with path.open("rb") as file:
        header = file.readline(1024**2).decode(errors="replace")
    own = ",".join(SUBMISSION_COLUMNS) if is_submission else _OWN_HEADER
    return not header or bool(re.fullmatch(own, header.rstrip("\r\n")))


def _cell(value: Cell) -> str:
    if isinstance(value, str):
        return as_text_cell(value)
    return "" if value is None else f"{value:.4f}"
