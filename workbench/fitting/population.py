"""A nonlinear mixed model of people's mean ratings. docs/verdict.md describes it in words.

Each person has their own value of each parameter. Its position in the parameter's range (0 to 1) is normal over
people, and censored at the bounds. A population's `settings` are each parameter's centre, then each one's log spread.
"""

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import approx_fprime, minimize
from scipy.special import logsumexp, ndtri, softmax

from analysis.models.interface import Array, batches, pulled
from workbench.fitting.least_squares import even_points
from workbench.fitting.predictor import Predictor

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
SMALL_GAIN, MAX_ROUNDS = 0.3, 30
"""Rounds stop when one adds less than this to the log likelihood, or than the noise of fewer points."""
POINTS_FOR_NONE, MAX_POINTS = 128, 2048
"""A round's points double with each free parameter, up to the maximum."""
SEARCH_PEOPLE, SCORING_STEPS = 600, 5
"""Rounds use at most this many people, so memory stays flat. Steps of Fisher scoring then bring in the rest."""
NEGLIGIBLE = 1e-12
"""A point that stands for less of the population than this is left out of the final sums."""
MOST_ON_BOUND = 0.9
"""With more people than this on one bound, the delta method gives a mean far too narrow an interval."""
LEAST_CURVATURE = 0.5
"""As a share of the curvature that people's gradients imply. A flatter direction is an error of integration."""
_FLOATS_AT_ONCE = 200_000


def is_one_each(ratings: Array) -> bool:
    """True if most people answered one item, so that nobody's own variance can be learned."""
    return bool(np.median((~np.isnan(ratings)).sum(axis=1)) == 1)


