"""Checks of the options that users give to functions and notebooks."""

from numbers import Integral

from analysis.errors import InputError


def check_whole(name: str, value: object, low: int, high: int) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def as_flag(name: str, value: object) -> bool:
    """True or False. Plain papermill passes `false` as text, and any text would count as true."""
    if str(value).lower() not in ("true", "false"):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return str(value).lower() == "true"
