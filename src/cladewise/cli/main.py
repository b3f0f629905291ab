"""The `cladewise` command."""

import io
import sys

import typer

from cladewise.cli import taxonomy
from cladewise.cli.download import download
from cladewise.cli.exit_codes import MISUSE
from cladewise.cli.score import score
from cladewise.records.errors import CladewiseError

app = typer.Typer(
    help="Learn species from a few photos and name the rest to the deepest trustworthy rank.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(score)
app.command()(download)
app.add_typer(taxonomy.app, name="taxonomy")


@app.callback()
def _options() -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A console that cannot show a name must not stop the run.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cladewise")
    except CladewiseError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(MISUSE)