class Errors:
    """Normal errors about the predictions, with each person's own variance integrated out."""

    def __init__(self, ratings: Array) -> None:
        self.is_one_each = is_one_each(ratings)
        spare = (~np.isnan(ratings)).sum() - ratings.shape[1]
        variance = np.nansum((ratings - np.nanmean(ratings, axis=0)) ** 2) / spare if spare else np.nanvar(ratings)
        # Half of the variance about the item means is put down to real differences between people.
        self.variance = max(float(variance if self.is_one_each else variance / 2), LEAST_NOISE**2)

    def log_likelihood(self, ratings: Array, predictions: Array) -> Array:
        """People by rows of predictions, apart from a term that is the same for every model."""
        # Single precision is ample for values measured from the middle, and twice as fast.
        answered = (~np.isnan(ratings)).astype(np.float32)
        y, x = np.nan_to_num(ratings - 0.5).astype(np.float32), (predictions - 0.5).astype(np.float32)
        squared_error = np.hstack([answered, -2 * y]) @ np.hstack([x**2, x]).T + (y**2).sum(axis=1, keepdims=True)
        if self.is_one_each:
            return -squared_error / (2 * self.variance)
        exponent = (answered.sum(axis=1, keepdims=True) + PRIOR_ANSWERS) / 2
        return -exponent * np.log(1 + squared_error / (PRIOR_ANSWERS * self.variance))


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
        self.rounds: list[tuple[Array, Array]] = []
        """Each round's population, and its predictions before any pull."""

    def draw(self, settings: Array, known: Array | None = None) -> None:
        """Add a round of points from this population, widened. `known` holds their predictions, if we have them."""
        (centre, log_spread), free = np.split(settings, 2), len(self.predictor.free)
        count = min(POINTS_FOR_NONE * 2**free, MAX_POINTS // self.predictor.thrift)
        # Both readings use the same sequence, whose last column is for the pull.
        normal = ndtri(even_points(count, free + 1, seed=len(self.rounds)))[:, : self.dimensions]
        positions = centre + WIDENING * np.exp(log_spread) * normal
        predictions = self.predictor.defined(self.predictor.spread(positions[:, :free])) if known is None else known
        self.rounds.append((settings, predictions))
        self.positions = np.vstack([self.positions, positions])
        weight = positions[:, -1:].clip(0, 1) if self.pull else np.ones(1)
        self.predictions = np.vstack([self.predictions, pulled(predictions, weight)])
        widened = np.repeat([0, np.log(WIDENING)], self.dimensions)
        self._log_mixture = logsumexp([_log_density(self.positions, s + widened)[0] for s, _ in self.rounds], axis=0)

    def weights(self, settings: Array) -> tuple[Array, Array]:
        """The share of this population that each point stands for, and the derivatives of its log."""
        log_density, slopes = _log_density(self.positions, settings)
        weights = softmax(log_density - self._log_mixture) + 1e-300  # no person may have likelihood 0
        return weights, slopes - weights @ slopes


def marginal_likelihoods(points: Points, errors: Errors, settings: Array, ratings: Array) -> tuple[Array, Array]:
    """Each person's log likelihood under a population, and its gradient by the settings."""
    weights, slopes = points.weights(settings)
    matters = weights > NEGLIGIBLE
    log_weights, slopes = np.log(weights[matters], dtype=np.float32), slopes[matters].astype(np.float32)
    logs, gradients = np.empty(len(ratings)), np.empty((len(ratings), len(settings)))
    predictions = points.predictions[matters]
    for part in batches(len(ratings), _FLOATS_AT_ONCE // len(predictions)):
        joint = errors.log_likelihood(ratings[part], predictions) + log_weights
        peak = joint.max(axis=1, keepdims=True)
        posterior = np.exp(np.maximum(joint - peak, -60))  # the floor avoids slow, subnormal numbers
        total = posterior.sum(axis=1, keepdims=True)
        logs[part], gradients[part] = (peak + np.log(total))[:, 0], posterior @ slopes / total
    return logs, gradients


class Population:
    """A fitted population. Arrays over parameters end with the pull's weight, if there is one."""

    def __init__(
        self, points: Points, errors: Errors, settings: Array, covariance: Array, people: tuple[Array, Array]
    ) -> None:
        self.points, self.errors, self.settings = points, errors, settings
        log_likelihoods, gradients = people
        shifts = gradients @ covariance  # how far each person moves the settings
        self.optimism = (shifts * gradients).sum(axis=1)
        self.scores = log_likelihoods - self.optimism
        """Each person's log likelihood under the fit to the others, to first order (Stone 1977)."""

        (weights, slopes), free = points.weights(settings), len(points.predictor.free)
        values = np.hstack([points.predictor.spread(points.positions[:, :free]), points.positions[:, free:].clip(0, 1)])
        self.expected = weights @ points.predictions
        """Each item's mean rating."""
        self.mean = weights @ values
        self.sd = np.sqrt(weights @ (values - self.mean) ** 2)
        self.on_bound = np.maximum(weights @ (points.positions <= 0), weights @ (points.positions >= 1)) > MOST_ON_BOUND

        # The delta method, with the larger of the model-based and the sandwich variances.
        derivatives = (weights * slopes.T) @ values
        influence = (shifts - shifts.mean(axis=0)) @ derivatives
        sandwich = (influence**2).sum(axis=0) + 1e-300
        model_based = (derivatives * (covariance @ derivatives)).sum(axis=0)
        self.se = np.sqrt(np.maximum(sandwich, model_based))
        self.influence = influence * self.se / np.sqrt(sandwich)
        """How much each person moves each mean. This pairs people across conditions."""


def fit_population(predictor: Predictor, ratings: Array) -> Population:
    """Fit the model, as rated, to people's ratings: rows by items, with NaN for no answer."""
    points = Points(predictor, pull=False)
    points.draw(np.repeat([0.5, np.log(FIRST_SPREAD)], points.dimensions))
    return _maximise(points, points.rounds[0][0], ratings)


def add_pull(as_rated: Population, ratings: Array) -> Population:
    """Fit the same model with a pull to the middle. It starts from the first fit, and reuses its predictions."""

    def extended(settings: Array) -> Array:
        centre, log_spread = np.split(settings, 2)
        return np.array([*centre, 1 - FIRST_SPREAD, *log_spread, np.log(FIRST_SPREAD)])

    points = Points(as_rated.points.predictor, pull=True)
    for settings, predictions in as_rated.points.rounds:
        points.draw(extended(settings), predictions)
    return _maximise(points, extended(as_rated.settings), ratings)


def _log_prior(settings: Array) -> tuple[float, Array]:
    """The prior's log density, and its gradient."""
    means, sds = np.repeat([PRIOR_MEANS, PRIOR_SDS], len(settings) // 2, axis=1)
    z = (settings - means) / sds
    return -(z @ z) / 2, -z / sds


def _largest_step(settings: Array) -> Array:
    _, log_spread = np.split(settings, 2)
    return np.append(np.exp(log_spread), np.full(len(log_spread), LOG_SPREAD_STEP))


def _search(points: Points, errors: Errors, settings: Array, ratings: Array) -> tuple[Array, Array]:
    """The best settings, and the Hessian of the loss there. Each round draws points where the last one ended."""

    def loss(settings: Array) -> tuple[float, Array]:
        """Minus the log posterior, and its gradient."""
        (weights, slopes), (prior, prior_gradient) = points.weights(settings), _log_prior(settings)
        marginal = likelihood @ weights
        gradient = (1 / marginal) @ likelihood * weights @ slopes
        return -np.log(marginal).sum() - prior, -gradient - prior_gradient

    def loss_of_step(step: Array) -> tuple[float, Array]:
        value, gradient = loss(settings + limit * step)
        return value, limit * gradient

    log_likelihood = np.empty((len(ratings), 0))
    while True:
        new_points = points.predictions[log_likelihood.shape[1] :]
        log_likelihood = np.hstack([log_likelihood, errors.log_likelihood(ratings, new_points)])
        likelihood, limit = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True)), _largest_step(settings)
        found = minimize(loss_of_step, 0 * settings, jac=True, bounds=[(-1, 1)] * len(settings), tol=1e-6)
        gain = loss(settings)[0] - found.fun
        settings = settings + limit * found.x
        if gain < SMALL_GAIN * points.predictor.thrift or len(points.rounds) >= MAX_ROUNDS:
            return settings, approx_fprime(settings, lambda values: loss(values)[1], 1e-5 * limit)
        points.draw(settings)


def _maximise(points: Points, settings: Array, ratings: Array) -> Population:
    """Maximise the marginal likelihood, starting from `settings`."""
    # In the order of their answers, so that nothing can depend on people's labels or on the order of rows.
    order = np.lexsort(np.nan_to_num(ratings, nan=-1).round(9).T)
    ratings = ratings[order].round(9)
    errors, stride = Errors(ratings), int(np.ceil(len(ratings) / SEARCH_PEOPLE))
    if not points.dimensions:
        logs, gradients = marginal_likelihoods(points, errors, settings, ratings)
        return Population(points, errors, settings, np.empty((0, 0)), (logs[order.argsort()], gradients))
    settings, hessian = _search(points, errors, settings, ratings[::stride])
    for steps_left in reversed(range(SCORING_STEPS if stride > 1 else 1)):
        logs, gradients = marginal_likelihoods(points, errors, settings, ratings)
        information = gradients.T @ gradients + np.diag(np.repeat(PRIOR_SDS, points.dimensions) ** -2)
        gradient = gradients.sum(axis=0) + _log_prior(settings)[1]
        step = np.linalg.solve(information, gradient)
        if not steps_left or gradient @ step / 2 < SMALL_GAIN:
            break
        settings = settings + step / max(1, 2 * np.abs(step / _largest_step(settings)).max())
    # The Hessian does not assume that the model is true, but it is of the sample alone.
    ratios, directions = eigh((hessian + hessian.T) / 2 if stride == 1 else information, information)
    covariance = directions / np.maximum(ratios, LEAST_CURVATURE) @ directions.T
    return Population(points, errors, settings, covariance, (logs[order.argsort()], gradients[order.argsort()]))
