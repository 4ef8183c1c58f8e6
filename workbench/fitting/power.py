"""Power at every sample size, from one large simulated sample.

A gap between models and a difference between conditions are both sums over people. So experiments of any size can
be put together by drawing from one pool of people's contributions, with no further fitting.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.population import Population, marginal_likelihoods
from workbench.fitting.verdict import gap_margin, least_gap, t_critical

FITTED_PEOPLE, SCORED_PEOPLE = 6_000, 20_000
"""How many simulated people the models are fitted to, and how many are then scored at a time."""
MOST_BATCHES, PRECISION = 10, 0.015
"""Scoring stops once the mean gap is known to this share of itself. A sample size is then known to twice that."""
TWINS = 50_000
"""Pairs of people from whom the expected difference between conditions is taken."""
EXPERIMENTS, MOST_PEOPLE = 4_000, 2_000


class Power(NamedTuple):
    """The fewest `people` who give the wanted power, or None if that is more than MOST_PEOPLE, and the whole curve."""

    people: int | None
    curve: pd.Series

    def __str__(self) -> str:
        return f"more than {MOST_PEOPLE:,}" if self.people is None else f"{self.people:,}"


def _power(
    contributions: Array, is_found: Callable[[int, Array, Array], Array], wanted: float, rng: np.random.Generator
) -> Power:
    """Add a person at a time to many experiments. `is_found` gets their size, and their sums with standard errors."""
    total, squares = np.zeros((2, EXPERIMENTS, contributions.shape[1]))
    shares = {}
    for size in range(1, MOST_PEOPLE + 1):
        drawn = contributions[rng.integers(len(contributions), size=EXPERIMENTS)]
        total, squares = total + drawn, squares + drawn**2
        if size > 1:
            variance = (squares - total**2 / size).clip(0) / (size - 1)
            shares[size] = is_found(size, total, np.sqrt(size * variance)).all(axis=1).mean()
    curve = pd.Series(shares, name="power").rename_axis("participants")
    return Power(int(curve.ge(wanted).idxmax()) if curve.max() >= wanted else None, curve)


def to_tell(
    fits: Sequence[Population],
    sample: Callable[[int], Array],
    models: int,
    items: int,
    wanted: float,
    rng: np.random.Generator,
) -> Power:
    """The power to call a rival worse. `fits` are the true model's two readings, then the rival's."""
    gaps = np.empty((0, 2))
    for _ in range(MOST_BATCHES):
        ratings = sample(SCORED_PEOPLE)
        scores = np.transpose([marginal_likelihoods(fit.points, fit.errors, fit.settings, ratings)[0] for fit in fits])
        gaps = np.vstack([gaps, scores[:, :2] - scores[:, 2:]])
        if (gaps.std(axis=0) / np.sqrt(len(gaps)) <= PRECISION * np.abs(gaps.mean(axis=0))).all():
            break
    # In a real experiment each model also pays for estimating its settings: half of its optimism.
    optimism = np.array([fit.optimism.sum() for fit in fits])
    handicap = (optimism[:2] - optimism[2:]) / 2

    def is_behind(size: int, total: Array, se: Array) -> Array:
        return total - handicap > np.maximum(gap_margin(size, models) * se, least_gap(size * items))

    return _power(gaps, is_behind, wanted, rng)


def for_change(contributions: Array, wanted: float, rng: np.random.Generator) -> tuple[Power, Power]:
    """The power to find a difference as rated, and in both readings. Each reading is a column of `contributions`."""

    def excludes_zero(size: int, total: Array, se: Array) -> Array:
        return total > t_critical(size) * se

    return _power(contributions[:, :1], excludes_zero, wanted, rng), _power(contributions, excludes_zero, wanted, rng)
