"""Services' JSON replies, kept on disk by their address."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from cladewise.formats.output import replacing
from cladewise.locations import cache_folder
from cladewise.records.errors import CladewiseError

# Registers are revised all the time, but seldom for a given name.
_KEPT_SECONDS = 30 * 24 * 3600


class ReplyCache:
    """With `refresh`, only what this object itself stored is recalled."""

    def __init__(self, *, refresh: bool = False) -> None:
        self._folder = cache_folder() / "replies-1"
        self._refresh = refresh
        self._this_run: dict[str, Any] = {}

    def recall(self, url: str) -> Any:
        """The stored reply. Raises KeyError if there is none, or it is old or damaged."""
        if url in self._this_run:
            return self._this_run[url]
        file = self._file(url)
        with suppress(OSError, ValueError):
            if not self._refresh and time.time() - file.stat().st_mtime < _KEPT_SECONDS:
                return json.loads(file.read_bytes())
        raise KeyError(url)

    def store(self, url: str, reply: Any) -> None:
        self._this_run[url] = reply
        # A cache that cannot be written costs time, not the answer.
        with suppress(CladewiseError), replacing(self._file(url)) as partial:
            partial.write_text(json.dumps(reply), encoding="ascii")

    def _file(self, url: str) -> Path:
        return self._folder / f"{hashlib.sha256(url.encode()).hexdigest()}.json"
