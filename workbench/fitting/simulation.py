"""Simulated participants, who differ from one another and answer by the response model that `fit` assumes."""

from dataclasses import dataclass

import numpy as np

from analysis.models.interface import Array, Parameter
from workbench.fitting.population.likelihood import Answers
from workbench.fitting.predictor import Predictor
from workbench.fitting.response import ResponseModel, steps_of

_NOISE_SPREAD = 0.3
"""The SD, over people, of the log of their noise."""


@dataclass(frozen=True)
class People:
    """`noise` is the typical SD of one answer on the 0-1 scale, `spread` the SD between people of each parameter as
    a share of its range, and `lapses` the mean share of answers that go to the midpoint."""

    noise: float = 0.15
    spread: float = 0.15
    lapses: float = 0.05

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            Parameter(name, 0, 0.5 if name == "lapses" else 1).checked(value)

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in vars(self).items())

    def draw_shares(self, centre: Array, count: int, rng: np.random.Generator) -> Array:
        """Each person's parameters as shares of their ranges, which may lie past a bound."""
        return rng.normal(centre, self.spread, (count, len(centre)))

    def rate(self, predictor: Predictor, shares: Array, scale: tuple[float, float], rng: np.random.Generator) -> Array:
        """People by items, on the 0-1 scale. Ratings are whole numbers, or hundredths of a scale too short."""
        span, column = scale[1] - scale[0], (len(shares), 1)
        response = ResponseModel("clipped normal", int(span) if span >= 2 and float(span).is_integer() else 100)
        noise = max(self.noise, 1e-9) * rng.lognormal(0, _NOISE_SPREAD, column)
        predictions = predictor(predictor.spread(shares.clip(0, 1)))
        return response.draw(predictions, noise, rng.uniform(0, 2 * self.lapses, column), rng)


def as_answers(ratings: Array, scale: tuple[float, float]) -> Answers:
    """A table of people by items, with NaN for no answer, as trials."""
    person, item = np.nonzero(~np.isnan(ratings))
    return Answers(person, item, ratings[person, item], steps_of(ratings[person, item], scale))
