"""Show how a long job with a server goes, on standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

_SECONDS_BETWEEN_LOG_LINES = 10


def printable(line: str) -> str:
    """The line with its control characters spelled out, so that they cannot act."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


def report(heading: str, items: Sequence[str]) -> None:
    """List every item, however many: each needs its own fix, and is recorded nowhere else."""
    if items:
        lines = (heading, *(f"  - {item}" for item in items))
        print(*map(printable, lines), sep="\n", file=sys.stderr)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call once per item. A terminal gets a bar, a log an occasional line."""
    console = Console(stderr=True)
    if console.is_terminal:
        columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        with Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(title, total=total)
            yield lambda: bar.advance(task)
        return
    done, last_line = 0, monotonic()

    def advance() -> None:
        nonlocal done, last_line
        done += 1
        if monotonic() - last_line >= _SECONDS_BETWEEN_LOG_LINES:
            last_line = monotonic()
            print(f"{title}: {done:,} of {total:,}", file=sys.stderr)

    yield advance
