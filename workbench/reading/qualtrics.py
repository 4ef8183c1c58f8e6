"""Qualtrics' own marks of previews, spam and unfinished responses."""

import re

from analysis.errors import InputError
from analysis.models.interface import Array
from workbench.reading.cells import Cells
from workbench.reading.columns import Column, MarkColumn, RuleColumn
from workbench.reading.study import Study
from workbench.text import comparable, toml

# Qualtrics exports each value as a code or as a label.
_GOOD = {"Status": "0|4|16|32|36|48|ip address|imported|offline|ex|ex offline", "Finished": "1|true"}
_BAD = {"Status": r"1|2|8|9|12|17|40|.*\b(spam|preview|test)\b.*", "Finished": "0|false"}


def _holds(cells: Cells, column: Column, pattern: str) -> Array:
    return cells.convert([column], lambda text: bool(re.fullmatch(pattern, comparable(text))), bool)


def _is_qualtrics(cells: Cells) -> Array:
    """The rows that surely come from Qualtrics. Other tools use the same headings, with other codes."""
    is_sure = cells.frame["labelled"].to_numpy() | _holds(cells, MarkColumn("ResponseId"), "r_.*")
    is_sure |= _holds(cells, "participant", r"r_\w{15}") | _holds(cells, MarkColumn("DistributionChannel"), ".+")
    return is_sure | _holds(cells, MarkColumn("Status"), "ip address|survey preview|spam").any()


def _may_be_qualtrics(cells: Cells) -> Array:
    has_both = MarkColumn("Status") in cells and MarkColumn("Finished") in cells
    return has_both | _holds(cells, MarkColumn("ResponseId"), ".+") | _holds(cells, "participant", "r_.*")


def _own_column(cells: Cells, name: str) -> MarkColumn | None:
    """Among the columns of this name that a merge has left, the first that holds only Qualtrics' values."""
    columns = [column for column in cells.frame if isinstance(column, MarkColumn) and column.name == name]
    known = [column for column in columns if _holds(cells, column, f"{_GOOD[name]}|{_BAD[name]}|").all()]
    return next(iter(known or columns), None)


def drop_non_responses(cells: Cells, study: Study) -> None:
    """Leave out previews, spam and unfinished responses, and ask about any value that is not known to be either."""
    doubts, lines = [], []
    for name in ["Status"] if study.keep_unfinished else ["Status", "Finished"]:
        column = _own_column(cells, name)
        if column is None or any(cells.frame[column].equals(cells.frame[RuleColumn(rule)]) for rule in study.keep):
            continue
        values = cells.frame[column].astype(str)
        is_sure = _is_qualtrics(cells)
        is_bad = is_sure & _holds(cells, column, _BAD[name])
        is_unknown = (is_sure | _may_be_qualtrics(cells)) & ~is_bad & ~_holds(cells, column, _GOOD[name] + "|")
        if is_unknown.any():
            found = values[~is_bad].value_counts().index[:8].tolist()
            doubts.append(f"{name} holds {', '.join(map(repr, found))} ({cells.place(is_unknown.argmax())})")
            known = [value for value in found[1:] if re.fullmatch(_GOOD[name], comparable(value))]
            lines.append(f"{name} = {toml([found[0], *known])}")
        for value in values[is_bad].unique():
            cells.drop(cells.frame.index.isin(values.index[is_bad & values.eq(value)]), f"{name} is {value[:30]}")
    if doubts:
        raise InputError(
            f"{'; '.join(doubts)}. Which values mark a real, finished response? List them all under [keep], by the "
            f"column's name in your file, such as {' and '.join(lines)}."
        )
    cells.drop(_holds(cells, MarkColumn("DistributionChannel"), "preview|test"), "Qualtrics preview or test")
