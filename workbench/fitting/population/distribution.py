"""How a model's parameters are spread over people, fitted by their marginal likelihood.

Each parameter's share is normal, and whoever would fall past a bound is at that bound.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from analysis.models.interface import Array
from workbench.fitting.population.points import MARGIN, Points

# Weak normal priors on each centre and on the log of each spread, which keep two people's fit finite.
_PRIOR_MEAN, _PRIOR_SD = np.array([0.5, np.log(0.15)]), np.array([0.7, 1.0])
_LARGEST_STEP = np.array([0.3, 1.0])
_SMOOTHING = 0.03
"""The spread that stands in for none. With less, the likelihood would have a bump at every point."""
_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)


class Distribution(NamedTuple):
    """A fitted spread of parameters. Arrays over its own settings run centre, log spread, centre, ..."""

    settings: Array
    weights: Array
    """The share of people at each point."""
    log_likelihood: Array
    """Each person's, apart from their peak."""
    slopes: Array
    """By point and setting: the derivative of the point's log weight."""
    pulls: Array
    """By person and setting: the derivative of the person's log likelihood."""
    covariance: Array
    objective: float

    @property
    def held_out(self) -> Array:
        """Each person's log likelihood under the fit to the others, to first order."""
        return self.log_likelihood - np.einsum("nk,nk->n", self.pulls @ self.covariance, self.pulls)


def _log_density(points: Points, settings: Array, varies: bool) -> tuple[Array, Array, Array]:
    """At each point: the log density, and for each parameter its two first and three second derivatives."""
    centre, extra = settings[:, :1], varies * np.exp(2 * settings[:, 1:])
    spread = np.sqrt(max(points.resolution, 0 if varies else _SMOOTHING) ** 2 + extra)
    shares = points.shares.T
    u = (shares.clip(0, 1) - centre) / spread
    value, slope, bend = -0.5 * u**2 - _LOG_ROOT_TAU - np.log(spread), -u, np.full(u.shape, -1.0)
    is_inside = np.ones(u.shape)
    for sign, bound, beyond in ((1, 0, shares <= 0), (-1, 1, shares >= 1)):
        edge = sign * (bound - centre) / spread
        hazard = np.exp(-0.5 * edge**2 - _LOG_ROOT_TAU - log_ndtr(edge))
        at_bound = (log_ndtr(edge) - np.log(MARGIN), sign * hazard, -hazard * (edge + hazard), 0)
        for array, there in zip((value, slope, bend, is_inside), at_bound, strict=True):
            np.copyto(array, there, where=beyond)
    free = extra / spread**2  # the derivative of ln(spread) by its setting
    by_log_spread, mixed = -u * slope - is_inside, u * bend + slope
    first = np.stack([-slope / spread, free * by_log_spread], axis=1)
    second = np.stack(
        [bend / spread**2, free * mixed / spread, free**2 * u * mixed + 2 * free * (1 - free) * by_log_spread]
    )
    return value.sum(0), first.reshape(-1, len(points.shares)).T, second


def _weights(log_density: Array, points: Points) -> Array:
    weights = np.exp(np.maximum(log_density - log_density.max(), -30)) / points.density
    return weights / weights.sum()


def first_settings(points: Points) -> Array:
    return np.tile([0.5, np.log(0.4)], (points.shares.shape[1], 1))


def weights_at(points: Points, settings: Array, varies: bool) -> Array:
    return _weights(_log_density(points, settings, varies)[0], points)


def fit_distribution(by_point: Array, points: Points, settings: Array, varies: bool) -> Distribution:
    """The best spread, given each person's likelihood at each point, starting from `settings`."""
    starts = [settings]
    if len(settings) > 1:  # with several parameters there may be several peaks
        best_for_all = points.shares[np.log(by_point[:: 1 + len(by_point) // 200]).sum(0).argmax()]
        starts.append(np.column_stack([best_for_all, np.full(len(settings), np.log(0.1))]))
    first, *others = (_newton(by_point, points, start, varies) for start in starts)
    return others[0] if others and others[0].objective > first.objective + 0.1 else first


def _newton(by_point: Array, points: Points, settings: Array, varies: bool) -> Distribution:
    people, precision = len(by_point), by_point.dtype
    prior_precision = np.diag(np.resize(_PRIOR_SD**-2, settings.size))
    step, best = np.zeros(settings.shape), -np.inf
    for _ in range(60):
        trial = settings + step
        log_density, slopes, second = _log_density(points, trial, varies)
        weights = _weights(log_density, points)
        likelihood = (by_point @ weights.astype(precision)).astype(float)
        surprise = (trial - _PRIOR_MEAN) / _PRIOR_SD
        objective = np.log(likelihood).sum() - 0.5 * (surprise**2).sum()
        if objective < best:
            if np.abs(step := step / 3).max() < 1e-4:
                break
            continue
        settings, best = trial, objective
        slopes -= weights @ slopes
        pulls = by_point @ (weights[:, None] * slopes).astype(precision) / likelihood[:, None]
        excess = weights * ((1 / likelihood).astype(precision) @ by_point - people)
        information = pulls.T @ pulls - (excess * slopes.T) @ slopes + prior_precision
        for parameter, (centre, mixed, spread) in enumerate((second @ excess).T):
            own = slice(2 * parameter, 2 * parameter + 2)
            information[own, own] -= [[centre, mixed], [mixed, spread]]
        # Away from the optimum the surface may curve the wrong way; no direction is flatter than the prior.
        sizes, directions = np.linalg.eigh(information)
        covariance = directions / np.maximum(np.abs(sizes), _PRIOR_SD.max() ** -2) @ directions.T
        found = Distribution(settings, weights, np.log(likelihood), slopes, pulls, covariance, objective)
        gradient = pulls.sum(0) - (surprise / _PRIOR_SD).ravel()
        step = (covariance @ gradient).reshape(settings.shape)
        if gradient @ step.ravel() < 1e-3:
            break
        step /= max(1, (np.abs(step) / _LARGEST_STEP).max())
    return found
