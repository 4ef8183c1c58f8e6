"""Before there are data: what the models predict, what tells them apart, and what a sample would recover."""

from dataclasses import dataclass
from itertools import combinations, product
from os import PathLike

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.fitting import scores
from analysis.fitting.fits import searches
from analysis.fitting.predictor import Predictor
from analysis.fitting.results import check_whole
from analysis.models.interface import Array, Parameter
from analysis.models.queries import all_queries
from analysis.models.table_models import QUESTIONS
from analysis.studies.items import item_key, item_table
from analysis.studies.judgments import MAX_ANSWER_GRID
from analysis.studies.study import Study, load_study

TYPICAL = (0.15, 0.85)
"""Simulated parameters come from this part of their range, since at its ends the models coincide."""
_DRAWS = 20
_MAX_GIVEN = {5: 3, 6: 2, 7: 2, 8: 2}


def candidate_items(study: Study) -> pd.DataFrame:
    """The study's [items]; without any, every query on its networks, or a grid of 40-case tables."""
    keys = []
    for item in study.items.values():
        structures = [item.structure] if item.structure or not study.networks else list(study.networks)
        keys += [item_key(study, item.model_copy(update={"structure": name})) for name in structures]
    if not keys and study.networks:
        for name, section in study.networks.items():
            size = len(section.parsed.variables)
            queries = all_queries(section.parsed, None if size < 5 else _MAX_GIVEN.get(size, 1))
            keys += [(name, query.text(section.parsed)) for query in queries]
    elif not keys:
        grid = product(range(2, 20, 4), range(0, 20, 4), QUESTIONS)
        keys = [(n11, 20 - n11, n01, 20 - n01, question) for n11, n01, question in grid if n01 < n11]
    return item_table(study, keys)[0]


@dataclass
class Recovery:
    """Simulated experiments, fitted as real ones would be."""

    parameters: pd.DataFrame
    """A row per experiment and parameter: `model`, `parameter`, `true` and the group's `estimate`."""
    confusion: pd.DataFrame
    """The share of each true model's experiments (rows) in which each model (columns) has the lowest BIC."""

    def summary(self) -> pd.DataFrame:
        rows = []
        for (model, parameter), runs in self.parameters.groupby(["model", "parameter"], sort=False):
            true, estimate = runs["true"].to_numpy(), runs["estimate"].to_numpy()
            error = float(scores.rmse(estimate, true))
            rows.append([model, parameter, float(scores.correlation(estimate, true)), (estimate - true).mean(), error])
        return pd.DataFrame(rows, columns=["model", "parameter", "r", "bias", "rmse"])


