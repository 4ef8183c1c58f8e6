"""Simulated people for checking the verdict. They share no code with the response model that `fit` assumes."""

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from analysis.models.interface import Array

Rng = np.random.Generator
ASSUMED = ["clipped normal", "beta", "logit-normal", "rounded to tens by half"]
UNASSUMED = ["Laplace", "uniform", "probit-normal"]
LEANING = ["leaning to the middle"]
"""Noise that is itself conservative. No method can fully tell it from a conservative reasoner."""
NOISES = [*ASSUMED, *UNASSUMED]


def _noisy(shape: str, p: Array, sd: Array, rng: Rng) -> Array:
    z, inside = rng.standard_normal(p.shape), p.clip(0.01, 0.99)
    match shape:
        case "clipped normal":
            return p + sd * z
        case "beta":
            concentration = np.maximum(0.25 / sd**2 - 1, 1)
            return rng.beta(inside * concentration, (1 - inside) * concentration)
        case "logit-normal":
            return expit(logit(inside) + 4.5 * sd * z)
        case "Laplace":
            return p + rng.laplace(0, sd / 2**0.5, p.shape)
        case "uniform":
            return p + sd * 3**0.5 * rng.uniform(-1, 1, p.shape)
        case "probit-normal":
            return ndtr(ndtri(inside) + 2.7 * sd * z)
        case "rounded to tens by half":
            return np.where(rng.random(sd.shape) < 0.5, np.round(p + sd * z, 1), p + sd * z)
    return p + sd * z * np.where(z * (p - 0.5) < 0, 1.15, 0.85)


def ratings(predictions: Array, shape: str, lapses: float, steps: int, rng: Rng, noise: float = 0.15) -> Array:
    """People by items, from 0 to 1 in `steps`. People differ in noise, and a few make most of the lapses."""
    column = len(predictions), 1
    answers = _noisy(shape, predictions, noise * rng.lognormal(0, 0.3, column), rng).clip(0, 1)
    rates = rng.beta(1, 1 / lapses - 1, column) if lapses else 0
    middle = 0.5 + rng.choice([-1e-9, 1e-9], predictions.shape)
    return np.round(np.where(rng.random(predictions.shape) < rates, middle, answers) * steps) / steps


def shares(means: Array, sds: Array, people: int, rng: Rng) -> Array:
    """Beta-distributed parameters, as shares of their ranges; `fit` assumes another family."""
    concentration = means * (1 - means) / sds**2 - 1
    return rng.beta(means * concentration, (1 - means) * concentration, (people, len(means)))
