"""The error that users see, and the hints that go with it."""

from ast import literal_eval
from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import get_close_matches
from fractions import Fraction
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


def from_text(given: Any) -> Any:
    """Plain papermill passes a list as its text. Anything else stays as it is."""
    with suppress(ValueError, SyntaxError):
        return literal_eval(given)
    return given


def three_probabilities(name: str, given: Any, meaning: str = "[c, m, b]") -> list[float]:
    """A notebook's list of three numbers or fractions, or its text."""
    entries = given.strip("[]() ").split(",") if isinstance(given, str) else given
    with suppress(TypeError, InputError):
        if len(entries) == 3:
            return [as_probability(name, str(entry).strip("'\" ")) for entry in entries]
    raise InputError(f'{name} must be {meaning}: three numbers from 0 to 1, such as [0.5, "1/4", 0.25], not {given!r}.')


def as_probability(name: str, given: Any, example: str = "a number from 0 to 1") -> float:
    """A notebook's one number, which may be in quotes, or a fraction."""
    with suppress(ValueError, ZeroDivisionError):
        if 0 <= (value := Fraction(str(given))) <= 1:
            return float(value)
    raise InputError(f"{name} must be {example}, not {given!r}.")
