"""The verdict from means alone, or from one participant: weighted fits, scored on questions that were held out."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.design import Design
from workbench.fitting.parameters import PULL
from workbench.fitting.verdict import NO_VERDICT, estimate_columns, reading, t_critical, verdict

LEAST_RMSE_GAP = 0.002
"""Less than the rounding of most published means."""
FEWEST_QUESTIONS = 10
"""With fewer, intervals over questions cover far less often than they claim."""
MAX_FOLDS = 100
_PRIOR_PEOPLE = 10
"""An SEM from few people is itself uncertain, so the typical one is mixed in with the weight of this many."""


class MeansVerdict(NamedTuple):
    comparison: pd.DataFrame
    estimates: pd.DataFrame
    expected: pd.DataFrame


def item_weights(sem: Array, n: Array) -> Array:
    """Weights that average 1: the inverse of a mean's sampling variance plus an allowance for any model's misfit."""
    n = pd.Series(n).fillna(pd.Series(n).dropna().median()).fillna(_PRIOR_PEOPLE**2).clip(lower=1).to_numpy()
    between_people = sem**2 * n
    known = (n > 1) & (between_people > 0)
    typical = np.average(between_people[known], weights=n[known] - 1) if known.any() else 1.0
    pooled = (_PRIOR_PEOPLE * typical + (n - 1) * np.where(known, between_people, typical)) / (_PRIOR_PEOPLE + n - 1)
    variance = pooled / n
    misfit = 1 / np.mean(1 / variance)
    weights = 1 / (variance + misfit)
    return weights / weights.mean()


def _jackknife_se(without_each: Array) -> Array:
    return np.sqrt((len(without_each) - 1) * without_each.var(axis=0))


def judge_means(design: Design, means: pd.DataFrame, used: Array) -> MeansVerdict:
    """Judge the design's models on the `mean`, `sem` and `n` of its items. `used` marks the means that count."""
    targets, weights, folds = means["mean"].to_numpy(), np.zeros(len(means)), np.zeros(len(means), int)
    weights[used] = item_weights(means["sem"].to_numpy(float)[used], means["n"].to_numpy(float)[used])
    # Repeats and mirror images are one question, and are held out together.
    questions = pd.factorize(design.study.task.same_question(design.items)[used])[0]
    folds[used] = questions % MAX_FOLDS
    units, fold_weights = folds.max() + 1, np.bincount(folds, weights)
    has_verdict = units >= FEWEST_QUESTIONS
    estimates: dict[str, list[pd.DataFrame]] = {model: [] for model in design.predictors}
    expected, pull_weights = {}, {}

    def read(pull: bool) -> pd.DataFrame:
        scores, without_each = {}, {}
        for model in design.simplest_first:
            search = design.search(model, pull)
            predictor, values = search.predictor, search(targets[None], weights)
            fitted = predictor(values)[0]
            unseen, trained = search.held_out(targets, folds, weights) if units > 1 else (fitted, values)
            losses = np.bincount(folds, weights * (targets - unseen) ** 2)
            scores[model] = -np.sqrt(losses.sum() / weights.sum())
            se = np.full(len(predictor.free), np.nan)
            if has_verdict:
                without_each[model] = np.sqrt((losses.sum() - losses).clip(0) / (weights.sum() - fold_weights))
                se = _jackknife_se(trained)
                se[np.ptp(trained, axis=0) < 1e-9] = np.nan  # an estimate that never leaves its bound
            margin = t_critical(max(units, 2)) * se
            estimates[model].append(estimate_columns(predictor, "estimate", values[0], margin, "_pulled" * pull))
            if pull:
                pull_weights[model] = values[0, predictor.names.index(PULL)]
            else:
                expected[model] = fitted

        def se_of_gap(first: str, second: str) -> float:
            return float(_jackknife_se(without_each[second] - without_each[first])) if has_verdict else np.nan

        return reading(pd.Series(scores), se_of_gap, max(units, 2), LEAST_RMSE_GAP)

    table = verdict(read(pull=False), read(pull=True))
    table = table.assign(pull_weight=table["model"].map(pull_weights), held_out_rmse=-table["score"])
    table["questions"] = questions.max() + 1
    if not has_verdict:
        table["verdict"] = NO_VERDICT
        table[["se", "low", "high", "se_pulled", "low_pulled", "high_pulled"]] = np.nan
    by_model = {model: estimates[model][0].join(estimates[model][1]) for model in table["model"]}
    return MeansVerdict(table, pd.concat(by_model, names=["model"]).reset_index(), pd.DataFrame(expected))
