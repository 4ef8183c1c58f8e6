"""From rows as a tool exports them to one row per answer."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from workbench.reading.cells import Cells
from workbench.reading.sheets import MAX_ROWS, as_categories
from workbench.reading.study import Study
from workbench.text import MISSING, cell_text, comparable, fold, number


def melt(cells: Cells, study: Study) -> None:
    """Turn a column per item into a row per item."""
    columns = [name for name in cells.frame if name.startswith("item:")]
    if absent := [name for name in study.items if f"item:{name}" not in columns]:
        raise InputError(f"items.{absent[0]}: no file has a column of that name. Correct or remove the item.")
    frame = cells.frame
    if len(frame) * len(columns) > 4 * MAX_ROWS:
        raise InputError(f"The data pass the limit of {4 * MAX_ROWS:,} cells. Fit each condition on its own.")
    cells.frame = (
        frame.drop(columns=columns)
        .iloc[np.tile(np.arange(len(frame)), len(columns))]
        .assign(
            item=as_categories([name.removeprefix("item:") for name in columns]).repeat(len(frame)),
            rating=pd.api.types.union_categoricals([frame[name] for name in columns]),
        )
    )
    cells.unit = "Cells"


def unwrapped(rating: str) -> str:
    """PsychoPy saves a key press as a list: ['8'] is 8, and [] is no answer."""
    return rating[1:-1].strip(" '\"") if rating[:1] == "[" and rating[-1] == "]" and "," not in rating else rating


def _leaves(answers: dict[str, Any], path: str = "") -> Iterator[tuple[str, str, str]]:
    """Each answer in a JSON object, however deep: its key, its dotted path and its text."""
    for key, value in answers.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{path}{key}.")
        else:
            yield fold(key), fold(path + key), "" if value is None else cell_text(value).strip()


def unpack_json(cells: Cells, study: Study) -> None:
    """Turn each cell such as {"Q0": "65"} into a row per answer that the study names; the rest go no further."""
    if cells.frame.empty or not any(text.startswith("{") for text in cells.frame["rating"].cat.categories):
        return
    named = {fold(name) for name in study.items}

    def unpack(rating: str, item: str, *asked: str) -> list[tuple[str, str]]:
        try:
            answers = list(_leaves(json.loads(rating))) if rating.startswith("{") else None
        except (ValueError, RecursionError):
            answers = None
        if answers is None:
            return [(item, rating)]
        if by_item := [(path if path in named else key, text) for key, path, text in answers if {key, path} & named]:
            if len(dict(by_item)) < len(by_item):
                paths = ", ".join(path for key, path, _ in answers if key in named)
                raise InputError(f"nested answers share a name. List them under [items] by their paths: {paths}.")
            return by_item
        if all(fold(text) in MISSING for text in (item, *asked)):
            return [("", "")]
        chosen = [text for key, path, text in answers if study.json_key is None or fold(study.json_key) in (key, path)]
        if len(chosen) > 1 or (answers and not chosen):
            paths = ", ".join(path for _, path, _ in answers)
            raise InputError(f'the cell holds the answers {paths}. Choose one with json_key = "NAME".')
        return [(item, chosen[0] if chosen else "")]

    codes, unpacked = cells.distinct(["rating", *_asking(study)], unpack)
    items, ratings = zip(*(pair for code in codes for pair in unpacked[code]), strict=True)
    rows = np.repeat(np.arange(len(codes)), np.array(list(map(len, unpacked)))[codes])
    cells.receipt.count("Rows added for JSON cells with several answers", len(rows) - len(codes))
    cells.frame = cells.frame.iloc[rows].assign(item=as_categories(items), rating=as_categories(ratings))


def _asking(study: Study) -> list[str]:
    """The columns that say what was asked. A structure or a direction may stand on any row."""
    return ["item", "query", *(name for name in study.task.needed_columns() if name not in ("query", "structure"))]


def drop_non_answers(cells: Cells, study: Study) -> None:
    """Leave out rows that ask nothing, such as instructions, and questions left unanswered."""
    unasked = cells.convert(_asking(study), lambda *texts: all(fold(text) in MISSING for text in texts), bool)
    # In jsPsych every trial has a response, such as a button's number. Elsewhere a bare number is a mistake.
    orphans = unasked & cells.among("export:trial_type", MISSING)
    orphans &= cells.convert(["rating"], lambda text: number(text) is not None, bool)
    if orphans.any():
        raise cells.error(
            orphans.argmax(),
            "there is a rating but no question. Fill it in, or leave such rows out with [keep].",
        )
    cells.drop(unasked, "no question (instructions, notes, other trials)")
    missing = MISSING | set(map(comparable, study.missing))
    cells.drop(cells.convert(["rating"], lambda text: comparable(unwrapped(text)) in missing, bool), "no answer")
