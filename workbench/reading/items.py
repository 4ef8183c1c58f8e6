"""What each answer was an answer to."""

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.models.interface import Array
from workbench.reading.cells import Cells
from workbench.reading.layout import AFTER_QUERY, QUOTES, LayoutFinder
from workbench.reading.study import Study
from workbench.tasks.declarations import Item
from workbench.tasks.task import Key, Task
from workbench.text import fold

MAX_ITEMS = 5_000


def _check_count(items: int) -> None:
    if items > MAX_ITEMS:
        raise InputError(f"the study passes the limit of {MAX_ITEMS:,} distinct items. Fit parts of it with [keep].")


def item_table(task: Task, keys: list[Key]) -> tuple[pd.DataFrame, Array]:
    """The distinct items in a fixed order, and the row of each key among them."""
    ordered = sorted(set(keys), key=task.order)
    _check_count(len(ordered))
    rows = {key: row for row, key in enumerate(ordered)}
    return pd.DataFrame(ordered, columns=task.item_columns), np.array([rows[key] for key in keys])


def check_queries_are_whole(cells: Cells, finder: LayoutFinder) -> None:
    if AFTER_QUERY not in cells:
        return
    # The next column is often the rating or a time, with too many values to try one by one.
    terms = [text for text in cells.frame[AFTER_QUERY].cat.categories if not text[:1].isdigit()]
    suspects = Cells(cells.frame[cells.frame[AFTER_QUERY].isin(terms)], cells.receipt)
    if (cut := suspects.convert(["query", AFTER_QUERY], finder.is_cut, bool)).any():
        raise suspects.error(cut.argmax(), f"the query seems to go on in the next column. {QUOTES}")


def _means(task: Task, key: Key, item: Item) -> bool:
    """Whether `item` can be read as this key."""
    try:
        return task.key(item, dict(zip(task.item_columns, map(str, key), strict=True))) == key
    except InputError:
        return False


def identify_items(cells: Cells, study: Study) -> tuple[pd.DataFrame, Array, Array]:
    """The distinct items; and for each answer, its item's row and whether its scale is reversed."""
    task, columns = study.task, list(dict.fromkeys(["item", "query", *study.task.item_columns]))
    declared = {fold(name): item for name, item in study.items.items()}
    listed = {fold(name): name for name in study.reversed}
    seen: set[str] = set()
    keys: set[Key] = set()

    def identify(*texts: str) -> tuple[Key, bool]:
        row = dict(zip(columns, texts, strict=True))
        name, query = row["item"], row["query"]
        item = declared.get(fold(name))
        if item is None and (item := declared.get(fold(query))):
            row["query"] = ""
        has_own_columns = not query and (not name or all(row[role] for role in task.needed_columns()))
        is_spelled_out = "|" in query or (name and query) or has_own_columns or task.spells_item(query or name)
        if item is None and declared and not is_spelled_out:
            hint = suggest(name or query, study.items)
            raise InputError(f"{name or query!r} is not under [items]. {hint} [keep] leaves rows out.")
        key = task.key(item, row if item else row | {"query": query or name})
        names = {fold(name), fold(query), *(fold(str(value)) for value in key[1:] if isinstance(value, str))}
        names |= {
            folded for folded, text in listed.items() if task.spells_item(text) and _means(task, key, Item(query=text))
        }
        seen.update(names)
        keys.add(key)
        _check_count(len(keys))
        return key, bool(item and item.reversed) or bool(names & set(listed))

    codes, found = cells.distinct(columns, identify)
    if unseen := [name for folded, name in listed.items() if folded not in seen]:
        raise InputError(f"reversed: no answer belongs to {unseen[0]!r}. {suggest(unseen[0], sorted(seen - {''}))}")
    unnamed = [item for name, item in declared.items() if name not in seen]
    unanswered = [item for item in unnamed if keys.isdisjoint(task.candidates([item]))]
    cells.receipt.count("Items declared but never answered", len(unanswered))
    items, rows = item_table(task, [key for key, _ in found])
    return items, rows[codes], np.array([is_reversed for _, is_reversed in found])[codes]
