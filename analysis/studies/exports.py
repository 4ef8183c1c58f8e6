"""What Qualtrics and jsPsych add to a table of answers."""

import json

from analysis.studies.text import cell_text, fold

EXPORT_COLUMNS = ("status", "finished", "distributionchannel", "responseid", "trial_type")
# Qualtrics exports a response's status as a label or as a code.
QUALTRICS_PREVIEWS = {
    "survey preview",
    "offline survey preview",
    "survey test",
    "preview",
    "test",
    "1",
    "2",
    "17",
}
QUALTRICS_SPAM = {"spam", "8", "9", "12"}
QUALTRICS_UNFINISHED = {"false", "0", "0.0"}
_QUALTRICS_LABELS = {"response id", "start date", "response type", "recorded date", "responseid"}


def extra_header_rows(first_rows: list[list[str]]) -> int:
    """How many of the rows under a header are Qualtrics' question texts and import ids: 0, 1 or 2."""
    for count, row in reversed(list(enumerate(first_rows[:2], start=1))):
        if any("ImportId" in cell for cell in row):
            return count
    return int(any(cell.strip().casefold() in _QUALTRICS_LABELS for row in first_rows[:1] for cell in row))


def labelled_columns(labels: list[str]) -> dict[str, int]:
    """Where a Qualtrics label row puts status and completion. Old exports head those columns V7 and V10."""
    folded = [label.strip().casefold() for label in labels[:10]]
    return {f"export:{name}": folded.index(name) for name in ("status", "finished") if name in folded}


def json_answers(cell: str) -> dict[str, str] | None:
    """The answers in a jsPsych survey cell such as {"Q0": "65"}, by question; None for any other cell."""
    if not cell.startswith("{"):
        return None
    try:
        answers = json.loads(cell)
    except (ValueError, RecursionError):
        return None
    return {fold(key): "" if value is None else cell_text(value).strip() for key, value in answers.items()}
