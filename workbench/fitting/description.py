"""Least-squares fits to the means and to each participant, as in the papers. They describe; they do not judge."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench import scores
from workbench.fitting import resampling
from workbench.fitting.fits import describe_fits, stack_fits
from workbench.fitting.results import Results
from workbench.fitting.search import Advance, Search

TOO_FEW = "too few answers"
REFIT_COST = 0.1
"""The time that a resample takes, in participants' fits."""
Searches = Mapping[str, Search]


def describe(results: Results, models: Searches, advance: Mapping[str, Advance]) -> None:
    data = results.data
    estimates = _fit_group(results, models, advance)
    resampled = np.empty((0, len(data.items)))
    if data.has_participants:
        _fit_participants(results, models, advance)
        if results.resamples and len(data.ratings) > 1:
            resampled = resampling.resampled_means(data.ratings.to_numpy(), results.resamples, results.seed)
            _bootstrap(results, models, estimates, resampled, advance)
        results.anova, notes = data.study.task.tests(data.items, data.ratings.to_numpy())
        results.notes += notes
    results.effects = effect_table(results, results.predictions[list(models)], resampled)


def item_means(results: Results) -> pd.DataFrame:
    """The means, each after its item's own columns."""
    means, items = results.data.means.drop(columns=["condition", "resolved"], errors="ignore"), results.data.items
    return means[[*items, *means.columns.drop(items.columns)]]


def _fit_group(results: Results, models: Searches, advance: Mapping[str, Advance]) -> dict[str, Array]:
    items, means = results.data.items, results.data.means["mean"].to_numpy()
    structures = results.data.study.task.structures(items)
    estimates, rows, fold_rows = {}, [], []
    for name, search in models.items():
        predictor = search.predictor
        estimates[name] = values = search(means[None])
        row = describe_fits(predictor, values, means[None]).assign(cv_rmse=np.nan)
        if len(items) > len(predictor.free):
            unseen, _ = resampling.held_out(search, means, resampling.item_folds(len(items)))
            row["cv_rmse"] = scores.rmse(means, unseen)
        if (folds := resampling.structure_folds(search, structures)) is not None:
            unseen, trained = resampling.held_out(search, means, folds)
            row["cv_structure_rmse"] = scores.rmse(means, unseen)
            errors = [scores.rmse(means[folds == fold], unseen[folds == fold]) for fold in range(len(trained))]
            columns = {"model": name, "held_out": pd.unique(structures)}
            fold_rows.append(
                pd.DataFrame(columns | dict(zip(predictor.names, trained.T, strict=True))).assign(rmse=errors)
            )
        rows.append(row)
        advance[name](min(len(items), resampling.MAX_FOLDS))
    predicted = {name: models[name].predictor(values)[0] for name, values in estimates.items()}
    results.predictions = item_means(results).join(pd.DataFrame(predicted))
    results.group_fits = fits = stack_fits(rows)
    fits.insert(fits.columns.get_loc("bic") + 1, "delta_bic", fits["bic"] - fits["bic"].min())
    if fold_rows:
        results.structure_folds = stack_fits(fold_rows)
    return estimates


def _fit_participants(results: Results, models: Searches, advance: Mapping[str, Advance]) -> None:
    people, ratings = results.data.ratings.index, results.data.ratings.to_numpy()
    fits = [describe_fits(s.predictor, s(ratings, advance=advance[name]), ratings) for name, s in models.items()]
    best = scores.winners(np.column_stack([table["bic"] for table in fits]), list(models))
    # With no more answers than parameters a model fits perfectly, and its BIC says nothing.
    best[np.any([table["n"] <= table["free"] for table in fits], axis=0)] = TOO_FEW
    results.participant_fits = stack_fits([table.assign(best_model=best) for table in fits])
    results.participant_fits.insert(0, "participant", np.tile(people, len(fits)))
    counts = pd.Series(best).value_counts()
    counts = counts.reindex([*models, *sorted(set(counts.index) - set(models))], fill_value=0)
    results.best_models = pd.DataFrame({"best_model": counts.index, "participants": counts.to_numpy()})

    if (baseline := results.data.study.task.baseline) in models:
        errors = {name: scores.rmse(ratings, results.predictions[name].to_numpy()) for name in models}
        gains = {name: errors[baseline] - error for name, error in errors.items() if name != baseline}
        results.at_group_estimates = pd.DataFrame(
            [
                [name, baseline, sum(gain > 1e-7), sum(abs(gain) <= 1e-7), sum(gain < -1e-7)]
                for name, gain in gains.items()
            ],
            columns=["model", "against", "better", "tied", "worse"],
        )


def _bootstrap(
    results: Results, models: Searches, estimates: dict[str, Array], resampled: Array, advance: Mapping[str, Advance]
) -> None:
    tables = []
    for name, search in models.items():
        values = search.refit(resampled, estimates[name], lambda fits, name=name: advance[name](REFIT_COST * fits))  # type: ignore[misc]
        predictor, predictions = search.predictor, search.predictor(values)
        reached = ~np.isnan(resampled) @ predictor.reach.T
        draws = pd.DataFrame(np.where(reached, values, np.nan), columns=predictor.names).assign(
            rmse=scores.rmse(resampled, predictions), r=scores.correlation(resampled, predictions)
        )
        estimate = results.group.loc[name, draws.columns].to_numpy(float)
        table = pd.DataFrame({"model": name, "quantity": draws.columns, "estimate": estimate})
        tables.append(table.join(resampling.percentile_intervals(draws), on="quantity"))
    results.intervals = pd.concat(tables, ignore_index=True)


def effect_table(results: Results, predicted: pd.DataFrame, resampled: Array) -> pd.DataFrame:
    """Each effect in the means, with an interval if they were resampled, and in each column of `predicted`."""
    data, names = results.data, list(predicted)
    answers = np.vstack([data.means["mean"], predicted.T, resampled])[:, data.resolved]
    baseline = results.predictions.get(data.study.task.baseline)
    baseline = None if baseline is None else baseline.to_numpy()[data.resolved]
    sizes = data.study.task.effects(data.items[data.resolved], answers, baseline)
    if sizes.empty:
        return pd.DataFrame()
    effects = sizes.iloc[: len(names) + 1].set_axis(["observed", *names]).T
    if len(resampled):
        effects = effects.join(resampling.percentile_intervals(sizes.iloc[len(names) + 1 :]))
        effects = effects[["observed", "low", "high", *names]]
    return effects.reset_index()
