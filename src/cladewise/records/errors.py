"""Errors that a user can put right."""

from collections.abc import Sequence

_MOST_LISTED = 50


class CladewiseError(Exception):
    """A mistake in the input or set-up. The message names the place and the fix."""


def bulleted(heading: str, items: Sequence[str]) -> str:
    """A heading and its items, cut short where the list would flood a terminal."""
    lines = [heading, *(f"  - {item}" for item in items[:_MOST_LISTED])]
    if len(items) > _MOST_LISTED:
        lines.append(f"  ... and {len(items) - _MOST_LISTED:,} more")
    return "\n".join(lines)
