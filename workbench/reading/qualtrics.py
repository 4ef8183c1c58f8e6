"""What Qualtrics adds to a table of answers: rows of labels, and responses that are not answers."""

import re
from collections.abc import Collection

from workbench.reading.workbooks import Rows
from workbench.text import fold, number

COLUMNS = ("Status", "Finished", "DistributionChannel", "ResponseId")
GOOD = {
    # Each is exported as a code or as a label.
    "Status": {"0", "ip address", "4", "36", "imported", "16", "offline", "32", "ex", "48", "ex offline"},
    "Finished": {"1", "true"},
}
TRIAL_CHANNELS = {"preview", "test"}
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
