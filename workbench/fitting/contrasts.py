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


class Interval(NamedTuple):
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @property
    def side(self) -> int:
        """1 if it is above 0, -1 if it is below, and otherwise 0."""
        return int(self.low > 0) - int(self.high < 0)


def _intervals(first: Estimates, second: Estimates, tests: int) -> dict[str, Interval]:
    """For each quantity, the second's minus the first's, with an interval that allows for so many tests."""
    found = difference(first, second)
    margins = t_critical(min(len(first.people), len(second.people)), tests) * found.se
    rows = zip(found.names, found.gap, margins, strict=True)
    return {name: Interval(gap, gap - margin, gap + margin) for name, gap, margin in rows}


def _verdict(as_rated: Interval, second: Interval) -> str:
    """A parameter `differs` if both readings exclude 0 on the same side."""
    if np.isnan(as_rated.low):
        return NO_VERDICT
    if not as_rated.side:
        return NO_EVIDENCE
    return DIFFERS if second.side == as_rated.side else AS_RATED_ONLY


def parameter_contrasts(conditions: Mapping[str, Mapping[str, BothReadings]]) -> pd.DataFrame:
    """From each condition's estimates by model: a row for each pair of conditions, model and parameter."""
    pairs = comb(len(conditions), 2)
    rows = []
    for first, second in combinations(conditions, 2):
        for model in filter(conditions[second].get, conditions[first]):
            in_first = conditions[first][model]
            in_second = conditions[second][model]
            paired = np.sum(in_first.as_rated.people.get_indexer(in_second.as_rated.people) >= 0)
            second_reading = _intervals(in_first.second, in_second.second, pairs)
            for name, as_rated in _intervals(in_first.as_rated, in_second.as_rated, pairs).items():
                bent = second_reading.get(name, Interval())
                rows.append([model, name, first, second, *as_rated, _verdict(as_rated, bent), *bent, paired])
    return pd.DataFrame(rows, columns=_PARAMETER_COLUMNS)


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
        items = by_item.names
        if items.empty:
            continue
        fewest = np.minimum(answers[first][items].to_numpy(), answers[second][items].to_numpy()).clip(2)
        differing = np.sum(np.abs(by_item.gap) > t_critical(fewest, tests * len(items)) * by_item.se)
        (average,) = _intervals(_average(means[first], items), _average(means[second], items), tests).values()
        verdict = DIFFERS if average.side or differing else NO_EVIDENCE
        rows.append([first, second, *average, verdict, len(items), differing])
    return pd.DataFrame(rows, columns=_RATING_COLUMNS)
