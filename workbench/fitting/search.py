"""The global search: a shared grid picks starts in different regions, and each start is taken downhill."""

from typing import NamedTuple

import numpy as np

from analysis.models.interface import Array, batches
from workbench.fitting.least_squares import Effort, descend
from workbench.fitting.predictor import Predictor

_FLOATS_AT_ONCE = 2_000_000
_GRID_FLOATS = 8_000_000
_SPLIT_PARAMETERS = 8
_LATTICE_MULTIPLIER = 17797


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
        self.predictor, count = predictor, len(predictor.free)
        self._is_slow = predictor.model.costly or predictor.states > 32
        points = min(
            2048 // predictor.thrift if self._is_slow else 8192, 2 ** (4 * count + 3), _GRID_FLOATS // predictor.size
        )
        positions = even_points(2 ** int(np.log2(points)), count)
        # A region is one half of each parameter's range.
        halves = (positions[:, :_SPLIT_PARAMETERS] > 0.5).astype(int)
        region_of = halves @ 2 ** np.arange(halves.shape[1])
        positions = positions[np.argsort(region_of, kind="stable")]
        self._region_starts = np.cumsum(np.unique(region_of, return_counts=True)[1])[:-1]
        # Cosine spacing puts more points near the bounds, where predictions change fastest.
        self._points = predictor.spread((1 - np.cos(np.pi * positions)) / 2)
        self._predictions = predictor.defined(self._points)

    def __call__(self, targets: Array, weights: Array | None = None) -> Array:
        """The best parameter values for each row of `targets`, in which NaN marks a missing answer."""
        predictor, count = self.predictor, len(self.predictor.free)
        weights = np.ones(predictor.size) if weights is None else weights
        plan = _QUICK if len(targets) > 1 and (count <= 2 or self._is_slow) else _THOROUGH
        tries = int(np.ceil(plan.starts * max(1, count // 3) * min(1, 2 / predictor.thrift)))
        values = np.empty((len(targets), count))
        floats_each = max(tries * (count + 1) * predictor.widest, len(self._points))
        for part in batches(len(targets), _FLOATS_AT_ONCE // floats_each) if count else ():
            starts = self._starts(targets[part], weights)[:, :tries]
            values[part], _ = descend(predictor, starts, targets[part], weights, plan.effort)
        return values

    def _starts(self, targets: Array, weights: Array) -> Array:
        """For each row of targets, the best grid point of each region, the most promising first."""
        # Squared errors, apart from a term that is the same for all points.
        errors = (~np.isnan(targets) * weights) @ (self._predictions**2).T
        errors -= 2 * (np.nan_to_num(targets) * weights) @ self._predictions.T
        regions = np.split(errors.round(12), self._region_starts, axis=1)
        best = np.column_stack([region.argmin(axis=1) for region in regions]) + np.append(0, self._region_starts)
        order = np.take_along_axis(errors, best, axis=1).round(12).argsort(axis=1, kind="stable")
        return self._points[np.take_along_axis(best, order, axis=1)]

    def held_out(self, means: Array, folds: Array, weights: Array | None = None) -> tuple[Array, Array]:
        """Each item's prediction from a fit without its fold (numbered from 0), and each fold's estimates."""
        training = np.where(folds == np.arange(folds.max() + 1)[:, None], np.nan, means)
        # No start from the fit to all items: where the rest leave a parameter open, it would leak the held-out answer.
        values = self(training, weights)
        return self.predictor(values)[folds, np.arange(len(folds))], values
