"""Who gave each answer. Identity is declared, never guessed."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array
from analysis.writing import digest
from workbench.reading.cells import WAY_OUT, Cells
from workbench.reading.sources import Source
from workbench.reading.study import Study
from workbench.text import MISSING, comparable, fold, number, tidy, toml

_COPY_MARK = re.compile(r"( ?\(\d{1,2}\)| - copy| copy( \d+)?)+$", re.IGNORECASE)
_SUMMARIES = {"mean", "means", "average", "avg", "median", "total", "stdev", "std", "standard deviation", "variance"}
_SUMMARIES_OR_NAMES = {"m", "sd", "se", "sem", "n", "sum", "min", "max", "count", "var"}


def ids_without_a_column(frame: pd.DataFrame, study: Study) -> pd.Categorical:
    """Each row's file name, with its row number if each row is a person."""
    files = frame["file"].cat
    stems = np.array([tidy(PurePosixPath(label).stem) for label in files.categories], dtype=object)[files.codes]
    return pd.Categorical(stems + " row " + frame["row"].astype(str) if study.one_person_per_row else stems)


def check_one_person_per_file(cells: Cells, item_rows: Array) -> None:
    """Without ids, stop at any sign that a file holds several people."""
    frame = cells.frame.assign(asked=item_rows)
    signs = {}
    if cells.unit == "Cells":
        rows = frame.groupby(["file", *frame.columns.intersection(["structure", "condition"])], observed=True)["row"]
        signs["the file has several rows"] = frame["row"] != rows.transform("min")
    parts = frame.groupby("file", observed=True)["part"]
    signs["a second header comes before it"] = frame["part"] != parts.transform("min")
    signs["it repeats an item"] = frame.duplicated(["file", "asked"])
    for sign, where in signs.items():
        if where.any():
            raise cells.error(
                where.argmax(),
                f'there is no participant column, and {sign}. Add participant = "NAME" under [columns]; or '
                "one_person_per_row = true if each row is a person; or one_person_per_file = true if each file is. "
                f"Otherwise the answers need ids. {WAY_OUT}",
            )


def check_repeats(cells: Cells, trials: pd.DataFrame, study: Study) -> None:
    """Stop if someone answered an item twice, unless the study says to average such answers."""
    keys = trials[["condition", "participant", "item"]]
    repeats = keys.duplicated().to_numpy()
    cells.receipt.count("Answers that repeat one of the same person's", repeats.sum())
    if repeats.any() and not study.average_repeats:
        second = repeats.argmax()
        first = keys.eq(keys.iloc[second]).all(axis=1).argmax()
        ratings = " and ".join(cells.frame["rating"].iloc[[first, second]])
        raise cells.error(
            second,
            f"the participant repeats the item of {cells.place(first)}, with the "
            f"ratings {ratings}. If two people share that id, as when ids restart in each session, name a column of "
            "unique ids. If one row is no rating, such as a button press, leave it out with [keep]. If the rows are "
            'of two conditions, add condition = "NAME" under [columns]. If people really were asked twice, add '
            "average_repeats = true.",
        )


def drop_copies(cells: Cells, sources: dict[str, Source], study: Study) -> None:
    """Files with the same bytes are one person downloaded twice, unless the study says that they are not."""
    first: dict[str, str] = {}
    labels = sorted(cells.frame["file"].unique(), key=len)
    for label in labels if len(labels) > 1 and study.repeated_ids != "different people" else ():
        if isinstance(path := sources[label], Path):
            original = first.setdefault(digest(path.read_bytes()), label)
            if original != label and study.repeated_ids is None:
                raise InputError(
                    f'{label} is an exact copy of {original}. Remove it, or add repeated_ids = "same person" to '
                    'count it once. If two people did answer alike, add repeated_ids = "different people".'
                )
            if original != label:
                cells.receipt.files_left_out[label] = "a copy of another file"
                cells.drop(cells.frame["file"].eq(label).to_numpy(), "in a copy of another file")


