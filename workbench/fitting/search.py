"""The global search: a shared grid picks starts in different regions, and each start is taken downhill."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from analysis.models.interface import Array
from analysis.models.interface import batches
from workbench.fitting.least_squares import Descent, Effort, descend
from workbench.fitting.predictor import Predictor

_FLOATS_AT_ONCE = 2_000_000
_GRID_FLOATS = 8_000_000
_SPLIT_PARAMETERS = 8
_SCATTERED_POINTS = 8192
_PIONEERS = 24
_FOLLOWING = Effort(1e-5, 0, 0)
_NUDGES = (0, -0.02, 0.02, -0.003, 0.003)
Advance = Callable[[float], object]
"""Told how many more fits are done."""


class _Plan(NamedTuple):
    networks: int
    """Grid values of c, m and b."""
    starts: int
    effort: Effort
    crease_rounds: int = 8


_THOROUGH = _Plan(1024, 32, Effort(1e-10, 1000, 0))
_THRIFTY = _Plan(256, 8, Effort(1e-7, 10, 0.05))
_SPARING = _Plan(256, 3, Effort(1e-5, 4, 0.1), 1)
_TAUGHT = _Plan(1, 3, Effort(1e-10, 30, 0))
_SCATTERED = _Plan(1, 32, Effort(1e-10, 100, 0))


def _plan_for(predictor: Predictor) -> _Plan:
    if predictor.own == len(predictor.free):
        return _SCATTERED if predictor.own > 2 else _TAUGHT
    if predictor.model.costly:
        return _THRIFTY if predictor.states <= 8 else _SPARING
    return _THOROUGH if predictor.states <= 32 else _THRIFTY


def _squared_errors(targets: Array, weights: Array, predictions: Array) -> Array:
    """Rows of targets by rows of predictions, apart from a term that is the same along each row."""
    return (~np.isnan(targets) * weights) @ (predictions**2).T - 2 * (np.nan_to_num(targets) * weights) @ predictions.T


class Search:
    """Least-squares fits of one predictor to any number of rows of judgments. The same input gives the same fit."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        own, cmb = predictor.own, len(predictor.free) - predictor.own
        self._plan = _plan_for(predictor)
        self._tries = self._plan.starts * max(1, cmb // 3)
        rng = np.random.default_rng(0)
        if own > 2:  # a full grid would grow too fast
            size = min(_SCATTERED_POINTS, _GRID_FLOATS // predictor.size)
            shares = rng.random((size // 4 if predictor.model.costly else size, own + cmb))
        else:
            levels = np.linspace(0, 1, 8 if cmb else 129 if own == 1 else 40)
            networks = min(self._plan.networks, 1 + _GRID_FLOATS // (len(levels) ** own * predictor.size))
            shares = rng.random((networks, cmb))
            for _ in range(own):
                shares = np.column_stack([np.tile(levels, len(shares)), np.repeat(shares, len(levels), axis=0)])
        splits = [4 if p.interpolated or (not cmb and own <= 2) else 2 for p in predictor.free[:_SPLIT_PARAMETERS]]
        regions = np.zeros(len(shares))
        for column, split in enumerate(splits):
            regions = regions * split + np.minimum(shares[:, column] * split, split - 1) // 1
        order = np.argsort(regions, kind="stable")
        self._regions = list(pairwise(np.flatnonzero(np.diff(regions[order], prepend=-1, append=-1))))
        # Cosine spacing puts more points near the bounds, where predictions change fastest.
        points = predictor.spread((1 - np.cos(np.pi * shares)) / 2)
        self._points, self._predictions = points[order], predictor.defined(points)[order]

    def __call__(self, targets: Array, weights: Array | None = None, advance: Advance = lambda _: None) -> Array:
        """The best parameter values for each row of `targets`, in which NaN marks a missing answer."""
        weights = np.ones(self.predictor.size) if weights is None else weights
        values = np.empty((len(targets), len(self.predictor.free)))
        for part in self._batches(len(targets), self._tries):
            if self.predictor.free:
                values[part] = self._fit(targets[part], weights, self._starts(targets[part], weights))
            advance(part.stop - part.start)
        return values

    def refit(self, targets: Array, near: Array, advance: Advance) -> Array:
        """The same for resamples of data whose fit is `near`, which joins the starts; fewer others are tried.

        For a costly model only the first few search that widely. The rest start from the best of what those found.
        """
        weights, values = np.ones(self.predictor.size), np.empty((len(targets), len(self.predictor.free)))
        is_slow = self._plan in (_THRIFTY, _SPARING)
        pioneers = min(_PIONEERS, len(targets)) if is_slow else len(targets)
        for part in self._batches(pioneers, self._tries):
            if self.predictor.free:
                others = self._starts(targets[part], weights)[:, : max(1, self._tries // 4)]
                starts = np.concatenate([np.tile(near, (len(others), 1, 1)), others], axis=1)
                values[part] = self._fit(targets[part], weights, starts)
            advance(part.stop - part.start)
        found = self.predictor(values[:pioneers]) if is_slow else near
        for part in batches(len(targets) - pioneers, 2000 // self.predictor.states):
            rest = targets[pioneers:][part]
            starts = values[_squared_errors(rest, weights, found).argmin(1), None]
            ends = descend(self.predictor, starts, rest, weights, self.predictor.low, self.predictor.high, _FOLLOWING)
            values[pioneers:][part] = ends.values[:, 0]
            advance(len(rest))
        return values

    def _batches(self, rows: int, tries: int) -> Iterator[slice]:
        each = max(tries * (len(self.predictor.free) + 1) * self.predictor.widest, len(self._points))
        # Slow fits go in small batches, so that progress shows.
        return batches(rows, 1 + _FLOATS_AT_ONCE // each // {_THRIFTY: 2, _SPARING: 20}.get(self._plan, 1))

    def _starts(self, targets: Array, weights: Array) -> Array:
        """The best grid point of each of the most promising regions."""
        errors = _squared_errors(targets, weights, self._predictions)
        best = np.array([first + errors[:, first:last].argmin(1) for first, last in self._regions]).T
        ranks = np.take_along_axis(errors, best, 1).argsort(1, kind="stable")[:, : self._tries]
        return self._points[np.take_along_axis(best, ranks, 1)]

    def _best(self, starts: Array, targets: Array, weights: Array, low: Array, high: Array) -> Descent:
        ends = descend(self.predictor, starts, targets, weights, low, high, self._plan.effort)
        winners = np.arange(len(targets)), ends.errors.argmin(1)
        return Descent(ends.values[winners], ends.errors[winners], ends.stalled[winners])

    def _fit(self, targets: Array, weights: Array, starts: Array) -> Array:
        low, high = self.predictor.low, self.predictor.high
        values, errors, stalled = self._best(starts, targets, weights, low, high)
        # The samplers' error surfaces have creases, on which a descent stalls. Nudging one parameter and
        # holding it there lets the others find the crease again, further along.
        held = np.tile(np.eye(len(low), dtype=bool), (len(_NUDGES), 1))
        nudges = held * np.repeat(_NUDGES, len(low))[:, None] * (high - low)
        rows = np.flatnonzero(stalled & (len(low) > 1))
        for _ in range(self._plan.crease_rounds):
            if not len(rows):
                break
            starts = np.clip(values[rows, None] + nudges, low, high)
            slid = self._best(starts, targets[rows], weights, np.where(held, starts, low), np.where(held, starts, high))
            improved = slid.errors < errors[rows] * (1 - 1e-7)
            rows = rows[improved]
            if len(rows):
                values[rows], errors[rows], _ = self._best(
                    slid.values[improved, None], targets[rows], weights, low, high
                )
        return values
