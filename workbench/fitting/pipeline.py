"""`fit`: from a study and its data to the verdict, its checks and the descriptive fits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from os import PathLike

import numpy as np
import pandas as pd

from analysis.errors import check_whole
from workbench.fitting.checks import check_fit
from workbench.fitting.comparison import compare_populations, difference, estimate_rows
from workbench.fitting.description import REFIT_COST, describe
from workbench.fitting.means_verdict import judge_means
from workbench.fitting.parameters import parameter_table
from workbench.fitting.population.estimation import PopulationFit, can_vary, fit_populations
from workbench.fitting.population.likelihood import Answers
from workbench.fitting.population.points import Points
from workbench.fitting.predictor import Predictor, predictors
from workbench.fitting.resampling import MAX_FOLDS, MAX_RESAMPLES, RESAMPLES
from workbench.fitting.response import steps_of
from workbench.fitting.results import Results
from workbench.fitting.search import Search
from workbench.progress import progress
from workbench.reading.judgments import Judgments
from workbench.reading.own_models import Models
from workbench.reading.trials import read_judgments
from workbench.reading.sources import Files
from workbench.reading.study import Study

CONTRAST_COLUMNS = ["model", "parameter", "first", "second", "difference", "low", "high", "paired"]
_POPULATION_COST = 40
Progress = Callable[[Predictor, float], None]


@dataclass(eq=False)
class _Design:
    """What conditions with the same items share."""

    predictors: dict[str, Predictor]
    kept: np.ndarray
    notes: list[str]

    @cached_property
    def searches(self) -> dict[str, Search]:
        return {name: Search(predictor) for name, predictor in self.predictors.items()}


@dataclass
class _Condition:
    results: Results
    design: _Design
    fits: dict[str, PopulationFit] = field(default_factory=dict)

    def answers(self, steps: int) -> Answers:
        data = self.results.data
        person = pd.factorize(data.trials["participant"], sort=True)[0]
        return Answers(person, data.item_of_trial, data.trials["judgment"].to_numpy(), steps)

    def work(self) -> float:
        """Roughly how long one model takes, in fits to one row of judgments."""
        data = self.results.data
        folds = min(len(data.items), MAX_FOLDS)
        if not data.has_participants:
            return 2 * folds
        resamples = self.results.resamples if len(data.ratings) > 1 else 0
        return folds + len(data.ratings) + REFIT_COST * resamples + _POPULATION_COST


def _slowness(predictor: Predictor) -> float:
    return (1 + len(predictor.free)) * (10 if predictor.model.costly and predictor.own < len(predictor.free) else 1)


def fit(
    study: str | PathLike[str] | Study | Judgments,
    files: Files = (),
    *,
    models: Models = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Results:
    """Fit the study's models, compare them on held-out data, and check the best one.

    Parameters
    ----------
    study, files
        A study file and its data files, folders or DataFrames; or judgments that `read_judgments` returned.
    models
        Names and `Model` values, in place of the study's list; or a Python file, whose models join that list.
    resamples, seed
        The bootstrap of the least-squares fits. The verdict does not need it.
    """
    check_whole("resamples", resamples, 0, MAX_RESAMPLES)
    check_whole("seed", seed, 0, 2**63)
    if isinstance(study, Judgments):
        data = study.changed(models=models) if models else study
    else:
        data = read_judgments(study, files, models)
    conditions = _prepare(data, resamples, seed)
    total = sum(c.work() * sum(map(_slowness, c.design.predictors.values())) for c in conditions.values())
    with progress("Fitting", total) as bar:

        def advance(predictor: Predictor, fits: float) -> None:
            bar.update(min(_slowness(predictor) * fits, total - bar.n))

        for condition in conditions.values():
            _describe(condition, advance)
        if data.has_participants:
            steps = steps_of(data.trials["judgment"].to_numpy(), data.study.scale)
            _fit_populations(list(conditions.values()), steps, advance)
        for condition in conditions.values():
            _judge_trials(condition) if data.has_participants else _judge_means(condition, advance)
    parts = {name: condition.results for name, condition in conditions.items()}
    results = Results.of_conditions(data, parts) if "condition" in data.study.columns else parts[""]
    results.contrasts = _contrasts(conditions)
    return results


def _prepare(data: Judgments, resamples: int, seed: int) -> dict[str, _Condition]:
    designs: dict[str, _Design] = {}
    conditions = {}
    for name, part in data.by_condition().items():
        if (asked := part.items.to_csv()) not in designs:
            designs[asked] = _Design(*predictors(data.study, part.items))
        design = designs[asked]
        labels = {model: predictor.label for model, predictor in design.predictors.items()}
        results = Results(part.only(design.kept), resamples, seed, list(design.notes), labels)
        results.parameters = parameter_table(data.study, (predictor.model for predictor in design.predictors.values()))
        conditions[name] = _Condition(results, design)
    return conditions


def _describe(condition: _Condition, advance: Progress) -> None:
    design = condition.design
    describe(condition.results, design.searches, {name: partial(advance, p) for name, p in design.predictors.items()})


def _judge_means(condition: _Condition, advance: Progress) -> None:
    results, design, data = condition.results, condition.design, condition.results.data
    questions = data.study.task.same_question(data.items)
    results.comparison, results.weighted_fits, expected = judge_means(
        design.searches, data.means, questions, data.resolved
    )
    check_fit(results, expected)
    for predictor in design.predictors.values():
        advance(predictor, condition.work() / 2)


def _fit_populations(conditions: list[_Condition], steps: int, advance: Progress) -> None:
    answers = [condition.answers(steps) for condition in conditions]
    for model, predictor in {name: p for c in conditions for name, p in c.design.predictors.items()}.items():
        own = [(c, given) for c, given in zip(conditions, answers, strict=True) if model in c.design.predictors]
        points = {design: Points.spread_evenly(design.predictors[model]) for design in {c.design for c, _ in own}}
        report = partial(lambda p, share: advance(p, _POPULATION_COST * share), predictor)
        fits = fit_populations([(given, points[condition.design]) for condition, given in own], report)
        for (condition, _), found in zip(own, fits, strict=True):
            condition.fits[model] = found
    for condition, given in zip(conditions, answers, strict=True):
        results, observed = condition.results, np.bincount(given.point, minlength=steps + 1) / len(given.point)
        shares = {"rating": np.linspace(*results.data.study.scale, steps + 1), "observed": observed}
        results.response_shares = pd.DataFrame(
            shares | {name: found.histogram for name, found in condition.fits.items()}
        )
        if not can_vary(given):
            results.notes.append(
                "Most people gave one answer, so spread between people cannot be told from noise, and none was fitted."
            )


def _judge_trials(condition: _Condition) -> None:
    results, fits, tables = condition.results, condition.fits, []
    results.comparison = compare_populations(fits, len(results.data.trials))
    for name in results.comparison["model"]:
        predictor, estimates = condition.design.predictors[name], fits[name].estimates
        rows = estimate_rows(predictor, estimates.mean, estimates.margin())
        tables.append(rows.assign(sd=np.where(rows["mean"].notna(), estimates.sd, np.nan)))
    results.population = pd.concat(tables, ignore_index=True)
    check_fit(results, pd.DataFrame({name: found.expected for name, found in fits.items()}))


def _contrasts(conditions: dict[str, _Condition]) -> pd.DataFrame:
    """Each population mean in one condition minus that in an earlier one."""
    rows = []
    for (first_name, first), (second_name, second) in combinations(conditions.items(), 2):
        for model in (model for model in first.fits if model in second.fits):
            people = first.results.data.ratings.index, second.results.data.ratings.index
            a, b = (condition.design.predictors[model] for condition in (first, second))
            paired = len(people[0].intersection(people[1]))
            for parameter in (name for name in a.names if name in b.names):
                columns = a.names.index(parameter), b.names.index(parameter)
                if a.reach[columns[0]].any() and b.reach[columns[1]].any():
                    gap, margin = difference(first.fits[model].estimates, second.fits[model].estimates, people, columns)
                    rows.append([model, parameter, first_name, second_name, gap, gap - margin, gap + margin, paired])
    return pd.DataFrame(rows, columns=CONTRAST_COLUMNS)
