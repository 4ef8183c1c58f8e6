"""A whole model comparison: `fit`, and the tables that it returns."""

from dataclasses import dataclass, field
from os import PathLike

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.fitting import resampling, scores
from analysis.fitting.anova import two_way_anova
from analysis.fitting.effects import measure_effects
from analysis.fitting.fits import describe_fits, searches, stack_fits
from analysis.fitting.search import Search
from analysis.models.interface import Array
from analysis.studies.judgments import Judgments
from analysis.studies.reading import Paths, read_judgments
from analysis.studies.study import Study

RESAMPLES, MAX_RESAMPLES = 500, 20_000
BASELINES = ("normative", "naive_bayes")
TOO_FEW = "too few answers"


@dataclass
class Results:
    """What `fit` found. A table that does not apply is empty. docs/results.md describes the columns."""

    data: Judgments
    resamples: int
    seed: int
    notes: list[str] = field(default_factory=list)
    group_fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    structure_folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    intervals: pd.DataFrame = field(default_factory=pd.DataFrame)
    participant_fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    best_models: pd.DataFrame = field(default_factory=pd.DataFrame)
    at_group_estimates: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    anova: pd.DataFrame = field(default_factory=pd.DataFrame)
    conditions: dict[str, "Results"] = field(default_factory=dict)
    """Each condition's own results, if the study names a condition column."""

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}

    @property
    def group(self) -> pd.DataFrame:
        """`group_fits` by model."""
        return self.group_fits.set_index(["condition", "model"] if self.conditions else "model")

    @property
    def parts(self) -> dict[str, "Results"]:
        """Each condition's results; without conditions, these results under an empty name."""
        return self.conditions or {"": self}

    def __repr__(self) -> str:
        return "\n".join([f"{self.data.study.title}: {self.data.source}", *self.notes, self.group.to_string()])


