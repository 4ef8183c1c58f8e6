"""A nonlinear mixed model of people's mean ratings. docs/verdict.md describes it in words.

Each person has their own value of each parameter. Its position in the parameter's range (0 to 1) is normal over
people, and censored at the bounds. A population's `settings` are each parameter's centre, then each one's log spread.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import logsumexp, ndtri, softmax

from analysis.models.interface import Array, batches, pulled
from workbench.fitting.predictor import Predictor
from workbench.fitting.search import even_points

PRIOR_ANSWERS = 2
"""The prior on a person's error variance is worth this many answers."""
LEAST_NOISE = 0.03
"""The smallest error SD that the prior expects, so that noiseless ratings do not decide everything."""
PRIOR_MEANS, PRIOR_SDS = (0.5, np.log(0.15)), (0.7, 1.0)
"""Weak normal priors on each centre and each log spread, which keep a fit to two people finite."""
FIRST_SPREAD = 0.3
"""The search starts from a population that covers the whole range."""
WIDENING = 1.3
"""Points are drawn this much more widely than the population, so that its tails are covered."""
LOG_SPREAD_STEP = 0.5
"""A round may move a log spread this far, and a centre by one spread: beyond that it has no points."""
SMALL_GAIN, MAX_ROUNDS = 0.3, 25
"""Rounds stop when one adds less than this to the log likelihood."""
POINTS_FOR_NONE, MAX_POINTS = 64, 2048
"""A round's points double with each free parameter, up to the maximum."""
SEARCH_PEOPLE = 1000
"""Rounds use at most this many people. Newton steps then bring in the rest, which keeps memory flat."""


class Errors:
    """Normal errors about the predictions, with each person's own variance integrated out."""

    def __init__(self, ratings: Array) -> None:
        answered = ~np.isnan(ratings)
        self.is_one_each = bool(np.median(answered.sum(axis=1)) == 1)
        """True if most people answered one item, so that nobody's own variance can be learned."""
        spare = answered.sum() - ratings.shape[1]
        variance = np.nansum((ratings - np.nanmean(ratings, axis=0)) ** 2) / spare if spare else np.nanvar(ratings)
        # Half of the variance about the item means is put down to real differences between people.
        self.variance = max(variance if self.is_one_each else variance / 2, LEAST_NOISE**2)

    def log_likelihood(self, ratings: Array, predictions: Array) -> Array:
        """People by rows of predictions, apart from a term that is the same for every model."""
        answered, filled = ~np.isnan(ratings), np.nan_to_num(ratings)
        squared_error = np.hstack([answered, -2 * filled]) @ np.hstack([predictions**2, predictions]).T
        squared_error += (filled**2).sum(axis=1, keepdims=True)
        if self.is_one_each:
            return -squared_error / (2 * self.variance)
        exponent = (answered.sum(axis=1, keepdims=True) + PRIOR_ANSWERS) / 2
        return -exponent * np.log1p(squared_error / (PRIOR_ANSWERS * self.variance))


def _log_density(positions: Array, settings: Array) -> tuple[Array, Array]:
    """At each point, a population's log density (less a constant) and its derivative by each setting."""
    centre, log_spread = np.split(settings, 2)
    z = (positions - centre) / np.exp(log_spread)
    return (-(z**2) / 2 - log_spread).sum(axis=1), np.hstack([z / np.exp(log_spread), z**2 - 1])


class Points:
    """Importance sampling: possible people, with their predictions, drawn from one population after another."""

    def __init__(self, predictor: Predictor, pull: bool) -> None:
        self.predictor, self.pull = predictor, pull
        self.dimensions = len(predictor.free) + pull
        self.positions, self.predictions = np.empty((0, self.dimensions)), np.empty((0, predictor.size))
        self._drawn_from: list[Array] = []

    def draw(self, settings: Array) -> Array:
        """Add a round of points from this population, widened, and return their predictions."""
        centre, log_spread = np.split(settings, 2)
        count = min(POINTS_FOR_NONE * 2**self.dimensions, MAX_POINTS) if self.dimensions else 1
        normal = ndtri(even_points(len(self.positions), count, self.dimensions))
        positions = centre + WIDENING * np.exp(log_spread) * normal
        predictions = self.predictor.defined(self.predictor.spread(positions[:, : len(self.predictor.free)]))
        if self.pull:
            predictions = pulled(predictions, positions[:, -1:].clip(0, 1))
        self.positions = np.vstack([self.positions, positions])
        self.predictions = np.vstack([self.predictions, predictions])
        self._drawn_from.append(np.concatenate([centre, log_spread + np.log(WIDENING)]))
        self._log_mixture = logsumexp([_log_density(self.positions, each)[0] for each in self._drawn_from], axis=0)
        return predictions

    def weights(self, settings: Array) -> tuple[Array, Array]:
        """The share of this population that each point stands for, and the derivatives of its log."""
        log_density, slopes = _log_density(self.positions, settings)
        weights = softmax(log_density - self._log_mixture) + 1e-300  # no person may have likelihood 0
        return weights, slopes - weights @ slopes


