"""From a study and its files to the tidy table of judgments, with a receipt."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array
from analysis.studies import answers
from analysis.studies.cells import Cells
from analysis.studies.items import identify_items
from analysis.studies.judgments import Judgments
from analysis.studies.layout import READING_COLUMNS
from analysis.studies.participants import identify_participants, ids_from_file_names
from analysis.studies.receipt import Receipt
from analysis.studies.sheets import list_files, load_cells
from analysis.studies.study import Study, load_study
from analysis.studies.text import fold, number

MAX_CONDITIONS = 50
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


def read_judgments(study: str | PathLike[str] | Study, files: Paths = ()) -> Judgments:
    """Read a study's judgments from files or folders; by default, from the study's own `files`."""
    study = load_study(study)
    paths = ([files] if isinstance(files, str | PathLike) else list(files)) or study.files
    if not paths:
        raise InputError('No data file is named. Give one after the study file, or add files = ["NAME"] to it.')
    receipt = Receipt()
    labelled = list_files(paths, receipt)
    frame, kind = load_cells(labelled, study)
    receipt.lines |= {"Files read": ", ".join(labelled) if len(labelled) <= 5 else len(labelled)}
    frame = frame[(frame.drop(columns=["file", "row", "qualtrics"]) != "").any(axis=1)]
    receipt.lines["Rows read"] = len(frame)
    if kind == "means":
        if "participant" in frame and frame["participant"].nunique() > 1:
            raise InputError('The file has participants but no ratings. Add rating = "mean" under [columns].')
        frame = frame.assign(rating=frame["mean"], participant=frame["file"])
    elif "participant" not in frame:
        frame = frame.assign(participant=ids_from_file_names(frame, kind == "wide"))
        receipt.lines["Participant ids"] = "file names, since there is no participant column"

    cells = Cells(frame, receipt)
    answers.drop_unwanted_rows(cells, study)
    if kind == "wide":
        answers.melt(cells, study)
    else:
        answers.unpack_json(cells, study)
    answers.drop_non_answers(cells, study)
    if study.distinct_readings:
        _keep_distinct_readings(cells)
    if cells.frame.empty:
        raise InputError(f"No answers are left to fit. Check [columns] and [keep].\n{receipt}")

    items, item_rows, is_reversed = identify_items(cells, study)
    judgments = _probabilities(cells, study, kind != "means")
    receipt.count("Answers reversed", is_reversed.sum())
    table = pd.DataFrame(
        {
            "condition": _conditions(cells),
            "item": item_rows,
            "judgment": np.where(is_reversed, 1 - judgments, judgments),
        }
    )
    table = _with_errors(table, cells, study) if kind == "means" else _per_participant(table, cells, study)
    receipt.lines["Distinct items"] = len(items)
    return Judgments(study, table.join(items, on="item"), receipt)


def _keep_distinct_readings(cells: Cells) -> None:
    if "reading_id" not in cells:
        raise InputError('distinct_readings needs source = "digitised" and a reading_id column.')
    cells.drop(cells.among("reading_id", answers.MISSING), "hidden in a stack of markers")
    cells.drop(cells.frame.duplicated("reading_id").to_numpy(), "shares its reading with another row")


def _probabilities(cells: Cells, study: Study, per_participant: bool) -> Array:
    low, high = study.scale

    def rating(text: str) -> float:
        value = number(text.removesuffix("%").strip() if study.scale == (0, 100) else text, max(-low, high) >= 1000)
        if value is None:
            raise InputError(
                f"the rating {text[:40]!r} is not a number. Export numeric values, or list it under `missing`."
            )
        if not low <= value <= high:
            raise InputError(
                f"the rating {text} is outside the scale [{low:g}, {high:g}]. Correct `scale`, or list it "
                "under `missing` if it is a code for no answer."
            )
        return value

    ratings = cells.convert(["rating"], rating)
    probabilities = (ratings - low) / (high - low)
    observed = f"{ratings.min():g} to {ratings.max():g} on a scale of {low:g} to {high:g}"
    if probabilities.max() <= 0.1 and not study.confirm_scale:
        raise InputError(
            f"The ratings run from {observed}: all in its bottom tenth, so `scale` is probably wrong. "
            "Correct it, or add confirm_scale = true."
        )
    cells.receipt.lines |= {
        "Answers used" if per_participant else "Means used": len(ratings),
        "Observed range": observed,
    }
    if per_participant:
        cells.receipt.lines["Answers at the midpoint"] = f"{np.isclose(probabilities, 0.5).mean():.1%}"
    return probabilities


def _conditions(cells: Cells) -> pd.Categorical:
    spellings: dict[str, str] = {}

    def condition(text: str) -> str:
        if not text and "condition" in cells:
            raise InputError("the condition is blank. Fill it in, or leave such rows out with [keep].")
        return spellings.setdefault(fold(text), text)

    codes, names = cells.distinct(["condition"], condition)
    if len(spellings) > MAX_CONDITIONS:
        raise InputError(f"There are {len(spellings):,} conditions; the limit is {MAX_CONDITIONS}. Check [columns].")
    return pd.Categorical(names)[codes]


def _per_participant(table: pd.DataFrame, cells: Cells, study: Study) -> pd.DataFrame:
    table = table.assign(participant=identify_participants(cells, study))
    averaged = table.groupby(["condition", "participant", "item"], observed=True).mean().reset_index()
    receipt = cells.receipt
    receipt.lines["Repeated answers averaged"] = len(table) - len(averaged)
    receipt.lines["Participants"] = averaged["participant"].nunique()
    for reason, people in Counter(receipt.left_out.values()).items():
        receipt.count(f"Participants left out: {reason}", people)
    return averaged


def _with_errors(table: pd.DataFrame, cells: Cells, study: Study) -> pd.DataFrame:
    """Condition means, with their standard errors and reading bounds on the 0-1 scale."""
    if (twice := table.duplicated(["condition", "item"])).any():
        raise cells.error(twice.argmax(), "this item already has a mean. Name a condition column under [columns].")

    def optional(text: str) -> float:
        value = np.nan if fold(text) in answers.MISSING else number(text)
        if value is None:
            raise InputError(f"{text[:40]!r} is not a number. Correct it or leave the cell empty.")
        return value

    low, high = study.scale
    table = table.assign(sem=cells.convert(["sem"], optional) / (high - low), n=cells.convert(["n"], optional))
    if (negative := (table[["sem", "n"]] < 0).any(axis=1)).any():
        raise cells.error(negative.argmax(), "sem and n cannot be negative.")
    if all(name in cells for name in READING_COLUMNS):
        bounds = {name: (cells.convert([name], optional) - low) / (high - low) for name in ("low", "high")}
        table = table.assign(**bounds, reading=cells.convert(["reading"], fold, object))
    return table
