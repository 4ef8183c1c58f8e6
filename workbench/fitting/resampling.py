"""Cross-validation over items, and the bootstrap over participants."""

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from analysis.models.interface import batches
from workbench.fitting.search import Search

RESAMPLES, MAX_RESAMPLES = 500, 20_000
MAX_FOLDS = 100
_RESAMPLES_AT_ONCE = 50


def held_out(search: Search, means: Array, folds: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Each item's prediction from a fit without its fold (numbered from 0), and each fold's estimates.

    `means` is one set of item means, or rows of them.
    """
    training = np.where(folds == np.arange(folds.max() + 1)[:, None], np.nan, means[..., None, :])
    # No start from the fit to all items: where the rest leave a parameter open, it would leak the held-out answer.
    values = search(training.reshape(-1, len(folds)), weights)
    return search.predictor(values).reshape(training.shape)[..., folds, np.arange(len(folds))], values


def item_folds(items: int) -> Array:
    """One item to a fold, until there would be more than MAX_FOLDS."""
    return np.arange(items) % MAX_FOLDS


def structure_folds(search: Search, structures: pd.Series | None) -> Array | None:
    """One structure to a fold; None if some parameter could not be estimated without its own structure."""
    if structures is None:
        return None
    folds = pd.factorize(structures)[0]
    shared = all(len(set(folds[reached])) != 1 for reached in search.predictor.reach)
    return folds if folds.max() and shared else None


def resampled_means(ratings: Array, resamples: int, seed: int) -> Array:
    """Item means for each resample of participants; NaN for an item that none of them answered."""
    rng, people = np.random.default_rng(seed), len(ratings)
    answered, filled = (~np.isnan(ratings)).astype(float), np.nan_to_num(ratings)
    means = np.full((resamples, ratings.shape[1]), np.nan)
    for rows in batches(resamples, _RESAMPLES_AT_ONCE):
        part = means[rows]
        draws = np.array([np.bincount(rng.integers(people, size=people), minlength=people) for _ in part], float)
        np.divide(draws @ filled, counts := draws @ answered, out=part, where=counts > 0)
    return means


def percentile_intervals(resampled: pd.DataFrame) -> pd.DataFrame:
    """The middle 95% of each column, as `low` and `high`."""
    return resampled.quantile([0.025, 0.975]).set_axis(["low", "high"]).T
