"""How far the error of reading values off a figure can move Marchant et al.'s statistics."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench import scores
from workbench.fitting.predictor import predictors
from workbench.fitting.resampling import held_out, structure_folds
from workbench.fitting.search import Search
from workbench.reading.judgments import Judgments

_SWEEPS = 3


def paper_statistics(data: Judgments) -> Callable[[Array], pd.DataFrame]:
    """A function from rows of item means to the statistics that the paper reports."""
    models = predictors(data.study, data.items)[0]
    search, normative = Search(models["uncertainty"]), models["normative"](np.empty((1, 0)))
    folds = structure_folds(search, data.items["structure"])

    def statistics(means: Array) -> pd.DataFrame:
        p_h = search(means)
        uncertain, count = search.predictor(p_h), means.shape[1]
        errors = scores.rmse(means, uncertain), scores.rmse(means, normative)
        table = pd.DataFrame(
            {
                "Pr(H)": p_h[:, 0],
                "RMSE, uncertainty": errors[0],
                "RMSE, normative": errors[1],
                "r, uncertainty": scores.correlation(means, uncertain),
                "r, normative": scores.correlation(means, normative),
                "slope, uncertainty": scores.slope(means, uncertain),
                "slope, normative": scores.slope(means, normative),
                "log10 Bayes factor": (scores.bic(errors[1], count, 0) - scores.bic(errors[0], count, 1)) / np.log(100),
            }
        )
        if folds is not None:
            table["cross-validated RMSE"] = scores.rmse(means, held_out(search, means, folds)[0])
        return table

    return statistics


def reading_bounds(data: Judgments) -> pd.DataFrame:
    """Each statistic's `value`, and the `low` and `high` that a search finds with every mean within its bounds.

    Without reading bounds, as with raw data, all three are equal.
    """
    statistics, means = paper_statistics(data), data.means["mean"].to_numpy()
    value = statistics(means[None]).iloc[0]
    table = pd.DataFrame({"value": value, "low": value, "high": value}).rename_axis("statistic")
    if "low" not in data.means:
        return table
    low, high = data.means["low"].to_numpy(), data.means["high"].to_numpy()
    levels, single = np.array([low, (low + high) / 2, high]), np.eye(len(means), dtype=bool)
    for side, sign in (("low", -1), ("high", 1)):
        for name in table.index:
            point = means
            for _ in range(_SWEEPS):
                # Each reading moves to the top of the parabola through its three levels, the others held still.
                trials = np.where(single, levels[:, None], point).reshape(-1, len(means))
                left, middle, right = sign * statistics(trials)[name].to_numpy().reshape(3, -1)
                peak = (right - left) / (2 * np.maximum(2 * middle - left - right, 1e-15))
                point = levels[1] + np.clip(peak, -1, 1) * (high - low) / 2
                found = statistics(point[None])[name].iloc[0]
                table.loc[name, side] = sign * max(sign * found, sign * table.loc[name, side])
    return table