@dataclass
class Population:
    """A fitted population. Arrays over parameters end with the pull's weight, if there is one."""

    points: Points
    errors: Errors
    settings: Array
    covariance: Array

    def likelihoods(self, ratings: Array) -> tuple[Array, Array]:
        """Each person's log marginal likelihood, and its gradient by the settings."""
        weights, slopes = self.points.weights(self.settings)
        logs, gradients = np.empty(len(ratings)), np.empty((len(ratings), len(self.settings)))
        for part in batches(len(ratings), 200_000 // len(weights)):
            joint = self.errors.log_likelihood(ratings[part], self.points.predictions) + np.log(weights)
            peak = joint.max(axis=1)
            posterior = np.exp(joint - peak[:, None])
            logs[part] = peak + np.log(posterior.sum(axis=1))
            gradients[part] = posterior @ slopes / posterior.sum(axis=1, keepdims=True)
        return logs, gradients

    def summarise(self, ratings: Array) -> "Summary":
        """The scores and estimates, from the ratings that this population was fitted to."""
        logs, gradients = self.likelihoods(ratings)
        # How far each person moves the settings, and so what they would lose if left out (Stone 1977).
        shifts = gradients @ self.covariance
        optimism = (shifts * gradients).sum(axis=1)
        (weights, slopes), predictor = self.points.weights(self.settings), self.points.predictor
        values = self.points.positions.clip(0, 1)
        values[:, : len(predictor.free)] = predictor.spread(values[:, : len(predictor.free)])
        mean = weights @ values
        sd = np.sqrt(weights @ (values - mean) ** 2)
        # The delta method, with the larger of the model-based and the sandwich variances.
        derivatives = (weights * slopes.T) @ values
        influence = (shifts - shifts.mean(axis=0)) @ derivatives
        sandwich = (influence**2).sum(axis=0) + 1e-300
        model_based = (derivatives * (self.covariance @ derivatives)).sum(axis=0)
        se = np.sqrt(np.maximum(sandwich, model_based))
        expected = weights @ self.points.predictions
        return Summary(logs - optimism, optimism.sum(), mean, sd, se, influence / np.sqrt(sandwich), expected)


@dataclass
class Summary:
    """What a fitted population says."""

    scores: Array
    """Each person's log likelihood under the fit to the others, to first order."""
    optimism: float
    """How much higher the scores add up to when nobody is left out."""
    mean: Array
    sd: Array
    se: Array
    """The standard error of each mean."""
    influence: Array
    """How each person moves each mean, in its standard errors. This pairs people across conditions."""
    expected: Array
    """Each item's mean rating."""


def fit_population(predictor: Predictor, ratings: Array, pull: bool = False) -> Population:
    """Maximise the marginal likelihood of people's ratings (rows by items, with NaN for no answer)."""
    points, errors = Points(predictor, pull), Errors(ratings)
    prior_means, prior_sds = np.repeat([PRIOR_MEANS, PRIOR_SDS], points.dimensions, axis=1)
    settings = np.repeat([0.5, np.log(FIRST_SPREAD)], points.dimensions)
    # Sorted by their answers, so that the choice cannot depend on labels or on the order of rows.
    stride = int(np.ceil(len(ratings) / SEARCH_PEOPLE))
    sample = ratings[np.lexsort(np.nan_to_num(ratings, nan=-1).round(9).T)][::stride]
    log_likelihood = errors.log_likelihood(sample, points.draw(settings))
    if not points.dimensions:
        return Population(points, errors, settings, np.empty((0, 0)))

    def log_prior(settings: Array) -> tuple[float, Array]:
        z = (settings - prior_means) / prior_sds
        return -(z @ z) / 2, -z / prior_sds

    def loss(settings: Array) -> tuple[float, Array]:
        """Minus the sample's log posterior, and its gradient."""
        (weights, slopes), (prior, prior_gradient) = points.weights(settings), log_prior(settings)
        marginal = likelihood @ weights
        gradient = (1 / marginal) @ likelihood * weights @ slopes
        return -np.log(marginal).sum() - prior, -gradient - prior_gradient

    def loss_of_step(step: Array) -> tuple[float, Array]:
        value, gradient = loss(settings + largest_step * step)
        return value, largest_step * gradient

    for _ in range(MAX_ROUNDS):
        likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
        largest_step = np.append(np.exp(np.split(settings, 2)[1]), np.full(points.dimensions, LOG_SPREAD_STEP))
        found = minimize(loss_of_step, 0 * settings, jac=True, bounds=[(-1, 1)] * len(settings), tol=1e-7)
        gain = loss(settings)[0] - found.fun
        settings = settings + largest_step * found.x
        if gain < SMALL_GAIN:
            break
        log_likelihood = np.hstack([log_likelihood, errors.log_likelihood(sample, points.draw(settings))])

    prior_information = np.diag(prior_sds**-2)
    hessian = approx_fprime(settings, lambda values: loss(values)[1], 1e-5 * largest_step)
    information = ((hessian + hessian.T) / 2 - prior_information) * len(ratings) / len(sample) + prior_information
    # Short of a peak the surface may curve the wrong way. No direction is taken to be flatter than the prior.
    curvatures, directions = np.linalg.eigh(information)
    covariance = directions / np.maximum(np.abs(curvatures), max(PRIOR_SDS) ** -2) @ directions.T
    population = Population(points, errors, settings, covariance)
    for _ in range(2 if stride > 1 else 0):
        step = covariance @ (population.likelihoods(ratings)[1].sum(axis=0) + log_prior(population.settings)[1])
        population.settings = population.settings + step / max(1, np.abs(step / largest_step).max())
    return population
