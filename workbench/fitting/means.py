"""The verdict for means, or for one participant: questions are held out in place of people."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.design import FEWEST_QUESTIONS, Design
from workbench.fitting.estimates import both_readings, with_interval
from workbench.fitting.influence import PRIOR_PEOPLE, shrunk_variances, t_critical
from workbench.fitting.least_squares import Search
from workbench.fitting.parameters import PULL
from workbench.fitting.verdict import NO_VERDICT, gap_margin, gaps, verdict

LEAST_RMSE_GAP = 0.002
"""Less than the rounding of most published means."""
MAX_FOLDS = 100


class Judged(NamedTuple):
    """A verdict's tables: by model, by model and parameter, and the ratings that each model expects."""

    comparison: pd.DataFrame
    estimates: pd.DataFrame
    expected: pd.DataFrame


class CrossValidation(NamedTuple):
    """One model's fit to all the means, and its errors on questions that were held out."""

    estimates: pd.DataFrame
    fitted: Array
    rmse: float
    rmse_without_each: Array
    converged: bool


def item_weights(sem: Array, n: Array) -> Array:
    """Weights that average 1: the inverse of a mean's sampling variance plus an allowance for any model's misfit."""
    counts = pd.Series(n)
    n = counts.fillna(counts.dropna().median()).fillna(PRIOR_PEOPLE**2).clip(lower=1).to_numpy()
    between_people = sem**2 * n
    known = (n > 1) & (between_people > 0)
    typical = np.average(between_people[known], weights=n[known] - 1) if known.any() else 1.0
    variance = shrunk_variances(np.where(known, between_people, typical), n, typical) / n
    misfit = 1 / np.mean(1 / variance)
    weights = 1 / (variance + misfit)
    return weights / weights.mean()


def _jackknife_se(without_each: Array) -> Array:
    """The standard error of a statistic, from its values with each fold left out. NaN if the folds are too few."""
    folds = len(without_each)
    return np.sqrt((folds - 1 if folds >= FEWEST_QUESTIONS else np.nan) * without_each.var(axis=0))


def cross_validate(search: Search, means: Array, weights: Array, folds: Array) -> CrossValidation:
    """Fit a model to the means, and again without each fold."""
    count = folds.max() + 1
    whole = search(means[None], weights)
    fitted = search.predictor(whole.values)[0]
    unseen, trained = search.held_out(means, folds, weights) if count > 1 else (fitted, whole)
    losses = np.bincount(folds, weights * (means - unseen) ** 2)
    other_weights = (weights.sum() - np.bincount(folds, weights)).clip(1e-12)
    se = _jackknife_se(trained.values)
    se[np.ptp(trained.values, axis=0) < 1e-9] = np.nan  # an estimate that never leaves its bound
    return CrossValidation(
        estimates=with_interval(search.predictor, "estimate", whole.values[0], t_critical(max(count, 2)) * se),
        fitted=fitted,
        rmse=np.sqrt(losses.sum() / weights.sum()),
        rmse_without_each=np.sqrt((losses.sum() - losses).clip(0) / other_weights),
        converged=bool(whole.converged.all()),
    )


def _gaps_on_questions(fits: dict[str, CrossValidation], folds: int) -> pd.DataFrame:
    def se(first: str, second: str) -> float:
        return float(_jackknife_se(fits[second].rmse_without_each - fits[first].rmse_without_each))

    scores = pd.Series({model: -fit.rmse for model, fit in fits.items()})
    return gaps(scores, se, float(gap_margin(max(folds, 2), len(fits))), LEAST_RMSE_GAP)


def judge_means(design: Design, means: pd.DataFrame, used: Array) -> Judged:
    """Judge the design's models on the `mean`, `sem` and `n` of its items. `used` marks the means that count."""
    targets = means["mean"].to_numpy()
    weights = np.zeros(len(means))
    weights[used] = item_weights(means["sem"].to_numpy(float)[used], means["n"].to_numpy(float)[used])
    # Repeats and mirror images are one question, and are held out together.
    questions = pd.factorize(design.questions[used])[0]
    folds = np.zeros(len(means), int)
    folds[used] = questions % MAX_FOLDS
    count = folds.max() + 1

    as_rated, pulled, with_pull = {}, {}, {}
    for model in design.simplest_first:
        as_rated[model] = cross_validate(design.search(model), targets, weights, folds)
        pulled[model] = cross_validate(design.search(model, pull=True), targets, weights, folds)
        with_pull[model] = pulled[model].estimates.copy()
        with_pull[model].loc[design.undone_with_pull(model)] = np.nan

    table = verdict(_gaps_on_questions(as_rated, count), _gaps_on_questions(pulled, count))
    models = table["model"].tolist()
    table["pull_weight"] = [with_pull[model].loc[PULL, "estimate"] for model in models]
    table["held_out_rmse"] = -table["score"]
    table["questions"] = questions.max() + 1
    table["converged"] = [as_rated[model].converged and pulled[model].converged for model in models]
    if count < FEWEST_QUESTIONS:
        table["verdict"] = NO_VERDICT
        table[["se", "low", "high", "se_pulled", "low_pulled", "high_pulled"]] = np.nan
    estimates = {
        model: both_readings(design.predictors[model], as_rated[model].estimates, with_pull[model]) for model in models
    }
    expected = pd.DataFrame({model: fit.fitted for model, fit in as_rated.items()})
    return Judged(table, pd.concat(estimates, names=["model"]).reset_index(), expected)
