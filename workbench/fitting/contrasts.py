"""Differences between conditions: in the ratings themselves, and in the models' parameters."""

from collections.abc import Mapping
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.fitting.influence import Estimates, difference, item_estimates, t_critical
from workbench.fitting.verdict import NO_VERDICT
from workbench.reading.judgments import Judgments

DIFFERS, AS_RATED_ONLY, NO_EVIDENCE = "differs", "as rated only", "no evidence"
_RATING_COLUMNS = ["first", "second", "difference", "low", "high", "verdict", "items", "items_differing"]
_PARAMETER_COLUMNS = ["model", "parameter", "first", "second", "difference", "low", "high", "verdict"]
_PARAMETER_COLUMNS += ["difference_pulled", "low_pulled", "high_pulled", "paired"]


class BothReadings(NamedTuple):
    """One model's parameters in one condition."""

    as_rated: Estimates
    second: Estimates


def _interval(first: Estimates, second: Estimates, tests: int) -> pd.DataFrame:
    """Each quantity's `difference`, with `low` and `high` that allow for so many tests."""
    found = difference(first, second)
    margin = t_critical(min(len(first.people), len(second.people)), tests) * found["se"]
    return pd.DataFrame({"difference": found["gap"], "low": found["gap"] - margin, "high": found["gap"] + margin})


def _side(interval: pd.DataFrame) -> pd.Series:
    """1 where the interval is above 0, -1 where it is below, and otherwise 0."""
    return (interval["low"] > 0).astype(int) - (interval["high"] < 0).astype(int)


def parameter_contrast(first: BothReadings, second: BothReadings, pairs: int) -> pd.DataFrame:
    """By parameter: it `differs` if both readings exclude 0 on the same side."""
    as_rated = _interval(first.as_rated, second.as_rated, pairs)
    bent = _interval(first.second, second.second, pairs).reindex(as_rated.index)
    verdict = pd.Series(NO_EVIDENCE, as_rated.index)
    verdict[_side(as_rated) != 0] = AS_RATED_ONLY
    verdict[_side(as_rated) * _side(bent) == 1] = DIFFERS
    verdict[as_rated["low"].isna()] = NO_VERDICT
    paired = first.as_rated.people.isin(second.as_rated.people).sum()
    return as_rated.join(bent.add_suffix("_pulled")).assign(verdict=verdict, paired=paired)


def parameter_contrasts(conditions: Mapping[str, Mapping[str, BothReadings]]) -> pd.DataFrame:
    """From each condition's estimates by model: a row for each pair of conditions, model and parameter."""
    tables = []
    for first, second in combinations(conditions, 2):
        for model, estimates in conditions[first].items():
            if model in conditions[second] and len(estimates.as_rated.values):
                table = parameter_contrast(estimates, conditions[second][model], comb(len(conditions), 2))
                tables.append(table.assign(model=model, parameter=table.index, first=first, second=second))
    if not tables:
        return pd.DataFrame(columns=_PARAMETER_COLUMNS)
    return pd.concat(tables, ignore_index=True)[_PARAMETER_COLUMNS]


def _average(estimates: Estimates, items: pd.Index) -> Estimates:
    chosen = estimates.only(items)
    return chosen.combined(np.full((len(items), 1), 1 / len(items)), pd.Series([chosen.values.mean()]))


def rating_contrasts(conditions: Mapping[str, Judgments]) -> pd.DataFrame:
    """With no model: whether two conditions' ratings differ, on average or on any item that both were asked.

    The average and the items each get half of the 5% risk of a false alarm, which all pairs share.
    """
    ratings = {name: data.ratings.set_axis(np.unique(data.trials["item"]), axis=1) for name, data in conditions.items()}
    means = {name: item_estimates(grid) for name, grid in ratings.items()}
    answers = {name: grid.count() for name, grid in ratings.items()}
    tests = 2 * comb(len(conditions), 2)
    rows = []
    for first, second in combinations(conditions, 2):
        by_item = difference(means[first], means[second])
        items = by_item.index
        if items.empty:
            continue
        fewest = np.minimum(answers[first][items], answers[second][items]).clip(2)
        differing = (by_item["gap"].abs() > t_critical(fewest, tests * len(items)) * by_item["se"]).sum()
        average = _interval(_average(means[first], items), _average(means[second], items), tests)
        verdict = DIFFERS if _side(average).item() or differing else NO_EVIDENCE
        rows.append([first, second, *average.iloc[0], verdict, len(items), differing])
    return pd.DataFrame(rows, columns=_RATING_COLUMNS)
