"""The steps of a population fit: a first look, the choice of noise shapes, and refinement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.models.interface import Array
from workbench.fitting.population import distribution
from workbench.fitting.population.habits import Habits, useful_shapes
from workbench.fitting.population.likelihood import Answers, joined
from workbench.fitting.population.points import Points
from workbench.fitting.response import PREDICTIONS, SHAPES
from workbench.scores import t_critical

_SHAPE_PEOPLE, _SHAPE_POINTS = 512, 1024
_MOST_POINTS, _MOST_COSTLY_POINTS = 32_768, 8_192
_LIKELIHOODS = 6_000_000
"""People times points, past which more points are not worth their time."""
_MOST_LIKELIHOODS = 80_000_000
_SHAPE_ALLOWANCE = 0.015
"""Of a range. In simulations, a shape of noise that the fit lacks moves a mean by about this much."""
_PARTS = 4
_Z = 1.96


@dataclass(frozen=True)
class Estimates:
    """A population's mean and SD for each free parameter, on the parameter's own scale."""

    mean: Array
    sd: Array
    variance: Array
    """Of the mean."""
    influence: Array
    """By person and parameter: how far the person moves the mean."""
    allowance: Array
    """For the unknown shape of the noise. It moves all conditions alike, so contrasts leave it out."""

    def margin(self) -> Array:
        """Half the width of a 95% interval."""
        return t_critical(max(len(self.influence), 2)) * np.sqrt(self.variance + self.allowance**2)


@dataclass(frozen=True)
class PopulationFit:
    scores: Array
    """Each person's log likelihood under the population fitted to the others."""
    integration_error: float
    estimates: Estimates
    expected: Array
    """Each item's expected rating."""
    histogram: Array
    """The expected share of answers at each point of the scale."""


def can_vary(answers: Answers) -> bool:
    """With one answer a person, spread between people cannot be told from noise."""
    return bool(np.median(answers.per_person) > 1)


