"""How much a comparison on 2x2 tables depends on choices that the data do not fix."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from analysis.fitting import scores
from analysis.models.induction import COUNTS, EQUAL_PRIOR, structure_induction
from analysis.models.interface import Array
from analysis.studies.judgments import Judgments

_PRIORS = {"causal_power": (0, 1, 0), "two_structures": (0.5, 0.5, 0), "three_structures": EQUAL_PRIOR}
_BETA_PRIORS: dict[str, dict[str, tuple[float, float]]] = {
    "all Beta(0.5, 0.5)": dict.fromkeys(("prior_bc", "prior_c", "prior_a"), (0.5, 0.5)),
    "all Beta(2, 2)": dict.fromkeys(("prior_bc", "prior_c", "prior_a"), (2, 2)),
    "all Beta(5, 5)": dict.fromkeys(("prior_bc", "prior_c", "prior_a"), (5, 5)),
    "strong link, weak background": {"prior_c": (3, 1), "prior_a": (1, 3)},
    "weak link, strong background": {"prior_c": (1, 3), "prior_a": (3, 1)},
}


def _answers(items: pd.DataFrame, values: pd.DataFrame, diagnostic: str, predictive: str) -> Array:
    return np.where(items["question"] == "diagnostic", values[diagnostic], values[predictive])


def _predictions(items: pd.DataFrame, diagnostic: str = "diagnostic", /, **priors: Any) -> dict[str, Array]:
    values = {name: structure_induction(items, prior, **priors) for name, prior in _PRIORS.items()}
    naive = _answers(items, values["causal_power"], "naive_diagnostic", "naive_predictive")
    return {"naive_bayes": naive} | {m: _answers(items, table, diagnostic, "predictive") for m, table in values.items()}


def sensitivity(data: Judgments) -> pd.DataFrame:
    """Each model's RMSE under each variation, and which is lowest."""
    items, means = data.items, data.means["mean"].to_numpy()
    steps = data.study.scale[1] - data.study.scale[0]
    usual = _predictions(items)
    variations = {("As published", "uniform priors, linear scale"): usual}
    variations |= {("Beta priors", name): _predictions(items, **priors) for name, priors in _BETA_PRIORS.items()}
    for factor in (0.5, 2, 10):
        if not (items[COUNTS] * factor % 1).any(axis=None):
            scaled = items.assign(**items[COUNTS] * factor)
            variations["Sample size", f"counts × {factor:g}"] = _predictions(scaled)
    # The predictions are mapped to the rating scale, so that every row's RMSE is in the same unit.
    variations["Rating scale", "each point is an equal band"] = {
        model: np.clip((p * (steps + 1) - 0.5) / steps, 0, 1) for model, p in usual.items()
    }
    variations["Rating scale", "fitted line (2 more parameters)"] = {
        model: means.mean() + scores.slope(means, p) * (p - p.mean()) for model, p in usual.items()
    }
    variations["Averaging", "joints, then condition"] = _predictions(items, "diagnostic_joint")
    errors = {key: {m: float(scores.rmse(means, p)) for m, p in models.items()} for key, models in variations.items()}
    table = pd.DataFrame(errors).T.rename_axis(["choice", "variation"])
    return table.assign(lowest=table.idxmin(axis=1))


def departures(cases_each: int) -> pd.DataFrame:
    """Structure induction minus naive Bayes, for every table with `cases_each` cases with and without the cause."""
    grid = product(range(cases_each + 1), repeat=2)
    tables = pd.DataFrame([(a, cases_each - a, c, cases_each - c) for a, c in grid], columns=COUNTS)
    values = structure_induction(tables)
    return tables.assign(**{q: values[q] - values[f"naive_{q}"] for q in ("diagnostic", "predictive")})
