"""Least-squares fits to the means and to each participant, as in the papers. They describe; they do not judge."""

import numpy as np
import pandas as pd

from analysis.models.interface import Array, batches
from workbench.fitting import scores
from workbench.fitting.design import Design
from workbench.fitting.least_squares import Search, Solutions, jacobian, unidentified
from workbench.fitting.predictor import Predictor
from workbench.fitting.results import stack_fits

NEAR_BOUND = 1e-4
"""As a share of a parameter's range."""
BIC_TIE = 0.01
_FLOATS_AT_ONCE = 1_000_000


def _joined(names: list[str], flags: Array, separator: str = ", ") -> Array:
    """For each row of flags, the names that it marks."""
    patterns, which = np.unique(flags, axis=0, return_inverse=True)
    texts = [separator.join(np.array(names, object)[pattern]) for pattern in patterns]
    return np.array(texts, object)[which.ravel()]


def _described(predictor: Predictor, found: Solutions, targets: Array) -> pd.DataFrame:
    values = found.values
    answered = ~np.isnan(targets)
    predictions = predictor(values)
    # A parameter that cannot move any answered item has no estimate, and costs nothing in the BIC.
    matters = answered @ predictor.affects.T
    margin = NEAR_BOUND * (predictor.high - predictor.low)
    at_bound = (values < predictor.low + margin) | (values > predictor.high - margin)
    is_open = unidentified(predictor, jacobian(predictor, values, predictions) * answered[:, None])
    error = scores.rmse(targets, predictions)
    return pd.DataFrame(
        {
            "model": predictor.model.name,
            **dict(zip(predictor.names, np.where(matters, values, np.nan).T, strict=True)),
            **predictor.fixed,
            "rmse": error,
            "r": scores.correlation(targets, predictions),
            "bic": scores.bic(error, answered.sum(axis=1), matters.sum(axis=1)),
            "n": answered.sum(axis=1),
            "free": matters.sum(axis=1),
            "at_bound": _joined(predictor.names, at_bound & matters),
            "unidentified": _joined(predictor.names, is_open | ~matters),
            "converged": found.converged,
        }
    )


def fit_rows(search: Search, targets: Array) -> pd.DataFrame:
    """For each row of `targets`: the estimates, the scores, and the parameters to distrust."""
    predictor = search.predictor
    values, converged = search(targets)
    tables = []
    for part in batches(len(targets), _FLOATS_AT_ONCE // (predictor.size * (len(predictor.free) + 1))):
        tables.append(_described(predictor, Solutions(values[part], converged[part]), targets[part]))
    return pd.concat(tables, ignore_index=True)


def _structure_folds(search: Search, means: Array, structures: pd.Series | None) -> tuple[float, pd.DataFrame] | None:
    """The error on held-out structures, and each fold's fit. None if some parameter belongs to one structure."""
    if structures is None:
        return None
    predictor = search.predictor
    folds, names = pd.factorize(structures)
    if len(names) == 1 or any(len(set(folds[affected])) == 1 for affected in predictor.affects):
        return None
    unseen, trained = search.held_out(means, folds)
    table = pd.DataFrame({"model": predictor.model.name, "held_out": names})
    table = table.join(pd.DataFrame(trained.values, columns=predictor.names))
    table["rmse"] = [scores.rmse(means[folds == fold], unseen[folds == fold]) for fold in range(len(names))]
    return float(scores.rmse(means, unseen)), table


def fit_group(
    design: Design, means: Array, solutions: dict[str, Solutions]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """From each model's solution for the means: a row about that fit; its predictions; and its structure folds."""
    structures = design.study.task.structures(design.items)
    fits, predictions, folds = [], {}, []
    for model, predictor in design.predictors.items():
        found = solutions[model]
        predictions[model] = predictor(found.values)[0]
        row = _described(predictor, found, means[None])
        if held_out := _structure_folds(design.search(model), means, structures):
            row["cv_structure_rmse"], by_fold = held_out
            folds.append(by_fold)
        fits.append(row)
    table = stack_fits(fits)
    table.insert(table.columns.get_loc("bic") + 1, "delta_bic", table["bic"] - table["bic"].min())
    return table, pd.DataFrame(predictions), stack_fits(folds) if folds else pd.DataFrame()


def participant_table(fits: dict[str, pd.DataFrame], people: pd.Index) -> pd.DataFrame:
    """Each model's `fit_rows` to the same people as one table, with each person's lowest BIC marked."""
    bics = np.column_stack([table["bic"] for table in fits.values()])
    best = _joined(list(fits), bics <= bics.min(axis=1, keepdims=True) + BIC_TIE, " = ")
    # With no more answers than parameters a model fits perfectly, and its BIC says nothing.
    best[np.any([table["n"] <= table["free"] for table in fits.values()], axis=0)] = "too few answers"
    stacked = stack_fits([table.assign(best_model=best) for table in fits.values()])
    stacked.insert(0, "participant", np.tile(people, len(fits)))
    return stacked


def at_group_estimates(predictions: pd.DataFrame, baseline: str, ratings: Array) -> pd.DataFrame:
    """How many people each model's column of predictions fits better than the baseline's, as well, and worse."""
    if baseline not in predictions:
        return pd.DataFrame()
    errors = {model: scores.rmse(ratings, column.to_numpy()) for model, column in predictions.items()}
    rows = []
    for model in predictions.columns.drop(baseline):
        gain = (errors[baseline] - errors[model]).round(7)
        rows.append([model, baseline, np.sum(gain > 0), np.sum(gain == 0), np.sum(gain < 0)])
    return pd.DataFrame(rows, columns=["model", "against", "better", "tied", "worse"])


def bootstrap(design: Design, group_fits: pd.DataFrame, ratings: Array, resamples: int, seed: int) -> pd.DataFrame:
    """The middle 95% of the group estimates, over resamples of participants."""
    rng = np.random.default_rng(seed)
    answered = (~np.isnan(ratings)).astype(float)
    filled = np.nan_to_num(ratings)
    means = np.full((resamples, ratings.shape[1]), np.nan)
    for row in means:
        times_drawn = np.bincount(rng.integers(len(ratings), size=len(ratings)), minlength=len(ratings))
        counts = times_drawn @ answered
        np.divide(times_drawn @ filled, counts, out=row, where=counts > 0)
    estimates = group_fits.set_index("model")
    rows = []
    for model, predictor in design.predictors.items():
        fits = fit_rows(design.search(model), means)
        for name in predictor.names:
            rows.append([model, name, estimates.loc[model, name], *fits[name].quantile([0.025, 0.975])])
    return pd.DataFrame(rows, columns=["model", "quantity", "estimate", "low", "high"])
