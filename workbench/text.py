"""Text as people save and type it."""

import json
import re
import unicodedata

from analysis.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", ".", "-"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b\u200e\u200f")


def tidy(text: str) -> str:
    """Without stray or invisible spaces, and with accents composed."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """The form in which names are compared."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def cell_text(value: object) -> str:
    """A spreadsheet or study-file value as it would read in a CSV file."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def number(text: str, may_reach_thousands: bool = False) -> float | None:
    """The value of "65.5" or "65,5"; None if the text is not a number."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if may_reach_thousands and _GROUPED.fullmatch(text):
        raise InputError(f"{text!r} could hold a decimal mark or a thousands mark. Save numbers without grouping.")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def comparable(text: str) -> str:
    """Folded text, with 1.0 the same as 1."""
    value = number(text)
    return fold(text) if value is None else cell_text(value)


def toml(value: str | list[str]) -> str:
    """The value as it is written in a study file."""
    return json.dumps(value, ensure_ascii=False)
