"""Least squares on many small problems at once: a grid picks starts, and Levenberg-Marquardt takes them downhill.

SciPy solves one problem a call, and its overhead, not the arithmetic, is what makes per-participant fits slow.
Arrays run by start, then by parameter, then by item.
"""

from typing import NamedTuple

import numpy as np

from analysis.models.interface import Array, batches
from workbench.fitting.predictor import Predictor
from workbench.fitting.scores import correlation

_FIRST_DAMPING, _MAX_DAMPING = 1e-2, 1e5
_MAX_STEPS = 200
_FLOATS_AT_ONCE = 2_000_000
_GRID_FLOATS = 8_000_000
_SPLIT_PARAMETERS = 8
_LATTICE_MULTIPLIER = 17797


class Effort(NamedTuple):
    """When to stop, and when to abandon a start that trails the best one of its problem."""

    tolerance: float
    """Stop when a step promises less than this share of the error."""
    patience: float
    """Abandon a start that this many more steps like its last would not bring level."""


class Solutions(NamedTuple):
    """For each problem: the best values found, and whether the search had come to rest there."""

    values: Array
    converged: Array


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
        equations = np.where(held[..., None], identity, damped)
        sides = np.where(held, step, downhill)
        wanted = np.linalg.solve(equations, sides[..., None])[..., 0]
        step = np.clip(wanted, below, above)
        held |= step != wanted
    return step


def descend(predict: Predictor, starts: Array, targets: Array, weights: Array, effort: Effort) -> Solutions:
    """Take each problem's starts downhill on its row of `targets`, and keep the best."""
    problems, tries, count = starts.shape
    values = starts.reshape(-1, count).copy()
    problem_of = np.repeat(np.arange(problems), tries)
    scales = ~np.isnan(targets) * np.sqrt(weights)
    targets = np.nan_to_num(targets)

    def residuals(rows: Array, predictions: Array) -> Array:
        return (targets[problem_of[rows]] - predictions) * scales[problem_of[rows]]

    active = moved = np.arange(len(values))
    predictions = predict(values)
    errors = (residuals(active, predictions) ** 2).sum(axis=1)
    damping = np.full(len(values), _FIRST_DAMPING)
    curvature = np.empty((len(values), count, count))
    downhill = np.empty((len(values), count))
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
        values[active[better]] = trial[better]
        predictions[active[better]] = trial_predictions[better]
        errors[active[better]] -= gain[better]
        # Trust the quadratic model more when it foretold the gain well, and less when it did not.
        factor = np.select([~better, gain > 0.5 * expected_gain, gain > 0.2 * expected_gain], [8, 0.1, 1], 3)
        damping[active] = np.maximum(damping[active] * factor, 1e-10)

        promise = np.maximum(np.abs(expected_gain), gain)
        behind = errors[active] - errors.reshape(problems, tries).min(axis=1)[problem_of[active]]
        going = (promise > effort.tolerance * errors[active] + 1e-18) & (effort.patience * promise > behind)
        going &= damping[active] < _MAX_DAMPING
        moved = active[better & going]
        active = active[going]
        if not len(active):
            break
    best = errors.reshape(problems, tries).argmin(axis=1) + tries * np.arange(problems)
    return Solutions(values[best], ~np.isin(best, active))


class _Plan(NamedTuple):
    starts: int
    effort: Effort


_THOROUGH = _Plan(16, Effort(1e-10, 300))
_QUICK = _Plan(3, Effort(1e-5, 3))
"""For many fits at once, if the grid covers their one or two parameters well, or if the model is slow."""


def even_points(count: int, dimensions: int, seed: int = 0) -> Array:
    """Points that fill a unit cube more evenly than random ones: a Korobov lattice, shifted at random.

    `count` is a power of 2. Sobol points do no better here, and their library takes long to load.
    """
    steps = np.array([pow(_LATTICE_MULTIPLIER, power, count) for power in range(dimensions)])
    shift = np.random.default_rng(seed).random(dimensions)
    return (np.arange(count)[:, None] * steps / count + shift) % 1


class Search:
    """Least-squares fits of one predictor to any number of rows of judgments. The same input gives the same fit."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        count = len(predictor.free)
        self._is_slow = predictor.model.costly or predictor.states > 32
        points = min(
            2048 // predictor.cost if self._is_slow else 8192, 2 ** (4 * count + 3), _GRID_FLOATS // predictor.size
        )
        positions = even_points(2 ** int(np.log2(points)), count)
        # A region is one half of each parameter's range.
        halves = (positions[:, :_SPLIT_PARAMETERS] > 0.5).astype(int)
        region_of = halves @ 2 ** np.arange(halves.shape[1])
        positions = positions[np.argsort(region_of, kind="stable")]
        self._region_starts = np.cumsum(np.unique(region_of, return_counts=True)[1])[:-1]
        # Cosine spacing puts more points near the bounds, where predictions change fastest.
        self._points = predictor.values_at((1 - np.cos(np.pi * positions)) / 2)
        self._predictions = predictor.survey(self._points)

    def __call__(self, targets: Array, weights: Array | None = None, thorough: bool = False) -> Solutions:
        """The best parameter values for each row of `targets`, in which NaN marks a missing answer."""
        predictor = self.predictor
        count = len(predictor.free)
        weights = np.ones(predictor.size) if weights is None else weights
        may_hurry = len(targets) > 1 and not thorough
        plan = _QUICK if may_hurry and (count <= 2 or self._is_slow) else _THOROUGH
        tries = int(np.ceil(plan.starts * max(1, count // 3) * min(1, 2 / predictor.cost)))
        values = np.empty((len(targets), count))
        converged = np.ones(len(targets), bool)
        floats_each = max(tries * (count + 1) * max(predictor.states, predictor.size), len(self._points))
        for part in batches(len(targets), _FLOATS_AT_ONCE // floats_each) if count else ():
            starts = self._starts(targets[part], weights)[:, :tries]
            values[part], converged[part] = descend(predictor, starts, targets[part], weights, plan.effort)
        return Solutions(values, converged)

    def likely_starts(self, means: Array, weights: Array) -> Array:
        """Two grid points: the one that comes nearest to these means, and the one that correlates best with them."""
        nearest = self._starts(means[None], weights)[0, 0]
        correlations = np.nan_to_num(correlation(means, self._predictions), nan=-1)
        return np.array([nearest, self._points[correlations.round(9).argmax()]])

    def _starts(self, targets: Array, weights: Array) -> Array:
        """For each row of targets, the best grid point of each region, the most promising first."""
        # Squared errors, apart from a term that is the same for all points.
        errors = (~np.isnan(targets) * weights) @ (self._predictions**2).T
        errors -= 2 * (np.nan_to_num(targets) * weights) @ self._predictions.T
        regions = np.split(errors.round(12), self._region_starts, axis=1)
        best = np.column_stack([region.argmin(axis=1) for region in regions]) + np.append(0, self._region_starts)
        order = np.take_along_axis(errors, best, axis=1).round(12).argsort(axis=1, kind="stable")
        return self._points[np.take_along_axis(best, order, axis=1)]

    def held_out(self, means: Array, folds: Array, weights: Array | None = None) -> tuple[Array, Solutions]:
        """Each item's prediction from a fit without its fold (numbered from 0), and each fold's estimates."""
        training = np.where(folds == np.arange(folds.max() + 1)[:, None], np.nan, means)
        # No start from the fit to all items: where the rest leave a parameter open, it would leak the held-out answer.
        found = self(training, weights)
        return self.predictor(found.values)[folds, np.arange(len(folds))], found
