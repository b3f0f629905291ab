"""What every name service has: an address, a client and cached JSON replies."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

from cladewise.formats.services.candidate import Matches
from cladewise.formats.services.http import FetchError, Http, PassingError, Reply
from cladewise.formats.services.reply_cache import ReplyCache

# What picking a reply apart raises when the reply has another shape.
SHAPE_ERRORS = (LookupError, TypeError, ValueError, AttributeError)

_Parsed = TypeVar("_Parsed")


class Service(ABC):
    title: ClassVar[str]
    public_address: ClassVar[str]

    def __init__(self, address: str, http: Http, cache: ReplyCache) -> None:
        self._address = address.rstrip("/")
        self._http = http
        self._cache = cache

    def prepare(self, names: Sequence[str]) -> None:  # noqa: B027
        """Ask for many names at once, where the service can."""

    @abstractmethod
    def look_up(self, name: str, kingdom: str | None) -> Matches:
        """What the service has for the name. `kingdom` is a hint that it may ignore."""

    def _get(self, path: str, parse: Callable[[Any], _Parsed]) -> _Parsed:
        """The parsed reply. Only a reply that parses is cached."""
        url = f"{self._address}/{path}"
        with suppress(*SHAPE_ERRORS):
            return parse(self._cache.recall(url))
        content, parsed = self._fetch(path, lambda content: (content, parse(content)))
        self._cache.store(url, content)
        return parsed

    def _fetch(self, path: str, parse: Callable[[Any], _Parsed]) -> _Parsed:
        content = self._http.get(f"{self._address}/{path}", self._content)
        try:
            return parse(content)
        except SHAPE_ERRORS:
            raise FetchError("the reply does not have the expected form") from None

    def _content(self, reply: Reply) -> Any:
        """The reply's JSON, or None where the service says that it found nothing."""
        if reply.status == 204:
            return None
        if reply.status != 200:
            raise reply.refusal()
        try:
            return json.loads(reply.body)
        except (ValueError, RecursionError):
            raise PassingError("the reply is not JSON") from None


def segment(name: str) -> str:
    """The name as one part of a path. Dots are escaped too, or ".." would climb the path."""
    return quote(name, safe="").replace(".", "%2E")


def text(value: object) -> str:
    """A field of a reply that must hold a name."""
    if not isinstance(value, str) or not value.strip():
        raise TypeError("not a name")
    return value.strip()