@dataclass
class _State:
    answers: Answers
    points: Points
    settings: Array
    habits: Habits
    last_gain: float = 0
    """How far the score moved when the points were last doubled."""

    def update(self) -> None:
        """Refit the parameters' spread and people's habits, each given the other."""
        weights = distribution.weights_at(self.points, self.settings, can_vary(self.answers))
        # Few parameters need few points, which leaves time for digits that come out alike on any processor.
        precision = np.float32 if len(self.settings) > 2 else np.float64
        self.by_point, self.assumed = np.empty(0), self.habits  # so that two tables are never held at once
        self.peak, self.by_point, self.by_habit = self.answers.likelihoods(
            self.assumed, self.points.grid, weights, precision
        )
        self.habits = self.assumed.refitted(self.by_habit)
        now, earlier = ((self.by_habit * habits.shares).sum((1, 2, 3)) for habits in (self.habits, self.assumed))
        self.from_habits = np.log(now / earlier)
        self._refit()

    def _refit(self) -> None:
        self.fit = distribution.fit_distribution(self.by_point, self.points, self.settings, can_vary(self.answers))
        self.settings, self.scores = self.fit.settings, self.peak + self.fit.held_out + self.from_habits

    def refine(self) -> None:
        """Double the points. After two rounds the habits have settled, and only the new points need computing."""
        known, before = len(self.points.shares), self.scores.sum()
        # The first points are too few to say where the population is not.
        is_first = not self.points.rounds and len(self.settings) > 2
        self.points = self.points.doubled(self.by_point, np.full(known, 1 / known) if is_first else self.fit.weights)
        if len(self.points.rounds) <= 2:
            self.update()
        else:
            grid = self.points.grid[:, known:]
            new = self.answers.likelihoods(self.assumed, grid, np.zeros(grid.shape[1]), self.by_point.dtype.type)
            self.peak, self.by_point = joined([self.peak, new.peak], [self.by_point, new.by_point])
            self._refit()
        self.last_gain = 0 if is_first else float(self.scores.sum() - before)

    def integration_error(self) -> float:
        """From how far the quarters of the points disagree, and how far their last doubling moved the score."""
        if len(self.points.shares) == 1:
            return 0.0
        parts = (self.points.rank * _PARTS // 1 == np.arange(_PARTS)[:, None]) * self.fit.weights
        means = self.by_point @ parts.T.astype(self.by_point.dtype) / np.exp(self.fit.log_likelihood)[:, None]
        # Each part's share of a person's likelihood, less its share of the population, sums to 0 over the parts.
        excess = means - parts.sum(1)
        noise, bias = _PARTS / (_PARTS - 1) * (excess.sum(0) ** 2).sum(), (excess**2).sum() / 2
        return float(np.sqrt(noise + bias**2 + self.last_gain**2 / 2))

    def needs_points(self) -> bool:
        people, predictor, twice = self.answers.people, self.points.predictor, 2 * self.points.drawn
        most = _MOST_COSTLY_POINTS * 8 // predictor.states if predictor.model.costly else _MOST_POINTS
        affordable = twice <= max(4096, min(most, _LIKELIHOODS // people)) and people * twice <= _MOST_LIKELIHOODS
        # A gap's standard error is about the root of the number of people.
        tolerance = max(0.5, 0.3 * people**0.5, 0.0005 * len(self.answers.item))
        is_early = len(self.settings) > (2 if can_vary(self.answers) else 0) and len(self.points.rounds) < 2
        return affordable and (is_early or self.integration_error() > tolerance)

    def try_every_shape(self) -> tuple[Habits, Array]:
        """Habits with all shapes of noise, and their likelihoods, on a sample of the people and points."""
        answers = self.answers.sample(_SHAPE_PEOPLE)
        points = self.points.where(self.points.rank < _SHAPE_POINTS / self.points.drawn)
        trial = _State(answers, points, self.settings, self.habits.typical(answers.people, list(SHAPES)))
        trial.update()
        return trial.habits, trial.by_habit

    def reach_from_bound(self, parameter: int) -> float:
        """How far a mean near a bound can move inward before the data object. Its slope there would say: not at all."""
        settings, weights, values = self.settings.copy(), self.fit.weights, self.points.values[:, parameter]
        if not abs(weights @ self.points.shares[:, parameter].clip(0, 1) - 0.5) > 0.4:
            return 0.0
        moved = weights
        for centre in np.linspace(settings[parameter, 0], 0.5, 25)[1:]:
            settings[parameter, 0] = centre
            trial = distribution.weights_at(self.points, settings, can_vary(self.answers))
            if (self.fit.log_likelihood - np.log(self.by_point @ trial.astype(self.by_point.dtype))).sum() > _Z**2 / 2:
                break
            moved = trial
        return float(abs((moved - weights) @ values))

    def result(self) -> PopulationFit:
        weights, values, people = self.fit.weights, self.points.values, self.answers.people
        mean = weights @ values
        gradient = (weights * self.fit.slopes.T) @ values
        influence = self.fit.pulls @ self.fit.covariance @ gradient
        # The larger of what the model implies and what people's own pulls show.
        implied = np.einsum("kp,kp->p", gradient, self.fit.covariance @ gradient)
        variance = np.maximum(implied, influence.var(0) * people**2 / max(people - 1, 1))
        variance = np.maximum(variance, (np.array(list(map(self.reach_from_bound, range(len(mean))))) / _Z) ** 2)
        sd = np.sqrt(weights @ (values - mean) ** 2) if can_vary(self.answers) else np.full(len(mean), np.nan)

        by_prediction = np.array([np.bincount(row, weights, len(PREDICTIONS)) for row in self.points.grid])
        by_item = by_prediction @ self.habits.probabilities(self.answers.steps, self.answers.tens).T
        asked = np.bincount(self.answers.item, minlength=len(by_item))
        return PopulationFit(
            self.scores,
            self.integration_error(),
            Estimates(mean, sd, variance, influence, _SHAPE_ALLOWANCE * np.ptp(values, axis=0)),
            by_item @ np.linspace(0, 1, self.answers.steps + 1),
            asked @ by_item / asked.sum(),
        )


def fit_populations(
    conditions: Sequence[tuple[Answers, Points]], advance: Callable[[float], object] = lambda _: None
) -> list[PopulationFit]:
    """One model's fit to each condition; `advance` hears of each share of a condition's work that is done.

    The conditions share their shapes of noise, since a different choice in each would pose as a difference.
    """
    states, trials, fits = [], [], []
    for answers, points in conditions:
        habits = Habits.first(answers.people, can_vary(answers))
        state = _State(answers, points, distribution.first_settings(points), habits)
        state.update()
        if len(state.settings) > 2:
            state.refine()
        states.append(state)
        trials.append(state.try_every_shape())
        advance(0.3)
    kept = useful_shapes(trials, strictness=0.05)  # these few points can only rule out what is plainly useless
    for state, (habits, _) in zip(states, trials, strict=True):
        found = habits.with_shapes(kept)
        state.habits = found.typical(state.answers.people, found.shapes)
        state.update()
        advance(0.2)
    kept = useful_shapes([(state.habits, state.by_habit) for state in states])
    while states:
        state = states.pop(0)  # so that its points are freed when it is done
        state.habits = state.habits.with_shapes(kept).without_unused()
        if not state.needs_points():
            state.update()
        while state.needs_points():
            state.refine()
        fits.append(state.result())
        advance(0.5)
    return fits
