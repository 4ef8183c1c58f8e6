"""From the text of a rating to a probability."""

import re

import numpy as np

from analysis.errors import InputError
from analysis.models.interface import Array
from workbench.reading.cells import WAY_OUT, Cells
from workbench.reading.study import Study
from workbench.reading.workbooks import NO_VALUE
from workbench.text import number

_CODES_FOR_NO_ANSWER = (-99, -999, -9999)
_TWO_WHOLE_NUMBERS = re.compile(r"(-?\d+),(0|[1-9]\d*)")


def unwrapped(rating: str) -> str:
    """PsychoPy saves a key press as a list: ['8'] is 8, and [] is no answer."""
    return rating[1:-1].strip(" '\"") if rating[:1] == "[" and rating[-1] == "]" and "," not in rating else rating


def on_scale(text: str, study: Study) -> float:
    """The number that a cell shows. 65% is 65 on a scale up to 100, and .65 on one up to 1."""
    low, high = study.scale
    shown = unwrapped(text)
    is_percent = shown.endswith("%") and high in (1, 100)
    value = number(shown[:-1].strip() if is_percent else shown, max(-low, high) >= 1000)
    if value is not None:
        return value * high / 100 if is_percent and high == 1 else value
    if text == NO_VALUE:
        raise InputError("the cell is a formula with no saved value. Open the workbook, let it calculate, and save it.")
    if text.startswith(("#", "Err:")):
        raise InputError(f"the cell shows the error {text[:40]}. Correct it, or list it under `missing`.")
    if text.endswith("%"):
        raise InputError(f"{text[:40]} is a percentage, but the scale is [{low:g}, {high:g}]. Correct one of them.")
    raise InputError(
        f"the rating {text[:40]!r} is not a number. If it means no answer, list it under `missing`. Answers in "
        f"words need recoding, and a row of labels needs deleting. {WAY_OUT}"
    )


def _check_commas(cells: Cells, study: Study) -> None:
    """Stop if every rating with a comma could be two ticked choices. One that could not shows a decimal comma."""
    low, high = study.scale

    def could_be_two_choices(text: str, is_qualtrics: bool) -> bool:
        found = _TWO_WHOLE_NUMBERS.fullmatch(text)
        choices = [int(part) for part in found.groups()] if found else []
        is_in_order = is_qualtrics or choices == sorted(choices)  # Qualtrics' codes may be in any order
        return len(set(choices)) == 2 and is_in_order and low <= min(choices) and max(choices) <= high

    rows = np.flatnonzero(cells.convert(["rating"], lambda text: "," in text, bool))
    suspects = cells.frame.iloc[rows][["rating", "labelled"]].drop_duplicates().to_numpy()
    if len(rows) and all(could_be_two_choices(*suspect) for suspect in suspects):
        raise cells.error(
            rows[0],
            f"the rating {suspects[0, 0]!r} could be two ticked choices. If so, correct it or list it under `missing`. "
            "If the comma is a decimal mark, add confirm_scale = true.",
        )


def probabilities(cells: Cells, study: Study, are_raw: bool) -> Array:
    """Each rating on the 0-1 scale, after checks that the declared scale is the one that was used."""
    low, high = study.scale

    def rating(text: str) -> float:
        value = on_scale(text, study)
        if not low <= value <= high:
            raise InputError(
                f"the rating {text} is outside the scale [{low:g}, {high:g}]. Correct `scale`, or list it "
                "under `missing` if it is a code for no answer."
            )
        if value in _CODES_FOR_NO_ANSWER and not study.confirm_scale:
            raise InputError(
                f"{value:g} lies inside the scale, but is often a code for no answer. If it is, add "
                f"missing = [{value:g}] to the study file; if it is a rating, add confirm_scale = true."
            )
        return value

    if are_raw and not study.confirm_scale:
        _check_commas(cells, study)
    ratings = cells.convert(["rating"], rating)
    shares = (ratings - low) / (high - low)
    observed = f"{ratings.min():g} to {ratings.max():g} on a scale of {low:g} to {high:g}"
    part, limit = ("quarter", 0.25) if are_raw else ("tenth", 0.1)
    if shares.max() <= limit and not study.confirm_scale:
        raise InputError(
            f"The ratings run from {observed}: all in its bottom {part}, so `scale` is probably wrong. "
            "Correct it, or add confirm_scale = true."
        )
    cells.receipt.lines |= {"Answers used" if are_raw else "Means used": len(ratings), "Observed range": observed}
    if are_raw:
        cells.receipt.lines["Answers at the midpoint"] = f"{np.isclose(shares, 0.5).mean():.1%}"
    return shares
