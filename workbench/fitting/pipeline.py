"""`fit`: from a study and its data to the verdict, its checks and the descriptive fits."""

from collections import defaultdict
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.errors import InputError
from workbench.fitting import checks, description
from workbench.fitting.contrasts import BothReadings, parameter_contrasts, rating_contrasts
from workbench.fitting.design import FEWEST_QUESTIONS, Design
from workbench.fitting.least_squares import Solutions
from workbench.fitting.means import Judged, judge_means
from workbench.fitting.parameters import parameter_table
from workbench.fitting.people import judge_group
from workbench.fitting.population import is_one_each
from workbench.fitting.results import Results
from workbench.fitting.verdict import NO_VERDICT
from workbench.options import check_whole
from workbench.own_models import Models
from workbench.progress import one_thread, progress
from workbench.reading.judgments import Judgments
from workbench.reading.sources import Files
from workbench.reading.study import Study
from workbench.reading.trials import read_judgments

MAX_RESAMPLES = 20_000
Tables = dict[str, pd.DataFrame]
"""Tables by their names in `Results`."""


def _beside_means(data: Judgments, by_model: pd.DataFrame) -> pd.DataFrame:
    """Each item's own columns, its mean, and a column for each model."""
    means = data.means.drop(columns=["condition", "resolved"], errors="ignore")
    return means[[*data.items, *means.columns.drop(data.items.columns)]].join(by_model)


class _Searched(NamedTuple):
    """One condition's least-squares fits, by model."""

    group: dict[str, Solutions]
    people: Tables


def _search_together(conditions: dict[str, Judgments], design: Design) -> dict[str, _Searched]:
    """The least-squares fits of conditions that share a design. One search for all is much faster than one for each."""
    searched = {name: _Searched({}, {}) for name in conditions}
    means = np.array([data.means["mean"] for data in conditions.values()])
    ratings = {name: data.ratings for name, data in conditions.items() if data.has_participants}
    everyone = pd.concat(ratings, names=["condition"]) if ratings else None
    for model in progress("Least squares", design.predictors):
        values, converged = design.search(model)(means, thorough=True)
        for row, name in enumerate(conditions):
            searched[name].group[model] = Solutions(values[[row]], converged[[row]])
        if everyone is not None:
            fits = description.fit_rows(design.search(model), everyone.to_numpy())
            for name, rows in everyone.groupby(level="condition").indices.items():
                searched[name].people[model] = fits.iloc[rows]
    return searched


def _participant_tables(
    data: Judgments, design: Design, group: Tables, fits: Tables, resamples: int, seed: int
) -> tuple[Tables, list[str]]:
    """The descriptions that need each person's ratings, and any notes on them."""
    task = data.study.task
    ratings = data.ratings.to_numpy()
    predictions = group["predictions"][list(design.predictors)]
    anova, notes = task.tests(data.items, ratings)
    tables = {
        "participant_fits": description.participant_table(fits, data.ratings.index),
        "at_group_estimates": description.at_group_estimates(predictions, task.baseline, ratings),
        "anova": anova,
    }
    if data.has_group and resamples:
        tables["intervals"] = description.bootstrap(design, group["group_fits"], ratings, resamples, seed)
    return tables, notes


def _notes(data: Judgments, design: Design, judged: Judged, group_fits: pd.DataFrame) -> list[str]:
    """What a reader must know about how far the method could go."""
    notes = []
    if NO_VERDICT in set(judged.comparison["verdict"]):
        notes.append(
            f"A verdict on held-out questions needs at least {FEWEST_QUESTIONS} distinct ones, and mirror images "
            "count once. The scores and estimates are given without intervals."
        )
    if data.has_group and not design.may_bend:
        notes.append(
            f"With fewer than {FEWEST_QUESTIONS} distinct questions, the second reading allows only for a pull to "
            "the middle, and for no other way of using the scale."
        )
    if data.has_group and len(judged.estimates) and is_one_each(data.ratings.to_numpy()):
        notes.append("Most people gave one answer, so differences between people cannot be told from noise.")
    for what, table in (("score and estimates", judged.comparison), ("least-squares fit", group_fits)):
        for model in table["model"][~table["converged"]]:
            notes.append(f"A search for {design.labels[model]} did not converge, so its {what} may be off.")
    return notes


def _fit_condition(
    data: Judgments, design: Design, searched: _Searched, resamples: int, seed: int
) -> tuple[Results, dict[str, BothReadings]]:
    """One condition's results, and its estimates for contrasts with other conditions."""
    estimates: dict[str, BothReadings] = {}
    if data.has_group:
        judged, estimates = judge_group(design, data.ratings)
    else:
        judged = judge_means(design, data.means, data.resolved)
    ranked = judged.comparison["model"].tolist()
    group_fits, predictions, structure_folds = description.fit_group(
        design, data.means["mean"].to_numpy(), searched.group
    )
    tables = {
        "parameters": parameter_table(data.study, [predictor.model for predictor in design.predictors.values()]),
        "comparison": judged.comparison.assign(
            free=[len(design.predictors[model].free) for model in ranked],
            collapsed_into=[checks.simpler_twin(design, judged.expected, model) for model in ranked],
        ),
        "population" if data.has_group else "weighted_fits": judged.estimates,
        "expected": _beside_means(data, judged.expected),
        "absolute_fit": checks.absolute_fit(data, judged.expected[ranked]),
        "effects": checks.effects(data, judged.expected[ranked[0]], predictions),
        "group_fits": group_fits,
        "predictions": _beside_means(data, predictions),
        "structure_folds": structure_folds,
    }
    notes = list(design.notes)
    if data.has_participants:
        more_tables, more_notes = _participant_tables(data, design, tables, searched.people, resamples, seed)
        tables |= more_tables
        notes += more_notes
    notes += _notes(data, design, judged, group_fits)
    return Results(data, resamples, seed, notes, design.labels, **tables), estimates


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

    conditions = data.by_condition()
    alike = defaultdict(list)  # conditions that ask the same items share a design
    for name, part in conditions.items():
        alike[part.items.to_csv()].append(name)
    designs: dict[str, Design] = {}
    searched: dict[str, _Searched] = {}
    for names in alike.values():
        design = Design(data.study, conditions[names[0]].items)
        designs |= dict.fromkeys(names, design)
        conditions |= {name: conditions[name].only(design.kept) for name in names}
        searched |= _search_together({name: conditions[name] for name in names}, design)
    parts, estimates = {}, {}
    for name, part in progress("Fitting conditions", conditions.items()):
        parts[name], estimates[name] = _fit_condition(part, designs[name], searched[name], resamples, seed)

    fitted = replace(data, trials=pd.concat([part.data.trials for part in parts.values()]))
    results = Results.of_conditions(fitted, parts) if "condition" in data.study.columns else parts[""]
    groups = {name: part.data for name, part in parts.items() if part.judges_people and len(parts) > 1}
    results = replace(
        results,
        rating_contrasts=rating_contrasts(groups),
        contrasts=parameter_contrasts({name: estimates[name] for name in groups}),
    )
    for table in results.tables().values():
        table.attrs["labels"] = results.labels  # for to_latex and to_markdown
    return results
