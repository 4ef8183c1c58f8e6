"""The global search: a shared grid picks starts in different regions, and each start is taken downhill."""

from typing import NamedTuple

import numpy as np

from analysis.models.interface import Array, batches
from workbench.fitting.least_squares import Effort, descend
from workbench.fitting.predictor import Predictor

_FLOATS_AT_ONCE = 2_000_000
_GRID_FLOATS = 8_000_000
_SPLIT_PARAMETERS = 8


class _Plan(NamedTuple):
    points: int
    starts: int
    effort: Effort


_THOROUGH = _Plan(8192, 16, Effort(1e-10, 300))
_QUICK = _Plan(2048, 3, Effort(1e-7, 10))
"""For one or two parameters, which a grid covers well, and for models that are slow to compute."""


def even_points(first: int, count: int, dimensions: int) -> Array:
    """Points of the R2 sequence (a Kronecker sequence), which fills a unit cube more evenly than random points."""
    ratio = 2.0
    for _ in range(50):  # the root of x^(d + 1) = x + 1, which generalises the golden ratio
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    steps = ratio ** -np.arange(1.0, dimensions + 1)
    return (0.5 + np.arange(first + 1, first + count + 1)[:, None] * steps) % 1


class Search:
    """Least-squares fits of one predictor to any number of rows of judgments. The same input gives the same fit."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, count = predictor, len(predictor.free)
        self._plan = _QUICK if count <= 2 or predictor.model.costly or predictor.states > 32 else _THOROUGH
        positions = even_points(0, min(self._plan.points, 128**count, _GRID_FLOATS // predictor.size), count)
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
        values, tries = np.empty((len(targets), count)), self._plan.starts * max(1, count // 3)
        floats_each = max(tries * (count + 1) * predictor.widest, len(self._points))
        for part in batches(len(targets), _FLOATS_AT_ONCE // floats_each) if count else ():
            starts = self._starts(targets[part], weights)[:, :tries]
            values[part], _ = descend(predictor, starts, targets[part], weights, self._plan.effort)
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
