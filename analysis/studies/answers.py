"""From rows as a tool exports them to one row per answer."""

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.studies import exports
from analysis.studies.cells import Cells
from analysis.studies.sheets import MAX_ROWS, as_categories
from analysis.studies.study import Study
from analysis.studies.text import cell_text, fold, number

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", ".", "-"}


def comparable(text: str) -> str:
    """Folded text, with 1.0 the same as 1."""
    value = number(text)
    return fold(text) if value is None else cell_text(value)


def drop_unwanted_rows(cells: Cells, study: Study) -> None:
    """Leave out Qualtrics' previews and unfinished responses, and rows that [keep] does not list."""
    qualtrics = cells.frame["qualtrics"]
    if qualtrics.any():
        checks = [
            ("status", exports.QUALTRICS_PREVIEWS, "Qualtrics preview or test"),
            ("distributionchannel", exports.QUALTRICS_PREVIEWS, "Qualtrics preview or test"),
            ("status", exports.QUALTRICS_SPAM, "marked as spam by Qualtrics"),
            (
                "finished",
                set() if study.keep_unfinished else exports.QUALTRICS_UNFINISHED,
                "unfinished response",
            ),
        ]
        for column, flagged, reason in checks:
            cells.drop(cells.frame["qualtrics"].to_numpy() & cells.among(f"export:{column}", flagged), reason)
    for name, values in study.keep.items():
        codes, found = cells.distinct([f"keep:{name}"], comparable)
        for value in values:
            if comparable(value) not in found:
                if not set(map(comparable, values)) & set(found):
                    raise InputError(f"keep.{name}: no row has the value {value!r}. {suggest(value, found)}")
                cells.receipt.lines[f"Listed under [keep] but never found: {name}"] = value
        cells.drop(~np.isin(found, list(map(comparable, values)))[codes], f"{name} is not listed under [keep]")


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


def unpack_json(cells: Cells, study: Study) -> None:
    """Turn each JSON cell into a row per answer that the study names; its other answers go no further."""
    if not any(text.startswith("{") for text in cells.frame["rating"].cat.categories):
        return
    named = {fold(name) for name in study.items}
    asking = "query" if study.networks else "question"

    def unpack(rating: str, item: str, asked: str) -> list[tuple[str, str]]:
        answers = exports.json_answers(rating)
        if answers is None:
            return [(item, rating)]
        if by_item := [(key, answer) for key, answer in answers.items() if key in named]:
            return by_item
        if fold(item) in MISSING and fold(asked) in MISSING:
            return [("", "")]
        if study.json_key is not None and fold(study.json_key) in answers:
            return [(item, answers[fold(study.json_key)])]
        if len(answers) > 1 or study.json_key is not None:
            raise InputError(f'the cell holds the answers {", ".join(answers)}. Choose one with json_key = "NAME".')
        return [(item, next(iter(answers.values()), ""))]

    codes, unpacked = cells.distinct(["rating", "item", asking], unpack)
    items, ratings = zip(*(pair for code in codes for pair in unpacked[code]), strict=True)
    rows = np.repeat(np.arange(len(codes)), np.array(list(map(len, unpacked)))[codes])
    cells.receipt.count("Rows added for JSON cells with several answers", len(rows) - len(codes))
    cells.frame = cells.frame.iloc[rows].assign(item=as_categories(items), rating=as_categories(ratings))


def drop_non_answers(cells: Cells, study: Study) -> None:
    """Leave out rows that ask nothing, such as instructions, and questions left unanswered."""
    asking = ["item", "query", *([] if study.networks else study.item_columns)]
    unasked = cells.convert(asking, lambda *texts: all(fold(text) in MISSING for text in texts), bool)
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
    cells.drop(cells.convert(["rating"], lambda text: comparable(text) in missing, bool), "no answer")
