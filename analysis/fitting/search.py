"""The global search: a shared grid picks starts in different regions, and each start is taken downhill."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from analysis.fitting.least_squares import Descent, Effort, descend
from analysis.fitting.predictor import Predictor
from analysis.models.interface import Array

_FLOATS_AT_ONCE = 2_000_000
_GRID_FLOATS = 8_000_000
_SPLIT_PARAMETERS = 8
_CREASE_ROUNDS = 8
_NUDGES = (0, -0.02, 0.02, -0.003, 0.003)


class _Plan(NamedTuple):
    networks: int
    """Grid values of c, m and b."""
    starts: int
    effort: Effort


_THOROUGH = _Plan(1024, 32, Effort(1e-10, 1000, 0))
_THRIFTY = _Plan(256, 8, Effort(1e-7, 10, 0.05))
_TAUGHT = _Plan(1, 3, Effort(1e-10, 30, 0))


class Search:
    """Least-squares fits of one predictor to any number of rows of judgments. The same input gives the same fit."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        own, cmb = predictor.own, len(predictor.free) - predictor.own
        self._plan = _TAUGHT if not cmb else _THRIFTY if predictor.model.costly else _THOROUGH
        self._tries = self._plan.starts * max(1, cmb // 3)
        levels = np.linspace(0, 1, 8 if cmb else 129 if own == 1 else 40)
        networks = min(self._plan.networks, 1 + _GRID_FLOATS // (len(levels) ** own * predictor.size))
        shares = np.random.default_rng(0).random((networks, cmb))
        for _ in range(own):
            shares = np.column_stack([np.tile(levels, len(shares)), np.repeat(shares, len(levels), axis=0)])
        splits = [4 if p.interpolated or not cmb else 2 for p in predictor.free[:_SPLIT_PARAMETERS]]
        regions = np.zeros(len(shares))
        for column, split in enumerate(splits):
            regions = regions * split + np.minimum(shares[:, column] * split, split - 1) // 1
        order = np.argsort(regions, kind="stable")
        self._regions = list(pairwise(np.flatnonzero(np.diff(regions[order], prepend=-1, append=-1))))
        # Cosine spacing puts more points near the bounds, where predictions change fastest.
        points = predictor.spread((1 - np.cos(np.pi * shares)) / 2)
        self._points, self._predictions = points[order], predictor(points)[order]

    def __call__(self, targets: Array, label: str = "", near: Array | None = None) -> Array:
        """The best parameter values for each row of `targets`, in which NaN marks a missing answer.

        `near` is the fit to similar data, as in resampling. It joins the starts, and fewer others are tried.
        """
        count = len(self.predictor.free)
        values = np.empty((len(targets), count))
        if not count:
            return values
        each = max(self._tries * (count + 1) * self.predictor.widest, len(self._points))
        # Slow fits go in small batches, so that progress shows.
        step = 1 + _FLOATS_AT_ONCE // each // (6 if self._plan is _THRIFTY else 1)
        name = f"{self.predictor.model.name} {label}".strip()
        with tqdm(desc=name, total=len(targets), unit="fit", delay=2, leave=False) as progress:
            for first in range(0, len(targets), step):
                part = targets[first : first + step]
                values[first : first + step] = self._fit(part, self._starts(part, near))
                progress.update(len(part))
        return values

    def _starts(self, targets: Array, near: Array | None) -> Array:
        """The best grid point of each of the most promising regions."""
        errors = ~np.isnan(targets) @ (self._predictions**2).T - 2 * np.nan_to_num(targets) @ self._predictions.T
        best = np.array([first + errors[:, first:last].argmin(1) for first, last in self._regions]).T
        ranks = np.take_along_axis(errors, best, 1).argsort(1, kind="stable")[:, : self._tries]
        starts = self._points[np.take_along_axis(best, ranks, 1)]
        if near is None:
            return starts
        return np.concatenate([np.tile(near, (len(targets), 1, 1)), starts[:, : max(1, self._tries // 4)]], axis=1)

    def _best(self, starts: Array, targets: Array, low: Array, high: Array) -> Descent:
        ends = descend(self.predictor, starts, targets, low, high, self._plan.effort)
        winners = np.arange(len(targets)), ends.errors.argmin(1)
        return Descent(ends.values[winners], ends.errors[winners], ends.stalled[winners])

    def _fit(self, targets: Array, starts: Array) -> Array:
        low, high = self.predictor.low, self.predictor.high
        values, errors, stalled = self._best(starts, targets, low, high)
        # The samplers' error surfaces have creases, on which a descent stalls. Nudging one parameter and
        # holding it there lets the others find the crease again, further along.
        held = np.tile(np.eye(len(low), dtype=bool), (len(_NUDGES), 1))
        nudges = held * np.repeat(_NUDGES, len(low))[:, None] * (high - low)
        rows = np.flatnonzero(stalled & (len(low) > 1))
        for _ in range(_CREASE_ROUNDS):
            if not len(rows):
                break
            starts = np.clip(values[rows, None] + nudges, low, high)
            slid = self._best(starts, targets[rows], np.where(held, starts, low), np.where(held, starts, high))
            improved = slid.errors < errors[rows] * (1 - 1e-7)
            rows = rows[improved]
            if len(rows):
                values[rows], errors[rows], _ = self._best(slid.values[improved, None], targets[rows], low, high)
        return values