def _summary_error(cells: Cells, ids: list[str], fix: str) -> InputError:
    first = cells.frame["participant"].isin(ids).argmax()
    return InputError(
        f"{cells.row(first)}: {len(ids)} participant(s) from here on look like rows of summary statistics. Delete "
        f"them, or {fix}. If they are people, give them numbered ids."
    )


def check_summary_names(cells: Cells) -> None:
    """Stop at ids such as Mean and SD."""
    names = {fold(name).rstrip(":."): name for name in cells.frame["participant"].unique()}
    plain, short = (
        [name for key, name in names.items() if key in words] for words in (_SUMMARIES, _SUMMARIES_OR_NAMES)
    )
    # "SD" may be someone's initials, but not among numbered ids.
    numbered = sum(any(map(str.isdigit, name)) for name in names)
    if plain or (short and 2 * numbered > len(names)):
        raise _summary_error(cells, plain + short, f"add exclude = {toml(plain + short)} to the study file")


def check_summary_values(cells: Cells, trials: pd.DataFrame, are_rows: bool) -> None:
    """Stop at a wide table's last rows if they average the rows above, and have no numbered id of their own."""
    last = cells.frame.drop_duplicates("participant").sort_values(["part", "row"])["participant"].tolist()
    for position in range(max(4, len(last) - 6), len(last)):
        if are_rows or not any(map(str.isdigit, last[position])):
            above, own = (
                trials[cells.frame["participant"].isin(people).to_numpy()].groupby("item")["judgment"]
                for people in (last[:position], last[position : position + 1])
            )
            gaps = (above.mean() - own.mean())[above.std() > 0.05].abs()
            if gaps.count() > 1 and gaps.max() < 0.0051:
                raise _summary_error(cells, last[position:], "list their ids under `exclude`")


def identify_participants(cells: Cells, study: Study, from_file_names: bool) -> pd.Categorical:
    """Each answer's participant. An id that recurs in another file or letter case needs `repeated_ids`."""
    written_ids = set(map(comparable, cells.frame["participant"].cat.categories)) if study.missing else set()
    # 99 is a participant like any other if there is also a 98.
    codes_for_none = {comparable(code) for code in study.missing if f"{(number(code) or 0) - 1:g}" not in written_ids}

    def checked(file: str, written: str) -> tuple[str, str]:
        if not from_file_names and (fold(written) in MISSING or comparable(written) in codes_for_none):
            problem = f"{written!r}, which marks a missing value" if written else "blank"
            raise InputError(
                f"the participant is {problem}. Name another column of ids or, if each file is one person, name none "
                f'under [columns] and add ignore_columns = ["participant"]. {WAY_OUT}'
            )
        return file, written

    def person(written: str) -> str:
        # A browser names a second download "p1 (1)".
        return fold(_COPY_MARK.sub("", written) if from_file_names else written)

    def first_row(file: str, written: str) -> str:
        return cells.row((cells.frame["file"].eq(file) & cells.frame["participant"].eq(written)).argmax())

    codes, pairs = cells.distinct(["file", "participant"], checked)
    namesakes = defaultdict(list)
    for file, written in pairs:
        namesakes[person(written)].append((file, written))
    ids = []
    for file, written in pairs:
        same = namesakes[person(written)]
        if len(same) > 1 and study.repeated_ids is None:
            raise InputError(
                f"The participant of {first_row(*same[0])} recurs in {first_row(*same[1])}. "
                'Add repeated_ids = "same person" or repeated_ids = "different people" to the study file.'
            )
        ids.append(f"{written} ({file})" if len(same) > 1 and study.repeated_ids != "same person" else same[0][1])
    # The first reason that took a person's rows may have left some; the last one that did is why none remain.
    for dropped in cells.dropped:
        for file, written, reason in dropped.to_numpy():
            stays = person(written) in namesakes
            if stays and study.repeated_ids == "different people" and (file, written) not in namesakes[person(written)]:
                cells.receipt.left_out[f"{written} ({file})"] = reason
            elif not stays and fold(written) not in MISSING and file not in cells.receipt.files_left_out:
                cells.receipt.left_out[written] = reason
    return pd.Categorical(pd.Series(ids, dtype=object))[np.asarray(codes)]
