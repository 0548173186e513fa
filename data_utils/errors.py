"""The error that every kind of bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, a name or a setting cannot be used. The message names the cause and the cure."""


def suggestion(given: str, known: Iterable[str]) -> str:
    """A closing sentence that offers the nearest known name, or nothing if none is near."""
    nearest = get_close_matches(given, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
