"""Read a user's text or JSON file, whatever its encoding."""

import codecs
import json
import logging
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, Any

from cladewise.formats.compression import ZIP_START, unpacked
from cladewise.records.errors import CladewiseError

MAX_FILE_BYTES = 2 * 1024**3
MAX_LINES = 10_000_000
_MAX_LINE_BYTES = 1024**2
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# Or else a short list with one stray control character would pass for a binary file. Tabs and
# line ends stay, so that an ordinary file, which may be very large, is not held a second time.
_CONTROLS = bytes(range(1, 32)).translate(None, b"\t\n\r")
_CONTROLS_AS_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_OTHER_ENCODINGS = "cp1250 (Central European), cp1251 (Cyrillic) or mac-roman"
# A table has too few accents to tell one code page from another: offered several, detectors turn
# Tromsø into Tromsř. So there is one, which the user can change.
_code_page = ContextVar("code_page", default="cp1252")
_log = logging.getLogger(__name__)


@contextmanager
def assuming(encoding: str | None) -> Iterator[None]:
    """Meanwhile, read every file that is not Unicode in this encoding. None changes nothing."""
    if encoding is None:
        yield
        return
    import chardet

    try:
        name = codecs.lookup(encoding).name
        chardet.detect(b"a", include_encodings=[name], no_match_encoding=None)
    except (LookupError, ValueError):
        raise CladewiseError(
            f"`encoding` is '{encoding}', which is not known. Try {_OTHER_ENCODINGS}."
        ) from None
    token = _code_page.set(name)
    try:
        yield
    finally:
        _code_page.reset(token)


def read_bytes(path: Path, is_table: bool = False) -> bytes:
    """The content of a file, unpacked if it is compressed."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise CladewiseError(f"{path} is over the limit of 2 GiB. Split it into parts.")
        if size:  # A pipe has no size, and can be read only once.
            with unpacked(path) as file:
                check_size(file, path, is_table)
        with unpacked(path) as file:
            return file.read()
    except (FileNotFoundError, ValueError):  # No file has a NUL in its name.
        raise CladewiseError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise CladewiseError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def check_size(file: IO[bytes], path: Path, is_table: bool = True) -> None:
    """Counted a chunk at a time, so that a refusal takes little time and memory."""
    size = lines = 0
    for chunk in iter(partial(file.read, _MAX_LINE_BYTES), b""):
        if (size := size + len(chunk)) > MAX_FILE_BYTES:
            raise _too_large_unpacked(path)
        # A workbook has no lines.
        if not (is_table := is_table and not (size == len(chunk) and chunk.startswith(ZIP_START))):
            continue
        if not (ends := chunk.count(b"\n") or chunk.count(b"\r")) and len(chunk) == _MAX_LINE_BYTES:
            raise CladewiseError(
                f"{path} has a line that is over the limit of 1 MiB. Check that it is a table."
            )
        if (lines := lines + ends) > MAX_LINES:
            raise CladewiseError(f"{path} is over the limit of {MAX_LINES:,} rows. Split it.")


def check_members(members: Iterable[zipfile.ZipInfo], path: Path) -> None:
    if sum(member.file_size for member in members) > MAX_FILE_BYTES:
        raise _too_large_unpacked(path)


def _too_large_unpacked(path: Path) -> CladewiseError:
    return CladewiseError(f"{path} is over the limit of 2 GiB once unpacked. Split it into parts.")


def encoding_of(data: bytes, path: Path) -> str:
    """The codec that reads the data. Any but UTF-8 is named in the log."""
    import chardet

    encoding = chardet.detect(
        data.translate(_CONTROLS_AS_SPACES),
        max_bytes=len(data) + 1,
        include_encodings=[*_UNICODE, _code_page.get()],
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise not_text(path)
    if encoding == "cp1252":
        advice = f"If its letters come out wrong, add `encoding` {_OTHER_ENCODINGS}."
        _log.warning("Read %s as Windows-1252 (Western European). %s", path, advice)
    elif encoding not in _UNICODE[:3]:
        _log.warning("Read %s as %s.", path, encoding)
    return encoding


def not_text(path: Path) -> CladewiseError:
    return CladewiseError(
        f"{path} is not a text file in a known encoding. Save it as UTF-8, or add `encoding` "
        f"{_OTHER_ENCODINGS}."
    )


def decode(data: bytes, path: Path) -> str:
    try:
        return data.decode(encoding_of(data, path))
    except UnicodeError:
        raise not_text(path) from None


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
