"""Who gave each answer."""

from collections import defaultdict
from pathlib import PurePosixPath

import pandas as pd

from analysis.errors import InputError
from analysis.studies.cells import Cells
from analysis.studies.study import Study
from analysis.studies.text import fold, tidy


def ids_from_file_names(frame: pd.DataFrame, is_wide: bool) -> pd.Categorical:
    """Each row's file name as its id, unless a file seems to hold several people."""
    for column in (name for name in frame if name.startswith("likely id:") or name == "export:responseid"):
        people = frame[frame[column] != ""].groupby("file", observed=True)[column].nunique()
        # A column called "id" with a new value in every row of a long table numbers trials, not people.
        numbers_rows = (
            column.casefold() == "likely id:id" and not is_wide and people.sum() == (frame[column] != "").sum()
        )
        if people.max() > 1 and not numbers_rows:
            name = column.partition(":")[2].replace("responseid", "ResponseId")
            raise InputError(
                f"{people.idxmax()} has no participant column, but {name!r} has {people.max()} values. "
                f'If those are people, add participant = "{name}" under [columns]; if not, rename the column.'
            )
    if is_wide:
        within = ["file", *(role for role in ("structure", "condition") if role in frame)]
        if (repeats := frame.duplicated(within)).any():
            raise InputError(
                f"{frame['file'][repeats].iloc[0]} has several rows and no participant column. "
                'Name the column of ids under [columns]: participant = "NAME".'
            )
    stems = pd.Series([tidy(PurePosixPath(label).stem) for label in frame["file"].cat.categories], dtype=object)
    return pd.Categorical(stems)[frame["file"].cat.codes.to_numpy()]


def identify_participants(cells: Cells, study: Study) -> pd.Categorical:
    """Each answer's participant. An id that recurs in another file or letter case needs `repeated_ids`."""

    def checked(file: str, written: str) -> tuple[str, str]:
        if not written:
            raise InputError("the participant is blank. Fill it in on every row that has an answer.")
        return file, written

    codes, pairs = cells.distinct(["file", "participant"], checked)
    namesakes = defaultdict(list)
    for file, written in pairs:
        namesakes[fold(written)].append((file, written))
    ids = []
    for file, written in pairs:
        same = namesakes[fold(written)]
        if len(same) > 1 and study.repeated_ids is None:
            raise InputError(
                f"Participant {same[0][1]!r} in {same[0][0]} recurs as {same[1][1]!r} in {same[1][0]}. "
                'Add repeated_ids = "same person" or repeated_ids = "different people" to the study file.'
            )
        ids.append(f"{written} ({file})" if len(same) > 1 and study.repeated_ids != "same person" else same[0][1])
    for dropped in cells.dropped:
        for file, written, reason in dropped.to_numpy():
            stays = fold(written) in namesakes
            if stays and study.repeated_ids == "different people" and (file, written) not in namesakes[fold(written)]:
                cells.receipt.left_out[f"{written} ({file})"] = reason
            elif written and not stays:
                cells.receipt.left_out[written] = reason
    return pd.Categorical(pd.Series(ids, dtype=object))[codes]
