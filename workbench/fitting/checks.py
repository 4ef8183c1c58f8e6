"""Absolute fit: the best of the models offered may still be wrong, or no more than a simpler one."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, stdtr

from analysis.models.interface import Array
from workbench.fitting import scores
from workbench.fitting.design import Design
from workbench.fitting.influence import influence_on_means, t_critical
from workbench.reading.judgments import Judgments

FEWEST_PEOPLE = 5
"""Below this, a sample's own spread says too little to check a model against."""
LEAST_MISS = 0.01
"""A smaller error in an effect is no miss, and models whose ratings are this close (RMS) are alike."""
MISFIT_P, LEAST_MISFIT = 0.05, 0.02
"""A model misses the means if its p is below this, and its `miss` is above that."""


def hotelling_p(residuals: Array) -> float:
    """The test of Hotelling (1931) that every column has mean 0. T² (n - k) / k (n - 1) follows F(k, n - k)."""
    people, items = residuals.shape
    mean = residuals.mean(axis=0)
    t_squared = people * mean @ np.linalg.solve(np.atleast_2d(np.cov(residuals.T)), mean)
    return float(fdtrc(items, people - items, t_squared * (people - items) / (items * (people - 1))))


def sign_flip_p(residuals: Array) -> float:
    """The same question for few people or missing answers. The statistic is the sum of the items' squared z values.

    If the model is true, each person's residuals might as well have had the other sign. That gives the statistic's
    mean and variance, and p is from the scaled chi-square that has those (Satterthwaite 1946).
    """
    filled = np.nan_to_num(residuals)
    scaled = filled / np.linalg.norm(filled, axis=0).clip(1e-9)
    statistic = np.sum(scaled.sum(axis=0) ** 2)
    own = (scaled**2).sum(axis=1)
    products = scaled @ scaled.T if len(scaled) < scaled.shape[1] else scaled.T @ scaled  # the smaller will do
    variance = 2 * (np.sum(products**2) - np.sum(own**2))
    if variance < 1e-12:
        return np.nan
    scale = variance / (2 * own.sum())
    return float(chdtrc(own.sum() / scale, statistic / scale))


def misfit_p(data: Judgments, expected: Array) -> float:
    """The chance of means that lie so far from these expected ratings, if the model is true."""
    if not data.has_participants:
        # Means do not say how their errors correlate. Bonferroni's rule on the worst item holds however they do.
        means = data.means.assign(expected=expected)[data.resolved].query(f"sem > 0 and not n < {FEWEST_PEOPLE}")
        # Without n, an SEM is taken as exact, as it is for the effects' intervals.
        each = 2 * stdtr(means["n"].fillna(np.inf) - 1, -(means["mean"] - means["expected"]).abs() / means["sem"])
        return float(np.minimum(len(each) * each.min(), 1))
    residuals = data.ratings.to_numpy() - expected
    people, items = residuals.shape
    if people < FEWEST_PEOPLE:
        return np.nan
    is_full = people >= items + FEWEST_PEOPLE and not np.isnan(residuals).any()
    if is_full and np.linalg.matrix_rank(np.atleast_2d(np.cov(residuals.T)), 1e-10) == items:
        return hotelling_p(residuals)
    return sign_flip_p(residuals)


def _miss(means: pd.DataFrame, predicted: Array, sampling_variance: float) -> Array:
    """The RMSE beyond sampling error, and beyond what the ends of the scale explain.

    Near an end, noise can go only one way. So a mean may lie anywhere from the prediction to where that would put it.
    """
    cut_off = scores.mean_on_the_scale(predicted, max(scores.scatter(means), 1e-6))
    observed = means["mean"].to_numpy()
    nearest = np.clip(observed, np.minimum(predicted, cut_off), np.maximum(predicted, cut_off))
    return np.sqrt((scores.rmse(observed, nearest) ** 2 - sampling_variance).clip(0))


def absolute_fit(data: Judgments, expected: pd.DataFrame) -> pd.DataFrame:
    """How near each model's column of expected ratings comes to the means, beside what sampling error would leave."""
    means = data.means[data.resolved]
    observed = means["mean"].to_numpy()
    predicted = expected[data.resolved].to_numpy().T
    sem = means["sem"].mask(means["n"] < FEWEST_PEOPLE)
    noise = (sem**2).mean() if sem.count() > len(sem) / 2 else np.nan
    return pd.DataFrame(
        {
            "model": expected.columns,
            "rmse": scores.rmse(observed, predicted),
            "ceiling_rmse": np.sqrt(noise),
            "r": scores.correlation(observed, predicted),
            "ceiling_r": np.sqrt(np.clip(1 - noise / (observed.var() or np.nan), 0, 1)),
            "p": [misfit_p(data, column.to_numpy()) for _, column in expected.items()],
            "miss": _miss(means, predicted, np.nan_to_num(noise)),
        }
    )


def misses(fits: pd.DataFrame) -> pd.Series:
    """For rows of `absolute_fit`: whether the model misses the means, by enough to matter. The rows share the risk."""
    return (fits["p"] < MISFIT_P / len(fits)) & (fits["miss"] > LEAST_MISFIT)


def simpler_twin(design: Design, expected: pd.DataFrame, model: str) -> str:
    """The simplest model that has fewer parameters than this one, and yet expects the same ratings; or ""."""
    for other in design.simplest_first:
        is_simpler = len(design.predictors[other].free) < len(design.predictors[model].free)
        if is_simpler and scores.rmse(expected[other].to_numpy(), expected[model].to_numpy()) < LEAST_MISS:
            return other
    return ""


def effects(data: Judgments, best: pd.Series, predictions: pd.DataFrame) -> pd.DataFrame:
    """Each effect in the means, with its interval; in the `best` model's expected ratings; and in each fit."""
    task = data.study.task
    used = data.resolved
    means = data.means["mean"].to_numpy()
    baseline = predictions[task.baseline].to_numpy()[used] if task.baseline in predictions else None
    influence = influence_on_means(data.ratings.to_numpy()) if data.has_participants else np.diag(data.means["sem"])
    names = ["observed", "predicted", *predictions]
    answers = np.vstack([means, best, predictions.T, means + influence])
    sizes = task.effects(data.items[used], answers[:, used], baseline)
    if sizes.empty:
        return pd.DataFrame()
    table = sizes.iloc[: len(names)].set_axis(names).T
    # Every effect is linear in the means, so its standard error follows from their influences.
    se = np.sqrt(((sizes.iloc[len(names) :] - sizes.iloc[0]) ** 2).sum(skipna=False))
    people = data.means["n"].median() if data.means["n"].count() else np.inf
    se = se if people >= FEWEST_PEOPLE else se * np.nan
    margin = t_critical(max(people, 2)) * se
    miss = (table["predicted"] - table["observed"]).abs()
    # Among many effects, even the true model falls outside an interval now and then.
    is_clear = miss > t_critical(max(people, 2), len(table)) * se
    tests = [se.isna(), miss <= margin.clip(lower=LEAST_MISS), is_clear]
    table.insert(1, "low", table["observed"] - margin)
    table.insert(2, "high", table["observed"] + margin)
    table.insert(4, "model", best.name)
    table.insert(5, "outcome", np.select(tests, ["no interval", "matched", "missed"], "borderline"))
    return table.reset_index()
