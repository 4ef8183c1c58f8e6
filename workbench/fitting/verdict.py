"""The verdict: each model's gap to the best one on held-out people, as rated and in the second reading."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.bends import Readings
from workbench.fitting.influence import t_critical

BEST, TIED, NEEDS_PULL, WORSE, NO_VERDICT = "best", "tied", "needs pull", "worse", "no verdict"
LEAST_GAP = 4.0
"""In log likelihood. Closer than this, a standard error is itself unreliable."""
LEAST_GAP_PER_ANSWER = 0.005
"""1% of the squared error. In a huge sample the shape of the noise alone opens gaps: up to .003 with yes or no."""


def gap_margin(units: Array | int, models: int) -> Array:
    """Standard errors by which a model must trail. It allows for the best having been picked from several."""
    return t_critical(units, max(models - 1, 2) / 2)


def second_margin(people: Array | int, models: int, fits: int) -> Array:
    """The same for the second reading. If a model must trail in two fits there, a plain one-sided 5% is enough."""
    return t_critical(people, 1 / 2) if fits > 1 else gap_margin(people, models)


def least_gap(answers: Array | int) -> Array:
    """The smallest gap in log likelihood that counts."""
    return np.maximum(LEAST_GAP, LEAST_GAP_PER_ANSWER * answers)


def gaps(scores: pd.Series, se: Callable[[str, str], float], margin: float, least: float) -> pd.DataFrame:
    """Each model's gap to the best one, which comes first. `se` gives the standard error of the gap between two."""
    order = scores.round(6).sort_values(ascending=False, kind="stable").index
    best = order[0]
    table = pd.DataFrame({"score": scores[order]})
    table["behind"] = (scores[best] - table["score"]).clip(lower=0)
    table["se"] = [0.0, *(se(best, model) for model in order[1:])]
    table["low"] = table["behind"] - margin * table["se"]
    table["high"] = table["behind"] + margin * table["se"]
    table["is_behind"] = (table["low"] > 0) & (table["behind"] > least)
    return table


def verdict(as_rated: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The two readings side by side, with each model's label."""
    table = as_rated.join(second.add_suffix("_pulled"))
    is_behind = table.pop("is_behind")
    labels = np.select([is_behind & table["is_behind_pulled"], is_behind], [WORSE, NEEDS_PULL], TIED).tolist()
    table.insert(5, "verdict", [BEST, *labels[1:]])
    return table.rename_axis("model").reset_index()


def _gaps_on_people(scores: Mapping[str, Array], margin: Array, answers: int) -> pd.DataFrame:
    def se(first: str, second: str) -> float:
        differences = scores[first] - scores[second]
        return np.sqrt(len(differences)) * differences.std(ddof=1)

    totals = pd.Series({model: each.sum() for model, each in scores.items()})
    return gaps(totals, se, float(margin), float(least_gap(answers)))


def _most_favourable(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """For each model, its row from a fit in which it is not behind, if there is one; and of those, the smaller gap."""
    rows = pd.concat(tables).sort_values(["is_behind", "behind"], kind="stable")
    return rows[~rows.index.duplicated()]


def judge_people(readings: Mapping[str, Readings], answers: int) -> pd.DataFrame:
    """The verdict by the log likelihood of held-out people. Among equal scores, the first model given leads."""
    any_model = next(iter(readings.values()))
    people = len(any_model.as_rated.scores)
    fits = len(any_model.second)
    scores = {model: each.as_rated.scores for model, each in readings.items()}
    as_rated = _gaps_on_people(scores, gap_margin(people, len(readings)), answers)
    second = []
    for number in range(fits):
        scores = {model: each.second[number].scores for model, each in readings.items()}
        second.append(_gaps_on_people(scores, second_margin(people, len(readings), fits), answers))
    return verdict(as_rated, _most_favourable(second))
