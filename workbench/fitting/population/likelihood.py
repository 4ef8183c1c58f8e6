"""Every person's likelihood at every shared point, lapse rate and kind of noise, by matrix products."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.models.interface import Array
from analysis.models.interface import batches
from workbench.fitting.population.habits import Habits
from workbench.fitting.response import LAPSE_RATES, share_in_tens

_PEOPLE_AT_ONCE = 256
_FLOATS_AT_ONCE = 1_000_000
_FLOOR = -50
"""Keeps exp away from subnormal numbers, which are many times slower."""


class _Cells(NamedTuple):
    """How often each of some people gave each rating to each item, from the item's lowest rating to its highest."""

    counts: Array
    runs: list[tuple[int, slice, slice]]
    """Each item, its run of cells, and the ratings that they stand for."""

    @classmethod
    def of(cls, people: int, person: Array, item: Array, rating: Array) -> "_Cells":
        items, which = np.unique(item, return_inverse=True)
        low, high = np.full(len(items), np.iinfo(int).max), np.zeros(len(items), int)
        np.minimum.at(low, which, rating)
        np.maximum.at(high, which, rating + 1)
        edges = np.append(0, np.cumsum(high - low))
        counts = np.zeros((people, edges[-1]), np.float32)
        np.add.at(counts, (person, edges[which] + rating - low[which]), 1)
        return cls(counts, [(item, slice(*edges[i : i + 2]), slice(low[i], high[i])) for i, item in enumerate(items)])

    def log_likelihood(self, lookup: Array, grid: Array) -> Array:
        """By person, habit and point, from log probabilities by rating, habit and prediction."""
        (people, cells), habits, points = self.counts.shape, lookup.shape[1], grid.shape[1]
        table = np.empty((cells, habits, points), lookup.dtype)
        for item, run, ratings in self.runs:
            np.take(lookup[ratings], grid[item], axis=2, out=table[run], mode="wrap")
        return (self.counts @ table.reshape(cells, habits * points)).reshape(people, habits, points)


class Likelihoods(NamedTuple):
    """Each person's likelihood, divided by exp(peak)."""

    peak: Array
    by_point: Array
    """Averaged over lapse rates and noise."""
    by_habit: Array
    """By lapse rate, noise shape and noise level, averaged over points."""


def joined(peaks: Sequence[Array], tables: Sequence[Array]) -> tuple[Array, Array]:
    """Runs of points side by side, each of which was divided by its own exp(peak)."""
    highest = np.max(peaks, axis=0)
    scales = np.exp(np.maximum(peaks - highest, _FLOOR)).astype(tables[0].dtype)
    scaled = [np.maximum(table * scale[:, None], math.exp(_FLOOR)) for table, scale in zip(tables, scales, strict=True)]
    return highest, np.hstack(scaled)


class Answers:
    """One condition's trials, in bins. People are numbered from 0."""

    def __init__(self, person: Array, item: Array, judgment: Array, steps: int) -> None:
        self.steps, self.per_person = steps, np.bincount(person)
        self.people = len(self.per_person)
        order = np.argsort(person, kind="stable")
        self.person, self.item, self.point = person[order], item[order], np.rint(judgment[order] * steps).astype(int)
        self.tens = share_in_tens(self.point, steps)
        is_middle = np.abs(2 * self.point - steps) <= 1
        rating = self.point - is_middle * (steps // 2)  # the middle has a table of its own
        self.groups = []
        for group in batches(self.people, _PEOPLE_AT_ONCE):
            trials = np.arange(*np.searchsorted(self.person, [group.start, group.stop]))
            plain, middle = (
                _Cells.of(group.stop - group.start, self.person[own] - group.start, self.item[own], rating[own])
                for own in (trials[~is_middle[trials]], trials[is_middle[trials]])
            )
            self.groups.append((group, plain, middle))

    def sample(self, most: int) -> "Answers":
        """The answers of at most this many people, evenly spaced."""
        chosen = np.unique(np.linspace(0, self.people - 1, most).astype(int))
        if len(chosen) == self.people:
            return self
        own = np.isin(self.person, chosen)
        person = np.searchsorted(chosen, self.person[own])
        return Answers(person, self.item[own], self.point[own] / self.steps, self.steps)

    def likelihoods(self, habits: Habits, grid: Array, weights: Array, precision: type) -> Likelihoods:
        """`grid` places each item's prediction at each point, and `weights` are the points' shares of people."""
        size, shares = grid.shape[1], habits.shares
        found = Likelihoods(np.empty(self.people), np.empty((self.people, size), precision), np.empty(shares.shape))
        # Only an answer at the midpoint can be a lapse. Any other merely has the factor 1 - rate.
        attentive, any_answer = habits.log_tables(self.steps, self.tens, precision)
        lapses, noises = len(habits.lapses), attentive.shape[1]
        for group, plain, middle in self.groups:
            people = len(plain.counts)
            not_lapsing = np.outer(plain.counts.sum(1, dtype=float), np.log1p(-LAPSE_RATES[habits.lapses]))[:, :, None]
            widest = max(plain.counts.shape[1], lapses * middle.counts.shape[1], lapses * people) * noises
            parts = list(batches(size, max(_FLOATS_AT_ONCE // widest, 32)))
            peaks, by_habit = np.empty((len(parts), people)), np.empty((len(parts), people, lapses, noises))
            for number, part in enumerate(parts):
                columns = grid[:, part].astype(np.intp)
                logs = middle.log_likelihood(any_answer, columns)
                logs = logs.reshape(people, lapses, noises, -1)
                logs += plain.log_likelihood(attentive, columns)[:, None]
                peaks[number] = (logs.max(3) + not_lapsing).max((1, 2))
                logs += (not_lapsing - peaks[number, :, None, None]).astype(precision)[..., None]
                flat = np.exp(np.maximum(logs, _FLOOR, out=logs), out=logs).reshape(people, lapses * noises, -1)
                found.by_point[group, part] = (shares[group].astype(precision).reshape(people, 1, -1) @ flat)[:, 0]
                by_habit[number] = (flat @ weights[part].astype(precision)).reshape(people, lapses, noises)
            found.peak[group], found.by_point[group] = joined(list(peaks), [found.by_point[group, p] for p in parts])
            scales = np.exp(peaks - peaks.max(0))
            found.by_habit[group] = np.einsum("kn,knls->nls", scales, by_habit).reshape(shares[group].shape)
        return found
