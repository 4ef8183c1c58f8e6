"""The errors that users see, and the hint that goes with them."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral

LISTED_OPTIONS = 16


class InputError(ValueError):
    """Something the user gave cannot be used. The message says what, where and the likely fix."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback, which would only point into the package."""
        return [f"InputError: {self}"]


class NotebookFailed(Exception):
    """A notebook did not run to its end."""


def suggest(name: str, options: Iterable[str]) -> str:
    """A sentence that offers the option nearest to `name`, or lists them all."""
    by_folded = {option.casefold(): option for option in options}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    listed = list(by_folded.values())
    more = ", ..." if len(listed) > LISTED_OPTIONS else "."
    return f"Choose from: {', '.join(listed[:LISTED_OPTIONS])}{more}" if listed else "There are none."


def check_whole(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
