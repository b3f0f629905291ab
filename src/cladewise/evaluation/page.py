"""An evaluation as one HTML page."""

import base64
import re
from importlib import resources
from pathlib import Path

from cladewise.evaluation import wording
from cladewise.formats.output import check_file, replacing

_MARK = '<meta name="generator" content="Cladewise evaluate">'


def render(evaluation: object) -> str:
    import jinja2  # Every command imports this module, and few need a page.

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["percent"] = lambda share, digits=1: f"{share:.{digits}%}"
    source = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    return environment.from_string(source).render(
        evaluation=evaluation, wording=wording, mark=_MARK
    )


def check_output(path: Path) -> None:
    """Refuse a path that cannot be written or that holds anything but an earlier report."""
    check_file(path, rf"(?s:.{{0,512}}){re.escape(_MARK)}", "report")


def write(page: str, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="backslashreplace")
