"""Importance sampling: possible people, who can stand for any nearby population by being weighted anew.

A person's parameters are held as positions in their ranges, from 0 to 1. Each is normal over people, and whoever
would pass a bound sits on it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from analysis.models.interface import Array
from analysis.rivals.baselines import pulled
from workbench.fitting.least_squares import even_points
from workbench.fitting.predictor import Predictor

FIRST_SPREAD = 0.3
"""A search starts from a population that covers the whole range."""
WIDENING = 1.3
"""Points are drawn this much more widely than the population, so that its tails are covered."""
POINTS_FOR_NONE, MAX_POINTS = 128, 2048
"""A round's points double with each free parameter, up to the maximum."""


class Normal(NamedTuple):
    """A population: the centre and the log spread of each parameter's position."""

    centre: Array
    log_spread: Array

    @property
    def spread(self) -> Array:
        return np.exp(self.log_spread)

    def moved(self, step: Array) -> "Normal":
        """After a step, which lists the changes of the centres and then those of the log spreads."""
        count = len(self.centre)
        return Normal(self.centre + step[:count], self.log_spread + step[count:])

    def widened(self) -> "Normal":
        return Normal(self.centre, self.log_spread + np.log(WIDENING))

    def with_pull(self) -> "Normal":
        """With a broad first guess at one more parameter, the pull's weight."""
        return Normal(np.append(self.centre, 1 - FIRST_SPREAD), np.append(self.log_spread, np.log(FIRST_SPREAD)))

    def log_density(self, powers: Array) -> Array:
        """From rows of positions x beside their squares, in which -(x - centre)² / 2 variance is linear."""
        precision = self.spread**-2
        coefficients = np.concatenate([self.centre * precision, -precision / 2])
        return powers @ coefficients - np.sum(self.centre**2 * precision / 2 + self.log_spread)

    def gradient(self, centred_powers: Array) -> Array:
        """The derivatives of the log of a point's weight, from its powers less their mean in this population."""
        count = len(self.centre)
        first = centred_powers[..., :count]
        second = centred_powers[..., count:]
        precision = self.spread**-2
        return np.concatenate([first * precision, (second - 2 * self.centre * first) * precision], axis=-1)


def broad(parameters: int) -> Normal:
    """The population that a search starts from."""
    return Normal(np.full(parameters, 0.5), np.full(parameters, np.log(FIRST_SPREAD)))


class Round(NamedTuple):
    """Points from one population. Their predictions are before any pull."""

    population: Normal
    positions: Array
    predictions: Array


def _positions(predictor: Predictor, population: Normal, number: int) -> Array:
    """The points of a search's round with this number. With and without a pull, they share all but the last column."""
    free = len(predictor.free)
    count = min(POINTS_FOR_NONE * 2**free, MAX_POINTS // predictor.cost)
    standard = ndtri(even_points(count, free + 1, seed=number))[:, : len(population.centre)]
    return population.centre + population.widened().spread * standard


def draw_round(predictor: Predictor, population: Normal, number: int) -> Round:
    positions = _positions(predictor, population, number)
    values = predictor.values_at(positions[:, : len(predictor.free)])
    return Round(population, positions, predictor.survey(values))


@dataclass(frozen=True)
class Points:
    """The points of all rounds so far. A last column of positions beyond the predictor's is the pull's weight."""

    predictor: Predictor
    rounds: list[Round]
    positions: Array
    powers: Array
    predictions: Array
    log_sampled: Array
    """The log of the density with which the rounds together drew each point."""

    @classmethod
    def of(cls, predictor: Predictor, rounds: list[Round]) -> "Points":
        positions = np.vstack([each.positions for each in rounds])
        powers = np.hstack([positions, positions**2])
        predictions = np.vstack([each.predictions for each in rounds])
        if positions.shape[1] > len(predictor.free):
            predictions = pulled(predictions, positions[:, -1:].clip(0, 1))
        log_densities = np.array([each.population.widened().log_density(powers) for each in rounds])
        peak = log_densities.max(axis=0)
        log_sampled = peak + np.log(np.exp(np.maximum(log_densities - peak, -60)).sum(axis=0))
        return cls(predictor, rounds, positions, powers, predictions, log_sampled)

    @property
    def has_pull(self) -> bool:
        return self.positions.shape[1] > len(self.predictor.free)

    def with_round(self, population: Normal) -> "Points":
        """With more points, drawn from this population."""
        return self.of(self.predictor, [*self.rounds, draw_round(self.predictor, population, len(self.rounds))])

    def with_pull(self) -> "Points":
        """The same people, each now with a pull. Their predictions need not be computed again."""
        rounds = []
        for number, earlier in enumerate(self.rounds):
            population = earlier.population.with_pull()
            rounds.append(Round(population, _positions(self.predictor, population, number), earlier.predictions))
        return self.of(self.predictor, rounds)

    def weights(self, population: Normal) -> Array:
        """The share of this population that each point stands for. None is 0, so that no person is impossible."""
        log_weights = population.log_density(self.powers) - self.log_sampled
        weights = np.exp(np.maximum(log_weights - log_weights.max(), -300))
        return weights / weights.sum()

    def values(self) -> Array:
        """Each point's parameter values, ending with the pull's weight if there is one."""
        free = len(self.predictor.free)
        return np.hstack([self.predictor.values_at(self.positions[:, :free]), self.positions[:, free:].clip(0, 1)])
