"""From rows as a tool exports them to one row per answer."""

import numpy as np
import pandas as pd

from analysis.errors import InputError
from workbench.reading.cells import Cells
from workbench.reading.columns import AFTER_QUERY, ItemColumn, MarkColumn
from workbench.reading.complaints import columns_found
from workbench.reading.layout import QUOTES, LayoutFinder
from workbench.reading.ratings import unwrapped
from workbench.reading.sheets import MAX_ROWS, as_categories
from workbench.reading.study import Study
from workbench.text import MISSING, comparable, number


def melt(cells: Cells, finder: LayoutFinder) -> None:
    """Turn a column per item into a row per item."""
    frame = cells.frame
    columns = [column for column in frame if isinstance(column, ItemColumn)]
    for name in finder.study.items:
        if ItemColumn(name) not in columns:
            # Another item's column is no candidate for this one's.
            others = [cell for cell in next(iter(finder.headers)) if ItemColumn(cell) not in columns]
            found = columns_found(name, next(iter(finder.headers)), others)
            raise InputError(f"items.{name}: no file has a column of that name. {found} Correct or remove the item.")
    if len(frame) * len(columns) > 4 * MAX_ROWS:
        raise InputError(f"The data pass the limit of {4 * MAX_ROWS:,} cells. Fit each condition on its own.")
    rows = frame.drop(columns=columns).iloc[np.tile(np.arange(len(frame)), len(columns))]
    cells.frame = rows.assign(
        item=as_categories([column.name for column in columns]).repeat(len(frame)),
        rating=pd.api.types.union_categoricals([frame[column] for column in columns]),
    )
    cells.unit = "Cells"


def drop_non_answers(cells: Cells, study: Study) -> None:
    """Leave out rows that ask nothing, such as instructions, and questions left unanswered."""
    unasked = cells.convert(study.asking_columns, study.asks_nothing, bool)
    # In jsPsych every trial has a response, such as a button's number. Elsewhere a bare number is a mistake.
    orphans = unasked & cells.among(MarkColumn("trial_type"), MISSING)
    orphans &= cells.convert(["rating"], lambda text: number(text) is not None, bool)
    if orphans.any():
        raise cells.error(
            orphans.argmax(),
            "there is a rating but no question. Fill it in, or leave such rows out with [keep].",
        )
    cells.drop(unasked, "no question (instructions, notes, other trials)")
    missing = MISSING | set(map(comparable, study.missing))
    cells.drop(cells.convert(["rating"], lambda text: comparable(unwrapped(text)) in missing, bool), "no answer")


def check_queries_are_whole(cells: Cells, finder: LayoutFinder) -> None:
    if AFTER_QUERY not in cells:
        return
    # The next column is often the rating or a time, with too many values to try one by one.
    terms = [text for text in cells.frame[AFTER_QUERY].cat.categories if not text[:1].isdigit()]
    suspects = Cells(cells.frame[cells.frame[AFTER_QUERY].isin(terms)], cells.receipt)
    if (cut := suspects.convert(["query", AFTER_QUERY], finder.is_cut, bool)).any():
        raise suspects.error(cut.argmax(), f"the query seems to go on in the next column. {QUOTES}")
