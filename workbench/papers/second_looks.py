"""Whether a lead on the scoreboard survives a change that should not matter."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.models.interface import Array, Model, Parameter
from analysis.models.network_models import UNCERTAINTY
from workbench.fitting.comparison import WORSE, compare_populations
from workbench.fitting.fits import describe_fits
from workbench.fitting.population.estimation import fit_populations
from workbench.fitting.population.points import Points
from workbench.fitting.predictor import predictors
from workbench.fitting.results import Results
from workbench.fitting.search import Search
from workbench.fitting.simulation import People, as_answers
from workbench.reading.judgments import Judgments
from workbench.report.summary import interval

FREE_NULL = replace(
    UNCERTAINTY,
    name="uncertainty_free_null",
    label="Uncertainty, null base rate fitted",
    parameters=[Parameter("p_h"), Parameter("null_base_rate")],
)
# Roughly the means and SDs over people that `fit` finds for p_h, c, m and b in Rehder & Waldmann's common cause.
FORK_MEANS, FORK_SDS = np.array([0.76, 0.63, 0.91, 0.16]), np.array([0.18, 0.23, 0.07, 0.11])


def shrunk(model: Model) -> Model:
    """The model with its answers pulled towards .5 by a fitted weight."""

    def predict(tables: Any, weight: Array, **own: Array) -> Array:
        return 0.5 + weight * (model.predict(tables, **own) - 0.5)

    return replace(
        model, name=f"{model.name}_shrunk", predict=predict, parameters=[*model.parameters, Parameter("weight")]
    )


def on_a_line(model: Model) -> Model:
    """The model with fitted ratings for probabilities of 0 and 1, and a straight line between."""

    def predict(tables: Any, at_0: Array, at_1: Array, **own: Array) -> Array:
        return at_0 + (at_1 - at_0) * model.predict(tables, **own)

    return replace(
        model,
        name=f"{model.name}_line",
        predict=predict,
        parameters=[*model.parameters, Parameter("at_0"), Parameter("at_1")],
    )


def duels(pairs: Mapping[str, Results]) -> pd.DataFrame:
    """For each comparison of two models: their held-out errors, and the gap with its 95% interval."""
    rows = {}
    for name, results in pairs.items():
        ahead, behind = results.comparison.itertuples()
        outcome = f"{results.labels[ahead.model]} wins" if behind.verdict == WORSE else "tied"
        errors = ", ".join(f"{results.labels[row.model]} {row.held_out_rmse:.3f}" for row in (ahead, behind))
        rows[name] = errors, interval(behind.behind, behind.low, behind.high), outcome
    return pd.DataFrame(rows, index=["held-out RMSE", "gap", "outcome"]).T.rename_axis("comparison")


def means_against_trials(design: Judgments, rival: str, people: int, experiments: int) -> pd.DataFrame:
    """How often each way of judging names each model, when everyone follows uncertainty with their own parameters."""
    models = predictors(design.study.changed(models=[UNCERTAINTY.name, rival]), design.items)[0]
    searches = {name: Search(predictor) for name, predictor in models.items()}
    points = {name: Points.spread_evenly(predictor) for name, predictor in models.items()}
    rng, scale, winners = np.random.default_rng(0), (0, 100), []
    for _ in range(experiments):
        shares = rng.normal(FORK_MEANS, FORK_SDS, (people, len(FORK_MEANS)))
        ratings = People().rate(models[UNCERTAINTY.name], shares, scale, rng)
        means, answers = ratings.mean(0, keepdims=True), as_answers(ratings, scale)
        bics = {name: describe_fits(s.predictor, s(means), means)["bic"].item() for name, s in searches.items()}
        fits = {name: fit_populations([(answers, points[name])])[0] for name in models}
        winners.append([pd.Series(bics).idxmin(), compare_populations(fits, ratings.size)["model"].iloc[0]])
    counts = pd.DataFrame(winners, columns=["lowest BIC on the means", "best on the trials"]).apply(
        pd.Series.value_counts
    )
    return counts.reindex(models).fillna(0).astype(int).rename(lambda name: models[name].label).rename_axis("model")
