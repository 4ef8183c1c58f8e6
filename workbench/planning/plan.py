"""Before there are data: how many people a study needs, and which design would need fewer."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.errors import InputError, check_name
from analysis.models.interface import Array, Parameter
from analysis.rivals.baselines import CONSTANT_NAME
from workbench.fitting.design import Design
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.people import judge_ratings
from workbench.fitting.scores import scatter
from workbench.options import check_whole
from workbench.own_models import Models
from workbench.paths import checked_path, matches
from workbench.planning import answers, power, search
from workbench.planning.saving import save_study
from workbench.planning.simulator import Simulator
from workbench.progress import one_thread, progress
from workbench.reading.items import item_table
from workbench.reading.judgments import MAX_ANSWER_GRID
from workbench.reading.study import SOURCES, Study, load_study
from workbench.reading.trials import read_judgments

MAX_EXPERIMENTS = 5_000
USUAL_CHANGE = 0.15


def _number(parameter: Parameter, value: Any) -> float:
    if np.ndim(value):
        raise InputError(f"{parameter.name} must be one number, not {value!r}.")
    return float(parameter.checked(value))


class _Known(NamedTuple):
    """What a study says about its own design. Without raw data, the last two are 0."""

    items: pd.DataFrame
    origin: str
    items_each: int = 0
    scatter: float = 0
    """The typical SD between people's ratings of one item."""


def _known(study: Study) -> _Known:
    task = study.task
    items = item_table(task, task.candidates(list(study.items.values())))[0]
    known = _Known(items, "The questions are our suggestion, since the study has neither [items] nor data files.")
    if study.items:
        known = _Known(items, "The questions are those under [items].")
    if not any(matches(Path(name)) for name in study.files):
        return known
    try:
        data = read_judgments(study)
    except InputError:
        if study.items:  # they are the design, whatever a pilot's files hold
            return known
        raise
    if not study.items:
        known = _Known(
            data.items.drop_duplicates(ignore_index=True), "The questions are those in the study's data files."
        )
    if not data.has_group:
        return known
    answers_each = data.table.groupby(["condition", "participant"], observed=True).size()
    share_rated = answers_each.median() / len(data.items)
    return known._replace(items_each=max(1, round(share_rated * len(known.items))), scatter=scatter(data.means))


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
    study, models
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
        self.known = _known(study)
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

    def _both_models(self) -> tuple[str, str]:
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
        return answers.sample_sizes(self)

    def assumptions(self) -> str:
        """The design, and what is assumed about people."""
        return answers.assumptions(self)

    @one_thread
    def improved(self, questions: int | None = None, bounds: Mapping[str, Any] | None = None) -> "Plan":
        """The plan for the best design that a search finds for telling the two models apart, whichever is true.

        Parameters
        ----------
        questions
            How many to ask. By default, a network keeps its queries, and a 2x2 study its number of items.
        bounds
            What people can be taught. For networks the default is {"c": (.1, .9), "m": (.3, .9), "b": (.1, .5)}.
            For 2x2 tables it is {"cases": (8, 40)}, the cases in one table.
        """
        if questions is not None:
            check_whole("questions", questions, 2, search.MOST_CANDIDATES)
        limits = search.checked_bounds(self.study.task.bounds, bounds)
        studies, served = search.finalists(self.simulator, self._both_models(), questions, limits)
        plans = [self._with_study(study) for study in studies]

        def merit(plan: Plan) -> tuple[int, float]:
            """The people whom the harder direction needs; or, if there are never enough, the power that it reaches."""
            needs = [plan._power(*direction) for direction in served]
            people = max(need.people or power.MOST_PEOPLE + 1 for need in needs)
            return people, -min(round(need.curve.iloc[-1], 2) for need in needs)

        return min(progress("Simulating designs", plans), key=merit)

    def _with_study(self, study: Study) -> "Plan":
        """The same assumptions about people, for another design."""
        design = Design(study, _known(study).items)
        rates_all = self.simulator.items_each == len(self.items)
        items_each = len(design.items) if rates_all else min(self.simulator.items_each, len(design.items))
        plan = copy(self)
        plan.simulator = replace(self.simulator, design=design, items_each=items_each)
        plan.known = self.known._replace(origin="The design is the best that a search found.")
        plan.is_improved = True
        plan._powers = {}
        return plan

    def save(self, path: str | PathLike[str]) -> None:
        """Write the design as a study file with its [items], ready for `fit`. Nothing is ever overwritten."""
        save_study(self.study, self.items, checked_path("The study file", path))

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
        given = self.simulator, self.true_model, self.parameter, self.two_centres(), self.within_subjects
        return power.for_change(*given, self.wanted_power, np.random.default_rng(self.seed))

    def change_in_words(self, as_rated: power.Power, in_both: power.Power) -> str:
        """What `people_for_change` found, as sentences."""
        return answers.change(self, as_rated, in_both)

    def simulate(self, model: str, participants: int) -> pd.DataFrame:
        """A table that `fit` can read, with a row for each rating by so many simulated participants."""
        check_whole("participants", participants, 1, MAX_ANSWER_GRID // len(self.items))
        ratings = self.simulator.sample(model, participants, np.random.default_rng(self.seed))
        low, high = self.study.scale
        ids = [f"simulated-{number:0{len(str(participants))}}" for number in range(1, participants + 1)]
        table = pd.DataFrame({"participant": ids}).merge(self.items, how="cross")
        return table.assign(rating=(low + (high - low) * ratings.ravel()).round(9)).dropna(ignore_index=True)

    def predictions(self) -> pd.DataFrame:
        """The items, with a column for each model at its typical values."""
        table = self.items.copy()
        for name, predictor in self.design.predictors.items():
            table[name] = predictor(predictor.spread(self.simulator.centre(name)[None]))[0]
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
            truth = predictor(predictor.spread(rng.normal(centre, self.simulator.spread, (20, len(centre)))))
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
