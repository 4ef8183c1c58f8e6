"""The second reading. A habit of using a scale makes the mean rating some rising function of the prediction."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from analysis.models.interface import Array
from analysis.rivals.baselines import pulled
from workbench.fitting.design import Design
from workbench.fitting.influence import Estimates, item_estimates
from workbench.fitting.least_squares import Effort, Solutions, descend, jacobian, unidentified
from workbench.fitting.population import Population, add_pull, fit_population, maximise

_FLAT_POINTS = np.linspace(0, 1, 11)
_ROUNDING = 1e-4
"""As a share of a derivative: less than this may be the error of taking it."""
_EFFORT = Effort(tolerance=1e-7, patience=3)


def _span(predictions: Array) -> float:
    """Their range. Predictions that differ only by rounding are all alike, and no curve may magnify that."""
    span = float(np.ptp(predictions))
    return span if span > 1e-7 else np.inf


def _from_0_to_1(predictions: Array) -> Array:
    return (predictions - predictions.min()) / _span(predictions)


def rising_cubic(predictions: Array, means: Array, weights: Array) -> Array:
    """The least-squares fit to the means, among the cubics of the predictions that never fall.

    On 0 to 1, each such cubic is a constant plus a positive mix of 3x² - 2x³ and of cubes (x - flat point)³.
    """
    x = _from_0_to_1(predictions)
    offsets = x[:, None] - _FLAT_POINTS
    curves = np.column_stack([offsets * offsets * offsets, 3 * x**2 - 2 * x**3])
    shares = weights / weights.sum()
    curves -= shares @ curves
    level = shares @ means
    mix, _ = nnls(curves * np.sqrt(shares)[:, None], (means - level) * np.sqrt(shares), maxiter=1000)
    return level + curves @ mix


def best_pull(predictions: Array, means: Array, weights: Array) -> Array:
    """The least-squares fit to the means, among all pulls of the predictions towards the middle."""
    x = predictions - 0.5
    weight = (weights * x) @ (means - 0.5) / np.maximum((weights * x) @ x, 1e-18)
    return pulled(predictions, np.clip(weight, 0, 1))


class Readings(NamedTuple):
    """One model's fits to one group of people."""

    as_rated: Population
    second: list[Population]
    """With each person's pull; and, given enough questions, again with the scale's bend taken out of the ratings."""
    bend: Array
    """What that takes out of each item's ratings."""

    @property
    def fits(self) -> list[Population]:
        return [self.as_rated, *self.second]

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits)


def fit_both_readings(design: Design, model: str, ratings: Array) -> Readings:
    """Fit a model to people's ratings in both readings."""
    as_rated = fit_population(design.predictor(model), ratings)
    with_pull = add_pull(as_rated, ratings)
    if not design.may_bend:
        return Readings(as_rated, [with_pull], np.zeros(ratings.shape[1]))
    answers = (~np.isnan(ratings)).sum(axis=0)
    means = np.nanmean(ratings, axis=0).round(9)
    bend = rising_cubic(with_pull.expected, means, answers) - with_pull.expected
    straightened = maximise(with_pull.points, with_pull.normal, ratings - bend)
    return Readings(as_rated, [with_pull, straightened], bend)


def _bend_terms(predictions: Array, fitted: Array, is_cubic: bool) -> tuple[Array, Array]:
    """The terms that a bend may add to the fitted means, as columns; and its slope at each prediction."""
    if not is_cubic:
        terms = (predictions - 0.5)[:, None]
        return terms, np.full(len(fitted), np.linalg.lstsq(terms, fitted - 0.5)[0].item())
    x = _from_0_to_1(predictions)
    terms = np.vander(x, 4)
    cubic = np.linalg.lstsq(terms, fitted, rcond=1e-8)[0]
    return terms, np.polyval(np.polyder(cubic), x) / _span(predictions)


def _answer_weights(ratings: pd.DataFrame) -> Array:
    answers = ratings.count().to_numpy()
    return answers / answers.mean()


def _bent(design: Design, predictions: Array, means: Array, weights: Array) -> Array:
    """The predictions through the best curve or, with too few questions for one, the best pull."""
    bend = rising_cubic if design.may_bend else best_pull
    return bend(predictions, means, weights)


def _fit_with_bend(design: Design, model: str, means: Array, weights: Array, starts: Array) -> Solutions:
    """Least squares on these item means, with the bend free."""
    predictor = design.predictor(model)

    def predict_bent(values: Array) -> Array:
        return np.array([_bent(design, row, means, weights) for row in predictor(values)]).reshape(-1, len(means))

    return descend(replace(predictor, predict=predict_bent), starts[None], means[None], weights, _EFFORT)


def second_bias(design: Design, model: str, as_rated: Population, ratings: pd.DataFrame) -> Array:
    """How far the second estimate would be off if the fit as rated were true.

    It fits one typical person to the mean of people who differ, so it errs even on means that have no noise.
    """
    predictor = design.predictor(model)
    start = as_rated.mean.clip(predictor.low, predictor.high)
    found = _fit_with_bend(design, model, as_rated.expected.round(9), _answer_weights(ratings), start[None])
    return found.values[0] - as_rated.mean


def second_estimates(design: Design, model: str, ratings: pd.DataFrame) -> tuple[Estimates, bool]:
    """Least squares on the item means with the bend free, and whether it converged. The variance is a sandwich.

    The mixed model raises too many false alarms here, when conditions differ in how they use the scale.
    """
    predictor = design.predictor(model)
    items = item_estimates(ratings)
    means = items.values.to_numpy().round(9)
    weights = _answer_weights(ratings)
    if not predictor.free:
        return items.combined(np.empty((len(means), 0)), pd.Series(dtype=float)), True
    found = _fit_with_bend(design, model, means, weights, design.search(model).likely_starts(means, weights))
    predictions = predictor(found.values)
    terms, slopes = _bend_terms(predictions[0], _bent(design, predictions[0], means, weights), design.may_bend)

    # A parameter is measured only by the part of its effect that no bend can imitate.
    roots = np.sqrt(weights)
    effects = jacobian(predictor, found.values, predictions)[0] * slopes * roots
    terms = terms * roots[:, None]
    sizes = np.linalg.norm(effects, axis=1)
    effects -= (terms @ np.linalg.lstsq(terms, effects.T, rcond=1e-8)[0]).T
    effects[np.linalg.norm(effects, axis=1) < _ROUNDING * sizes] = 0
    values = np.where(unidentified(predictor, effects[None])[0], np.nan, found.values[0])
    by_item = roots[:, None] * np.linalg.pinv(effects, rcond=1e-7)
    return items.combined(by_item, pd.Series(values, predictor.names)), bool(found.converged[0])
