"""Text as people save and type it."""

import re
import unicodedata
from pathlib import Path

import charset_normalizer

from analysis.errors import InputError

MAX_MEGABYTES = 500
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b\u200e\u200f")


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the name and the working folder.")
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise InputError(f"{path.name} is past the limit of {MAX_MEGABYTES} MB. Export only the columns you need.")


def read_text(path: Path, encoding: str | None = None) -> str:
    check_file(path)
    # Unrestricted detection garbles short Western names, so it chooses among what Excel writes.
    allowed = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=allowed, threshold=10).best()
    if match is None:
        raise InputError(
            f"{path.name} is not text in {' or '.join(allowed)}. Save it as UTF-8, or set `encoding` in the study."
        )
    return str(match)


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
