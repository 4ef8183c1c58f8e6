"""`fit`: from a study and its data to the verdict, its checks and the descriptive fits."""

from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd

from analysis.errors import InputError, check_whole
from workbench.fitting import checks, description
from workbench.fitting.contrasts import Estimates, parameter_contrasts, pulled_estimates, rating_contrasts
from workbench.fitting.design import Design
from workbench.fitting.parameters import parameter_table
from workbench.fitting.population import Population, add_pull, fit_population, is_one_each
from workbench.fitting.results import Results
from workbench.fitting.verdict import (
    FEWEST_QUESTIONS,
    NO_VERDICT,
    estimate_columns,
    judge_means,
    judge_people,
    t_critical,
)
from workbench.own_models import Models
from workbench.progress import one_thread, progress
from workbench.reading.judgments import Judgments
from workbench.reading.sources import Files
from workbench.reading.study import Study
from workbench.reading.trials import read_judgments

MAX_RESAMPLES = 20_000


class _Condition:
    """One condition's fits, made a model at a time."""

    def __init__(self, data: Judgments, design: Design, resamples: int, seed: int) -> None:
        self.design, self.data = design, data.only(design.kept)
        self.results = Results(self.data, resamples, seed, list(design.notes), design.labels)
        self.as_rated: dict[str, Population] = {}
        self.with_pull: dict[str, Population] = {}
        self.individuals: dict[str, pd.DataFrame] = {}

    def fit_people(self, model: str) -> None:
        """The slow part: a model's fit to each person, and to the population in both readings."""
        ratings, predictor = self.data.ratings.to_numpy(), self.design.predictors[model]
        self.individuals[model] = description.fit_rows(self.design.search(model), ratings)
        if self.results.judges_people:
            self.as_rated[model] = fit_population(predictor, ratings)
            self.with_pull[model] = add_pull(self.as_rated[model], ratings)
            del self.as_rated[model].points, self.with_pull[model].points  # large, and no longer needed

    def finish(self) -> Results:
        """Fill in every table."""
        results, design, data = self.results, self.design, self.data
        results.parameters = parameter_table(data.study, [predictor.model for predictor in design.predictors.values()])
        description.fit_group(results, design)
        if data.has_participants:
            description.tabulate_participants(results, self.individuals)
            results.anova, notes = data.study.task.tests(data.items, data.ratings.to_numpy())
            results.notes += notes
        if results.judges_people and results.resamples:
            description.bootstrap(results, design)
        expected = self._judge_people() if results.judges_people else self._judge_means()
        results.comparison["free"] = [len(design.predictors[model].free) for model in results.comparison["model"]]
        results.expected = results.item_means().join(expected)
        results.absolute_fit, results.effects = checks.absolute_fit(results), checks.effects(results)
        return results

    def _judge_means(self) -> pd.DataFrame:
        results = self.results
        results.comparison, results.weighted_fits, expected = judge_means(
            self.design, self.data.means, self.data.resolved
        )
        if NO_VERDICT in set(results.comparison["verdict"]):
            results.notes.append(
                f"A verdict on held-out questions needs at least {FEWEST_QUESTIONS} distinct ones, and mirror images "
                "count once. The scores and estimates are given without intervals."
            )
        return expected

    def _judge_people(self) -> pd.DataFrame:
        results, ratings = self.results, self.data.ratings
        readings = [
            {model: fits[model] for model in self.design.simplest_first} for fits in (self.as_rated, self.with_pull)
        ]
        results.comparison = table = judge_people(readings[0], readings[1], ratings.count().sum())
        table["pull_weight"] = [self.with_pull[model].mean[-1] for model in table["model"]]
        estimates = {model: self._population(model) for model in table["model"]}
        results.population = pd.concat(estimates, names=["model"]).reset_index()
        if len(results.population) and is_one_each(ratings.to_numpy()):
            results.population["sd"] = np.nan
            results.notes.append(
                "Most people gave one answer, so differences between people cannot be told from noise."
            )
        return pd.DataFrame({model: fit.expected for model, fit in self.as_rated.items()})

    def _population(self, model: str) -> pd.DataFrame:
        """By parameter, its mean over people in both readings, with intervals where those can be trusted."""
        predictor, rated, pulled = self.design.predictors[model], self.as_rated[model], self.with_pull[model]
        t = t_critical(len(self.data.ratings))
        margin, margin_pulled = (np.where(fit.on_bound, np.nan, t * fit.se) for fit in (rated, pulled))
        rows = estimate_columns(predictor, "mean", rated.mean, margin)
        rows["sd"] = np.where(rows["mean"].isna(), np.nan, rated.sd)
        rows = rows.join(estimate_columns(predictor, "mean", pulled.mean[:-1], margin_pulled[:-1], "_pulled"))
        rows.loc[self.design.undone_by_pull(model), ["mean_pulled", "low_pulled", "high_pulled"]] = np.nan
        return rows

    def estimates(self, model: str) -> tuple[Estimates, Estimates]:
        """The model's parameters as rated and with a pull, for contrasts with other conditions."""
        fit, predictor, ratings = self.as_rated[model], self.design.predictors[model], self.data.ratings
        matters = predictor.reach.any(axis=1)
        means, influence = pd.Series(fit.mean, predictor.names)[matters], fit.influence[:, matters]
        return Estimates(means, influence, ratings.index), pulled_estimates(self.design.search(model, True), ratings)


