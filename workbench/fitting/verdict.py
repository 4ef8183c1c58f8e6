"""The verdict: each model's gap to the best one on held-out people or questions, as rated and with a pull."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.models.interface import Array
from workbench.fitting.design import Design
from workbench.fitting.parameters import PULL
from workbench.fitting.population import Population
from workbench.fitting.predictor import Predictor

BEST, TIED, NEEDS_PULL, WORSE, NO_VERDICT = "best", "tied", "needs pull", "worse", "no verdict"
LEAST_GAP = 4.0
"""In log likelihood. Closer than this, a standard error is itself unreliable."""
LEAST_GAP_PER_ANSWER = 0.005
"""1% of the squared error. In a huge sample the shape of the noise alone opens gaps: up to .003 with yes or no."""
LEAST_RMSE_GAP = 0.002
"""Less than the rounding of most published means."""
FEWEST_QUESTIONS = 10
"""With fewer, intervals over questions cover far less often than they claim."""
MAX_FOLDS = 100
_PRIOR_PEOPLE = 10
"""An SEM from few people is itself uncertain, so the typical one is mixed in with the weight of this many."""


def t_critical(units: Array | float, comparisons: float = 1) -> Array:
    """Standard errors to either side in a 95% interval over so many people or questions, with Bonferroni's rule."""
    return stdtrit(np.asarray(units) - 1.0, 1 - 0.025 / comparisons)


def gap_margin(units: Array | int, models: int) -> Array:
    """Standard errors by which a model must trail. It allows for the best having been picked from several."""
    return t_critical(units, max(models - 1, 2) / 2)


def least_gap(answers: Array | int) -> Array:
    """The smallest gap in log likelihood that counts."""
    return np.maximum(LEAST_GAP, LEAST_GAP_PER_ANSWER * answers)


def reading(scores: pd.Series, se: Callable[[str, str], float], units: int, least: float) -> pd.DataFrame:
    """One reading of the data, best model first. `se` gives the standard error of the gap between two models."""
    order = scores.round(6).sort_values(ascending=False, kind="stable").index
    table = pd.DataFrame({"score": scores[order], "behind": (scores[order[0]] - scores[order]).clip(lower=0)})
    table["se"] = [0.0, *(se(order[0], model) for model in order[1:])]
    margin = gap_margin(units, len(scores)) * table["se"]
    is_behind = (table["behind"] > margin) & (table["behind"] > least)
    return table.assign(low=table["behind"] - margin, high=table["behind"] + margin, is_behind=is_behind)


def verdict(as_rated: pd.DataFrame, with_pull: pd.DataFrame) -> pd.DataFrame:
    """The two readings side by side, with each model's label."""
    table = as_rated.join(with_pull.add_suffix("_pulled"))
    behind, behind_with_pull = table.pop("is_behind"), table.pop("is_behind_pulled")
    labels = np.select([behind & behind_with_pull, behind], [WORSE, NEEDS_PULL], TIED).tolist()
    table.insert(5, "verdict", [BEST, *labels[1:]])
    return table.rename_axis("model").reset_index()


def judge_people(as_rated: Mapping[str, Population], with_pull: Mapping[str, Population], answers: int) -> pd.DataFrame:
    """The verdict by the log likelihood of held-out people. Among equal scores, the first model given leads."""

    def read(fits: Mapping[str, Population]) -> pd.DataFrame:
        scores = pd.DataFrame({model: fit.scores for model, fit in fits.items()})
        people = len(scores)
        return reading(
            scores.sum(),
            lambda a, b: np.sqrt(people) * (scores[a] - scores[b]).std(),
            people,
            float(least_gap(answers)),
        )

    return verdict(read(as_rated), read(with_pull))


def estimate_columns(predictor: Predictor, name: str, estimate: Array, margin: Array, suffix: str = "") -> pd.DataFrame:
    """By parameter, an estimate and an interval that stays in range. A parameter that moves no prediction has none."""
    estimate = np.where(predictor.reach.any(axis=1), estimate, np.nan)
    columns = {name: estimate, "low": estimate - margin, "high": estimate + margin}
    table = {column + suffix: np.clip(values, predictor.low, predictor.high) for column, values in columns.items()}
    return pd.DataFrame(table, pd.Index(predictor.names, str, name="parameter"))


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
    by_model = {}
    for model in table["model"]:
        as_rated, with_pull = estimates[model]
        by_model[model] = as_rated.join(with_pull.drop(design.undone_by_pull(model)))
    return MeansVerdict(table, pd.concat(by_model, names=["model"]).reset_index(), pd.DataFrame(expected))
