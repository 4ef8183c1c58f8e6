"""Rows and people that the export or the study file leaves out."""

from difflib import get_close_matches

import numpy as np

from analysis.errors import InputError, suggest
from analysis.models.interface import Array
from workbench.reading.cells import Cells
from workbench.reading.columns import RuleColumn
from workbench.reading.qualtrics import drop_non_responses
from workbench.reading.study import Rule, Study
from workbench.text import MISSING, comparable, fold


def drop_unwanted_rows(cells: Cells, study: Study) -> None:
    """Apply Qualtrics' own marks, `exclude`, [require] and [keep], in that order."""
    _check_excluded(cells, study)
    drop_non_responses(cells, study)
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


def _tells_people_apart(cells: Cells, column: RuleColumn) -> bool:
    """Whether a column holds a different value for each person, as a second column of ids does."""
    pairs = cells.frame[["participant", column]].drop_duplicates()
    is_ids = cells.frame[column].astype(str).equals(cells.frame["participant"].astype(str))
    return is_ids or (len(pairs) > 1 and pairs["participant"].is_unique and pairs[column].is_unique)


def _apply(cells: Cells, heading: str, column: str, rule: Rule) -> tuple[Array, Array]:
    """The rows to which a rule applies, and those of them that pass it."""

    def listed(name: str, values: list[str]) -> Array:
        codes, found = cells.distinct([RuleColumn(name)], comparable)
        absent = [value for value in values if comparable(value) not in found]
        if found and values and len(absent) == len(values):
            if _tells_people_apart(cells, RuleColumn(name)):
                raise InputError(f"{heading}: no row has any of the listed values. Check their spelling.")
            raise InputError(f"{heading}: no row has the value {absent[0]!r}. {suggest(absent[0], found)}")
        cells.receipt.count(f"Values listed for {name} but never found", len(absent))
        return np.isin(found, list(map(comparable, values)))[codes]

    applies = np.all([np.ones(len(cells.frame), bool), *(listed(*entry) for entry in rule.where.items())], axis=0)
    if rule.values is not None:
        return applies, applies & listed(column, rule.values)
    passes = np.zeros(len(applies), bool)
    passes[applies] = Cells(cells.frame[applies], cells.receipt).convert([RuleColumn(column)], rule.in_range, bool)
    return applies, passes


def _failing_people(cells: Cells, study: Study, column: str, rule: Rule) -> Array:
    """All rows of those who have a value that fails the rule, or none that passes."""
    applies, passes = _apply(cells, f"require.{column}", column, rule)
    fails = applies & ~passes & ~cells.among(RuleColumn(column), MISSING)
    by_file = study.repeated_ids == "different people"
    codes, ids = cells.distinct(["participant", "file"], lambda name, file: f"{file if by_file else ''}/{fold(name)}")
    person = np.unique(ids, return_inverse=True)[1][codes]
    failed = np.isin(person, person[fails]) | ~np.isin(person, person[passes])
    return np.where(cells.among("participant", MISSING), fails, failed)
