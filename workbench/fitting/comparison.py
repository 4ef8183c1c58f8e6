"""The verdict: which model is best on held-out data, and which others cannot be told from it."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.population.estimation import Estimates, PopulationFit
from workbench.fitting.predictor import Predictor
from workbench.scores import t_critical

BEST, TIED, WORSE = "best", "tied", "worse"
LEAST_GAP = 4.0
"""In log likelihood. Closer than this, a standard error is itself unreliable."""
LEAST_GAP_PER_ANSWER = 0.002
"""Keeps a huge sample from ruling a model out over the shape of the noise."""


def ranked(
    scores: Mapping[str, float], free: Mapping[str, int], se: Callable[[str, str], float], units: int, least_gap: float
) -> pd.DataFrame:
    """Models from the highest score down. One is worse only if its gap's interval is above 0, and the gap matters."""
    order = sorted(scores, key=lambda model: (-round(scores[model], 6), free[model]))
    table = pd.DataFrame({"model": order, "score": [scores[model] for model in order]})
    table["behind"] = behind = (table["score"].iloc[0] - table["score"]).clip(lower=0)
    table["se"] = [0.0, *(se(order[0], model) if units > 1 else np.nan for model in order[1:])]
    margin = t_critical(units) * table["se"]
    table["verdict"] = [BEST, *np.where((behind > margin) & (behind > least_gap), WORSE, TIED)[1:].tolist()]
    return table.assign(low=behind - margin, high=behind + margin, free=[free[model] for model in order])


def compare_populations(fits: Mapping[str, PopulationFit], answers: int) -> pd.DataFrame:
    """By the summed log likelihood of held-out people. A gap's error is over people, plus both integrations'."""
    people = len(next(iter(fits.values())).scores)

    def se(first: str, second: str) -> float:
        over_people = people * np.var(fits[first].scores - fits[second].scores, ddof=1)
        return float(np.sqrt(over_people + fits[first].integration_error ** 2 + fits[second].integration_error ** 2))

    scores = {model: float(fit.scores.sum()) for model, fit in fits.items()}
    free = {model: len(fit.estimates.mean) for model, fit in fits.items()}
    table = ranked(scores, free, se, people, max(LEAST_GAP, LEAST_GAP_PER_ANSWER * answers))
    return table.assign(integration_error=[fits[model].integration_error for model in table["model"]])


def estimate_rows(predictor: Predictor, estimate: Array, margin: Array, name: str = "mean") -> pd.DataFrame:
    """Estimates with intervals that stay in range. A parameter that moves no prediction has none."""
    estimate = np.where(predictor.reach.any(1), estimate, np.nan)
    low, high = (np.clip(estimate + side * margin, predictor.low, predictor.high) for side in (-1, 1))
    columns = {"parameter": pd.Series(predictor.names, dtype=str), name: estimate, "low": low, "high": high}
    return pd.DataFrame({"model": predictor.model.name, **columns})


def difference(
    first: Estimates, second: Estimates, people: tuple[pd.Index, pd.Index], columns: tuple[int, int]
) -> tuple[float, float]:
    """The second mean minus the first, and half its 95% interval. People in both conditions count as pairs."""
    pulls = [pd.Series(e.influence[:, i], who) for e, i, who in zip((first, second), columns, people, strict=True)]
    a, b = (pull - pull.mean() for pull in pulls)
    correlation = (a * b).sum() / (np.sqrt((a**2).sum() * (b**2).sum()) or 1)
    variances = first.variance[columns[0]], second.variance[columns[1]]
    se = np.sqrt(max(sum(variances) - 2 * correlation * np.sqrt(np.prod(variances)), 0))
    return second.mean[columns[1]] - first.mean[columns[0]], t_critical(min(map(len, people))) * se
