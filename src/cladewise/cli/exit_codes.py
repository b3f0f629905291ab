"""Exit codes besides 0, which means that everything was done."""

MISUSE = 2  # Nothing was done, and the message says why. Typer uses 2 for bad arguments too.
SOME_FAILED = 3  # The job finished, but some of its items failed.
