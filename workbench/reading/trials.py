"""From a study and its files to the table of trials, with a receipt."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from workbench.own_models import Models
from workbench.reading import answers, participants, ratings
from workbench.reading.cells import Cells, Receipt
from workbench.reading.exclusions import drop_unwanted_rows
from workbench.reading.items import identify_items
from workbench.reading.json_cells import unpack_json
from workbench.reading.judgments import SIMULATED_ID, Judgments
from workbench.reading.layout import READING_COLUMNS, LayoutFinder
from workbench.reading.sheets import load_cells
from workbench.reading.sources import GUESSED, Files, list_sources
from workbench.reading.study import Study, load_study
from workbench.text import MISSING, comparable, fold, toml

MAX_CONDITIONS = 50
_AS_PLANNED: dict[str, Any] = {
    "columns": {},
    "keep": {},
    "require": {},
    "reversed": [],
    "exclude": [],
    "missing": [],
    "one_person_per_row": False,
    "distinct_readings": False,
}


def read_judgments(study: str | PathLike[str] | Study, files: Files = (), models: Models = ()) -> Judgments:
    """Read a study's ratings, and check them.

    Parameters
    ----------
    study
        The path of a study file, or what `load_study` returned.
    files
        Data files, folders, patterns or DataFrames. By default, those that the study file lists.
    models
        As for `fit`. They are needed here only if the study file names a model of your own, or its parameters.

    Returns
    -------
    The judgments, with their `trials`, their `means`, and a `receipt` that says what was left out and why.

    Examples
    --------
    >>> from analysis import DATA
    >>> read_judgments(DATA / "examples" / "network.toml").receipt.lines["Participants"]
    24
    """
    study = load_study(study, models)
    given = (list(files) if isinstance(files, list | tuple | Iterator) else [files]) or study.files
    if not given:
        raise InputError('No data file is named. Give one after the study file, or add files = ["NAME"] to it.')
    if all(_is_from_a_plan(each, study) for each in given):
        study = study.changed(**_AS_PLANNED)
    receipt = Receipt()
    try:
        return _read(study, given, receipt)
    except InputError as error:
        if GUESSED not in receipt.lines or str(error).isascii():
            raise
        raise InputError(
            f"{error} A file is not UTF-8, so we guessed Windows-1252. If its letters look wrong here, name its "
            'encoding in the study file, such as encoding = "mac_roman" or "shift_jis".'
        ) from None


def _is_from_a_plan(source: Any, study: Study) -> bool:
    """Whether this is a table as `Plan.simulate` gave it, to which the layout of the study's export does not apply."""
    columns = ["participant", *study.task.item_columns, "rating"]
    is_laid_out = isinstance(source, pd.DataFrame) and list(source) == columns
    return is_laid_out and source["participant"].astype(str).str.startswith(SIMULATED_ID).all()


def _read(study: Study, given: list[Any], receipt: Receipt) -> Judgments:
    finder = LayoutFinder(study)
    sources = list_sources(given, receipt)
    frame, kind = load_cells(sources, finder, receipt)
    receipt.lines |= {"Files read": len(sources) - len(receipt.files_left_out), "Rows read": len(frame)}
    are_raw = kind != "means"
    has_ids = "participant" in frame
    ids_are_files = not has_ids and not study.one_person_per_row
    if not are_raw:
        if has_ids and frame["participant"].nunique() > 1:
            raise InputError('The file has participants but no ratings. Add rating = "mean" under [columns].')
        frame = frame.assign(rating=frame["mean"], participant=frame["file"])
    elif not has_ids:
        frame = frame.assign(participant=participants.ids_without_a_column(frame, study))
        receipt.lines["Participant ids"] = "file names" if ids_are_files else "row numbers"

    cells = Cells(frame, receipt)
    answers.check_queries_are_whole(cells, finder)
    drop_unwanted_rows(cells, study)
    if kind == "wide":
        answers.melt(cells, finder)
    else:
        unpack_json(cells, study)
    answers.drop_non_answers(cells, study)
    if study.distinct_readings:
        _keep_distinct_readings(cells)
    if cells.frame.empty:
        raise InputError(f"No answers are left to fit. Check [columns] and [keep].\n{receipt}")
    participants.drop_copies(cells, sources, study, are_raw and ids_are_files)
    if are_raw and has_ids:
        participants.check_summary_names(cells)

    items, item_rows, is_reversed = identify_items(cells, study)
    if are_raw and ids_are_files and not study.one_person_per_file:
        participants.check_one_person_per_file(cells, item_rows)
    judgments = ratings.probabilities(cells, study, are_raw)
    receipt.count("Answers reversed", is_reversed.sum())
    judgments = np.where(is_reversed, 1 - judgments, judgments)
    trials = pd.DataFrame({"condition": _conditions(cells, study), "item": item_rows, "judgment": judgments})
    if are_raw:
        if kind == "wide" and not ids_are_files:
            participants.check_summary_values(cells, trials, study.one_person_per_row)
        trials.insert(1, "participant", participants.identify_participants(cells, study, not has_ids))
        participants.check_repeats(cells, trials, study)
        receipt.lines["Participants"] = trials["participant"].nunique()
        trials = trials.join(items, on="item")
    else:
        trials = _as_means(trials.join(items, on="item"), cells, study)
    receipt.lines["Distinct items"] = len(items)
    receipt.close()
    return Judgments(study, trials, receipt)


