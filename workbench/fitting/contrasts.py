"""Differences between conditions: in the ratings themselves, and in the models' parameters."""

from collections.abc import Mapping
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.least_squares import Search, jacobian, unidentified
from workbench.fitting.scores import influence_on_means
from workbench.fitting.verdict import t_critical
from workbench.reading.judgments import Judgments

DIFFERS, AS_RATED_ONLY, NO_EVIDENCE = "differs", "as rated only", "no evidence"
COLUMNS = ["model", "parameter", "first", "second", "difference", "low", "high", "verdict"]
COLUMNS += ["difference_pulled", "low_pulled", "high_pulled", "paired"]


class Estimates(NamedTuple):
    """One condition's estimates of some quantities, and how much each of its people moves each of them."""

    values: pd.Series
    influence: Array
    """People by quantities. A column's sum of squares is that estimate's variance."""
    people: pd.Index


def differences(first: Estimates, second: Estimates) -> tuple[pd.Index, Array, Array]:
    """The quantities that both estimate, the second's minus the first's, and the standard errors of that."""
    shared = first.values.index.intersection(second.values.index)
    columns = [side.values.index.get_indexer(shared) for side in (first, second)]
    a, b = first.influence[:, columns[0]], second.influence[:, columns[1]]
    in_first = first.people.get_indexer(second.people)  # people in both conditions count as pairs
    covariance = (a[in_first[in_first >= 0]] * b[in_first >= 0]).sum(axis=0)
    variance = (a**2).sum(axis=0) + (b**2).sum(axis=0) - 2 * covariance
    gaps = second.values.to_numpy()[columns[1]] - first.values.to_numpy()[columns[0]]
    return shared, gaps, np.sqrt(variance.clip(1e-18))


def pulled_estimates(search: Search, ratings: pd.DataFrame) -> Estimates:
    """A contrast's second reading: least squares on the item means with a free pull, and its sandwich variance.

    The mixed model with a pull raises too many false alarms here, when conditions differ in how they use the scale.
    """
    predictor, values = search.predictor, search(ratings.mean().to_numpy()[None])
    derivatives = jacobian(predictor, values, predictor(values))
    influence = np.nan_to_num(influence_on_means(ratings.to_numpy())) @ np.linalg.pinv(derivatives[0], rcond=1e-7)
    estimates = np.where(unidentified(predictor, derivatives)[0], np.nan, values[0])
    return Estimates(pd.Series(estimates, predictor.names), influence, ratings.index)


def parameter_contrasts(conditions: Mapping[str, Mapping[str, tuple[Estimates, Estimates]]]) -> pd.DataFrame:
    """From each condition's and model's estimates, as rated and with a pull: a row for each parameter and pair."""
    rows = []
    for first, second in combinations(conditions, 2):
        for model in (model for model in conditions[first] if model in conditions[second]):
            (a, a_pulled), (b, b_pulled) = conditions[first][model], conditions[second][model]
            t = t_critical(min(len(a.people), len(b.people)), comb(len(conditions), 2))
            with_pull = {name: (gap, se) for name, gap, se in zip(*differences(a_pulled, b_pulled), strict=True)}
            paired = a.people.isin(b.people).sum()
            for name, gap, se in zip(*differences(a, b), strict=True):
                gap_pulled, se_pulled = with_pull[name]
                label = NO_EVIDENCE
                if abs(gap) > t * se:
                    label = DIFFERS if np.sign(gap) * gap_pulled > t * se_pulled else AS_RATED_ONLY
                rated, pulled = gap + t * se * np.array([0, -1, 1]), gap_pulled + t * se_pulled * np.array([0, -1, 1])
                rows.append([model, name, first, second, *rated, label, *pulled, paired])
    return pd.DataFrame(rows, columns=COLUMNS)


def _item_estimates(data: Judgments) -> Estimates:
    means = pd.Series(data.means["mean"].to_numpy(), np.unique(data.trials["item"]))
    return Estimates(means, influence_on_means(data.ratings.to_numpy()), data.ratings.index)


def _averaged(estimates: Estimates, items: pd.Index) -> Estimates:
    chosen = estimates.values.index.isin(items)
    influence = estimates.influence[:, chosen].mean(axis=1, keepdims=True)
    return Estimates(pd.Series([estimates.values[chosen].mean()]), influence, estimates.people)


def rating_contrasts(conditions: Mapping[str, Judgments]) -> pd.DataFrame:
    """With no model: whether two conditions' ratings differ, on average or on any item that both were asked.

    The average and the items each get half of the 5% risk of a false alarm, which all pairs share.
    """
    estimates = {name: _item_estimates(data) for name, data in conditions.items()}
    pairs, rows = comb(len(conditions), 2), []
    for first, second in combinations(conditions, 2):
        a, b = estimates[first], estimates[second]
        items, gaps, ses = differences(a, b)
        if items.empty:
            continue
        fewest = np.minimum(
            *(conditions[c].means["n"].to_numpy()[e.values.index.isin(items)] for c, e in ((first, a), (second, b)))
        )
        differing = np.sum(np.abs(gaps) > t_critical(np.maximum(fewest, 2), 2 * pairs * len(items)) * ses)
        a, b = _averaged(a, items), _averaged(b, items)
        _, (gap,), (se,) = differences(a, b)
        margin = t_critical(min(len(a.people), len(b.people)), 2 * pairs) * se
        label = DIFFERS if abs(gap) > margin or differing else NO_EVIDENCE
        rows.append([first, second, gap, gap - margin, gap + margin, label, len(items), differing])
    return pd.DataFrame(
        rows, columns=["first", "second", "difference", "low", "high", "verdict", "items", "items_differing"]
    )
