"""Who gave each answer. Identity is declared, never guessed."""

import re
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array
from analysis.output.folders import digest
from workbench.reading.cells import WAY_OUT, Cells
from workbench.reading.sources import Source
from workbench.reading.study import Study
from workbench.text import MISSING, comparable, fold, number, tidy, toml

_COPY_MARK = re.compile(r"( ?\(\d{1,2}\)| - copy| copy( \d+)?)+$", re.IGNORECASE)
_ROUNDED_BY_EXCEL = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)
_TEMPLATE = re.compile(r"\{\{|\$\{|%7B|^[{\[<%][a-z_% ]+[}\]>%]$|_NOT_AVAILABLE$", re.IGNORECASE)
"""As Prolific, Qualtrics, Sona and MTurk leave an id that was never filled in."""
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
        rows = frame.groupby(["file", *frame.filter(["structure", "condition"])], observed=True)["row"]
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
                "If some rows are practice, leave them out with [keep]. "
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
            "unique ids. If one row is practice, or a button press, leave it out with [keep]. If the rows are "
            'of two conditions, add condition = "NAME" under [columns]. If people really were asked twice, add '
            "average_repeats = true.",
        )


def _identical_files(labels: list[str], sources: dict[str, Source]) -> dict[str, str]:
    """Each file that has the same bytes as an earlier one, and that one."""
    first: dict[str, str] = {}
    originals = {}
    for label in labels:
        if isinstance(path := sources[label], Path):
            originals[label] = first.setdefault(digest(path.read_bytes()), label)
    return {label: original for label, original in originals.items() if label != original}


def _contained_files(cells: Cells, labels: list[str], study: Study) -> dict[str, str]:
    """Each file whose rows all recur in another, as a form's first download does in a later one, and that one."""
    frame = cells.frame
    answers = pd.util.hash_pandas_object(frame.filter([*study.asking_columns, "rating"]), index=False)
    by_row = answers.groupby([frame["file"].to_numpy(), frame["row"].to_numpy()]).sum()
    rows = {label: Counter(by_row[label].tolist()) for label in labels}
    contained = {}
    longest_first = sorted(labels, key=lambda label: -rows[label].total())
    for position, label in enumerate(longest_first):
        for other in longest_first[:position]:
            if rows[other].total() == 1:  # two single people may well answer alike
                break
            if rows[label] <= rows[other]:
                contained[label] = other
                break
    return contained


def _unfinished_saves(cells: Cells) -> dict[str, str]:
    """Each file whose rows, times and all, are the first rows of another, and that one."""
    by_file = cells.frame.drop_duplicates(["file", "row"]).groupby("file", observed=True)["checksum"]
    rows = {str(label): tuple(checksums) for label, checksums in by_file}
    lengths = set(map(len, rows.values()))
    begins: dict[tuple[int, ...], str] = {}
    for label in sorted(rows, key=lambda label: (-len(rows[label]), len(label))):
        for length in lengths:
            begins.setdefault(rows[label][:length], label)
    return {label: begins[own] for label, own in rows.items() if begins[own] != label}


def _backups(cells: Cells, labels: list[str], study: Study) -> dict[str, str]:
    """Of two files such as ka.csv and ka_backup.csv, one whose answers are all in the other, and that other."""
    stems = {PurePosixPath(label).stem: label for label in labels}
    pairs = [
        (label, stems[stem[: gap.start()]])
        for stem, label in stems.items()
        for gap in re.finditer(r"[\W_]", stem)
        if stem[: gap.start()] in stems
    ]
    if not pairs:
        return {}
    hashes = pd.util.hash_pandas_object(cells.frame.filter([*study.asking_columns, "rating"]), index=False)
    by_file = hashes.groupby(cells.frame["file"].to_numpy())
    backups = {}
    for pair in pairs:
        answers = {label: Counter(by_file.get_group(label)) for label in pair}
        shorter, longer = sorted(pair, key=lambda label: answers[label].total())
        if answers[shorter] <= answers[longer]:
            backups[shorter] = longer
    return backups


def drop_copies(cells: Cells, sources: dict[str, Source], study: Study, ids_are_files: bool) -> None:
    """A file that another repeats was saved or downloaded twice, unless the study says that it was not."""
    labels = sorted(cells.frame["file"].unique(), key=len)
    if len(labels) == 1 or study.repeated_ids == "different people":
        return
    copies = _identical_files(labels, sources)
    contained = _contained_files(cells, labels, study) if study.one_person_per_row else {}
    if ids_are_files:
        contained = _backups(cells, labels, study) | _unfinished_saves(cells)
    for label, original in (contained | copies).items():
        if study.repeated_ids is None:
            relation = "is an exact copy of" if label in copies else "holds only rows that are also in"
            raise InputError(
                f'{label} {relation} {original}. Remove it, or add repeated_ids = "same person" to '
                'count it once. If different people did answer alike, add repeated_ids = "different people".'
            )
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
        if _TEMPLATE.search(written):
            raise InputError(
                f"the id {written!r} is a placeholder that was never filled in, as in a preview or a test run. Add "
                f"exclude = {toml([written])} to leave those rows out. If they are real people, give each an id."
            )
        if not from_file_names and _ROUNDED_BY_EXCEL.fullmatch(written):
            raise InputError(
                "the id is in the form 1.23457E+11, to which Excel rounds long numbers, so different people may now "
                "share it. Export the data again, and do not save them from Excel; or name another column of ids."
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
