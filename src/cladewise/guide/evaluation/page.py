"""An evaluation as one HTML page."""

import base64
from importlib import resources
from pathlib import Path

import jinja2

from cladewise.formats.output import check_room, replacing
from cladewise.guide.evaluation import wording
from cladewise.records.errors import CladewiseError

_MARK = '<meta name="generator" content="Cladewise evaluate">'


def render(evaluation: object) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["percent"] = lambda share, digits=1: f"{share:.{digits}%}"
    source = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    return environment.from_string(source).render(it=evaluation, wording=wording, mark=_MARK)


def check_output(path: Path) -> None:
    """Refuse a path that cannot be written or that holds anything but an earlier report."""
    if path.exists() and not (path.is_file() and _is_replaceable(path)):
        raise CladewiseError(
            f"{path} exists and is not a Cladewise report, so it was left alone. "
            "Choose another --output."
        )
    check_room(path)


def write(page: str, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="backslashreplace")


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(512)
    return not start or _MARK.encode() in start
