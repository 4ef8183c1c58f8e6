"""Before there are data: what the models predict, what tells them apart, and what a sample would show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from analysis.errors import InputError, check_whole, suggest
from analysis.models.interface import Array
from workbench import scores
from workbench.fitting.comparison import BEST, WORSE, compare_populations, difference
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.population.estimation import PopulationFit, fit_populations
from workbench.fitting.population.points import Points
from workbench.fitting.predictor import Predictor, predictors
from workbench.fitting.search import Search
from workbench.fitting.simulation import People, as_answers
from workbench.progress import progress
from workbench.reading.items import item_table
from workbench.reading.judgments import MAX_ANSWER_GRID
from workbench.reading.own_models import Models
from workbench.reading.study import Study, load_study

TYPICAL = (0.15, 0.85)
"""Simulated populations centre on this part of each range, since at its ends the models coincide."""
_DRAWS = 20


@dataclass
class Recovery:
    """Simulated experiments, judged as real ones would be."""

    verdicts: pd.DataFrame
    """A row per experiment and model: the `true_model`, the `model` and its `verdict`."""
    parameters: pd.DataFrame
    """A row per experiment and parameter of the true model: the population's `true` mean, its `estimate`, and
    whether the interval `covers` it."""

    def shares(self, verdict: str) -> pd.DataFrame:
        """The share of each true model's experiments (rows) in which each model (columns) gets this verdict."""
        names = self.verdicts["true_model"].unique()
        given = self.verdicts.assign(share=self.verdicts["verdict"] == verdict)
        return given.pivot_table("share", "true_model", "model").loc[names, names]

    @property
    def confusion(self) -> pd.DataFrame:
        return self.shares(BEST)

    def summary(self) -> pd.DataFrame:
        rows = []
        for (model, parameter), runs in self.parameters.groupby(["model", "parameter"], sort=False):
            true, estimate = runs["true"].to_numpy(), runs["estimate"].to_numpy()
            errors = (estimate - true).mean(), float(scores.rmse(estimate, true))
            rows.append([model, parameter, float(scores.correlation(estimate, true)), *errors, runs["covers"].mean()])
        return pd.DataFrame(rows, columns=["model", "parameter", "r", "bias", "rmse", "coverage"])


