"""What each answer is an answer to."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.models.interface import Array
from workbench.reading.cells import Cells
from workbench.reading.study import Study
from workbench.tasks.task import Item, Key, Task
from workbench.text import fold

MAX_ITEMS = 5_000
_TOO_MANY_ITEMS = f"the study passes the limit of {MAX_ITEMS:,} distinct items. Fit parts of it with [keep]."
Row = dict[str, str]
"""The cells that say what was asked, by role."""


class Asked(NamedTuple):
    key: Key
    is_reversed: bool
    names: set[str]
    """All the names, folded, by which the study file could refer to it."""


def item_table(task: Task, keys: list[Key]) -> tuple[pd.DataFrame, Array]:
    """The distinct items in a fixed order, and the row of each key among them."""
    ordered = sorted(set(keys), key=task.order)
    if len(ordered) > MAX_ITEMS:
        raise InputError(_TOO_MANY_ITEMS)
    rows = {key: row for row, key in enumerate(ordered)}
    return pd.DataFrame(ordered, columns=task.item_columns), np.array([rows[key] for key in keys])


def _is_spelled_out(task: Task, row: Row) -> bool:
    """Whether the row says what was asked without help from [items]."""
    if row["query"]:
        return "|" in row["query"] or bool(row["item"]) or task.spells_item(row["query"])
    return not row["item"] or all(row[role] for role in task.needed_columns()) or task.spells_item(row["item"])


def _key(study: Study, declared: dict[str, Item], row: Row) -> tuple[Key, Item | None]:
    """By the name in the item column; or else by a name in the query column; or else as the row spells it out."""
    if item := declared.get(fold(row["item"])):
        return study.task.key(item, row), item
    if item := declared.get(fold(row["query"])):
        return study.task.key(item, row | {"query": ""}), item
    if declared and not _is_spelled_out(study.task, row):
        name = row["item"] or row["query"]
        raise InputError(f"{name!r} is not under [items]. {suggest(name, study.items)} [keep] leaves rows out.")
    return study.task.key(None, row | {"query": row["query"] or row["item"]}), None


def spells(task: Task, text: str, key: Key) -> bool:
    """Whether `text` is a query that can be read as this key."""
    try:
        cells = dict(zip(task.item_columns, map(str, key), strict=True))
        return task.spells_item(text) and task.key(Item(query=text), cells) == key
    except InputError:
        return False


def _asked(study: Study, declared: dict[str, Item], row: Row) -> Asked:
    key, item = _key(study, declared, row)
    names = {fold(text) for text in (row["item"], row["query"], *key[1:]) if isinstance(text, str)}
    names |= {fold(text) for text in study.reversed if spells(study.task, text, key)}
    is_listed = not names.isdisjoint(map(fold, study.reversed))
    return Asked(key, is_listed or bool(item and item.reversed), names)


def identify_items(cells: Cells, study: Study) -> tuple[pd.DataFrame, Array, Array]:
    """The distinct items; and for each answer, its item's row and whether its scale is reversed."""
    roles = list(dict.fromkeys(["item", "query", *study.task.item_columns]))
    declared = {fold(name): item for name, item in study.items.items()}
    keys: set[Key] = set()

    def identify(*texts: str) -> Asked:
        asked = _asked(study, declared, dict(zip(roles, texts, strict=True)))
        keys.add(asked.key)
        if len(keys) > MAX_ITEMS:
            raise InputError(_TOO_MANY_ITEMS)
        return asked

    codes, found = cells.distinct(roles, identify)
    seen = {name for asked in found for name in asked.names}
    for name in study.reversed:
        if fold(name) not in seen:
            raise InputError(f"reversed: no answer belongs to {name!r}. {suggest(name, sorted(seen - {''}))}")
    unnamed = [item for name, item in declared.items() if name not in seen]
    unanswered = [item for item in unnamed if keys.isdisjoint(study.task.candidates([item]))]
    cells.receipt.count("Items declared but never answered", len(unanswered))
    items, rows = item_table(study.task, [asked.key for asked in found])
    return items, rows[codes], np.array([asked.is_reversed for asked in found])[codes]
