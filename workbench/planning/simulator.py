"""Simulated people who follow a model. Nothing here is data from people."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from analysis.models.interface import Array
from workbench.fitting.design import Design
from workbench.fitting.scores import mean_on_the_scale

NOISE_SPREAD = 0.3
"""The SD, over people, of the log of their noise."""
_NEWTON_STEPS = 8
Rng = np.random.Generator


def latent_means(predictions: Array, sd: Array) -> Array:
    """The means of normal ratings that, once the ends of the scale censor them, average these predictions.

    Someone who aimed at a prediction of .995 would average .94, and so no longer follow the model.
    """
    aim = predictions.copy()
    for _ in range(_NEWTON_STEPS):
        slope = ndtr(aim / sd) - ndtr((aim - 1) / sd)
        aim -= (mean_on_the_scale(aim, sd) - predictions) / slope.clip(1e-9)
    return aim


@dataclass(frozen=True)
class Simulator:
    """The fields are as `Plan` describes them."""

    design: Design
    values: dict[str, float]
    noise: float
    spread: float
    lapses: float
    items_each: int

    @property
    def people_per_round(self) -> int:
        """How many people it takes to have every item answered."""
        return int(np.ceil(len(self.design.items) / self.items_each))

    def typical(self, model: str) -> dict[str, float]:
        """The free parameters of a typical person who follows this model."""
        predictor = self.design.predictor(model)
        typical = {}
        for name, middle in zip(predictor.names, predictor.middle[0].tolist(), strict=True):
            kind = name.split("[")[0].split(".")[-1]  # as in fork.m[A -> B]
            typical[name] = self.values.get(name, self.design.study.task.usual_values.get(kind, middle))
        return typical

    def centre(self, model: str, **replaced: float) -> Array:
        """The typical values, as positions in their ranges."""
        values = self.typical(model) | replaced
        grid = np.linspace(0, 1, 1001)
        return np.array([np.interp(values[p.name], p.spread(grid), grid) for p in self.design.predictor(model).free])

    def _is_asked(self, people: int, rng: Rng) -> Array:
        """People by items. Items are dealt out like cards, so that each is asked about equally often."""
        items = len(self.design.items)
        decks = np.tile(np.arange(items), (people * self.items_each // items + 1, 1))
        is_asked = np.zeros((people, items), bool)
        # Shuffling anew for each round could deal someone an item twice, unless hands divide the deck evenly.
        dealt = rng.permuted(decks, axis=1) if items % self.items_each == 0 else rng.permutation(items)[decks]
        hands = dealt.ravel()[: people * self.items_each].reshape(people, -1)
        np.put_along_axis(is_asked, hands, True, axis=1)
        return is_asked

    def ratings(self, model: str, positions: Array, rng: Rng, twins: bool = False) -> Array:
        """People by items, on the 0-1 scale, with NaN for an item that was not asked.

        With `twins`, each row is followed by one with the opposite noise. That makes averages far more precise.
        """
        predictor = self.design.predictor(model)
        people = len(positions)
        sd = max(self.noise, 1e-9) * rng.lognormal(0, NOISE_SPREAD, (people, 1))
        aim = latent_means(predictor(predictor.values_at(positions)), sd)
        noise = sd * rng.standard_normal(aim.shape)
        has_lapsed = rng.random(aim.shape) < rng.uniform(0, 2 * self.lapses, (people, 1))
        signs = np.reshape([1, -1] if twins else [1], (-1, 1, 1))
        ratings = np.where(has_lapsed, 0.5, (aim + signs * noise).clip(0, 1))
        ratings = np.where(self._is_asked(people, rng), ratings, np.nan)
        # Ratings are whole numbers, or hundredths of a scale that is too short for that.
        low, high = self.design.study.scale
        steps = high - low if high - low >= 2 and (high - low).is_integer() else 100
        return np.round(ratings * steps).swapaxes(0, 1).reshape(-1, aim.shape[1]) / steps

    def sample(self, model: str, people: int, rng: Rng, twins: bool = False) -> Array:
        """The ratings of new people who follow this model."""
        centre = self.centre(model)
        positions = rng.normal(centre, self.spread, (people // 2 if twins else people, len(centre)))
        return self.ratings(model, positions, rng, twins)

    def two_conditions(self, model: str, centres: list[Array], people: int, within: bool, rng: Rng) -> list[Array]:
        """Ratings about each of two centres. `within` subjects, a person's parameters in the two correlate .5."""
        shared, *own = rng.normal(0, self.spread, (3, people, len(centres[0])))
        deviations = [(shared + each) / np.sqrt(2) if within else each for each in own]
        return [self.ratings(model, centre + each, rng) for centre, each in zip(centres, deviations, strict=True)]
