"""Bounded Levenberg-Marquardt on many small problems at once.

SciPy solves one problem a call, and its overhead, not the arithmetic, is what makes per-participant fits slow.
"""

from typing import NamedTuple

import numpy as np

from analysis.models.interface import Array
from workbench.fitting.predictor import Predictor

_MAX_DAMPING = 1e5
_MAX_STEPS = 200


def jacobian(predict: Predictor, values: Array) -> tuple[Array, Array]:
    """Predictions, and their derivatives (rows by parameters by items), by differences inside the bounds."""
    rows, count = values.shape
    low, high = predict.low, predict.high
    # Near a bound, predictions can change on the scale of the distance to it.
    steps = 1e-6 * np.maximum(np.minimum(values - low, high - values), 1e-3 * (high - low))
    steps = np.where(values + steps > high, -steps, steps)
    points = values[:, None] + np.eye(count + 1, count) * steps[:, None]
    predictions = predict(points.reshape(-1, count)).reshape(rows, count + 1, -1)
    return predictions[:, -1], (predictions[:, :-1] - predictions[:, -1:]) / steps[..., None]


def _bounded_step(curvature: Array, slope: Array, damping: Array, below: Array, above: Array) -> Array:
    """A damped Gauss-Newton step. Parameters that would cross a bound stop there, and the rest adapt."""
    identity = np.eye(slope.shape[1])
    scale = np.einsum("rii->ri", curvature) + 1e-12
    damped = curvature + identity * (damping[:, None] * scale)[:, None]
    held = ((below >= 0) & (slope < 0)) | ((above <= 0) & (slope > 0))
    step = np.zeros_like(slope)
    for _ in range(2):
        wanted = np.linalg.solve(np.where(held[..., None], identity, damped), np.where(held, step, slope)[..., None])
        step = np.clip(wanted[..., 0], below, above)
        held |= step != wanted[..., 0]
    return step


class Effort(NamedTuple):
    """When to stop, and when to abandon a start that trails its problem's leader."""

    tolerance: float
    """Stop when a step promises less than this share of the error."""
    patience: float
    """Abandon a start that this many more steps like its last would not bring level."""
    crowding: float
    """Abandon a start that is within this share of each parameter's range of the leader."""


class Descent(NamedTuple):
    """Arrays by problem and start."""

    values: Array
    errors: Array
    stalled: Array
    """Stopped by failing steps, as at a corner of the error surface, rather than by reaching a smooth minimum."""


def descend(
    predict: Predictor, starts: Array, targets: Array, weights: Array, low: Array, high: Array, effort: Effort
) -> Descent:
    """Move starts (problems by starts by parameters) downhill on weighted squared error; NaN targets are ignored."""
    problems, tries, count = starts.shape
    values, low, high = (np.broadcast_to(a, starts.shape).reshape(-1, count) for a in (starts, low, high))
    values, rows = values.copy(), problems * tries
    used, targets = ~np.isnan(targets) * np.sqrt(weights), np.nan_to_num(targets)

    def residuals(which: Array, predictions: Array) -> tuple[Array, Array]:
        differences = (targets[which // tries] - predictions) * used[which // tries]
        return differences, np.einsum("ri,ri->r", differences, differences)

    errors, damping = np.empty(rows), np.full(rows, 1e-2)
    curvature, slope = np.empty((rows, count, count)), np.empty((rows, count))
    active = moved = np.arange(rows)
    for _ in range(_MAX_STEPS):
        if len(moved):
            predictions, derivatives = jacobian(predict, values[moved])
            differences, errors[moved] = residuals(moved, predictions)
            derivatives *= used[moved // tries, None]
            curvature[moved] = derivatives @ derivatives.transpose(0, 2, 1)
            slope[moved] = np.einsum("rpi,ri->rp", derivatives, differences)
        here, before, bend, pull = values[active], errors[active], curvature[active], slope[active]
        step = _bounded_step(bend, pull, damping[active], low[active] - here, high[active] - here)
        trial = np.clip(here + step, low[active], high[active])
        gain = before - residuals(active, predict(trial))[1]
        expected = np.einsum("rp,rp->r", step, 2 * pull - np.einsum("rpq,rq->rp", bend, step))
        better = gain > 0
        values[active[better]] = trial[better]
        errors[active[better]] -= gain[better]
        factor = np.select([~better, gain > 0.5 * expected, gain > 0.2 * expected], [8, 0.1, 1], 3)
        damping[active] = np.maximum(damping[active] * factor, 1e-10)
        promise = np.maximum(np.abs(expected), gain)
        leader = errors.reshape(problems, tries).argmin(1)[active // tries] + active // tries * tries
        behind = errors[active] - errors[leader]
        apart = (np.abs(values[active] - values[leader]) / (predict.high - predict.low)).max(1)
        going = (promise > effort.tolerance * before + 1e-18) & (damping[active] < _MAX_DAMPING)
        going &= (active == leader) | ((effort.patience * promise > behind) & (apart >= effort.crowding))
        moved, active = active[better & going], active[going]
        if not len(active):
            break
    shape = problems, tries
    return Descent(values.reshape(starts.shape), np.maximum(errors, 0).reshape(shape), damping.reshape(shape) > 1)
