"""Before there are data: how many people a study needs, and which design would need fewer."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import __version__
from analysis.errors import InputError, check_name
from analysis.models.interface import Array, Parameter
from analysis.rivals.baselines import CONSTANT_NAME
from workbench.fitting.design import Design
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.people import judge_ratings
from workbench.options import check_whole
from workbench.own_models import Models
from workbench.paths import checked_path
from workbench.planning import answers, power, search
from workbench.planning.known import known_design
from workbench.planning.saving import redesigned, save_study, without_data
from workbench.planning.simulator import Simulator
from workbench.progress import one_thread, progress
from workbench.reading.judgments import MAX_ANSWER_GRID, SIMULATED_ID
from workbench.reading.sources import Files
from workbench.reading.study import SOURCES, Study, load_study

MAX_EXPERIMENTS = 5_000
USUAL_CHANGE = 0.15


def _number(parameter: Parameter, value: Any) -> float:
    if np.ndim(value):
        raise InputError(f"{parameter.name} must be one number, not {value!r}.")
    return float(parameter.checked(value))


def _two_models(design: Design, true_model: str, rival: str) -> tuple[str, str]:
    """Those named or, by default, the first with a parameter of its own and the one after it."""
    names = [name for name in design.predictors if name != CONSTANT_NAME] or [CONSTANT_NAME]
    with_own = [name for name in names if design.predictors[name].own]
    true_model = design.predictor(true_model or (with_own or names[1:] or names)[0]).model.name
    if rival == true_model:
        raise InputError(f"Telling models apart takes two, but {rival} is named twice.")
    later = names[names.index(true_model) + 1 :] if true_model in names else []
    others = [name for name in (*later, *names, *design.predictors) if name != true_model]
    return true_model, design.predictor(rival).model.name if rival else next(iter(others), "")


class Plan:
    """A study's design, examined by simulation. Nothing here is data from people.

    Parameters
    ----------
    study, models, files
        As for `fit`. The questions are its [items], or else those in its data files, or else our suggestion.
    true_model, rival
        The model that people follow, and the one to rule out. By default, the first that has a parameter of its
        own, and the one after it.
    values
        The typical person's parameters, such as {"p_h": 0.7}. By default, the middle of each range.
    noise, spread, lapses
        The SD of one answer on the 0-1 scale; the SD of each parameter between people, as a share of its range;
        and the share of answers that go to the midpoint.
    items_each
        How many of the questions each person rates. By default, as many as in the data files, or else all.
    parameter, change, within_subjects
        For `people_for_change`: the parameter that differs between two conditions (by default the true model's
        first), by how much (by default .15), and whether the same people are in both.
    wanted_power
        The chance of success for which sample sizes are given.
    seed
        For the random numbers.

    Examples
    --------
    A sample size comes with the `people` needed, and the `curve` of power by size.

    >>> from analysis import DATA
    >>> plan = Plan(DATA / "examples" / "network.toml", models=["uncertainty", "constant"])
    >>> plan.people_to_tell().people < 20
    True
    >>> plan.simulate("uncertainty", participants=2).shape
    (54, 4)
    """

    source = SOURCES["simulated"]
    """What kind of data a plan's tables hold."""

    def __init__(
        self,
        study: str | PathLike[str] | Study,
        seed: int = 0,
        models: Models = (),
        *,
        files: Files = (),
        true_model: str = "",
        rival: str = "",
        values: Mapping[str, float] | None = None,
        noise: float = 0.15,
        spread: float = 0.15,
        lapses: float = 0.05,
        items_each: int = 0,
        parameter: str = "",
        change: float = 0,
        within_subjects: bool = False,
        wanted_power: float = 0.8,
    ) -> None:
        check_whole("seed", seed, 0, 2**63)
        if not isinstance(values or {}, Mapping) or not isinstance(within_subjects, bool):
            raise InputError('values is a dict such as {"p_h": 0.7}, and within_subjects is True or False.')
        study = load_study(study, models)
        self.known = known_design(study, files)
        design = Design(study, self.known.items)
        check_whole("items_each", items_each, 0, len(design.items))
        free = {p.name: p for predictor in design.predictors.values() for p in predictor.free}
        for name in values or {}:
            check_name("free parameter", name, free)
        self.simulator = Simulator(
            design,
            values={name: _number(free[name], value) for name, value in (values or {}).items()},
            noise=_number(Parameter("noise"), noise),
            spread=_number(Parameter("spread"), spread),
            lapses=_number(Parameter("lapses", 0, 0.5), lapses),
            items_each=min(items_each or self.known.items_each or len(design.items), len(design.items)),
        )
        self.seed = seed
        self.true_model, self.rival = _two_models(design, true_model, rival)
        self.wanted_power = _number(Parameter("power", 0.05, 0.99), wanted_power)
        self.within_subjects = within_subjects
        self.parameter = parameter or next(iter(design.predictors[self.true_model].names), "")
        self.change = _number(Parameter("change", -1e9, 1e9), change) or USUAL_CHANGE
        self.is_improved = False
        """Whether a search chose this design over the user's own."""
        self.is_searched = False
        self.bounds = study.task.bounds
        self._powers: dict[tuple[str, str], power.Power] = {}
        if parameter or change:
            self.two_centres()  # to refuse them now, and not after a long wait

    @property
    def design(self) -> Design:
        return self.simulator.design

    @property
    def study(self) -> Study:
        return self.design.study

    @property
    def items(self) -> pd.DataFrame:
        return self.design.items

    @property
    def labels(self) -> dict[str, str]:
        return self.design.labels

    @property
    def settings(self) -> str:
        """The models' unusual settings, for saved tables to state."""
        return unusual_settings(self.study, self.labels)

    def _check_questions(self) -> None:
        if self.known.problem:
            raise InputError(self.known.problem)

    def _both_models(self) -> tuple[str, str]:
        self._check_questions()
        if not self.rival:
            raise InputError(
                f"Telling models apart takes two, but only {self.true_model} is listed. Add a rival under `models`."
            )
        return self.true_model, self.rival

    @one_thread
    def _power(self, true_model: str, rival: str) -> power.Power:
        if (true_model, rival) not in self._powers:
            rng = np.random.default_rng(self.seed)
            self._powers[true_model, rival] = power.to_tell(self.simulator, true_model, rival, self.wanted_power, rng)
        return self._powers[true_model, rival]

    def people_to_tell(self, reverse: bool = False) -> power.Power:
        """How many people it takes to call the rival `worse`; in `reverse`, the two models swap roles."""
        first, second = self._both_models()
        return self._power(second, first) if reverse else self._power(first, second)

    def sample_sizes(self) -> pd.DataFrame:
        """A row for each of the two models being true, with the `people` needed; blank if no sample is enough."""
        first, second = (self.labels[model] for model in self._both_models())
        people = pd.array([self.people_to_tell(reverse).people for reverse in (False, True)], "Int64")
        return pd.DataFrame({"true model": [first, second], "ruled out": [second, first], "people": people})

    def answer(self) -> str:
        """Both sample sizes in words, since nobody knows which model is true."""
        first, second = self._both_models()
        needs = {pair: self._power(*pair) for pair in ((first, second), (second, first))}
        sizes = answers.sample_sizes(self.simulator, self.wanted_power, needs, self.is_searched)
        return f"{answers.KEEP}\n\n{sizes}" if self.is_searched and not self.is_improved else sizes

    def assumptions(self) -> str:
        """The design, and what is assumed about people."""
        sentences = [self.known.origin, self.study.task.description()]
        is_network = bool(self.study.networks)
        if is_network and self.has_cases and not self.study.task.teachable(self.items, self.bounds).all():
            most = self.bounds["cases"][1]
            sentences.append(f"No {most:g} cases or fewer can teach the answers to all its questions.")
        models = [model for model in (self.true_model, self.rival) if model]
        sentences += answers.about_people(self.simulator, models, self.known.scatter)
        if self.is_improved:
            sentences.append("This assumes that people's trust and noise do not change with what they are taught.")
        sentences.append(f"{len(self.labels)} models are compared.")
        return " ".join([*sentences, *self.design.notes])

    def item_names(self) -> list[str]:
        """For each of the `items`, its name in the saved study file."""
        study = redesigned(self.study, {}, self.items)
        names = {key: name for name, item in reversed(study.items.items()) for key in study.task.candidates([item])}
        return [names[key] for key in self.items.itertuples(index=False, name=None)]

    @property
    def has_cases(self) -> bool:
        """False if some of a network's values are free."""
        return all(section.is_taught for section in self.study.networks.values())

    def cases(self) -> pd.DataFrame:
        """A row for each case to show, with a 0/1 column for each variable. Shuffle them for each participant."""
        return self.study.task.cases(self.items, self.bounds)

    @one_thread
    def improved(self, questions: int | None = None, bounds: Mapping[str, Any] | None = None) -> "Plan":
        """The plan for the best design that a search finds for telling the two models apart, whichever is true.

        The present design competes too, unless `questions` or `bounds` rule it out. If it wins, `answer` says so.

        Parameters
        ----------
        questions
            How many to ask. By default, a network keeps its queries, and a 2x2 study its number of items.
        bounds
            What people can be taught. For networks the default is {"c": (.1, .9), "m": (.3, .9), "b": (.1, .5),
            "cases": (16, 40)}. For 2x2 tables it is {"cases": (8, 40)}, the cases in one table.
        """
        if questions is not None:
            check_whole("questions", questions, 2, search.MOST_CANDIDATES)
        limits = search.checked_bounds(self.study.task.bounds, bounds)
        found, served = search.finalists(self.simulator, self._both_models(), questions, limits)
        plans = [self._with_design(finalist) for finalist in found]
        given = {name: limits[name] for name in bounds or {}}
        if questions in (None, len(self.items)) and self.study.task.is_within(self.items, given):
            plans.insert(0, copy(self))  # first, so that it wins a tie
            plans[0].is_improved = False

        best = plans[0]
        for plan in progress("Simulating designs", plans[1:]):
            to_beat = max(best._cost(*direction) for direction in served)
            # The harder direction counts, so one that is no better settles it.
            if all(plan._cost(*direction) < to_beat for direction in served):
                best = plan
        best.is_searched, best.bounds = True, limits
        return best

    def _cost(self, true_model: str, rival: str) -> tuple[int, float]:
        """The people needed; or, if there are never enough, how far the power falls short."""
        needed = self._power(true_model, rival)
        return needed.people or power.MOST_PEOPLE + 1, round(1 - needed.curve.iloc[-1], 2)

    def _with_design(self, finalist: search.Finalist) -> "Plan":
        """The same assumptions about people, for another design."""
        study = without_data(redesigned(self.study, *finalist))
        design = Design(study, finalist.items.reset_index(drop=True))
        rates_all = self.simulator.items_each == len(self.items)
        items_each = len(design.items) if rates_all else min(self.simulator.items_each, len(design.items))
        plan = copy(self)
        plan.simulator = replace(self.simulator, design=design, items_each=items_each)
        origin = "The design is the best that a search found."
        if dropped := [name for name in self.study.items if name not in study.items]:
            origin += f" Take these questions out of your survey: {', '.join(dropped)}."
        plan.known = self.known._replace(origin=origin)
        plan.is_improved = True
        plan._powers = {}
        return plan

    def save(self, path: str | PathLike[str]) -> list[Path]:
        """Write the study file, ready for `fit`, and NAME_cases.csv beside it. Nothing is ever overwritten.

        Comments at the top of the study file record what a preregistration needs. Returns the files.
        """
        notes = [f"Planned by simulation with bayesian-causal-reasoning {__version__}, and the seed {self.seed}."]
        if self.rival:
            notes += [f"The two models: {self.true_model} and {self.rival}.", *self.answer().split("\n\n")]
        notes += [self.assumptions(), f"The models compared: {', '.join(self.labels)}."]
        study = without_data(redesigned(self.study, {}, self.items))
        cases = self.cases() if self.has_cases else None
        return save_study(study, notes, cases, checked_path("The study file", path))

    def two_centres(self) -> list[Array]:
        """Two conditions, in which `parameter` lies half of `change` below and above its typical value."""
        truth = self.design.predictor(self.true_model)
        if not truth.free:
            raise InputError(
                f"{truth.label} has no free parameter that could differ between conditions. Choose another "
                'true_model, or set one "free" under [parameters].'
            )
        check_name(f"parameter of {self.true_model}", self.parameter, truth.names)
        varied = truth.free[truth.names.index(self.parameter)]
        typical = self.simulator.typical(self.true_model)[self.parameter]
        ends = typical + self.change * np.array([-0.5, 0.5])
        if not varied.low <= ends.min() <= ends.max() <= varied.high:
            raise InputError(f"A change of {self.change:g} about {typical:g} takes {self.parameter} out of its range.")
        return [self.simulator.centre(self.true_model, **{self.parameter: end}) for end in ends]

    @one_thread
    def people_for_change(self) -> tuple[power.Power, power.Power]:
        """How many people a condition it takes to find the change as rated, and in both readings (`differs`)."""
        self._check_questions()
        given = self.simulator, self.true_model, self.parameter, self.two_centres(), self.within_subjects
        return power.for_change(*given, self.wanted_power, np.random.default_rng(self.seed))

    def change_in_words(self, as_rated: power.Power, in_both: power.Power) -> str:
        """What `people_for_change` found, as sentences."""
        return answers.change(self.parameter, self.change, self.within_subjects, self.wanted_power, as_rated, in_both)

    def simulate(self, model: str, participants: int) -> pd.DataFrame:
        """A table that `fit` can read, with a row for each rating by so many simulated participants, none reversed."""
        check_whole("participants", participants, 1, MAX_ANSWER_GRID // len(self.items))
        ratings = self.simulator.sample(model, participants, np.random.default_rng(self.seed))
        low, high = self.study.scale
        ids = [f"{SIMULATED_ID}{number:0{len(str(participants))}}" for number in range(1, participants + 1)]
        table = pd.DataFrame({"participant": ids}).merge(self.items, how="cross")
        return table.assign(rating=(low + (high - low) * ratings.ravel()).round(9)).dropna(ignore_index=True)

    def predictions(self) -> pd.DataFrame:
        """The items, with a column for each model at its typical values."""
        table = self.items.copy()
        for name, predictor in self.design.predictors.items():
            table[name] = predictor(predictor.values_at(self.simulator.centre(name)[None]))[0]
        return table

    @one_thread
    def telling_items(self, first: str, second: str) -> pd.DataFrame:
        """The items by `gap`: how far apart two models stay when each is fitted to mimic the other.

        A model cannot be told from a wider one that contains it, so each item takes the larger direction.
        """
        rng = np.random.default_rng(self.seed)
        gaps = []
        for true, mimic in ((first, second), (second, first)):
            predictor = self.design.predictor(true)
            centre = self.simulator.centre(true)
            truth = predictor(predictor.values_at(rng.normal(centre, self.simulator.spread, (20, len(centre)))))
            imitation = self.design.predictor(mimic)(self.design.search(mimic)(truth).values)
            gaps.append(np.abs(truth - imitation).mean(axis=0))
        table = self.items.assign(gap=np.max(gaps, axis=0).round(4))
        return table.sort_values("gap", ascending=False, kind="stable", ignore_index=True)

    @one_thread
    def judge(self, ratings: Array) -> pd.DataFrame:
        """The comparison that `fit` gives for these ratings: people by items, on the 0-1 scale."""
        return judge_ratings(self.design, ratings)

    def recover(self, participants: int, experiments: int) -> pd.DataFrame:
        """Simulate experiments from each model in turn, and count the verdicts that every model gets."""
        fewest = max(2, self.simulator.people_per_round)
        check_whole("participants", participants, fewest, MAX_ANSWER_GRID // len(self.items))
        check_whole("experiments", experiments, 1, MAX_EXPERIMENTS)
        rng = np.random.default_rng(self.seed)
        verdicts = []
        for true in progress("Simulating", list(self.labels) * experiments):
            verdicts.append(self.judge(self.simulator.sample(true, participants, rng)).assign(true_model=true))
        return pd.concat(verdicts).groupby(["true_model", "model", "verdict"]).size().unstack(fill_value=0)
