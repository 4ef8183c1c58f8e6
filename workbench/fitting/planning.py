"""Before there are data: how many people a study needs, and which questions tell the models apart."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError, check_name, check_whole
from analysis.models.interface import Array, Parameter
from workbench.fitting import power
from workbench.fitting.contrasts import pulled_estimates
from workbench.fitting.design import Design
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.population import add_pull, fit_population
from workbench.fitting.verdict import judge_people
from workbench.own_models import Models
from workbench.progress import one_thread, progress
from workbench.reading.answers import item_table
from workbench.reading.judgments import MAX_ANSWER_GRID
from workbench.reading.study import Study, load_study

USUAL_VALUES = {"m": 0.75, "b": 0.2}
"""For a free m and b, the middle of the range would be a network with hardly any links."""
NOISE_SPREAD = 0.3
"""The SD, over people, of the log of their noise."""
MAX_EXPERIMENTS, MAX_PARTICIPANTS = 5_000, 100_000
Rng = np.random.Generator


class Plan:
    """A study's design, examined by simulation. Nothing here is data from people.

    Parameters
    ----------
    study, models
        As for `fit`. The study needs no data. Its [items] are the design; without them, every query is asked.
    true_model, rival
        The model that people follow, and the one to rule out. By default, the first that has a parameter of its
        own, and the one after it.
    values
        The typical person's parameters, such as {"p_h": 0.7}. By default, the middle of each range.
    noise, spread, lapses
        The SD of one answer on the 0-1 scale; the SD of each parameter between people, as a share of its range;
        and the share of answers that go to the midpoint.
    parameter, change, within_subjects
        The parameter that differs between two conditions (by default the true model's first), by how much, and
        whether the same people are in both.
    wanted_power
        The chance of success for which sample sizes are given.
    seed
        For the random numbers.

    Examples
    --------
    A sample size comes with the `people` needed, and the `curve` of power by size. The other methods give DataFrames.

    >>> from analysis import DATA
    >>> plan = Plan(DATA / "examples" / "network.toml", rival="constant")
    >>> plan.people_to_tell().people < 20
    True
    >>> as_rated, in_both_readings = plan.people_for_change()
    >>> as_rated.people < in_both_readings.people
    True
    >>> plan.simulate("uncertainty", participants=2).shape
    (54, 4)
    >>> plan.telling_items("uncertainty", "shrinkage").columns.tolist()
    ['structure', 'query', 'gap']
    """

    def __init__(
        self,
        study: str | PathLike[str] | Study,
        seed: int = 0,
        models: Models = (),
        *,
        true_model: str = "",
        rival: str = "",
        values: Mapping[str, float] | None = None,
        noise: float = 0.15,
        spread: float = 0.15,
        lapses: float = 0.05,
        parameter: str = "",
        change: float = 0.15,
        within_subjects: bool = False,
        wanted_power: float = 0.8,
    ) -> None:
        check_whole("seed", seed, 0, 2**63)
        self.study, self.seed, self.within_subjects = load_study(study, models), seed, within_subjects
        task = self.study.task
        self.design = design = Design(self.study, item_table(task, task.candidates(list(self.study.items.values())))[0])
        self.items, self.labels = design.items, design.labels
        self.settings = unusual_settings(self.study, design.labels)
        self.noise, self.spread = _number(Parameter("noise"), noise), _number(Parameter("spread"), spread)
        self.wanted_power = _number(Parameter("power", 0.05, 0.99), wanted_power)
        self.lapses = _number(Parameter("lapses", 0, 0.5), lapses)
        if not isinstance(values or {}, Mapping) or not isinstance(within_subjects, bool):
            raise InputError('values is a dict such as {"p_h": 0.7}, and within_subjects is True or False.')
        free = {p.name: p for predictor in design.predictors.values() for p in predictor.free}
        for name in values or {}:
            check_name("free parameter", name, free)
        self.values = {name: _number(free[name], value) for name, value in (values or {}).items()}

        names = list(design.predictors)
        with_own = [name for name in names if design.predictors[name].own and name != "constant"]
        self.true_model = true_model or (with_own or names[1:] or names)[0]
        truth = design.predictor(self.true_model)
        others = [*names[names.index(self.true_model) + 1 :], *names]
        self.rival = design.predictor(rival or next((n for n in others if n != "constant"), others[0])).model.name
        if rival == self.true_model:
            raise InputError(f"Telling models apart takes two, but {rival} is named twice.")
        self.parameter, self.change = parameter or next(iter(truth.names), ""), change
        if self.parameter:
            check_name(f"parameter of {self.true_model}", self.parameter, truth.names)
            self.change = _number(Parameter("change", -1e9, 1e9), change)
            self._two_centres()

    def typical(self, model: str) -> dict[str, float]:
        """The free parameters of a typical person who follows this model."""
        predictor = self.design.predictor(model)
        usual = {name: USUAL_VALUES.get(name.split("[")[0].split(".")[-1]) for name in predictor.names[predictor.own :]}
        middle = dict(zip(predictor.names, predictor.middle[0].tolist(), strict=True))
        return {name: self.values.get(name, usual.get(name) or value) for name, value in middle.items()}

    def _centre(self, model: str, **replaced: float) -> Array:
        """The typical values, as positions in their ranges."""
        values, grid = self.typical(model) | replaced, np.linspace(0, 1, 1001)
        return np.array([np.interp(values[p.name], p.spread(grid), grid) for p in self.design.predictor(model).free])

    def _two_centres(self) -> list[Array]:
        """Two conditions, in which `parameter` lies half of `change` below and above its typical value."""
        truth, typical = self.design.predictor(self.true_model), self.typical(self.true_model)[self.parameter]
        varied, ends = truth.free[truth.names.index(self.parameter)], typical + self.change * np.array([-0.5, 0.5])
        if not varied.low <= ends.min() <= ends.max() <= varied.high:
            raise InputError(f"A change of {self.change:g} about {typical:g} takes {self.parameter} out of its range.")
        return [self._centre(self.true_model, **{self.parameter: end}) for end in ends]

    def _ratings(self, model: str, positions: Array, rng: Rng) -> Array:
        """People by items, on the 0-1 scale. Ratings are whole numbers, or hundredths of a scale that is too short."""
        predictor, span = self.design.predictor(model), self.study.scale[1] - self.study.scale[0]
        predictions, each = predictor(predictor.spread(positions)), (len(positions), 1)
        ratings = rng.normal(predictions, self.noise * rng.lognormal(0, NOISE_SPREAD, each)).clip(0, 1)
        ratings[rng.random(ratings.shape) < rng.uniform(0, 2 * self.lapses, each)] = 0.5
        steps = span if span >= 2 and span.is_integer() else 100
        return np.round(ratings * steps) / steps

    def sample(self, model: str, people: int, rng: Rng) -> Array:
        """The ratings of new people who follow this model, as rows by items on the 0-1 scale."""
        centre = self._centre(model)
        return self._ratings(model, rng.normal(centre, self.spread, (people, len(centre))), rng)

    def simulate(self, model: str, participants: int) -> pd.DataFrame:
        """A table that `fit` can read, with a row for each rating by so many simulated participants."""
        check_whole("participants", participants, 1, MAX_ANSWER_GRID // len(self.items))
        ratings, (low, high) = self.sample(model, participants, np.random.default_rng(self.seed)), self.study.scale
        ids = [f"simulated-{number:0{len(str(participants))}}" for number in range(1, participants + 1)]
        table = pd.DataFrame({"participant": ids}).merge(self.items, how="cross")
        return table.assign(rating=(low + (high - low) * ratings.ravel()).round(9))

    def two_conditions(self, people: int, seed: Any) -> list[Array]:
        """Ratings in both conditions. Within subjects, a person's parameters in the two correlate .5."""
        rng, centres = np.random.default_rng(seed), self._two_centres()
        shared, *own = rng.normal(0, self.spread, (3, people, len(centres[0])))
        deviations = [(shared + each) / np.sqrt(2) if self.within_subjects else each for each in own]
        return [self._ratings(self.true_model, c + d, rng) for c, d in zip(centres, deviations, strict=True)]

    @one_thread
    def people_to_tell(self) -> power.Power:
        """How many people it takes to call the rival `worse`, with the wanted power."""
        rng, fits = np.random.default_rng(self.seed), []
        ratings = self.sample(self.true_model, power.FITTED_PEOPLE, rng)
        for model in (self.true_model, self.rival):
            fits.append(fit_population(self.design.predictor(model), ratings))
            fits.append(add_pull(fits[-1], ratings))
        models, items = len(self.labels), len(self.items)
        return power.to_tell(
            fits, lambda people: self.sample(self.true_model, people, rng), models, items, self.wanted_power, rng
        )

    @one_thread
    def people_for_change(self) -> tuple[power.Power, power.Power]:
        """How many people a condition it takes to find the change as rated, and in both readings (`differs`)."""
        predictor, rng = self.design.predictor(self.true_model), np.random.default_rng(self.seed)
        column, search = predictor.names.index(self.parameter), self.design.search(self.true_model, pull=True)

        def both_readings(ratings: Array) -> tuple[Array, Array]:
            """One condition's two estimates, and each person's influence on them."""
            rated = fit_population(predictor, ratings[: power.FITTED_PEOPLE])
            pulled = pulled_estimates(search, pd.DataFrame(ratings))
            influence = pulled.influence[: power.FITTED_PEOPLE, search.predictor.names.index(self.parameter)]
            estimates = [rated.mean[column], pulled.values[self.parameter]]
            return np.array(estimates), np.column_stack([rated.influence[:, column], influence])

        # Twins, with the same deviations and the same noise in both conditions, give the expected difference.
        deviations = rng.normal(0, self.spread, (power.TWINS, len(predictor.free)))
        low, high = (
            both_readings(self._ratings(self.true_model, centre + deviations, np.random.default_rng([self.seed, 1])))[0]
            for centre in self._two_centres()
        )
        first, second = (both_readings(each)[1] for each in self.two_conditions(power.FITTED_PEOPLE, [self.seed, 2]))
        contributions = high - low + power.FITTED_PEOPLE * (second - first)
        return power.for_change(np.sign(self.change) * contributions, self.wanted_power, rng)

    def predictions(self) -> pd.DataFrame:
        """The items, with a column for each model at its typical values."""
        predictors = self.design.predictors.items()
        return self.items.assign(**{name: p(p.spread(self._centre(name)[None]))[0] for name, p in predictors})

    @one_thread
    def telling_items(self, first: str, second: str) -> pd.DataFrame:
        """The items by `gap`: how far apart two models stay when each is fitted to mimic the other.

        A model cannot be told from a wider one that contains it, so each item takes the larger direction.
        """
        rng, gaps = np.random.default_rng(self.seed), []
        for true, mimic in ((first, second), (second, first)):
            predictor, search, centre = self.design.predictor(true), self.design.search(mimic), self._centre(true)
            truth = predictor(predictor.spread(rng.normal(centre, self.spread, (20, len(centre)))))
            gaps.append(np.abs(truth - search.predictor(search(truth))).mean(axis=0))
        table = self.items.assign(gap=np.max(gaps, axis=0).round(4))
        return table.sort_values("gap", ascending=False, kind="stable", ignore_index=True)

    @one_thread
    def judge(self, ratings: Array) -> pd.DataFrame:
        """The comparison that `fit` gives for a `sample`."""
        rated = {name: fit_population(self.design.predictors[name], ratings) for name in self.design.simplest_first}
        return judge_people(rated, {name: add_pull(fit, ratings) for name, fit in rated.items()}, ratings.size)

    def recover(self, participants: int, experiments: int) -> pd.DataFrame:
        """Simulate experiments from each model in turn, and count the verdicts that every model gets."""
        check_whole("participants", participants, 2, MAX_ANSWER_GRID // len(self.items))
        check_whole("experiments", experiments, 1, MAX_EXPERIMENTS)
        rng, verdicts = np.random.default_rng(self.seed), []
        for true in progress("Simulating", list(self.labels) * experiments):
            verdicts.append(self.judge(self.sample(true, participants, rng)).assign(true_model=true))
        return pd.concat(verdicts).groupby(["true_model", "model", "verdict"]).size().unstack(fill_value=0)


def check_simulations(sizes: Any, participants: Any, experiments: Any) -> None:
    """Refuse, before anything is simulated, the planning notebook's settings that `Plan` does not take."""
    if not isinstance(sizes, list) or not sizes:
        raise InputError(f"sizes must be a list of numbers of participants, such as [20, 40], not {sizes!r}.")
    for size in sizes:
        check_whole("Each of the sizes", size, 2, power.MOST_PEOPLE)
    check_whole("participants", participants, 2, MAX_PARTICIPANTS)
    check_whole("experiments", experiments, 0, MAX_EXPERIMENTS)


def _number(parameter: Parameter, value: Any) -> float:
    if np.ndim(value):
        raise InputError(f"{parameter.name} must be one number, not {value!r}.")
    return float(parameter.checked(value))