def fit(
    study: str | PathLike[str] | Study | Judgments,
    files: Paths = (),
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Results:
    """Fit the study's models to the group and to each participant, and compare them.

    Parameters
    ----------
    study, files
        A study file and its data files or folders; or judgments that `read_judgments` returned.
    resamples, seed
        The bootstrap over participants. With 0 resamples there are no intervals.
    """
    check_whole("resamples", resamples, 0, MAX_RESAMPLES)
    check_whole("seed", seed, 0, 2**63)
    data = study if isinstance(study, Judgments) else read_judgments(study, files)
    parts = {name: _compare(part, resamples, seed) for name, part in data.by_condition().items()}
    if "condition" not in data.study.columns:
        return parts[""]
    results = Results(data, resamples, seed, conditions=parts)
    results.notes = [f"{name}: {note}" for name, part in parts.items() for note in part.notes]
    for table in results.tables():
        pieces = [piece.assign(condition=name)[["condition", *piece]] for name, part in parts.items()
                  if len(piece := getattr(part, table))]  # fmt: skip
        if pieces:
            setattr(
                results,
                table,
                stack_fits(pieces) if table.endswith("_fits") else pd.concat(pieces, ignore_index=True),
            )
    return results


def check_whole(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def _compare(data: Judgments, resamples: int, seed: int) -> Results:
    models, notes = searches(data.study, data.items)
    results = Results(data, resamples, seed, notes)
    estimates = _fit_group(results, models)
    resampled = np.empty((0, len(data.items)))
    if data.has_participants:
        _fit_participants(results, models)
        if resamples and len(data.ratings) > 1:
            resampled = resampling.resampled_means(data.ratings.to_numpy(), resamples, seed)
            _bootstrap(results, models, estimates, resampled)
    if data.study.networks:
        _measure_effects(results, resampled)
    elif data.has_participants:
        _test_ratings(results)
    return results


def _fit_group(results: Results, models: dict[str, Search]) -> dict[str, Array]:
    items, means = results.data.items, results.data.means["mean"].to_numpy()
    results.predictions = results.data.means.drop(columns="condition")
    results.predictions = results.predictions[[*items, *results.predictions.columns.drop(items.columns)]]
    estimates, rows, fold_rows = {}, [], []
    for name, search in models.items():
        predictor = search.predictor
        estimates[name] = values = search(means[None])
        results.predictions[name] = predictor(values)[0]
        row = describe_fits(predictor, values, means[None]).assign(cv_rmse=np.nan)
        if len(items) > len(predictor.free):
            unseen, _ = resampling.held_out(search, means, resampling.item_folds(len(items)))
            row["cv_rmse"] = scores.rmse(means, unseen)
        if (folds := resampling.structure_folds(search, items)) is not None:
            unseen, trained = resampling.held_out(search, means, folds)
            row["cv_structure_rmse"] = scores.rmse(means, unseen)
            errors = [scores.rmse(means[folds == fold], unseen[folds == fold]) for fold in range(len(trained))]
            columns = {"model": name, "held_out": items["structure"].unique()}
            fold_rows.append(
                pd.DataFrame(columns | dict(zip(predictor.names, trained.T, strict=True))).assign(rmse=errors)
            )
        rows.append(row)
    results.group_fits = fits = stack_fits(rows)
    fits.insert(fits.columns.get_loc("bic") + 1, "delta_bic", fits["bic"] - fits["bic"].min())
    if fold_rows:
        results.structure_folds = stack_fits(fold_rows)
    return estimates


def _fit_participants(results: Results, models: dict[str, Search]) -> None:
    people, ratings = results.data.ratings.index, results.data.ratings.to_numpy()
    fits = [describe_fits(s.predictor, s(ratings, "participants"), ratings) for s in models.values()]
    best = scores.winners(np.column_stack([table["bic"] for table in fits]), list(models))
    # With no more answers than parameters a model fits perfectly, and its BIC says nothing.
    best[np.any([table["n"] <= table["free"] for table in fits], axis=0)] = TOO_FEW
    results.participant_fits = stack_fits([table.assign(best_model=best) for table in fits])
    results.participant_fits.insert(0, "participant", np.tile(people, len(fits)))
    counts = pd.Series(best).value_counts()
    counts = counts.reindex([*models, *sorted(set(counts.index) - set(models))], fill_value=0)
    results.best_models = pd.DataFrame({"best_model": counts.index, "participants": counts.to_numpy()})

    errors = {name: scores.rmse(ratings, results.predictions[name].to_numpy()) for name in models}
    for baseline in set(BASELINES) & set(models):
        gains = {name: errors[baseline] - error for name, error in errors.items() if name != baseline}
        results.at_group_estimates = pd.DataFrame(
            [
                [name, baseline, sum(gain > 1e-7), sum(abs(gain) <= 1e-7), sum(gain < -1e-7)]
                for name, gain in gains.items()
            ],
            columns=["model", "against", "better", "tied", "worse"],
        )


def _bootstrap(results: Results, models: dict[str, Search], estimates: dict[str, Array], resampled: Array) -> None:
    tables = []
    for name, search in models.items():
        values = search(resampled, "bootstrap", near=estimates[name])
        predictor, predictions = search.predictor, search.predictor(values)
        reached = ~np.isnan(resampled) @ predictor.reach.T
        draws = pd.DataFrame(np.where(reached, values, np.nan), columns=predictor.names).assign(
            rmse=scores.rmse(resampled, predictions), r=scores.correlation(resampled, predictions)
        )
        estimate = results.group.loc[name, draws.columns].to_numpy(float)
        table = pd.DataFrame({"model": name, "quantity": draws.columns, "estimate": estimate})
        tables.append(table.join(resampling.percentile_intervals(draws), on="quantity"))
    results.intervals = pd.concat(tables, ignore_index=True)


def _measure_effects(results: Results, resampled: Array) -> None:
    study, table = results.data.study, results.predictions
    # Stacked markers were read as one band, so the differences among them are not data.
    distinct = table["reading"].ne("stack").to_numpy() if "reading" in table else np.ones(len(table), bool)
    table, names = table[distinct], results.group_fits["model"].tolist()
    normative = table["normative"].to_numpy() if "normative" in table else None
    answers = np.vstack([table[["mean", *names]].to_numpy().T, resampled[:, distinct]])
    sizes = measure_effects(study, table, answers, normative)
    effects = sizes.iloc[: len(names) + 1].set_axis(["observed", *names]).T
    if len(resampled) and len(effects):
        effects = effects.join(resampling.percentile_intervals(sizes.iloc[len(names) + 1 :]))
        effects = effects[["observed", "low", "high", *names]]
    results.effects = effects.reset_index()


def _test_ratings(results: Results) -> None:
    items, ratings = results.data.items, results.data.ratings.to_numpy()
    tables = []
    for question, columns in items.groupby("question").indices.items():
        try:
            table = two_way_anova(items.iloc[columns], ratings[:, columns])
        except InputError as error:
            results.notes.append(f"No ANOVA of the {question} ratings: {error}")
            continue
        tables.append(table.assign(question=question)[["question", *table]])
    if tables:
        results.anova = pd.concat(tables, ignore_index=True)
