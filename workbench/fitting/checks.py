"""Absolute fit: the best of the models offered may still be wrong."""

import numpy as np
import pandas as pd

from workbench.fitting import scores
from workbench.fitting.results import Results
from workbench.fitting.verdict import t_critical

FEWEST_PEOPLE = 5
"""Below this, a sample's own spread says too little to check a model against."""
LEAST_MISS = 0.01
"""A smaller error in an effect is no miss, however precisely the effect was measured."""


def absolute_fit(results: Results) -> pd.DataFrame:
    """How near each model's expected ratings come to the means, beside what sampling error would leave."""
    rows, models = results.expected[results.data.resolved], results.comparison["model"].tolist()
    observed, predicted = rows["mean"].to_numpy(), rows[models].to_numpy().T
    sem = rows["sem"].mask(rows["n"] < FEWEST_PEOPLE)
    noise = (sem**2).mean() if sem.count() > len(sem) / 2 else np.nan
    return pd.DataFrame(
        {
            "model": models,
            "rmse": scores.rmse(observed, predicted),
            "ceiling_rmse": np.sqrt(noise),
            "r": scores.correlation(observed, predicted),
            "ceiling_r": np.sqrt(np.clip(1 - noise / (observed.var() or np.nan), 0, 1)),
        }
    )


def effects(results: Results) -> pd.DataFrame:
    """Each effect in the means, with its interval; in the best model's expected ratings; and in each fit."""
    data, task, best = results.data, results.data.study.task, results.comparison["model"].iloc[0]
    used, means = data.resolved, data.means["mean"].to_numpy()
    baseline = results.predictions[task.baseline].to_numpy()[used] if task.baseline in results.labels else None
    if data.has_participants:
        influence = scores.influence_on_means(data.ratings.to_numpy())
    else:
        influence = np.diag(data.means["sem"])
    names = ["observed", "predicted", *results.labels]
    answers = np.vstack([means, results.expected[best], results.predictions[names[2:]].T, means + influence])
    sizes = task.effects(data.items[used], answers[:, used], baseline)
    if sizes.empty:
        return pd.DataFrame()
    table = sizes.iloc[: len(names)].set_axis(names).T
    # Every effect is linear in the means, so its standard error follows from their influences.
    se = np.sqrt(((sizes.iloc[len(names) :] - sizes.iloc[0]) ** 2).sum(skipna=False))
    people = data.means["n"].median() if data.means["n"].count() else np.inf
    se = se if people >= FEWEST_PEOPLE else se * np.nan
    margin, miss = t_critical(max(people, 2)) * se, (table["predicted"] - table["observed"]).abs()
    # Among many effects, even the true model falls outside an interval now and then.
    is_clear = miss > t_critical(max(people, 2), len(table)) * se
    tests = [se.isna(), miss <= margin.clip(lower=LEAST_MISS), is_clear]
    table.insert(1, "low", table["observed"] - margin)
    table.insert(2, "high", table["observed"] + margin)
    table.insert(4, "model", best)
    table.insert(5, "outcome", np.select(tests, ["no interval", "matched", "missed"], "borderline"))
    return table.reset_index()
