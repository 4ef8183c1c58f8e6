"""Absolute fit: the best of the models offered may still be wrong."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from workbench import scores
from workbench.fitting.description import effect_table, item_means
from workbench.fitting.resampling import RESAMPLES, resampled_means
from workbench.fitting.results import Results

FEWEST_PEOPLE = 5
"""Below this, a sample's own spread says too little to check a model against."""


def check_fit(results: Results, expected: pd.DataFrame) -> None:
    """Set each model's expected ratings beside the means, the noise ceiling and the observed effects."""
    data, models = results.data, results.comparison["model"].tolist()
    results.expected = item_means(results).join(expected)
    means, predicted = data.means[data.resolved], expected[models].to_numpy().T[:, data.resolved]
    observed, sem = means["mean"].to_numpy(), means["sem"].mask(means["n"] < FEWEST_PEOPLE)
    # Even the true model misses each mean by its sampling error.
    is_known = sem.count() > len(sem) / 2
    noise = (sem**2).mean() if is_known else np.nan
    results.absolute_fit = pd.DataFrame(
        {
            "model": models,
            "rmse": scores.rmse(observed, predicted),
            "ceiling_rmse": np.sqrt(noise),
            "r": scores.correlation(observed, predicted),
            "ceiling_r": np.sqrt(np.clip(1 - noise / (observed.var() or np.nan), 0, 1)),
        }
    )
    if not data.has_participants:
        draws = np.random.default_rng(results.seed).standard_normal((4 * RESAMPLES, len(data.means)))
        resampled = (
            data.means["mean"].to_numpy()
            + draws * data.means["sem"].fillna(sem.median() if is_known else np.nan).to_numpy()
        )
    elif len(data.ratings) >= FEWEST_PEOPLE:
        resampled = resampled_means(data.ratings.to_numpy(), max(results.resamples, RESAMPLES), results.seed)
    else:
        resampled = np.full((1, len(data.items)), np.nan)
    checks = effect_table(results, expected[models[:1]].set_axis(["predicted"], axis=1), resampled)
    if len(checks):
        # How far the prediction is from the observed effect, where 1 is the end of its interval.
        gap = checks["predicted"] - checks["observed"]
        distance = gap.abs() / ((checks["high"].where(gap > 0, checks["low"]) - checks["observed"]).abs() + 1e-3)
        # Among many effects, even the true model falls outside an interval now and then (Bonferroni).
        clear = ndtri(0.025 / len(checks)) / ndtri(0.025)
        outcome = np.select(
            [distance.isna(), distance > clear, distance > 1], ["no interval", "missed", "borderline"], "matched"
        )
        results.effect_checks = checks.assign(model=models[0], outcome=outcome)
