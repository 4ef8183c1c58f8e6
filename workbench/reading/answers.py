"""From rows as a tool exports them to one row per answer: what it answers, and its probability."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.models.interface import Array
from workbench.reading.cells import WAY_OUT, Cells
from workbench.reading.layout import AFTER_QUERY, QUOTES, LayoutFinder
from workbench.reading.sheets import MAX_ROWS, as_categories
from workbench.reading.study import Study
from workbench.reading.workbooks import NO_VALUE
from workbench.tasks.task import Item, Key, Task
from workbench.text import MISSING, cell_text, comparable, fold, number

MAX_ITEMS = 5_000
_TOO_MANY_ITEMS = f"the study passes the limit of {MAX_ITEMS:,} distinct items. Fit parts of it with [keep]."
_CODES_FOR_NO_ANSWER = (-99, -999, -9999)


def melt(cells: Cells, study: Study, found: str) -> None:
    """Turn a column per item into a row per item. `found` is a sentence that lists the files' columns."""
    columns = [name for name in cells.frame if name.startswith("item:")]
    if absent := [name for name in study.items if f"item:{name}" not in columns]:
        raise InputError(f"items.{absent[0]}: no file has a column of that name. {found} Correct or remove the item.")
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
        if not re.match(r"""\{\s*["'}]""", rating):
            return [(item, rating)]
        try:
            answers = list(_leaves(json.loads(rating)))
        except (ValueError, RecursionError):
            raise InputError(f"the cell {rating[:40]} looks like JSON, but is not valid. {WAY_OUT}") from None
        paths = ", ".join(path for _, path, _ in answers)
        by_item = [(path if path in named else key, text) for key, path, text in answers if {key, path} & named]
        # If the row says what was asked, the cell's keys do not overrule it.
        if fold(item) not in named and not any(fold(text) in named or study.task.spells_item(text) for text in asked):
            if len(dict(by_item)) < len(by_item):
                raise InputError(f"nested answers share a name. List them under [items] by their paths: {paths}.")
            if by_item or all(fold(text) in MISSING for text in (item, *asked)):
                return by_item or [("", "")]
        if study.json_key is not None:
            chosen = [text for key, path, text in answers if fold(study.json_key) in (key, path)]
        elif [name for name, _ in by_item] == [fold(item)]:
            chosen = [by_item[0][1]]
        else:
            chosen = [text for _, _, text in answers]
        if answers and len(chosen) != 1:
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


def item_table(task: Task, keys: list[Key]) -> tuple[pd.DataFrame, Array]:
    """The distinct items in a fixed order, and the row of each key among them."""
    ordered = sorted(set(keys), key=task.order)
    if len(ordered) > MAX_ITEMS:
        raise InputError(_TOO_MANY_ITEMS)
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
        if len(keys) > MAX_ITEMS:
            raise InputError(_TOO_MANY_ITEMS)
        return key, bool(item and item.reversed) or bool(names & set(listed))

    codes, found = cells.distinct(columns, identify)
    if unseen := [name for folded, name in listed.items() if folded not in seen]:
        raise InputError(f"reversed: no answer belongs to {unseen[0]!r}. {suggest(unseen[0], sorted(seen - {''}))}")
    unnamed = [item for name, item in declared.items() if name not in seen]
    unanswered = [item for item in unnamed if keys.isdisjoint(task.candidates([item]))]
    cells.receipt.count("Items declared but never answered", len(unanswered))
    items, rows = item_table(task, [key for key, _ in found])
    return items, rows[codes], np.array([is_reversed for _, is_reversed in found])[codes]
