"""A nonlinear mixed model of people's mean ratings. docs/verdict.md describes it in words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import approx_fprime, minimize

from analysis.models.interface import Array, batches
from workbench.fitting.predictor import Predictor
from workbench.fitting.sampling import Normal, Points, broad, draw_round

PRIOR_ANSWERS = 2
"""The prior on a person's error variance is worth this many answers."""
LEAST_NOISE = 0.03
"""The smallest error SD that the prior expects, so that noiseless ratings do not decide everything."""
PRIOR_MEANS, PRIOR_SDS = (0.5, np.log(0.15)), (0.7, 1.0)
"""Weak normal priors on each centre and each log spread, which keep a fit to two people finite."""
LOG_SPREAD_STEP = 0.5
"""A round may move a log spread this far, and a centre by one spread: beyond that it has no points."""
SMALL_GAIN, MAX_ROUNDS = 0.3, 30
"""Rounds stop when one adds less than this to the log likelihood, or than the noise of fewer points."""
SEARCH_PEOPLE, SCORING_STEPS = 600, 5
"""Rounds use at most this many people, so memory stays flat. Steps of Fisher scoring then bring in the rest."""
MANY_PEOPLE = 300
"""From here on, a peak is found more exactly. Sample sizes are planned from such fits, and magnify their errors."""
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


def _terms(predictions: Array) -> Array:
    """Rows of x², x and 1. Single precision is ample for values measured from the middle, and twice as fast."""
    x = (predictions - 0.5).astype(np.float32)
    return np.hstack([x**2, x, np.ones((len(x), 1), np.float32)])


class Errors:
    """Normal errors about the predictions, with each person's own variance integrated out."""

    def __init__(self, ratings: Array) -> None:
        self.is_one_each = is_one_each(ratings)
        spare = (~np.isnan(ratings)).sum() - ratings.shape[1]
        variance = np.nansum((ratings - np.nanmean(ratings, axis=0)) ** 2) / spare if spare else np.nanvar(ratings)
        # Half of the variance about the item means is put down to real differences between people.
        self.variance = max(float(variance if self.is_one_each else variance / 2), LEAST_NOISE**2)

    def log_likelihood(self, ratings: Array, of_predictions: Array) -> Array:
        """People by rows of `_terms`, apart from a term that is the same for every model."""
        answered = (~np.isnan(ratings)).astype(np.float32)
        y = np.nan_to_num(ratings - 0.5).astype(np.float32)
        # One product gives each squared error, since (y - x)² = x² - 2 y x + y². The rest is done in place.
        of_people = np.hstack([answered, -2 * y, (y**2).sum(axis=1, keepdims=True)])
        if self.is_one_each:
            return (of_people / (-2 * self.variance)) @ of_predictions.T
        of_people /= PRIOR_ANSWERS * self.variance
        of_people[:, -1] += 1
        log_likelihood = of_people @ of_predictions.T
        np.log(log_likelihood, out=log_likelihood)
        log_likelihood *= -(answered.sum(axis=1, keepdims=True) + PRIOR_ANSWERS) / 2
        return log_likelihood


class People(NamedTuple):
    """Each person's log likelihood under a population, and its gradient by the centres and log spreads."""

    log_likelihoods: Array
    gradients: Array


