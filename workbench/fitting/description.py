"""Least-squares fits to the means and to each participant, as in the papers. They describe; they do not judge."""

import numpy as np
import pandas as pd

from analysis.models.interface import Array, batches
from workbench.fitting import scores
from workbench.fitting.design import Design
from workbench.fitting.least_squares import Search, jacobian, unidentified
from workbench.fitting.predictor import Predictor
from workbench.fitting.results import Results, stack_fits

NEAR_BOUND = 1e-4
"""As a share of a parameter's range."""
BIC_TIE = 0.01
_FLOATS_AT_ONCE = 1_000_000


def _joined(names: list[str], flags: Array, separator: str = ", ") -> Array:
    """For each row of flags, the names that it marks."""
    patterns, which = np.unique(flags, axis=0, return_inverse=True)
    texts = [separator.join(np.array(names, object)[pattern]) for pattern in patterns]
    return np.array(texts, object)[which.ravel()]


def _described(predictor: Predictor, values: Array, targets: Array) -> pd.DataFrame:
    answered, predictions = ~np.isnan(targets), predictor(values)
    # A parameter that cannot move any answered item has no estimate, and costs nothing in the BIC.
    reached = answered @ predictor.reach.T
    margin = NEAR_BOUND * (predictor.high - predictor.low)
    at_bound = (values < predictor.low + margin) | (values > predictor.high - margin)
    is_open = unidentified(predictor, jacobian(predictor, values, predictions) * answered[:, None])
    error = scores.rmse(targets, predictions)
    return pd.DataFrame(
        {
            "model": predictor.model.name,
            **dict(zip(predictor.names, np.where(reached, values, np.nan).T, strict=True)),
            **predictor.fixed,
            "rmse": error,
            "r": scores.correlation(targets, predictions),
            "bic": scores.bic(error, answered.sum(axis=1), reached.sum(axis=1)),
            "n": answered.sum(axis=1),
            "free": reached.sum(axis=1),
            "at_bound": _joined(predictor.names, at_bound & reached),
            "unidentified": _joined(predictor.names, is_open | ~reached),
        }
    )


def fit_rows(search: Search, targets: Array) -> pd.DataFrame:
    """For each row of `targets`: the estimates, the scores, and the parameters to distrust."""
    predictor, values = search.predictor, search(targets)
    parts = batches(len(targets), _FLOATS_AT_ONCE // (predictor.size * (len(predictor.free) + 1)))
    return pd.concat([_described(predictor, values[part], targets[part]) for part in parts], ignore_index=True)


def _structure_folds(search: Search, means: Array, structures: pd.Series | None) -> tuple[float, pd.DataFrame] | None:
    """The error on held-out structures, and each fold's fit. None if some parameter belongs to one structure."""
    if structures is None:
        return None
    (folds, names), predictor = pd.factorize(structures), search.predictor
    if len(names) == 1 or any(len(set(folds[reached])) == 1 for reached in predictor.reach):
        return None
    unseen, trained = search.held_out(means, folds)
    table = pd.DataFrame({"model": predictor.model.name, "held_out": names}).join(
        pd.DataFrame(trained, columns=predictor.names)
    )
    table["rmse"] = [scores.rmse(means[folds == fold], unseen[folds == fold]) for fold in range(len(names))]
    return float(scores.rmse(means, unseen)), table


def fit_group(results: Results, design: Design) -> None:
    """Fill in `group_fits`, `predictions` and `structure_folds`."""
    means, structures = results.data.means["mean"].to_numpy(), design.study.task.structures(design.items)
    results.predictions, fits, folds = results.item_means(), [], []
    for model, predictor in design.predictors.items():
        search = design.search(model)
        values = search(means[None])
        results.predictions[model] = predictor(values)[0]
        fits.append(_described(predictor, values, means[None]))
        if found := _structure_folds(search, means, structures):
            fits[-1]["cv_structure_rmse"] = found[0]
            folds.append(found[1])
    results.group_fits = table = stack_fits(fits)
    table.insert(table.columns.get_loc("bic") + 1, "delta_bic", table["bic"] - table["bic"].min())
    if folds:
        results.structure_folds = stack_fits(folds)


def tabulate_participants(results: Results, fits: dict[str, pd.DataFrame]) -> None:
    """Fill in `participant_fits` and `at_group_estimates`, from each model's `fit_rows`."""
    ratings, baseline = results.data.ratings, results.data.study.task.baseline
    bics = np.column_stack([table["bic"] for table in fits.values()])
    best = _joined(list(fits), bics <= bics.min(axis=1, keepdims=True) + BIC_TIE, " = ")
    # With no more answers than parameters a model fits perfectly, and its BIC says nothing.
    best[np.any([table["n"] <= table["free"] for table in fits.values()], axis=0)] = "too few answers"
    results.participant_fits = stack_fits([table.assign(best_model=best) for table in fits.values()])
    results.participant_fits.insert(0, "participant", np.tile(ratings.index, len(fits)))
    if baseline in fits:
        errors = {model: scores.rmse(ratings.to_numpy(), results.predictions[model].to_numpy()) for model in fits}
        rows = []
        for model in (model for model in fits if model != baseline):
            gain = (errors[baseline] - errors[model]).round(7)
            rows.append([model, baseline, np.sum(gain > 0), np.sum(gain == 0), np.sum(gain < 0)])
        results.at_group_estimates = pd.DataFrame(rows, columns=["model", "against", "better", "tied", "worse"])


def bootstrap(results: Results, design: Design) -> None:
    """Fill in `intervals`: the middle 95% of the group estimates, over resamples of participants."""
    rng, ratings = np.random.default_rng(results.seed), results.data.ratings.to_numpy()
    answered, filled = (~np.isnan(ratings)).astype(float), np.nan_to_num(ratings)
    means = np.full((results.resamples, ratings.shape[1]), np.nan)
    for row in means:
        times_drawn = np.bincount(rng.integers(len(ratings), size=len(ratings)), minlength=len(ratings))
        counts = times_drawn @ answered
        np.divide(times_drawn @ filled, counts, out=row, where=counts > 0)
    rows = []
    for model, predictor in design.predictors.items():
        fits = fit_rows(design.search(model), means)
        for name in predictor.names:
            rows.append([model, name, results.group.loc[model, name], *fits[name].quantile([0.025, 0.975])])
    results.intervals = pd.DataFrame(rows, columns=["model", "quantity", "estimate", "low", "high"])