@one_thread
def fit(
    study: str | PathLike[str] | Study | Judgments,
    files: Files = (),
    *,
    models: Models = (),
    resamples: int = 0,
    seed: int = 0,
) -> Results:
    """Fit a study's models, compare them on held-out data, and check the best one.

    Parameters
    ----------
    study
        The path of a study file, or what `load_study` or `read_judgments` returned.
    files
        Data files, folders, patterns or DataFrames. By default, those that the study file lists.
    models
        A list of names and `Model` values, in place of the study's own list. The path of a Python file adds the
        models that it defines.
    resamples, seed
        How many bootstrap samples of participants to refit by least squares, for the table `intervals`, and the
        seed that draws them. 0 skips this. The verdict and its intervals use neither.

    Returns
    -------
    The results, with a DataFrame for each table in docs/results.md, such as `comparison` and `population`.

    Examples
    --------
    >>> from analysis import DATA
    >>> fit(DATA / "examples" / "network.toml", models=["normative", "uncertainty"]).best
    'uncertainty'
    """
    check_whole("resamples", resamples, 0, MAX_RESAMPLES)
    check_whole("seed", seed, 0, 2**63)
    if study is None:
        raise InputError("There is no study to fit. If an earlier step stopped with an error, mend that first.")
    if not isinstance(study, Judgments):
        data = read_judgments(study, files, models)
    elif isinstance(files, list | tuple) and not files:
        data = study.changed(models=models) if models else study
    else:
        raise InputError("These judgments have already been read. To read other files, call fit(data.study, files).")

    designs: dict[str, Design] = {}
    conditions = {}
    for name, part in data.by_condition().items():
        if (asked := part.items.to_csv()) not in designs:
            designs[asked] = Design(data.study, part.items)
        conditions[name] = _Condition(part, designs[asked], resamples, seed)
    if data.has_participants:
        steps = [(condition, model) for condition in conditions.values() for model in condition.design.predictors]
        for condition, model in progress("Fitting models", steps):
            condition.fit_people(model)
    parts = {name: condition.finish() for name, condition in progress("Judging conditions", conditions.items())}

    fitted = replace(data, trials=pd.concat([part.data.trials for part in parts.values()]))
    results = Results.of_conditions(fitted, parts) if "condition" in data.study.columns else parts[""]
    groups = {name: condition for name, condition in conditions.items() if parts[name].judges_people}
    groups = groups if len(groups) > 1 else {}
    results.rating_contrasts = rating_contrasts({name: group.data for name, group in groups.items()})
    results.contrasts = parameter_contrasts(
        {name: {model: group.estimates(model) for model in group.as_rated} for name, group in groups.items()}
    )
    return results
