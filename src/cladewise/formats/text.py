"""Read a user's text or JSON file, whatever its encoding."""

import codecs
import json
from pathlib import Path
from typing import Any

from cladewise.records.errors import CladewiseError

MAX_FILE_BYTES = 2 * 1024**3


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CladewiseError(f"{path} is over the limit of 2 GiB. Split it into parts.")
        return path.read_bytes()
    except FileNotFoundError:
        raise CladewiseError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise CladewiseError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def decode(data: bytes, path: Path) -> str:
    """The text of UTF-8, UTF-16 or Windows-1252 bytes."""
    head = data[:200]
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif head.count(0) > len(head) // 4:
        encodings = ["utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text
    raise CladewiseError(f"{path} is not a text file in a known encoding. Save it as UTF-8.")


def read_json(path: Path) -> Any:
    try:
        return json.loads(decode(read_bytes(path), path))
    except json.JSONDecodeError as error:
        raise CladewiseError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Correct it, or export the file again."
        ) from None
    except (RecursionError, ValueError):
        raise CladewiseError(f"{path} is not JSON that can be read. Export it again.") from None