class Plan:
    """A study's design, examined by simulation. Nothing here is data from people."""

    def __init__(self, study: str | PathLike[str] | Study, seed: int = 0, models: Models = ()) -> None:
        check_whole("seed", seed, 0, 2**63)
        self.study, self.seed = load_study(study, models), seed
        items = item_table(self.study.task, self.study.task.candidates(list(self.study.items.values())))[0]
        self.predictors, kept, self.notes = predictors(self.study, items)
        self.items = items[kept].reset_index(drop=True)
        self.labels = {name: predictor.label for name, predictor in self.predictors.items()}
        self.settings = unusual_settings(self.study, self.predictors)

    @cached_property
    def _searches(self) -> dict[str, Search]:
        return {name: Search(predictor) for name, predictor in self.predictors.items()}

    @cached_property
    def _points(self) -> dict[str, Points]:
        return {name: Points.spread_evenly(predictor) for name, predictor in self.predictors.items()}

    def _predictor(self, model: str) -> Predictor:
        if model not in self.predictors:
            raise InputError(f"This plan has no model {model!r}. {suggest(model, self.predictors)}")
        return self.predictors[model]

    def _centres(self, model: str, count: int, rng: np.random.Generator) -> Array:
        return rng.uniform(*TYPICAL, (count, len(self._predictor(model).free)))

    def middle_values_text(self) -> str:
        """The parameter values that `predictions` uses."""
        values = {name: v for p in self.predictors.values() for name, v in zip(p.names, p.middle[0], strict=True)}
        return ", ".join(f"{name} = {value:.2g}" for name, value in values.items()) or "none is free"

    def predictions(self) -> pd.DataFrame:
        """The items, with a column for each model at the middle of its parameters' ranges."""
        return self.items.join(pd.DataFrame({name: p(p.middle)[0] for name, p in self.predictors.items()}))

    def telling_items(self, first: str, second: str) -> pd.DataFrame:
        """The items by `gap`: how far apart the two models stay when each is fitted to mimic the other.

        A model cannot be told from a wider one that contains it, so each item takes the larger direction.
        """
        rng, gaps = np.random.default_rng(self.seed), []
        for true, mimic in ((first, second), (second, first)):
            truth = self._predictor(true)(self._predictor(true).spread(self._centres(true, _DRAWS, rng)))
            gaps.append(np.abs(truth - self._predictor(mimic)(self._searches[mimic](truth))).mean(0))
        table = self.items.assign(gap=np.max(gaps, axis=0).round(4))
        return table.sort_values("gap", ascending=False, kind="stable", ignore_index=True)

    def most_telling(self, count: int = 3) -> pd.DataFrame:
        """The `count` most telling items for each pair of models."""
        pairs = {pair: self.telling_items(*pair).head(count) for pair in combinations(self.predictors, 2)}
        if not pairs:
            raise InputError("Telling models apart takes two. List more under `models` in the study file.")
        return pd.concat(pairs, names=["model", "rival"]).reset_index(["model", "rival"]).reset_index(drop=True)

    def _rate(self, model: str, shares: Array, people: People, rng: np.random.Generator) -> Array:
        return people.rate(self._predictor(model), shares, self.study.scale, rng)

    def _fit(self, ratings: Array, models: Sequence[str]) -> dict[str, PopulationFit]:
        answers = as_answers(ratings, self.study.scale)
        return {model: fit_populations([(answers, self._points[model])])[0] for model in models}

    def _runs(self, cases: Sequence[Any], sizes: Sequence[int], experiments: int) -> Iterator[tuple[Any, int]]:
        check_whole("experiments", experiments, 2, 5_000)
        for size in sizes:
            check_whole("participants", size, 1, MAX_ANSWER_GRID // len(self.items))
        with progress("Simulating", len(cases) * len(sizes) * experiments) as bar:
            for _, case, size in product(range(experiments), cases, sizes):
                yield case, size
                bar.update()

    def simulate(self, model: str, participants: int, noise: float = 0.15, **differences: float) -> pd.DataFrame:
        """A long table of ratings by simulated participants. `People` describes `noise`, `spread` and `lapses`."""
        check_whole("participants", participants, 1, MAX_ANSWER_GRID // len(self.items))
        rng, (low, high), people = np.random.default_rng(self.seed), self.study.scale, People(noise, **differences)
        ratings = self._rate(model, people.draw_shares(self._centres(model, 1, rng)[0], participants, rng), people, rng)
        table = self.items.iloc[np.tile(np.arange(len(self.items)), participants)].reset_index(drop=True)
        ids = [f"simulated-{number:0{len(str(participants))}}" for number in range(1, participants + 1)]
        table.insert(0, "participant", np.repeat(ids, len(self.items)))
        return table.assign(rating=(low + (high - low) * ratings.ravel()).round(9))

    def recover(self, participants: int, noise: float, experiments: int, **differences: float) -> Recovery:
        """Simulate experiments from each model in turn, and give each one the verdict of `fit`."""
        rng, people, names = np.random.default_rng(self.seed), People(noise, **differences), list(self.predictors)
        verdicts, rows = [], []
        for true, _ in self._runs(names, [participants], experiments):
            predictor, centre = self.predictors[true], self._centres(true, 1, rng)[0]
            ratings = self._rate(true, people.draw_shares(centre, participants, rng), people, rng)
            fits = self._fit(ratings, names)
            verdicts.append(compare_populations(fits, ratings.size)[["model", "verdict"]].assign(true_model=true))
            means = predictor.spread(people.draw_shares(centre, 20_000, rng).clip(0, 1)).mean(0)
            found = fits[true].estimates
            covers = np.abs(found.mean - means) <= found.margin()
            rows += [[true, *row] for row in zip(predictor.names, means, found.mean, covers, strict=True)]
        return Recovery(
            pd.concat(verdicts), pd.DataFrame(rows, columns=["model", "parameter", "true", "estimate", "covers"])
        )

    def choices(self, true: str = "", rival: str = "", parameter: str = "") -> tuple[str, str, str]:
        """Fill in those not given: the first model with a parameter of its own, the next model, and that parameter."""
        names = list(self.predictors)
        true = true or max(names, key=lambda name: self.predictors[name].own > 0)
        parameter = parameter or next(iter(self._predictor(true).names), "")
        rival = self._predictor(rival or names[(names.index(true) + 1) % len(names)]).model.name
        return true, rival, parameter

    def power_to_tell(
        self, true: str, rival: str, sizes: Sequence[int], experiments: int, people: People
    ) -> pd.DataFrame:
        """For each number of participants: how often `rival` is called worse when people follow `true`."""
        rng, outcomes = np.random.default_rng(self.seed), []
        if self._predictor(true) is self._predictor(rival):
            raise InputError(f"Telling models apart takes two, but {true} is named twice.")
        for _, size in self._runs([None], sizes, experiments):
            ratings = self._rate(true, people.draw_shares(self._centres(true, 1, rng)[0], size, rng), people, rng)
            verdicts = compare_populations(self._fit(ratings, [true, rival]), ratings.size).set_index("model")
            outcomes.append((size, verdicts.loc[rival, "verdict"] == WORSE))
        return _power(outcomes)

    def power_for_change(
        self,
        model: str,
        parameter: str,
        change: float,
        sizes: Sequence[int],
        experiments: int,
        people: People,
        within: bool = False,
    ) -> pd.DataFrame:
        """For each number of participants a condition: how often the contrast's interval lies on the side of `change`.

        The two conditions' centres are `change` apart, about the middle of the range. Within subjects, a person's
        parameters in the two correlate .5. With no change, the power is the rate of false alarms.
        """
        rng, predictor, outcomes = np.random.default_rng(self.seed), self._predictor(model), []
        if parameter not in predictor.names:
            raise InputError(f"{model} has no free parameter {parameter!r}. {suggest(parameter, predictor.names)}")
        column, shares = predictor.names.index(parameter), np.linspace(0, 1, 1001)
        varied = predictor.free[column]
        ends = varied.checked((varied.low + varied.high) / 2 + np.array([-change, change]) / 2)
        for _, size in self._runs([None], sizes, experiments):
            centre, conditions = self._centres(model, 1, rng)[0], []
            own = people.draw_shares(0 * centre, size, rng)
            for end in np.interp(ends, varied.spread(shares), shares):
                centre[column], fresh = end, people.draw_shares(0 * centre, size, rng)
                ratings = self._rate(model, centre + ((own + fresh) / 2**0.5 if within else fresh), people, rng)
                conditions.append((as_answers(ratings, self.study.scale), self._points[model]))
            who = pd.RangeIndex(size), pd.RangeIndex(size) + (0 if within else size)
            first, second = fit_populations(conditions)
            gap, margin = difference(first.estimates, second.estimates, who, (column, column))
            outcomes.append((size, abs(gap) > margin and gap * change >= 0))
        return _power(outcomes)


def _power(outcomes: list[tuple[int, bool]]) -> pd.DataFrame:
    """The share of successes at each size, with Wilson's 95% interval."""
    rows = []
    for size, runs in pd.DataFrame(outcomes, columns=["size", "success"]).groupby("size")["success"]:
        rows.append(
            [size, runs.mean(), *binomtest(int(runs.sum()), len(runs)).proportion_ci(method="wilson"), len(runs)]
        )
    return pd.DataFrame(rows, columns=["participants", "power", "low", "high", "experiments"])
