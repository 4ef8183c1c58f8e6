"""Bounded Levenberg-Marquardt least squares, on many small problems at once.

SciPy solves one problem a call, and its overhead, not the arithmetic, is what makes per-participant fits slow.
Arrays run by start, then by parameter, then by item.
"""

from typing import NamedTuple

import numpy as np

from analysis.models.interface import Array
from workbench.fitting.predictor import Predictor

_FIRST_DAMPING, _MAX_DAMPING = 1e-2, 1e5
_MAX_STEPS = 200


class Effort(NamedTuple):
    """When to stop, and when to abandon a start that trails the best one of its problem."""

    tolerance: float
    """Stop when a step promises less than this share of the error."""
    patience: float
    """Abandon a start that this many more steps like its last would not bring level."""


def jacobian(predict: Predictor, values: Array, predictions: Array) -> Array:
    """The derivatives of the `predictions` at these values, by differences that stay inside the bounds."""
    rows, count = values.shape
    low, high = predict.low, predict.high
    # Near a bound, predictions can change on the scale of the distance to it.
    steps = 1e-6 * np.maximum(np.minimum(values - low, high - values), 1e-3 * (high - low))
    steps = np.where(values + steps > high, -steps, steps)
    moved = values[:, None] + np.eye(count) * steps[:, None]
    after = predict(moved.reshape(rows * count, count)).reshape(rows, count, predict.size)
    return (after - predictions[:, None]) / steps[..., None]


def unidentified(predict: Predictor, derivatives: Array) -> Array:
    """Whether each parameter does nothing here, or nothing that the others cannot undo."""
    effects = derivatives * (predict.high - predict.low)[:, None]
    lengths = np.linalg.norm(effects, axis=2, keepdims=True)
    directions = np.where(lengths < 1e-5, 0, effects / np.maximum(lengths, 1e-5))
    correlations = directions @ directions.transpose(0, 2, 1) + 1e-12 * np.eye(len(predict.free))
    variance_inflation = np.diagonal(np.linalg.inv(correlations), axis1=1, axis2=2)
    return variance_inflation > 1e7


def _bounded_step(curvature: Array, downhill: Array, damping: Array, below: Array, above: Array) -> Array:
    """A damped Gauss-Newton step. Parameters that would cross a bound stop there, and the rest adapt."""
    identity = np.eye(downhill.shape[1])
    damped = curvature + identity * damping[:, None, None] * (curvature + 1e-12)
    held = ((below >= 0) & (downhill < 0)) | ((above <= 0) & (downhill > 0))
    step = np.zeros_like(downhill)
    for _ in range(2):
        equations, sides = np.where(held[..., None], identity, damped), np.where(held, step, downhill)
        wanted = np.linalg.solve(equations, sides[..., None])[..., 0]
        step = np.clip(wanted, below, above)
        held |= step != wanted
    return step


def descend(predict: Predictor, starts: Array, targets: Array, weights: Array, effort: Effort) -> tuple[Array, Array]:
    """Take each problem's starts downhill on its row of `targets`, and return its best values and their error."""
    problems, tries, count = starts.shape
    values, problem_of = starts.reshape(-1, count).copy(), np.repeat(np.arange(problems), tries)
    scales, targets = ~np.isnan(targets) * np.sqrt(weights), np.nan_to_num(targets)

    def residuals(rows: Array, predictions: Array) -> Array:
        return (targets[problem_of[rows]] - predictions) * scales[problem_of[rows]]

    active = moved = np.arange(len(values))
    predictions = predict(values)
    errors, damping = (residuals(active, predictions) ** 2).sum(axis=1), np.full(len(values), _FIRST_DAMPING)
    curvature, downhill = np.empty((len(values), count, count)), np.empty((len(values), count))
    for _ in range(_MAX_STEPS):
        derivatives = jacobian(predict, values[moved], predictions[moved]) * scales[problem_of[moved], None]
        curvature[moved] = derivatives @ derivatives.transpose(0, 2, 1)
        downhill[moved] = (derivatives @ residuals(moved, predictions[moved])[..., None])[..., 0]

        here = values[active]
        step = _bounded_step(
            curvature[active], downhill[active], damping[active], predict.low - here, predict.high - here
        )
        expected_gain = (step * (2 * downhill[active] - (curvature[active] @ step[..., None])[..., 0])).sum(axis=1)
        trial = np.clip(here + step, predict.low, predict.high)
        trial_predictions = predict(trial)
        gain = errors[active] - (residuals(active, trial_predictions) ** 2).sum(axis=1)

        better = gain > 0
        values[active[better]], predictions[active[better]] = trial[better], trial_predictions[better]
        errors[active[better]] -= gain[better]
        # Trust the quadratic model more when it foretold the gain well, and less when it did not.
        factor = np.select([~better, gain > 0.5 * expected_gain, gain > 0.2 * expected_gain], [8, 0.1, 1], 3)
        damping[active] = np.maximum(damping[active] * factor, 1e-10)

        promise = np.maximum(np.abs(expected_gain), gain)
        behind = errors[active] - errors.reshape(problems, tries).min(axis=1)[problem_of[active]]
        going = (promise > effort.tolerance * errors[active] + 1e-18) & (effort.patience * promise > behind)
        going &= damping[active] < _MAX_DAMPING
        moved, active = active[better & going], active[going]
        if not len(active):
            break
    best = errors.reshape(problems, tries).argmin(axis=1) + tries * np.arange(problems)
    return values[best], errors[best]
