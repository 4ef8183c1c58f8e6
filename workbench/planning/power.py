"""Power at every sample size, from one large simulated sample.

A gap between models and a difference between conditions are both sums over people. So experiments of any size can
be put together by drawing from one pool of people's contributions, with no further fitting.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.models.interface import Array
from workbench.fitting.bends import Readings, fit_both_readings, second_estimates
from workbench.fitting.influence import t_critical
from workbench.fitting.people import judge_ratings
from workbench.fitting.population import SEARCH_PEOPLE, fit_population
from workbench.fitting.verdict import LEAST_GAP_PER_ANSWER, gap_margin, least_gap, second_margin
from workbench.planning.simulator import Rng, Simulator

PILOT_PEOPLE, FITTED_ANSWERS, SCORED_PEOPLE = 100, 16_000, 2_000
"""All models are fitted to the first many, and the contenders to the second. The third are then scored at a time."""
MOST_BATCHES, PRECISION = 18, 0.02
"""Scoring stops once the mean gap is known to this share of itself. A sample size is then known to twice that."""
MOST_FITTED = 4_000
EXPERIMENTS, MOST_PEOPLE = 4_000, 2_000
_CERTAIN = 0.9995
_SMOOTHING = 0.05
"""In log likelihood. An experiment this near to the line counts in part, so that rounding cannot make power jump."""


class Power(NamedTuple):
    """The fewest `people` who give the wanted power, or None if that is more than MOST_PEOPLE, and the whole curve."""

    people: int | None
    curve: pd.Series
    remark: str = ""
    """Why no sample is enough and what to try, or anything else that a reader must know."""

    def __str__(self) -> str:
        return f"more than {MOST_PEOPLE:,}" if self.people is None else f"{self.people:,}"


def _power(contributions: Array, succeeds: Callable[[int, Array, Array], Array], wanted: float, rng: Rng) -> Power:
    """Add a person at a time to many experiments. `succeeds` gets their size, and their sums with standard errors."""
    total = np.zeros((EXPERIMENTS, *contributions.shape[1:]))
    squares = np.zeros_like(total)
    shares = {}
    for size in range(1, MOST_PEOPLE + 1):
        drawn = contributions[rng.integers(len(contributions), size=EXPERIMENTS)]
        total += drawn
        squares += drawn * drawn
        # The simulation cannot tell larger sizes apart to the last person, so they go in tens.
        if size > 1 and (size < 100 or size % 10 == 0):
            variance = (squares - total**2 / size).clip(0) / (size - 1)
            shares[size] = succeeds(size, total, np.sqrt(size * variance)).mean()
            if shares[size] > _CERTAIN:
                break
    enough = [size for size, share in shares.items() if share >= wanted]
    sizes = pd.RangeIndex(2, MOST_PEOPLE + 1, name="participants")
    curve = pd.Series(np.interp(sizes, list(shares), list(shares.values())), sizes, name="power")
    return Power(min(enough, default=None), curve)


def _enough_to_fit(simulator: Simulator, people: int) -> int:
    """So many people, or more if it takes more for every item to be answered four times."""
    return max(people, 4 * simulator.people_per_round)


def _contenders(simulator: Simulator, true_model: str, rival: str, rng: Rng) -> list[str]:
    """The rival, the true model, and whichever lead a pilot study: the verdict measures gaps from the best model."""
    ratings = simulator.sample(true_model, _enough_to_fit(simulator, PILOT_PEOPLE), rng, twins=True)
    pilot = judge_ratings(simulator.design, ratings)
    leaders = pilot["model"].iloc[[0, pilot["behind_pulled"].argmin()]]
    return list(dict.fromkeys([rival, true_model, *leaders]))


def _scores(readings: Readings, ratings: Array) -> Array:
    """New people by fits: as rated, with a pull and, if there is one, with the bend taken out."""
    shifts = [0, 0, readings.bend]
    pairs = zip(readings.fits, shifts, strict=False)
    return np.column_stack([fit.log_likelihoods(ratings - shift) for fit, shift in pairs])


def _leads(simulator: Simulator, true_model: str, fits: list[Readings], rng: Rng) -> Array:
    """New people by fits by models: how far each model after the first is ahead of that first one."""
    batches = []
    for _ in range(MOST_BATCHES):
        ratings = simulator.sample(true_model, SCORED_PEOPLE, rng, twins=True)
        scores = np.stack([_scores(readings, ratings) for readings in fits], axis=-1)
        batches.append(scores[..., 1:] - scores[..., :1])
        leads = np.concatenate(batches)
        twins = (leads[::2] + leads[1::2]) / 2
        size = np.maximum(np.abs(twins.mean(axis=0)), LEAST_GAP_PER_ANSWER * simulator.items_each)
        if (twins.std(axis=0) / np.sqrt(len(twins)) <= PRECISION * size).all():
            break
    return leads


def _remark(labels: list[str], mean_leads: Array, least: float, is_enough: bool) -> str:
    """`labels` are the contenders', and `mean_leads` is by fit and by contender after the rival."""
    rival, true_model = labels[:2]
    is_clear = mean_leads.max(axis=1) > least
    remarks = []
    if not is_clear[0]:
        remarks.append(f"{rival} can imitate {true_model} on these questions, so no number of people is enough.")
    elif not is_clear.all():
        remarks.append(
            f"On these questions, {true_model} differs from {rival} only as a habit of using the scale would."
        )
    elif not is_enough:
        remarks.append("The two models differ too little on these questions, beside the noise.")
    by_model = np.append(0, mean_leads[0])
    if by_model.max() - by_model[1] > least:
        winner = labels[by_model.argmax()]
        remarks.append(f"With this much noise and lapsing, {winner} scores best, though people follow {true_model}.")
    return " ".join(remarks)


