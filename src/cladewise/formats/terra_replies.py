"""TerraIncognita's replies: free text with a line each for order, family, genus and species."""

from pathlib import Path
from typing import Any

from cladewise.formats.determinations import Determination, Naming
from cladewise.formats.terra_layout import TERRA_RANKS
from cladewise.records.errors import CladewiseError
from cladewise.records.taxon import ROOT


def read_replies(records: list[dict[str, Any]], path: Path) -> list[Determination]:
    """A rank without a line of its own is Unknown. A null reply is blank."""
    rows = []
    for number, record in enumerate(records, 1):
        source = f"{path}, entry {number}"
        image = record.get("image_path")
        reply = record.get("response")
        if not isinstance(image, str) or not isinstance(reply, str | None):
            raise CladewiseError(
                f"{source}: give image_path as text, and response as text or null."
            )
        rows.append(Determination(source, Naming() if reply is None else _naming(reply), image))
    return rows


def _naming(reply: str) -> Naming:
    lines = (line.partition(":") for line in reply.splitlines())
    fields = {heading.strip().lower(): value.strip() for heading, _, value in lines}
    return Naming(cells=tuple((rank, fields.get(rank) or ROOT.name) for rank in TERRA_RANKS))
