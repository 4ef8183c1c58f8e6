"""The error that users see, and the hints that go with it."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from fractions import Fraction
from numbers import Integral
from typing import Any

_LISTED = 16


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says what, where and the likely fix."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback, which would only point into the package."""
        return [f"InputError: {self}"]


def suggest(name: str, options: Iterable[str]) -> str:
    """A sentence that offers the option nearest to `name`, or lists them all."""
    by_folded = {option.casefold(): option for option in options}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    listed = list(by_folded.values())
    more = ", ..." if len(listed) > _LISTED else "."
    return f"Choose from: {', '.join(listed[:_LISTED])}{more}" if listed else "There are none."


def check_name(what: str, name: str, known: Collection[str], advice: str = "") -> None:
    """Refuse a name that is not among those known."""
    if not isinstance(name, str) or name not in known:
        raise InputError(f"unknown {what} {name!r}. {suggest(str(name), known)}{advice}")


def as_numbers(name: str, given: Any, example: str) -> list[float]:
    """A notebook's list of numbers or fractions such as "2/3". Plain papermill passes a list as its text."""
    try:
        entries = given.strip("[]() ").split(",") if isinstance(given, str) else list(given)
        return [float(Fraction(str(entry).strip("'\" "))) for entry in entries]
    except (TypeError, ValueError, ZeroDivisionError):
        raise InputError(f"{name} must be {example}, not {given!r}.") from None


def check_whole(name: str, value: object, low: int, high: int) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
