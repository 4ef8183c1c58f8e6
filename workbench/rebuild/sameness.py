"""Whether a fresh output shows the same results as the committed one. Bytes differ between processors."""

import base64
import io
import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

import numpy as np
from PIL import Image

FAINTEST_CHANGE = 16
"""Of 255. Rounding shades the edge of a line by up to 4; a mark that moves or changes does far more."""
_NUMBER = re.compile(r"([-−]?\d*\.?\d+(?:e[+-]\d{1,3}\b)?)", re.ASCII)
_EMBEDDED_PNG = re.compile(r"(iVBORw0KGgo[A-Za-z0-9+/=]*)")  # how every PNG starts in base64


def _same_number(fresh: str, committed: str) -> bool:
    """Whole numbers must match. Others may differ by one in their last place, if that place is a fine one.

    It is fine from the third decimal on, or if it is under 1% of the number. So 0.59 is not 0.60, but 60.41 is 60.42.
    """
    first, second = (Decimal(text.replace("−", "-")) for text in (fresh, committed))
    last_place = Decimal(10) ** min(int(first.as_tuple().exponent), int(second.as_tuple().exponent))
    is_fine = last_place <= Decimal("0.001") or last_place <= min(abs(first), abs(second)) / 100
    if last_place >= 1:
        return fresh == committed
    return abs(first - second) <= (last_place if is_fine else 0)


def _same_picture(fresh: bytes, committed: bytes) -> bool:
    if fresh == committed:
        return True
    try:
        first, second = (np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"), int) for png in (fresh, committed))
    except OSError:  # a damaged picture
        return False
    return first.shape == second.shape and np.abs(first - second).max() < FAINTEST_CHANGE


def _same_words_and_numbers(fresh: str, committed: str) -> bool:
    # Splitting leaves the words at even positions, and the numbers at odd ones.
    first = _NUMBER.split(fresh)
    second = _NUMBER.split(committed)
    return first[::2] == second[::2] and all(map(_same_number, first[1::2], second[1::2]))


def _same_text(fresh: bytes, committed: bytes) -> bool:
    """A table, a page or a notebook, with any pictures inside it. Line ends do not count."""
    try:
        first, second = (_EMBEDDED_PNG.split(text.decode().replace("\r\n", "\n")) for text in (fresh, committed))
        pictures = [[base64.b64decode(picture) for picture in parts[1::2]] for parts in (first, second)]
    except ValueError:  # not text after all
        return False
    if len(first) != len(second):
        return False
    return all(map(_same_words_and_numbers, first[::2], second[::2])) and all(map(_same_picture, *pictures))


def _picture_is_current(png: Path, fresh: Mapping[Path, bytes | None]) -> bool:
    """If its file was deleted, the notebook that shows it still tells whether it has changed."""
    if png.exists():
        return is_current(png, fresh)
    embedded = base64.b64encode(fresh[png] or b"")
    notebooks = [file for file, content in fresh.items() if file.suffix == ".ipynb" and embedded in (content or b"")]
    return any(is_current(notebook, fresh) for notebook in notebooks)


def is_current(file: Path, fresh: Mapping[Path, bytes | None]) -> bool:
    """Whether `file` already shows what the `fresh` outputs have for it. A PDF goes with its PNG."""
    content = fresh[file]
    if content is None or not file.is_file():
        return False
    if file.suffix == ".pdf" and file.with_suffix(".png") in fresh:
        return _picture_is_current(file.with_suffix(".png"), fresh)
    committed = file.read_bytes()
    if file.suffix == ".png":
        return _same_picture(content, committed)
    return content == committed or _same_text(content, committed)
