"""Standard errors from how much each person moves an estimate. This also pairs people who are in two conditions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.models.interface import Array

PRIOR_PEOPLE = 10
"""A variance from few people is itself uncertain, so the typical one is mixed in with the weight of this many."""


def t_critical(units: Array | float, comparisons: float = 1) -> Array:
    """Standard errors to either side in a 95% interval over so many people or questions, with Bonferroni's rule."""
    return stdtrit(np.asarray(units) - 1.0, 1 - 0.025 / comparisons)


def shrunk_variances(variances: Array, people: Array, typical: float) -> Array:
    """Each item's variance between people, drawn towards the typical one."""
    return (PRIOR_PEOPLE * typical + (people - 1) * variances) / (PRIOR_PEOPLE + people - 1)


class Estimates(NamedTuple):
    """One group's estimates of some quantities."""

    values: pd.Series
    people: pd.Index
    influence: Array
    """People by quantities. A column's sum of squares is the variance that the sample shows."""
    unseen: Array
    """For each quantity, variance that the sample is too small to show."""

    @property
    def se(self) -> Array:
        return np.sqrt((self.influence**2).sum(axis=0) + self.unseen)

    def combined(self, weights: Array, values: pd.Series) -> "Estimates":
        """Other quantities, which move with ours by these weights: ours by theirs."""
        return Estimates(values, self.people, self.influence @ weights, self.unseen @ weights**2)

    def only(self, names: pd.Index) -> "Estimates":
        columns = self.values.index.get_indexer(names)
        return Estimates(self.values.iloc[columns], self.people, self.influence[:, columns], self.unseen[columns])


def influence_on_means(ratings: Array) -> Array:
    """How much each person (a row) moves each item's mean. A column's sum of squares is that mean's squared SEM."""
    people = (~np.isnan(ratings)).sum(axis=0)
    deviations = np.nan_to_num(ratings - np.nanmean(ratings, axis=0))
    return deviations / np.sqrt(np.where(people > 1, people * (people - 1.0), np.nan))


def item_estimates(ratings: pd.DataFrame) -> Estimates:
    """The item means. A single answer, or a few that happen to agree, do not make a mean certain."""
    grid = ratings.to_numpy()
    people = ratings.count().to_numpy()
    influence = np.nan_to_num(influence_on_means(grid))
    variances = people * (influence**2).sum(axis=0)
    typical = np.average(variances, weights=people - 1) if people.max() > 1 else np.nanvar(grid)
    shortfall = (shrunk_variances(variances, people, float(typical)) - variances).clip(0)
    return Estimates(ratings.mean(), ratings.index, influence, shortfall / people)


class Difference(NamedTuple):
    """The second group's estimates minus the first's, for the quantities that both have."""

    names: pd.Index
    gap: Array
    se: Array


def difference(first: Estimates, second: Estimates) -> Difference:
    """People who are in both groups count as pairs."""
    if not first.values.index.equals(second.values.index):
        shared = first.values.index.intersection(second.values.index)
        first = first.only(shared)
        second = second.only(shared)
    row_in_first = first.people.get_indexer(second.people)
    in_both = row_in_first >= 0
    covariance = (first.influence[row_in_first[in_both]] * second.influence[in_both]).sum(axis=0)
    variance = first.se**2 + second.se**2 - 2 * covariance
    gap = second.values.to_numpy() - first.values.to_numpy()
    return Difference(first.values.index, gap, np.sqrt(variance.clip(1e-18)))
