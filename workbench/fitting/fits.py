"""Fits of one model, with their scores and warnings."""

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from analysis.models.interface import batches
from workbench import scores
from workbench.fitting.least_squares import jacobian
from workbench.fitting.predictor import Predictor

NEAR_BOUND = 1e-4
_FLOATS_AT_ONCE = 1_000_000


def _unidentified(predictor: Predictor, values: Array, answered: Array) -> Array:
    """Whether each parameter does nothing at these values, or nothing that the others cannot undo."""
    slopes = jacobian(predictor, values)[1] * answered[:, None] * (predictor.high - predictor.low)[:, None]
    lengths = np.linalg.norm(slopes, axis=2, keepdims=True)
    flat = lengths < 1e-5
    directions = np.where(flat, 0, slopes / np.maximum(lengths, 1e-5))
    overlap = directions @ directions.transpose(0, 2, 1) + 1e-12 * np.eye(values.shape[1])
    return flat[..., 0] | (np.einsum("rpp->rp", np.linalg.inv(overlap)) > 1e7)


def _listed(names: list[str], flags: Array) -> list[str]:
    return [", ".join(name for name, flag in zip(names, row, strict=True) if flag) for row in flags.tolist()]


def _described(predictor: Predictor, values: Array, targets: Array) -> pd.DataFrame:
    answered, predictions = ~np.isnan(targets), predictor(values)
    # A parameter that cannot move any answered item has no estimate, and costs nothing in the BIC.
    reached = answered @ predictor.reach.T
    margin = NEAR_BOUND * (predictor.high - predictor.low)
    at_bound = (values < predictor.low + margin) | (values > predictor.high - margin)
    unidentified = _unidentified(predictor, values, answered) if predictor.free else reached
    error = scores.rmse(targets, predictions)
    return pd.DataFrame(
        {
            "model": predictor.model.name,
            **dict(zip(predictor.names, np.where(reached, values, np.nan).T, strict=True)),
            **predictor.fixed,
            "rmse": error,
            "r": scores.correlation(targets, predictions),
            "bic": scores.bic(error, answered.sum(1), reached.sum(1)),
            "n": answered.sum(1),
            "free": reached.sum(1),
            "at_bound": _listed(predictor.names, at_bound & reached),
            "unidentified": _listed(predictor.names, unidentified | ~reached),
        }
    )


def describe_fits(predictor: Predictor, values: Array, targets: Array) -> pd.DataFrame:
    """A row for each row of `targets`: the estimates, the scores, and the parameters to distrust."""
    parts = batches(len(targets), _FLOATS_AT_ONCE // (predictor.size * (len(predictor.free) + 1)))
    return pd.concat([_described(predictor, values[part], targets[part]) for part in parts], ignore_index=True)


def stack_fits(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Several tables of fits as one, with every parameter's column before the scores."""
    stacked = pd.concat(tables, ignore_index=True)
    scored = list(dict.fromkeys(name for table in tables for name in table.loc[:, "rmse":]))
    return stacked[[*stacked.columns.difference(scored, sort=False), *scored]]
