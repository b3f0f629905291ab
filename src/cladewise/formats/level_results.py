"""Result files with `predicted_level{k}` and `ground_truth_level{k}`, as TARA writes them."""

import re
from pathlib import Path
from typing import Any

from cladewise.formats.determinations import Determination, Naming
from cladewise.records.errors import CladewiseError

_LEVEL_KEY = re.compile(r"(predicted|ground_truth)_level([1-9]\d?)")


def level_numbers(records: list[dict[str, Any]], side: str) -> set[int]:
    """The levels that any record has for "predicted" or for "ground_truth"."""
    matches = map(_LEVEL_KEY.fullmatch, set().union(*records))
    return {int(match[2]) for match in matches if match and match[1] == side}


def read_levels(
    records: list[dict[str, Any]], side: str, depth: int, path: Path
) -> list[Determination]:
    """One side of every record. The ranks are "level1", "level2" and so on, down to `depth`."""
    levels = [f"level{level}" for level in range(1, depth + 1)]
    rows = []
    for number, record in enumerate(records, 1):
        source = f"{path}, entry {number}"
        cells = tuple((level, _name(record, f"{side}_{level}", source)) for level in levels)
        rows.append(Determination(source, Naming(cells=cells), str(record.get("image") or "")))
    return rows


def _name(record: dict[str, Any], key: str, source: str) -> str:
    name = record.get(key)
    if not isinstance(name, str | None):
        raise CladewiseError(f"{source}: {key} is not text. Write a name in quotes, or null.")
    return name or ""