def marginal_likelihoods(points: Points, errors: Errors, normal: Normal, ratings: Array) -> People:
    """Average each person's likelihood over the values that they might have."""
    weights = points.weights(normal)
    matters = weights > NEGLIGIBLE
    log_weights = np.log(weights[matters], dtype=np.float32)
    slopes = normal.gradient(points.powers[matters] - weights @ points.powers).astype(np.float32)
    terms = _terms(points.predictions[matters])
    people = People(np.empty(len(ratings)), np.empty((len(ratings), slopes.shape[1])))
    for part in batches(len(ratings), _FLOATS_AT_ONCE // len(terms)):
        joint = errors.log_likelihood(ratings[part], terms)
        joint += log_weights
        peak = joint.max(axis=1, keepdims=True)
        joint -= peak
        np.maximum(joint, -60, out=joint)  # the floor avoids slow, subnormal numbers
        posterior = np.exp(joint, out=joint)
        total = posterior.sum(axis=1, keepdims=True)
        people.log_likelihoods[part] = (peak + np.log(total))[:, 0]
        people.gradients[part] = posterior @ slopes / total
    return people


def _log_prior(normal: Normal) -> tuple[float, Array]:
    """The prior's log density, and its gradient."""
    means, sds = np.repeat([PRIOR_MEANS, PRIOR_SDS], len(normal.centre), axis=1)
    z = (np.concatenate(normal) - means) / sds
    return -(z @ z) / 2, -z / sds


def _largest_step(normal: Normal) -> Array:
    return np.append(normal.spread, np.full(len(normal.centre), LOG_SPREAD_STEP))


def _loss(step: Array, start: Normal, points: Points, likelihood: Array) -> tuple[float, Array]:
    """Minus the log posterior after a step, and its gradient. The step is in shares of the largest one allowed."""
    limit = _largest_step(start)
    normal = start.moved(limit * step)
    weights = points.weights(normal)
    marginal = likelihood @ weights
    # How many of the people each point accounts for, less how many the population expects there.
    surplus = ((1 / marginal) @ likelihood - len(marginal)) * weights
    log_prior, prior_gradient = _log_prior(normal)
    gradient = normal.gradient(surplus @ points.powers) + prior_gradient
    return -np.log(marginal).sum() - log_prior, -limit * gradient


def _hessian(normal: Normal, points: Points, likelihood: Array) -> Array:
    """The second derivatives of the loss."""
    limit = _largest_step(normal)
    in_steps = approx_fprime(0 * limit, lambda step: _loss(step, normal, points, likelihood)[1], 1e-5)
    return (in_steps + in_steps.T) / 2 / np.outer(limit, limit)


class _Peak(NamedTuple):
    points: Points
    normal: Normal
    hessian: Array
    converged: bool


def _search(points: Points, errors: Errors, normal: Normal, ratings: Array) -> _Peak:
    """Climb in rounds. Each draws new points where the last one ended."""
    log_likelihood = np.empty((len(ratings), 0))
    no_step = np.zeros(2 * len(normal.centre))
    tolerance = 1e-6 if len(ratings) < MANY_PEOPLE else 1e-11
    for rounds_left in reversed(range(MAX_ROUNDS)):
        new_terms = _terms(points.predictions[log_likelihood.shape[1] :])
        log_likelihood = np.hstack([log_likelihood, errors.log_likelihood(ratings, new_terms)])
        likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
        given = normal, points, likelihood
        found = minimize(_loss, no_step, given, jac=True, bounds=[(-1, 1)] * len(no_step), tol=tolerance)
        gain = _loss(no_step, *given)[0] - found.fun
        normal = normal.moved(_largest_step(normal) * found.x)
        converged = bool(gain < SMALL_GAIN * points.predictor.cost)
        if converged or not rounds_left:
            break
        points = points.with_round(normal)
    return _Peak(points, normal, _hessian(normal, points, likelihood), converged)


def _information(people: People) -> Array:
    """The curvature of the log posterior that people's gradients imply."""
    prior_precision = np.repeat(PRIOR_SDS, people.gradients.shape[1] // 2) ** -2
    return people.gradients.T @ people.gradients + np.diag(prior_precision)


def _score_everyone(peak: _Peak, errors: Errors, ratings: Array) -> tuple[_Peak, People]:
    """Fisher scoring, from the peak of a sample of the people to that of them all."""
    # The least gap between models grows with the sample, and so does what a score may leave to gain. The fit as rated
    # also gives the estimates, so it goes further.
    near = SMALL_GAIN * len(ratings) / SEARCH_PEOPLE
    enough = near if peak.points.has_pull else SMALL_GAIN
    normal = peak.normal
    for steps_left in reversed(range(SCORING_STEPS)):
        people = marginal_likelihoods(peak.points, errors, normal, ratings)
        gradient = people.gradients.sum(axis=0) + _log_prior(normal)[1]
        step = np.linalg.solve(_information(people), gradient)
        gain = gradient @ step / 2
        if gain < enough or not steps_left:
            break
        normal = normal.moved(step / max(1, 2 * np.abs(step / _largest_step(normal)).max()))
    return _Peak(peak.points, normal, _information(people), bool(peak.converged and gain < near)), people


def _covariance(hessian: Array, people: People) -> Array:
    """The inverse of the Hessian, with no direction flatter than LEAST_CURVATURE allows."""
    ratios, directions = eigh(hessian, _information(people))
    return directions / np.maximum(ratios, LEAST_CURVATURE) @ directions.T


@dataclass(frozen=True)
class Population:
    """A fitted population. Arrays over parameters end with the pull's weight, if there is one."""

    points: Points
    errors: Errors
    normal: Normal
    converged: bool
    scores: Array
    """Each person's log likelihood under the fit to the others, to first order (Stone 1977)."""
    optimism: Array
    """How much higher that is under the fit to everyone."""
    expected: Array
    """Each item's mean rating."""
    mean: Array
    sd: Array
    se: Array
    on_bound: Array
    influence: Array
    """How much each person moves each mean. This pairs people across conditions."""

    def log_likelihoods(self, ratings: Array) -> Array:
        """Those of new people."""
        return marginal_likelihoods(self.points, self.errors, self.normal, ratings).log_likelihoods


def _summarise(peak: _Peak, errors: Errors, people: People, covariance: Array) -> Population:
    points = peak.points
    weights = points.weights(peak.normal)
    values = points.values()
    mean = weights @ values
    shifts = people.gradients @ covariance  # how far each person moves the centres and log spreads
    optimism = (shifts * people.gradients).sum(axis=1)

    # The delta method, with the larger of the model-based and the sandwich variances.
    slopes = peak.normal.gradient(points.powers - weights @ points.powers)
    derivatives = (weights * slopes.T) @ values
    influence = (shifts - shifts.mean(axis=0)) @ derivatives
    sandwich = (influence**2).sum(axis=0) + 1e-300
    model_based = (derivatives * (covariance @ derivatives)).sum(axis=0)
    se = np.sqrt(np.maximum(sandwich, model_based))

    share_on_bound = np.maximum(weights @ (points.positions <= 0), weights @ (points.positions >= 1))
    return Population(
        points=points,
        errors=errors,
        normal=peak.normal,
        converged=peak.converged,
        scores=people.log_likelihoods - optimism,
        optimism=optimism,
        expected=weights @ points.predictions,
        mean=mean,
        sd=np.sqrt(weights @ (values - mean) ** 2),
        se=se,
        on_bound=share_on_bound > MOST_ON_BOUND,
        influence=influence * se / np.sqrt(sandwich),
    )


def maximise(points: Points, start: Normal, ratings: Array) -> Population:
    """The population with the highest marginal likelihood of these ratings: rows by items, with NaN for no answer."""
    # In the order of their answers, so that nothing can depend on people's labels or on the order of rows.
    order = np.lexsort(np.nan_to_num(ratings, nan=-1).round(9).T)
    ratings = ratings[order].round(9)
    errors = Errors(ratings)
    stride = int(np.ceil(len(ratings) / SEARCH_PEOPLE))
    has_parameters = len(start.centre) > 0
    peak = _Peak(points, start, np.empty((0, 0)), converged=True)
    if has_parameters:
        peak = _search(points, errors, start, ratings[::stride])
    if has_parameters and stride > 1:
        peak, people = _score_everyone(peak, errors, ratings)
    else:
        people = marginal_likelihoods(peak.points, errors, peak.normal, ratings)
    covariance = _covariance(peak.hessian, people) if has_parameters else peak.hessian
    as_given = order.argsort()
    return _summarise(peak, errors, People(people.log_likelihoods[as_given], people.gradients[as_given]), covariance)


def fit_population(predictor: Predictor, ratings: Array) -> Population:
    """Fit the model to people's ratings, as rated."""
    start = broad(len(predictor.free))
    return maximise(Points.of(predictor, [draw_round(predictor, start, 0)]), start, ratings)


def add_pull(as_rated: Population, ratings: Array) -> Population:
    """Fit the same model with a pull to the middle, starting from the first fit."""
    return maximise(as_rated.points.with_pull(), as_rated.normal.with_pull(), ratings)
