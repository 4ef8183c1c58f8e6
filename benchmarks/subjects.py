"""Simulated people, and their ways of using a rating scale. They share no code with the package."""

import os
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit, logit

from analysis import read_judgments
from analysis.models.interface import Array

Rng = np.random.Generator
FORK_MEANS, FORK_SDS = np.array([0.71, 0.61, 0.89, 0.18]), np.array([0.19, 0.24, 0.06, 0.11])
"""Roughly the p_h, c, m and b of Rehder & Waldmann's common-cause group."""


def positions(means: Array, sds: Array, people: int, rng: Rng) -> Array:
    """Beta-distributed parameters, as positions in their ranges; `fit` assumes another family."""
    concentration = means * (1 - means) / sds**2 - 1
    return rng.beta(means * concentration, (1 - means) * concentration, (people, len(means)))


def _noise(p: Array, rng: Rng) -> Array:
    """Normal, with an SD of about .15 that differs between people."""
    return 0.15 * rng.lognormal(0, 0.3, (len(p), 1)) * rng.standard_normal(p.shape)


def slider(p: Array, rng: Rng) -> Array:
    return (p + _noise(p, rng)).clip(0, 1)


def _sometimes(share: float, change: Callable[[Array], Array | float]) -> Callable[[Array, Rng], Array]:
    def rate(p: Array, rng: Rng) -> Array:
        ratings = slider(p, rng)
        return np.where(rng.random(p.shape) < share, change(ratings), ratings)

    return rate


def _leaning(p: Array, rng: Rng) -> Array:
    noise = _noise(p, rng)
    return p + noise * np.where(noise * (p - 0.5) < 0, 1.15, 0.85)


def _compressed(share: float) -> Callable[[Array, Rng], Array]:
    return lambda p, rng: 0.5 + np.where(rng.random((len(p), 1)) < share, 0.7, 1) * (slider(p, rng) - 0.5)


@cache
def _real_residuals(centre: str) -> list[Array]:
    """Each real person's deviations from their own centre for each item; positive is away from the middle."""
    trials = read_judgments(os.environ["REPEATS"]).trials
    centres = trials.groupby(["participant", "item"], observed=True)["judgment"].transform(centre)
    outwards = (trials["judgment"] - centres) * np.where(centres < 0.5, -1, 1)
    return [own.to_numpy() for _, own in outwards.groupby(trials["participant"], observed=True)]


def _borrowed(centre: str) -> Callable[[Array, Rng], Array]:
    def rate(p: Array, rng: Rng) -> Array:
        people = _real_residuals(centre)
        residuals = np.array([rng.choice(people[each], p.shape[1]) for each in rng.integers(len(people), size=len(p))])
        return p + residuals * np.sign(p - 0.5 + rng.normal(0, 1e-9, p.shape))

    return rate


def _some_people(share: float, change: Callable[[Array, Rng], Array]) -> Callable[[Array, Rng], Array]:
    def rate(p: Array, rng: Rng) -> Array:
        ratings = slider(p, rng)
        return np.where(rng.random((len(p), 1)) < share, change(ratings, rng), ratings)

    return rate


def _inverse_s(p: Array, gamma: float = 0.61) -> Array:
    p = p.clip(0, 1)
    return p**gamma / (p**gamma + (1 - p) ** gamma) ** (1 / gamma)


def _untouched(p: Array, rng: Rng) -> Array:
    ratings = slider(p, rng)
    return np.where((np.abs(ratings - 0.5) < 0.15) & (rng.random(p.shape) < 0.6), np.nan, ratings)


def _carried_over(ratings: Array, rng: Rng) -> Array:
    """Each person meets the items in an order of their own, so the last answer is to some other item."""
    return 0.8 * ratings + 0.2 * rng.permuted(ratings, axis=1)


QUIRKS = "wording quirks"
"""No habit of scale: each item's wording shifts everyone's answer to it."""
WAYS: dict[str, Callable[[Array, Rng], Array]] = {
    "slider": slider,
    "careful slider": lambda p, rng: p + _noise(p, rng) * 2 / 3,
    "logit-normal noise": lambda p, rng: expit(logit(p.clip(0.01, 0.99)) + 4.5 * _noise(p, rng)),
    "noise that leans to the middle": _leaning,
    "five points": _sometimes(1, lambda ratings: np.round(4 * ratings) / 4),
    "30% rounded to quarters": _sometimes(0.3, lambda ratings: np.round(4 * ratings) / 4),
    "yes or no": lambda p, rng: (rng.random(p.shape) < p).astype(float),
    "10% lapses": _sometimes(0.1, lambda _: 0.5),
    "5% flipped": _sometimes(0.05, lambda ratings: 1 - ratings),
    "70% of the range, in half of people": _compressed(0.5),
    "70% of the range, in all": _compressed(1),
    "no noise": lambda p, _: p,
    "log odds times 1.4": lambda p, rng: slider(expit(1.4 * logit(p.clip(1e-6, 1 - 1e-6))), rng),
    "everyone 10 points high": lambda p, rng: slider(p + 0.1, rng),
    "inverse-S weighting": lambda p, rng: slider(_inverse_s(p), rng),
    "middle answers left blank": _untouched,
    "15% click at random": _some_people(0.15, lambda ratings, rng: rng.random(ratings.shape)),
    "10% reverse the scale": _some_people(0.1, lambda ratings, _: 1 - ratings),
    QUIRKS: lambda p, rng: slider(p + rng.normal(0, 0.05, p.shape[1]), rng),
}
UNSEEN: dict[str, Callable[[Array, Rng], Array]] = {
    "never above 85": lambda p, rng: slider(p, rng).clip(0, 0.85),
    "each person's own offset": lambda p, rng: slider(p + rng.normal(-0.04, 0.08, (len(p), 1)), rng),
    "ratings squared, by half of people": _some_people(0.5, lambda ratings, _: ratings**2),
    "a fifth of the last answer carries over": lambda p, rng: _carried_over(slider(p, rng), rng),
}
"""Habits that are left out while the method is developed."""
FAITHFUL = ("slider", "careful slider", "five points", "30% rounded to quarters", "yes or no", "no noise")
"""Those in which the mean rating is the prediction, apart from noise that the ends of the scale cut off."""
if os.environ.get("REPEATS"):  # a study file of real people who each rated the same items many times
    WAYS |= {f"real residuals about {centre}s": _borrowed(centre) for centre in ("median", "mean")}


def ratings(predictions: Array, way: str, rng: Rng) -> Array:
    """People by items, in hundredths from 0 to 1, with NaN for a blank."""
    return (WAYS | UNSEEN)[way](predictions, rng).clip(0, 1).round(2)
