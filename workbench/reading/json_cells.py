"""Cells such as {"Q0": "65"}, in which jsPsych saves the answers to a page of questions."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from analysis.errors import InputError
from workbench.reading.cells import WAY_OUT, Cells
from workbench.reading.sheets import as_categories
from workbench.reading.study import Study
from workbench.text import cell_text, fold


class Answer(NamedTuple):
    """One value in a JSON object, however deep. Its key and its dotted path are folded."""

    key: str
    path: str
    text: str


def _answers(fields: dict[str, Any], path: str = "") -> Iterator[Answer]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _answers(value, f"{path}{key}.")
        else:
            yield Answer(fold(key), fold(path + key), "" if value is None else cell_text(value).strip())


def _parsed(cell: str) -> list[Answer]:
    try:
        return list(_answers(json.loads(cell)))
    except (ValueError, RecursionError):
        raise InputError(f"the cell {cell[:40]} looks like JSON, but is not valid. {WAY_OUT}") from None


def _paths(answers: list[Answer]) -> str:
    return ", ".join(answer.path for answer in answers)


def _named_by_keys(answers: list[Answer], study: Study) -> list[tuple[str, str]]:
    """The answers whose path or key is under [items], each with that name."""
    named = [answer for answer in answers if {answer.path, answer.key} & study.item_names]
    return [(answer.path if answer.path in study.item_names else answer.key, answer.text) for answer in named]


def _row_names_its_item(study: Study, item: str, asked: tuple[str, ...]) -> bool:
    is_declared = any(fold(text) in study.item_names for text in (item, *asked))
    return is_declared or any(map(study.task.spells_item, asked))


def _the_one_answer(answers: list[Answer], item: str, study: Study) -> str:
    """The one that `json_key` names; or else the one under the item's own name; or else the only one."""
    by_keys = _named_by_keys(answers, study)
    if study.json_key is not None:
        chosen = [answer.text for answer in answers if fold(study.json_key) in (answer.key, answer.path)]
    elif [name for name, _ in by_keys] == [fold(item)]:
        chosen = [text for _, text in by_keys]
    else:
        chosen = [answer.text for answer in answers]
    if answers and len(chosen) != 1:
        raise InputError(f'the cell holds the answers {_paths(answers)}. Choose one with json_key = "NAME".')
    return chosen[0] if chosen else ""


def _unpacked(study: Study, rating: str, item: str, *asked: str) -> list[tuple[str, str]]:
    """The (item, rating) pairs in one cell. If the row says what was asked, the cell's keys do not overrule it."""
    if not re.match(r"""\{\s*["'}]""", rating):
        return [(item, rating)]
    answers = _parsed(rating)
    if not _row_names_its_item(study, item, asked):
        by_keys = _named_by_keys(answers, study)
        if len(dict(by_keys)) < len(by_keys):
            raise InputError(f"nested answers share a name. List them under [items] by their paths: {_paths(answers)}.")
        if by_keys or study.asks_nothing(item, *asked):
            return by_keys or [("", "")]
    return [(item, _the_one_answer(answers, item, study))]


def unpack_json(cells: Cells, study: Study) -> None:
    """Turn each such cell into a row per answer that the study names; the rest go no further."""
    if cells.frame.empty or not any(text.startswith("{") for text in cells.frame["rating"].cat.categories):
        return
    codes, unpacked = cells.distinct(["rating", *study.asking_columns], lambda *texts: _unpacked(study, *texts))
    items, ratings = zip(*(pair for code in codes for pair in unpacked[code]), strict=True)
    answers_each = np.array([len(pairs) for pairs in unpacked])[codes]
    rows = np.repeat(np.arange(len(codes)), answers_each)
    cells.receipt.count("Rows added for JSON cells with several answers", len(rows) - len(codes))
    cells.frame = cells.frame.iloc[rows].assign(item=as_categories(items), rating=as_categories(ratings))
