"""The verdict from means alone: weighted fits, scored on questions that were held out with their mirror images."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.comparison import estimate_rows, ranked
from workbench.fitting.fits import NEAR_BOUND
from workbench.fitting.resampling import MAX_FOLDS, held_out
from workbench.fitting.search import Search
from workbench.scores import t_critical

LEAST_GAP = 0.002
"""In RMSE: less than the rounding of most published means."""
_PRIOR_PEOPLE = 10


def item_weights(sem: Array, n: Array) -> Array:
    """Weights that average 1: the inverse of a mean's sampling variance plus an allowance for any model's misfit."""
    n = np.maximum(np.where(np.isnan(n), np.nanmedian(n) if np.isfinite(n).any() else _PRIOR_PEOPLE**2, n), 1)
    spread = np.where(n > 1, sem**2 * n, np.nan)
    known = spread > 0
    typical = np.average(spread[known], weights=n[known] - 1) if known.any() else 1.0
    # An SEM from few people is itself uncertain, so it is drawn towards the typical one.
    variance = (_PRIOR_PEOPLE * typical + (n - 1) * np.where(known, spread, typical)) / (_PRIOR_PEOPLE + n - 1) / n
    weights = 1 / (variance + 1 / np.mean(1 / variance))
    return weights / weights.mean()


def _jackknife_se(without_each: Array) -> Array:
    return np.sqrt((len(without_each) - 1) * without_each.var(0))


class MeansVerdict(NamedTuple):
    comparison: pd.DataFrame
    estimates: pd.DataFrame
    expected: pd.DataFrame


def judge_means(models: Mapping[str, Search], means: pd.DataFrame, questions: Array, used: Array) -> MeansVerdict:
    """`questions` numbers the items that are one question, and `used` marks the means that count."""
    weights, folds = np.zeros(len(means)), np.zeros(len(means), int)
    weights[used] = item_weights(means["sem"].to_numpy()[used], means["n"].to_numpy(float)[used])
    folds[used] = pd.factorize(questions[used])[0] % MAX_FOLDS
    targets, units, weight_of = means["mean"].to_numpy(), int(folds.max()) + 1, np.bincount(folds, weights)
    losses, estimates, expected = {}, [], {}
    for name, search in models.items():
        predictor, values = search.predictor, search(targets[None], weights)
        expected[name] = predictor(values)[0]
        unseen, trained = held_out(search, targets, folds, weights) if units > 1 else (expected[name], values)
        losses[name] = np.bincount(folds, weights * (targets - unseen) ** 2)
        se = _jackknife_se(trained)
        # An estimate that never leaves its bound has no measurable error.
        margin = np.where(se > NEAR_BOUND * (predictor.high - predictor.low), t_critical(units) * se, np.nan)
        estimates.append(estimate_rows(predictor, values[0], margin, "estimate"))

    def se_of_gap(first: str, second: str) -> float:
        errors = [
            np.sqrt((losses[m].sum() - losses[m]).clip(0) / (weight_of.sum() - weight_of)) for m in (first, second)
        ]
        return float(_jackknife_se(errors[1] - errors[0]))

    scores = {name: -float(np.sqrt(loss.sum() / weight_of.sum())) for name, loss in losses.items()}
    comparison = ranked(
        scores, {name: len(s.predictor.free) for name, s in models.items()}, se_of_gap, units, LEAST_GAP
    )
    comparison = comparison.assign(held_out_rmse=-comparison["score"], questions=len(set(questions[used])))
    return MeansVerdict(comparison, pd.concat(estimates, ignore_index=True), pd.DataFrame(expected))
