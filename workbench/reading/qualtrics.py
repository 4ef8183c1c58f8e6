"""What Qualtrics adds to a table of answers: rows of labels, and responses that are not answers."""

import re
from collections.abc import Collection

from analysis.errors import InputError
from analysis.models.interface import Array
from workbench.reading.cells import Cells
from workbench.reading.study import Study
from workbench.reading.workbooks import Rows
from workbench.text import comparable, fold, number, toml

COLUMNS = ("Status", "Finished", "DistributionChannel", "ResponseId")
# Each value is exported as a code or as a label.
_GOOD = {"Status": "0|4|16|32|36|48|ip address|imported|offline|ex|ex offline", "Finished": "1|true"}
_BAD = {"Status": r"1|2|8|9|12|17|40|.*\b(spam|preview|test)\b.*", "Finished": "0|false"}
_MARKS = {"responseid", "startdate", "recordeddate", "distributionchannel", "v1"}


def with_legacy_names(rows: Rows, declared: Collection[str]) -> Rows:
    """Old exports head their first columns V1, V2 and so on, and name them in the next row. Use those names."""
    for row in rows:
        if row and row[0] == "V1":
            labels = next(rows, [])
            if labels and fold(labels[0]) == "responseid":
                renamed = [re.fullmatch(r"V\d+", cell) and fold(cell) not in declared for cell in row]
                row = [labels[i] if renamed[i] and i < len(labels) else cell for i, cell in enumerate(row)]
            yield row
            row = labels
        yield row


def is_extra_header(header: list[str], row: list[str], depth: int, read: Collection[int]) -> bool:
    """Whether the first or second row under a header holds import ids, or the questions' wording in any language."""
    return any("ImportId" in cell for cell in row) or (
        depth == 1
        and row != header
        and not _MARKS.isdisjoint(map(fold, header))
        and all(position < len(row) and row[position].strip() for position in read)
        and not any(cell.startswith("R_") or number(cell.strip().removesuffix("%")) is not None for cell in row)
    )


def drop_non_responses(cells: Cells, study: Study) -> None:
    """Leave out previews, spam and unfinished responses, and ask about any value that is not known to be either."""

    def holds(column: str, pattern: str) -> Array:
        return cells.convert([f"export:{column}"], lambda text: bool(re.fullmatch(pattern, comparable(text))), bool)

    doubts, lines = [], []
    for column in ["Status"] if study.keep_unfinished else ["Status", "Finished"]:
        key = f"export:{column}"
        if key not in cells or any(cells.frame[key].equals(cells.frame[f"rule:{name}"]) for name in study.keep):
            continue
        # Another tool may use the same headings, with other meanings for the codes.
        is_qualtrics = cells.frame["labelled"].to_numpy() | holds("ResponseId", "r_.*")
        values, is_bad = cells.frame[key].astype(str), is_qualtrics & holds(column, _BAD[column])
        unknown = (is_qualtrics | holds("ResponseId", ".+")) & ~is_bad & ~holds(column, _GOOD[column] + "|")
        if unknown.any():
            found = values[~is_bad].value_counts().index[:8].tolist()
            doubts.append(f"{column} holds {', '.join(map(repr, found))} ({cells.place(unknown.argmax())})")
            known = [value for value in found[1:] if re.fullmatch(_GOOD[column], comparable(value))]
            lines.append(f"{column} = {toml([found[0], *known])}")
        for value in values[is_bad].unique():
            cells.drop(cells.frame.index.isin(values.index[is_bad & values.eq(value)]), f"{column} is {value[:30]}")
    if doubts:
        raise InputError(
            f"{'; '.join(doubts)}. Which values mark a real, finished response? List them all under [keep], "
            f"such as {' and '.join(lines)}."
        )
    cells.drop(holds("DistributionChannel", "preview|test"), "Qualtrics preview or test")
