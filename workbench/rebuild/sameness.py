"""Whether a fresh output shows the same results as the committed one. Bytes differ between processors."""

import base64
import io
import json
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import numpy as np
from PIL import Image

SEARCH = "search"
"""The tag of a cell whose numbers come out of a search, and so depend on how the processor rounds."""
FAINTEST_CHANGE = 16
"""Of 255. Rounding shades the edge of a line by up to 4; a mark that moves or changes does far more."""
_NUMBER = re.compile(r"([-−]?\d*\.?\d+(?:e[+-]\d{1,3}\b)?)", re.ASCII)
_EMBEDDED_PNG = re.compile(r"(iVBORw0KGgo[A-Za-z0-9+/=]*)")  # how every PNG starts in base64


Tolerance = Callable[[Decimal], Decimal]
"""For a number, the coarsest last place in which it may differ by one."""


def _exact(_: Decimal) -> Decimal:
    return Decimal(0)


def _full_precision(number: Decimal) -> Decimal:
    """The sixth decimal, or the sixth digit."""
    return max(Decimal("1e-6"), number / 10**5)


def _searched(number: Decimal) -> Decimal:
    """The third decimal, or under 1% of the number."""
    return max(Decimal("0.001"), number / 100)


def _same_number(fresh: str, committed: str, tolerance: Tolerance) -> bool:
    first, second = (Decimal(text.replace("−", "-")) for text in (fresh, committed))
    last_place = Decimal(10) ** min(int(first.as_tuple().exponent), int(second.as_tuple().exponent))
    may_differ = last_place < 1 and last_place <= tolerance(min(abs(first), abs(second)))
    return abs(first - second) <= last_place if may_differ else fresh == committed


def _same_picture(fresh: bytes, committed: bytes) -> bool:
    if fresh == committed:
        return True
    try:
        first, second = (np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"), int) for png in (fresh, committed))
    except OSError:  # a damaged picture
        return False
    return first.shape == second.shape and np.abs(first - second).max() < FAINTEST_CHANGE


def _same_words_and_numbers(fresh: str, committed: str, tolerance: Tolerance) -> bool:
    # Splitting leaves the words at even positions, and the numbers at odd ones.
    first = _NUMBER.split(fresh)
    second = _NUMBER.split(committed)
    numbers = zip(first[1::2], second[1::2], strict=False)
    return first[::2] == second[::2] and all(_same_number(*pair, tolerance) for pair in numbers)


def _same_text(fresh: str, committed: str, tolerance: Tolerance) -> bool:
    """A table, a page or a cell, with any pictures inside it. Line ends do not count."""
    first, second = (_EMBEDDED_PNG.split(text.replace("\r\n", "\n")) for text in (fresh, committed))
    if len(first) != len(second):
        return False
    pictures = [[base64.b64decode(picture) for picture in parts[1::2]] for parts in (first, second)]
    texts = zip(first[::2], second[::2], strict=True)
    return all(_same_words_and_numbers(*pair, tolerance) for pair in texts) and all(map(_same_picture, *pictures))


def _same_notebook(fresh: bytes, committed: bytes) -> bool:
    for new, old in zip(json.loads(fresh)["cells"], json.loads(committed)["cells"], strict=True):
        tolerance = _searched if SEARCH in new["metadata"].get("tags", ()) else _exact
        if not _same_text(json.dumps(new, ensure_ascii=False), json.dumps(old, ensure_ascii=False), tolerance):
            return False
    return True


def is_current(file: Path, fresh: bytes, from_search: bool = False) -> bool:
    """Whether `file` already shows what its `fresh` content does. A PDF must have the same bytes."""
    if not file.is_file():
        return False
    committed = file.read_bytes()
    if fresh == committed or file.suffix == ".pdf":
        return fresh == committed
    if file.suffix == ".png":
        return _same_picture(fresh, committed)
    try:
        if file.suffix == ".ipynb":
            return _same_notebook(fresh, committed)
        tolerance = _searched if from_search else _full_precision if file.suffix == ".csv" else _exact
        return _same_text(fresh.decode(), committed.decode(), tolerance)
    except ValueError:  # not text, or another number of cells
        return False