class Plan:
    """A study's design, examined by simulation. Nothing here is data from people."""

    def __init__(self, study: str | PathLike[str] | Study, seed: int = 0) -> None:
        check_whole("seed", seed, 0, 2**63)
        self.study, self.seed = load_study(study), seed
        self.items = candidate_items(self.study)
        self._searches, self.notes = searches(self.study, self.items)

    def _predictor(self, model: str) -> Predictor:
        if model not in self._searches:
            raise InputError(f"This plan has no model {model!r}. {suggest(model, self._searches)}")
        return self._searches[model].predictor

    def _draw(self, model: str, count: int, rng: np.random.Generator) -> Array:
        return self._predictor(model).spread(rng.uniform(*TYPICAL, (count, len(self._predictor(model).free))))

    def middle_values_text(self) -> str:
        """The parameter values that `predictions` uses."""
        predictors = [search.predictor for search in self._searches.values()]
        values = {name: value for p in predictors for name, value in zip(p.names, p.middle[0], strict=True)}
        return ", ".join(f"{name} = {value:.2g}" for name, value in values.items()) or "none is free"

    def predictions(self) -> pd.DataFrame:
        """The items, with a column for each model at the middle of its parameters' ranges."""
        return self.items.assign(**{name: s.predictor(s.predictor.middle)[0] for name, s in self._searches.items()})

    def telling_items(self, first: str, second: str) -> pd.DataFrame:
        """The items by `gap`: how far apart the two models stay when each is fitted to mimic the other.

        A model cannot be told from a wider one that contains it, so each item takes the larger direction.
        """
        rng, gaps = np.random.default_rng(self.seed), []
        for true, mimic in ((first, second), (second, first)):
            truth, imitate = self._predictor(true)(self._draw(true, _DRAWS, rng)), self._predictor(mimic)
            gaps.append(np.abs(truth - imitate(self._searches[mimic](truth))).mean(0))
        table = self.items.assign(gap=np.max(gaps, axis=0).round(6))
        return table.sort_values("gap", ascending=False, kind="stable", ignore_index=True)

    def most_telling(self, count: int = 3) -> pd.DataFrame:
        """The `count` most telling items for each pair of models."""
        pairs = {pair: self.telling_items(*pair).head(count) for pair in combinations(self._searches, 2)}
        if not pairs:
            raise InputError("Telling models apart takes two. List more under `models` in the study file.")
        return pd.concat(pairs, names=["model", "rival"]).reset_index(["model", "rival"]).reset_index(drop=True)

    def _answers(self, truth: Array, participants: int, noise: float, rng: np.random.Generator) -> Array:
        return np.clip(rng.normal(truth, Parameter("noise").checked(noise), (participants, len(self.items))), 0, 1)

    def simulate(self, model: str, participants: int, noise: float) -> pd.DataFrame:
        """A long table of ratings by simulated participants, each with their own parameters.

        `noise` is the SD of normal errors on the 0-1 scale. Ratings are clipped to the study's scale.
        """
        check_whole("participants", participants, 1, MAX_ANSWER_GRID // len(self.items))
        rng, (low, high) = np.random.default_rng(self.seed), self.study.scale
        answers = self._answers(self._predictor(model)(self._draw(model, participants, rng)), participants, noise, rng)
        table = self.items.iloc[np.tile(np.arange(len(self.items)), participants)].reset_index(drop=True)
        ids = [f"simulated-{number:0{len(str(participants))}}" for number in range(1, participants + 1)]
        table.insert(0, "participant", np.repeat(ids, len(self.items)))
        return table.assign(rating=(low + (high - low) * answers.ravel()).round(0 if high - low >= 5 else 2))

    def recover(self, participants: int, noise: float, experiments: int) -> Recovery:
        """Simulate experiments from each model in turn, and fit every model to each one's means.

        Within an experiment all participants share the true parameters and differ by noise alone.
        """
        check_whole("experiments", experiments, 2, 5_000)
        check_whole("participants", participants, 1, MAX_ANSWER_GRID // len(self.items))
        rng, names = np.random.default_rng(self.seed), list(self._searches)
        truths = {name: self._draw(name, experiments, rng) for name in names}
        expected = np.vstack([self._predictor(name)(values) for name, values in truths.items()])
        means = np.array([self._answers(truth, participants, noise, rng).mean(0) for truth in expected])
        origin = np.repeat(names, experiments)
        bics, rows = [], []
        for name, search in self._searches.items():
            values, predictor = search(means, "recovery"), search.predictor
            free = predictor.reach.any(1).sum()
            bics.append(scores.bic(scores.rmse(means, predictor(values)), len(self.items), free))
            for parameter, true, estimate in zip(
                predictor.names, truths[name].T, values[origin == name].T, strict=True
            ):
                rows += [[name, parameter, *pair] for pair in zip(true, estimate, strict=True)]
        best = [name if name in names else "tie" for name in scores.winners(np.column_stack(bics), names)]
        confusion = pd.crosstab(origin, best, normalize="index").reindex(index=names, columns=[*names, "tie"])
        return Recovery(
            pd.DataFrame(rows, columns=["model", "parameter", "true", "estimate"]),
            confusion.fillna(0).rename_axis(index="true model", columns="lowest BIC"),
        )
