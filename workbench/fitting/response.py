"""The response model: the probability of a rating, given a prediction. Fitting and planning share it.

A person has a shape and a level of noise and a rate of lapsing to the midpoint.
1% of anyone's other answers fall anywhere.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import betainc, logit, ndtr

from analysis.models.interface import Array

NOISE_LEVELS = np.geomspace(0.025, 0.45, 10)
"""Roughly the SD of a rating when the prediction is .5."""
LAPSE_RATES = np.array([0, 0.07, 0.3, 0.98])
STRAY = 0.01
MAX_STEPS = 20
_GRID = 513
# Closer together near 0 and 1, where some shapes change fastest.
PREDICTIONS = np.sin(np.linspace(0, np.pi / 2, _GRID)) ** 2


def _clipped_normal(rating: Array, prediction: Array, noise: Array) -> Array:
    return ndtr((rating - prediction) / noise)


def _clipped_t(rating: Array, prediction: Array, noise: Array) -> Array:
    """Student's t with 4 degrees of freedom, in closed form."""
    sine = np.sin(np.arctan((rating - prediction) / (1.6 * noise)))
    return 0.5 + 0.75 * sine - 0.25 * sine**3


def _truncated_normal(rating: Array, prediction: Array, noise: Array) -> Array:
    low, high = ndtr(-prediction / noise), ndtr((1 - prediction) / noise)
    return (ndtr((rating - prediction) / noise) - low) / (high - low)


def _arcsine_normal(rating: Array, prediction: Array, noise: Array) -> Array:
    return ndtr((np.arcsin(np.sqrt(rating)) - np.arcsin(np.sqrt(prediction))) / noise)


def _logit_normal(rating: Array, prediction: Array, noise: Array) -> Array:
    return ndtr((logit(rating) - logit(np.clip(prediction, 0.005, 0.995))) / (4.5 * noise))


def _beta(rating: Array, prediction: Array, noise: Array) -> Array:
    mean, concentration = np.clip(prediction, 0.002, 0.998), 0.25 / noise**2 - 0.5
    return betainc(mean * concentration, (1 - mean) * concentration, rating)


SHAPES: dict[str, Callable[[Array, Array, Array], Array]] = {
    "clipped normal": _clipped_normal,
    "clipped t": _clipped_t,
    "truncated normal": _truncated_normal,
    "arcsine-normal": _arcsine_normal,
    "logit-normal": _logit_normal,
    "beta": _beta,
}
"""For each shape of noise, the probability of an answer below `rating`."""


def steps_of(judgments: Array, scale: tuple[float, float]) -> int:
    """How many steps the bins span: a coarse scale's own, or else twenty, which absorb rounding to fives."""
    span = scale[1] - scale[0]
    own = [int(span)] if float(span).is_integer() and span <= MAX_STEPS else []
    fitting = (steps for steps in (*own, 10) if np.allclose(judgments * steps, np.round(judgments * steps), atol=1e-6))
    return next(fitting, MAX_STEPS)


def share_in_tens(points: Array, steps: int) -> float:
    """How much people favour tens over the fives between. Unmodelled, their extra 50s would pass for lapses."""
    counts = np.bincount(points, minlength=MAX_STEPS + 1)
    # Each ten beside its two neighbours, but not the ends and the midpoint, which draw answers for other reasons.
    places = np.array([2, 4, 6, 8, 12, 14, 16, 18])
    tens, fives = counts[places].sum(), (counts[places - 1] + counts[places + 1]).sum() / 2
    is_clear = steps == MAX_STEPS and tens - fives > 3 * np.sqrt(tens + fives)
    return min(round(float((tens - fives) / (tens + fives)), 1), 0.9) if is_clear else 0


def grid_index(predictions: Array) -> Array:
    """The position of the nearest of PREDICTIONS."""
    return np.rint(np.arcsin(np.sqrt(np.clip(predictions, 0, 1))) * (_GRID - 1) / (np.pi / 2)).astype(np.int16)


@dataclass
class ResponseModel:
    """One shape of noise, on a scale whose points are 0, 1 / steps, ..., 1."""

    shape: str
    steps: int
    tens: float = 0
    """The share of answers that are rounded to every second point."""

    @cached_property
    def points(self) -> Array:
        return np.linspace(0, 1, self.steps + 1)

    @cached_property
    def lapses_to(self) -> Array:
        """The share of lapses at each point. A scale with no midpoint splits them between two."""
        middle = np.abs(self.points - 0.5) < 0.75 / self.steps
        return middle / middle.sum()

    @cached_property
    def attentive(self) -> Array:
        """P(point), by point, noise level and prediction, for an answer that is not a lapse."""
        edges = (self.points[:-1] + self.points[1:])[:, None, None] / 2
        below = SHAPES[self.shape](edges, PREDICTIONS, NOISE_LEVELS[:, None])
        chances = (1 - STRAY) * np.diff(below, axis=0, prepend=0, append=1).clip(0) + STRAY / len(self.points)
        if self.tens:
            moved = self.tens * chances[1::2]
            chances[1::2] -= moved
            chances[:-1:2] += moved / 2
            chances[2::2] += moved / 2
        return chances

    def draw(self, predictions: Array, noise: Array, lapse_rate: Array, rng: np.random.Generator) -> Array:
        """A rating on the 0-1 scale for each prediction."""
        wanted = rng.random(predictions.shape)
        low, high = np.zeros(predictions.shape, int), np.full(predictions.shape, self.steps)
        for _ in range(self.steps.bit_length()):  # bisect for the first point whose upper edge is past `wanted`
            middle = np.minimum((low + high) // 2, self.steps - 1)
            is_past = SHAPES[self.shape]((middle + 0.5) / self.steps, predictions, noise) >= wanted
            low, high = np.where(is_past, low, middle + 1), np.where(is_past, middle, high)
        strays = rng.integers(self.steps + 1, size=predictions.shape)
        lapses = rng.choice(self.steps + 1, predictions.shape, p=self.lapses_to)
        drawn = np.where(rng.random(predictions.shape) < STRAY, strays, high)
        return np.where(rng.random(predictions.shape) < lapse_rate, lapses, drawn) / self.steps

    @cached_property
    def log_attentive(self) -> Array:
        return np.log(self.attentive)

    @cached_property
    def log_middle(self) -> Array:
        """ln P(point) where lapses land, by point, lapse rate, noise level and prediction."""
        rates, middle = LAPSE_RATES[:, None, None], self.lapses_to > 0
        return np.log((1 - rates) * self.attentive[middle, None] + rates * self.lapses_to[middle, None, None, None])


@cache
def response_model(shape: str, steps: int, tens: float) -> ResponseModel:
    """The same object each time, since its tables take a moment to fill."""
    return ResponseModel(shape, steps, tens)