def _keep_distinct_readings(cells: Cells) -> None:
    if "reading_id" not in cells:
        raise InputError('distinct_readings needs source = "digitised" and a reading_id column.')
    cells.drop(cells.among("reading_id", MISSING), "no reading of its own")
    cells.drop(cells.frame.duplicated("reading_id").to_numpy(), "shares its reading with another row")


def _conditions(cells: Cells, study: Study) -> pd.Categorical:
    spellings: dict[str, str] = {}
    is_declared = "condition" in study.columns
    heading = study.columns.get("condition", "")
    rules = [rule for name, rule in study.keep.items() if fold(name) == fold(heading)]
    blanks = MISSING - {fold(value) for rule in rules for value in rule.values or ()}

    def condition(text: str) -> str:
        if is_declared and not text:
            raise InputError("the condition is blank. Fill it in, or leave such rows out with [keep].")
        if is_declared and fold(text) in blanks:
            raise InputError(
                f"the condition is {text!r}, which usually marks a missing value. List the real conditions under "
                f"[keep], as in {toml(heading)} = [...], and include {toml(text)} if it is one."
            )
        return spellings.setdefault(comparable(text), text) if text else ""

    codes, names = cells.distinct(["condition"], condition)
    if len(spellings) > 1 and not is_declared:
        raise InputError(
            f"The column 'condition' has {len(spellings):,} values. To fit them apart, add condition = \"condition\" "
            'under [columns]; to pool them, add ignore_columns = ["condition"].'
        )
    if len(spellings) > MAX_CONDITIONS:
        raise InputError(f"There are {len(spellings):,} conditions; the limit is {MAX_CONDITIONS}. Check [columns].")
    return pd.Categorical(names if is_declared else [""] * len(names))[codes]


def _as_means(table: pd.DataFrame, cells: Cells, study: Study) -> pd.DataFrame:
    """Condition means, with their standard errors and any reading bounds on the 0-1 scale."""
    if table.duplicated(["condition", "item"]).any():
        table["experiment"] = cells.convert(["study", "experiment"], lambda *names: " ".join(names).strip(), object)
        if (twice := table.duplicated(["condition", "item", "experiment"])).any():
            raise cells.error(
                twice.argmax(),
                "this item already has a mean. Under [columns], name the column that tells them apart: as "
                'condition = "NAME" to fit them apart, or as experiment = "NAME" to fit them together.',
            )
        table["item"] = table.groupby(["item", "experiment"]).ngroup()

    def optional(column: str) -> np.ndarray:
        return cells.convert([column], lambda text: np.nan if fold(text) in MISSING else ratings.on_scale(text, study))

    low, high = study.scale
    table = table.assign(sem=optional("sem") / (high - low), n=optional("n"))
    if (negative := (table[["sem", "n"]] < 0).any(axis=1)).any():
        raise cells.error(negative.argmax(), "sem and n cannot be negative.")
    if all(name in cells for name in READING_COLUMNS):
        table = table.assign(
            **{name: (optional(name) - low) / (high - low) for name in ("low", "high")},
            reading=cells.convert(["reading"], fold, object),
            resolved=~cells.among("reading_id", MISSING),
        )
    return table
