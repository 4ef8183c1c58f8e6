"""What each answer was an answer to."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.models.induction import COUNTS, MAX_CASES
from analysis.models.interface import Array
from analysis.models.queries import parse_queries
from analysis.models.table_models import QUESTIONS
from analysis.studies.cells import Cells
from analysis.studies.study import Item, Study
from analysis.studies.text import fold, number

MAX_ITEMS = 5_000
Key = tuple[Any, ...]


def item_key(study: Study, item: Item) -> Key:
    """The item's values for `study.item_columns`, in their standard spelling."""
    if not study.networks:
        return *(item.table or ()), item.question
    structure = study.network_named(item.structure or "")
    graph = study.networks[structure].parsed
    return structure, parse_queries(graph, [item.query or ""])[0].text(graph)


def _check_count(items: int) -> None:
    if items > MAX_ITEMS:
        raise InputError(f"the study passes the limit of {MAX_ITEMS:,} distinct items. Fit parts of it with [keep].")


def item_table(study: Study, keys: list[Key]) -> tuple[pd.DataFrame, Array]:
    """The distinct items in a fixed order, and the row of each key among them."""
    networks = list(study.networks)
    ordered = sorted(set(keys), key=lambda key: (networks.index(key[0]) if networks else 0, key))
    _check_count(len(ordered))
    rows = {key: row for row, key in enumerate(ordered)}
    return pd.DataFrame(ordered, columns=study.item_columns), np.array([rows[key] for key in keys])


def _count(name: str, text: str) -> int:
    value = number(text, may_reach_thousands=True)
    if value is None or not 0 <= value <= MAX_CASES / 4 or not value.is_integer():
        raise InputError(f"{name} is {text!r}, but a count must be a whole number from 0 to {MAX_CASES // 4:,}.")
    return int(value)


def identify_items(cells: Cells, study: Study) -> tuple[pd.DataFrame, Array, Array]:
    """The distinct items; and for each answer, its item's row and whether its scale is reversed."""
    declared = {fold(name): item for name, item in study.items.items()}
    listed = {fold(name): name for name in study.reversed}
    variables = {name for network in study.networks.values() for name in network.parsed.variables}
    seen: set[str] = set()
    keys: set[Key] = set()

    def identify(name: str, query: str, structure: str, question: str, *counts: str) -> tuple[Key, bool]:
        names = {fold(name), fold(query)}
        item = declared.get(fold(name)) or declared.get(fold(query))
        spelled_out = question or "|" in query or (name and query) or query in variables
        if item is None and declared and not spelled_out:
            hint = suggest(name or query, study.items)
            raise InputError(f"{name or query!r} is not under [items]. {hint} [keep] leaves rows out.")
        if item is None and study.networks:
            item = Item(query=query or name)
        elif item is None:
            if fold(question) not in QUESTIONS:
                raise InputError(f"unknown question {question!r}. {suggest(question, QUESTIONS)}")
            table = [_count(*cell) for cell in zip(COUNTS, counts, strict=True)]
            item = Item.model_validate({"table": table, "question": question})
        key = item_key(study, item.model_copy(update={"structure": item.structure or structure}))
        names |= {
            fold(key[-1]),
            *(spelling for spelling in listed if _same_query(study, key, listed[spelling])),
        }
        seen.update(names)
        keys.add(key)
        _check_count(len(keys))
        return key, item.reversed or bool(names & set(listed))

    codes, found = cells.distinct(["item", "query", "structure", "question", *COUNTS], identify)
    if unseen := [name for folded, name in listed.items() if folded not in seen]:
        raise InputError(f"reversed: no answer belongs to {unseen[0]!r}. {suggest(unseen[0], seen - {''})}")
    cells.receipt.count("Items declared but never answered", len(set(declared) - seen))
    items, rows = item_table(study, [key for key, _ in found])
    return items, rows[codes], np.array([is_reversed for _, is_reversed in found])[codes]


def _same_query(study: Study, key: Key, text: str) -> bool:
    try:
        return bool(study.networks) and item_key(study, Item(structure=key[0], query=text)) == key
    except InputError:
        return False