def to_tell(simulator: Simulator, true_model: str, rival: str, wanted: float, rng: Rng) -> Power:
    """The power to call the rival `worse`."""
    design = simulator.design
    models = _contenders(simulator, true_model, rival, rng)
    people = np.clip(FITTED_ANSWERS // simulator.items_each, SEARCH_PEOPLE, MOST_FITTED)
    ratings = simulator.sample(true_model, _enough_to_fit(simulator, people), rng, twins=True)
    fits = [fit_both_readings(design, model, ratings) for model in models]
    leads = _leads(simulator, true_model, fits, rng)
    # In a real experiment each model also pays for estimating its population: half of its optimism.
    optimism = np.transpose([[fit.optimism.sum() for fit in each.fits] for each in fits])
    handicap = (optimism[:, 1:] - optimism[:, :1]) / 2
    second_fits = len(fits[0].second)

    def is_worse(size: int, total: Array, se: Array) -> Array:
        gaps = total - handicap
        best = gaps.argmax(axis=2, keepdims=True)
        gap = np.take_along_axis(gaps, best, axis=2)[..., 0]
        margins = np.repeat(second_margin(size, len(design.labels), second_fits), 1 + second_fits)
        margins[0] = gap_margin(size, len(design.labels))
        needed = margins * np.take_along_axis(se, best, axis=2)[..., 0]
        surplus = gap - np.maximum(needed, least_gap(size * simulator.items_each))
        return expit(surplus.min(axis=1) / _SMOOTHING)

    found = _power(leads, is_worse, wanted, rng)
    labels = [design.labels[model] for model in models]
    least = LEAST_GAP_PER_ANSWER * simulator.items_each
    return found._replace(remark=_remark(labels, leads.mean(axis=0), least, found.people is not None))


def _estimates(simulator: Simulator, model: str, parameter: str, ratings: Array) -> tuple[Array, Array]:
    """One condition's estimate in both readings, and each person's influence on the two."""
    predictor = simulator.design.predictor(model)
    column = predictor.names.index(parameter)
    as_rated = fit_population(predictor, ratings)
    second, _ = second_estimates(simulator.design, model, pd.DataFrame(ratings))
    influence = np.column_stack([as_rated.influence[:, column], second.influence[:, column]])
    return np.array([as_rated.mean[column], second.values[parameter]]), influence


def for_change(
    simulator: Simulator, model: str, parameter: str, centres: list[Array], within: bool, wanted: float, rng: Rng
) -> tuple[Power, Power]:
    """The power to find a difference between people about two centres: as rated, and in both readings."""
    people = 3 * _enough_to_fit(simulator, MOST_FITTED)
    # The same people with the same noise in both conditions give the difference to expect.
    deviations = rng.normal(0, simulator.spread, (people // 2, len(centres[0])))
    seed = rng.integers(2**32)
    alike = [simulator.ratings(model, c + deviations, np.random.default_rng(seed), twins=True) for c in centres]
    low, high = (_estimates(simulator, model, parameter, ratings)[0] for ratings in alike)
    samples = simulator.two_conditions(model, centres, people // 3, within, rng)
    first, second = (_estimates(simulator, model, parameter, ratings)[1] for ratings in samples)
    effect = high - low
    direction = np.sign(effect[0])
    # A person's influence on a mean is their error over the number of people.
    own_errors = len(first) * (second - first)
    contributions = direction * (effect + own_errors)

    def excludes_zero(size: int, total: Array, se: Array) -> Array:
        return np.asarray((total > t_critical(size) * se).all(axis=1))

    as_rated = _power(contributions[:, :1], excludes_zero, wanted, rng)
    in_both = _power(contributions, excludes_zero, wanted, rng)
    remark = "Try a larger change, more items for each person, or the same people in both conditions."
    if np.isnan(high[1]):
        remark = f"A change in {parameter} is just what a change in the use of the scale looks like."
    return (
        as_rated if as_rated.people else as_rated._replace(remark=remark),
        in_both if in_both.people else in_both._replace(remark=remark),
    )
