"""Rows and people that the export or the study file leaves out."""

import re
from difflib import get_close_matches

import numpy as np

from analysis.errors import InputError, suggest
from analysis.models.interface import Array
from workbench.reading.cells import Cells
from workbench.reading.study import Rule, Study
from workbench.text import MISSING, comparable, fold, toml

# Qualtrics exports each value as a code or as a label.
_GOOD = {"Status": "0|4|16|32|36|48|ip address|imported|offline|ex|ex offline", "Finished": "1|true"}
_BAD = {"Status": r"1|2|8|9|12|17|40|.*\b(spam|preview|test)\b.*", "Finished": "0|false"}


def drop_unwanted_rows(cells: Cells, study: Study) -> None:
    """Apply Qualtrics' own marks, `exclude`, [require] and [keep], in that order."""
    _check_excluded(cells, study)
    _drop_qualtrics_non_responses(cells, study)
    cells.drop(cells.among("participant", set(map(fold, study.exclude))), "listed under exclude")
    # Before [keep], which may leave out the very rows that hold a check.
    for name, rule in study.require.items():
        cells.drop(_failing_people(cells, study, name, rule), f"failed the check on {name}")
    for name, rule in study.keep.items():
        applies, passes = _apply(cells, f"keep.{name}", name, rule)
        cells.drop(applies & ~passes, f"{name} is not {rule}" + (" under [keep]" if rule.values else ""))


def _check_excluded(cells: Cells, study: Study) -> None:
    """Refuse an entry of `exclude` that is nobody's id, and point to the row with the nearest one."""
    ids = set(map(fold, cells.frame["participant"].cat.categories)) if study.exclude else set()
    for position, name in enumerate(map(fold, study.exclude), start=1):
        if name not in ids:
            nearest = get_close_matches(name, ids, n=1)
            hint = f" The nearest is in {cells.row(cells.among('participant', nearest).argmax())}." if nearest else ""
            raise InputError(f"exclude: there is no participant with the id in entry {position} of the list.{hint}")


def _tells_people_apart(cells: Cells, column: str) -> bool:
    """Whether a column holds a different value for each person, as a second column of ids does."""
    pairs = cells.frame[["participant", column]].drop_duplicates()
    is_ids = cells.frame[column].astype(str).equals(cells.frame["participant"].astype(str))
    return is_ids or (len(pairs) > 1 and pairs["participant"].is_unique and pairs[column].is_unique)


def _drop_qualtrics_non_responses(cells: Cells, study: Study) -> None:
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


def _apply(cells: Cells, heading: str, column: str, rule: Rule) -> tuple[Array, Array]:
    """The rows to which a rule applies, and those of them that pass it."""

    def listed(name: str, values: list[str]) -> Array:
        codes, found = cells.distinct([f"rule:{name}"], comparable)
        absent = [value for value in values if comparable(value) not in found]
        if found and values and len(absent) == len(values):
            if _tells_people_apart(cells, f"rule:{name}"):
                raise InputError(f"{heading}: no row has any of the listed values. Check their spelling.")
            raise InputError(f"{heading}: no row has the value {absent[0]!r}. {suggest(absent[0], found)}")
        cells.receipt.count(f"Values listed for {name} but never found", len(absent))
        return np.isin(found, list(map(comparable, values)))[codes]

    applies = np.all([np.ones(len(cells.frame), bool), *(listed(*entry) for entry in rule.where.items())], axis=0)
    if rule.values is not None:
        return applies, applies & listed(column, rule.values)
    passes = np.zeros(len(applies), bool)
    passes[applies] = Cells(cells.frame[applies], cells.receipt).convert([f"rule:{column}"], rule.in_range, bool)
    return applies, passes


def _failing_people(cells: Cells, study: Study, column: str, rule: Rule) -> Array:
    """All rows of those who have a value that fails the rule, or none that passes."""
    applies, passes = _apply(cells, f"require.{column}", column, rule)
    fails = applies & ~passes & ~cells.among(f"rule:{column}", MISSING)
    by_file = study.repeated_ids == "different people"
    codes, ids = cells.distinct(["participant", "file"], lambda name, file: f"{file if by_file else ''}/{fold(name)}")
    person = np.unique(ids, return_inverse=True)[1][codes]
    failed = np.isin(person, person[fails]) | ~np.isin(person, person[passes])
    return np.where(cells.among("participant", MISSING), fails, failed)
