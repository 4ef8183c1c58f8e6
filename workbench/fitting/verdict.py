"""The verdict: each model's gap to the best one, read as rated and with a pull to the middle."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.models.interface import Array
from workbench.fitting.population import Population
from workbench.fitting.predictor import Predictor

BEST, TIED, NEEDS_PULL, WORSE, NO_VERDICT = "best", "tied", "needs pull", "worse", "no verdict"
LEAST_GAP = 4.0
"""In log likelihood. Closer than this, a standard error is itself unreliable."""
LEAST_GAP_PER_ANSWER = 0.002
"""Keeps a huge sample from ruling a model out over the shape of the noise."""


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
    table = as_rated.join(with_pull, rsuffix="_pulled")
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
