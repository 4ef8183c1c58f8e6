"""The search for a design on which neither of two models can imitate the other. It needs no simulated people."""

from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.errors import InputError, check_name
from analysis.models.interface import Array, Parameter, batches
from workbench.fitting.design import FEWEST_QUESTIONS, Design
from workbench.fitting.predictor import Predictor
from workbench.planning.simulator import Simulator
from workbench.reading.items import item_table
from workbench.tasks.task import Bounds

GRID_POINTS = 150
"""About how many values of its own parameters a model tries, to imitate the other."""
LEAST_GAP = 0.002
"""RMS. If no design leaves more than this, one model contains the other."""
SHORTLIST, FINALISTS = 12, 3
"""How many sets of taught values have their questions chosen, and how many designs are then simulated."""
MOST_CANDIDATES = 1_000
_FLOATS_AT_ONCE = 2_000_000


class NoBetterDesign(InputError):
    """The search can offer no design for these two models. The message says why."""


class Imitation(NamedTuple):
    """One model's predictions for a typical person, and the other's for each point of its grid."""

    truth: Array
    attempts: Array

    def squared_gaps(self, asked: Array, may_bend: bool) -> tuple[float, Array]:
        """What the best attempt leaves, even through the second reading: on these items, and without each of them."""
        x = self.attempts[:, asked] - 0.5
        y = self.truth[asked] - 0.5
        if may_bend:
            x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True).clip(1e-6)
        terms = np.stack([np.ones_like(x), x, x * x, x * x * x] if may_bend else [x], axis=1)
        solver = np.linalg.solve(terms @ terms.swapaxes(1, 2) + 1e-9 * np.eye(terms.shape[1]), terms)
        residuals = y - ((solver @ y)[..., None] * terms).sum(axis=1)
        leverage = (solver * terms).sum(axis=1)
        total = (residuals**2).sum(axis=1, keepdims=True)
        # Leaving an item out of a regression takes residual² / (1 - leverage) off its squared error.
        without_each = total - residuals**2 / (1 - leverage).clip(1e-6)
        return float(total.min()), without_each.min(axis=0)


def checked_bounds(usual: Bounds, given: Mapping[str, Any] | None) -> Bounds:
    """The usual bounds on what can be taught, with a user's in place of some."""
    if not isinstance(given or {}, Mapping):
        raise InputError(f"bounds is a dict such as {dict(usual)}, not {given!r}.")
    bounds = dict(usual)
    for name, ends in (given or {}).items():
        check_name("bound", name, usual)
        values = Parameter(f"Each bound of {name}", 0, 1000).checked(ends)
        if values.shape != (2,) or values[0] > values[1]:
            raise InputError(f"The bounds of {name} are the lowest and the highest, such as {usual[name]}.")
        if name == "cases" and (values[0] < 4 or (values % 1).any()):
            raise InputError(f"The bounds of cases are whole numbers from 4 on, such as {usual[name]}.")
        bounds[name] = float(values[0]), float(values[1])
    return bounds


def _grid(predictor: Predictor) -> list[dict[str, float]]:
    own = predictor.own
    positions = np.linspace(0, 1, max(2, round(GRID_POINTS ** (1 / max(len(own), 1)))))
    values = [p.spread(positions).clip(predictor.low[i], predictor.high[i]) for i, p in enumerate(own)]
    return [dict(zip([p.name for p in own], point, strict=True)) for point in product(*values)]


def _predictions(predictor: Predictor, taught: list[dict[str, float]], own: list[dict[str, float]]) -> Array:
    """By taught values, by the model's own values, and by item."""
    rows = [[(second | first)[name] for name in predictor.names] for first, second in product(taught, own)]
    return predictor(np.reshape(rows, (len(rows), len(predictor.names)))).reshape(len(taught), len(own), -1)


def _imitations(
    design: Design, taught: list[dict[str, float]], true_model: str, typical: dict[str, float], rival: str
) -> list[Imitation]:
    """One for each set of taught values. Values that make a question impossible leave no gap."""
    grid = _grid(design.predictors[rival])
    found = []
    for part in batches(len(taught), _FLOATS_AT_ONCE // (len(grid) * len(design.items))):
        truths = _predictions(design.predictors[true_model], taught[part], [typical])[:, 0]
        for truth, attempts in zip(truths, _predictions(design.predictors[rival], taught[part], grid), strict=True):
            attempts = attempts[~np.isnan(attempts).any(axis=1)]
            is_possible = len(attempts) and not np.isnan(truth).any()
            flat = np.full(len(truth), 0.5)
            found.append(Imitation(truth, attempts) if is_possible else Imitation(flat, flat[None]))
    return found


def _gap(ways: list[Imitation], asked: Array, may_bend: bool) -> float:
    """The RMS gap, in the direction where it is smaller. Rounded, so that mirror images tie on every processor."""
    return round(float(np.sqrt(min(way.squared_gaps(asked, may_bend)[0] for way in ways) / len(asked))), 7)


def _best_questions(ways: list[Imitation], asked: Array, questions: Array, count: int, may_bend: bool) -> Array:
    """Drop items one at a time, always the one whose loss leaves the largest gap."""
    while len(asked) > count:
        left = np.min([way.squared_gaps(asked, may_bend)[1] for way in ways], axis=0)
        repeats = np.bincount(questions[asked])
        if may_bend and np.count_nonzero(repeats) == FEWEST_QUESTIONS:
            left[repeats[questions[asked]] == 1] = -np.inf  # or the verdict could no longer bend the scale
        asked = np.delete(asked, left.round(8).argmax())
    return asked


class Finalist(NamedTuple):
    values: dict[str, float]
    items: pd.DataFrame


def _on_offer(simulator: Simulator, models: tuple[str, str], may_add: bool, bounds: Bounds) -> Design:
    """The two models, ready for any taught values, and for every item that the search may choose."""
    study = simulator.design.study
    keys = study.task.offered_items(simulator.design.items, bounds, may_add)
    if len(keys) > MOST_CANDIDATES:
        raise NoBetterDesign(
            f"There are {len(keys):,} questions to choose from; the search's limit is {MOST_CANDIDATES:,}."
        )
    design = Design(study.changed(list(models), **study.task.teaching(None)), item_table(study.task, keys)[0])
    if len(design.predictors) < 2:
        raise InputError(" ".join(design.notes))
    return design


def finalists(
    simulator: Simulator, models: tuple[str, str], questions: int | None, bounds: Bounds
) -> tuple[list[Finalist], list[tuple[str, str]]]:
    """The most promising designs that can be taught; and each (true model, rival) that they serve."""
    task = simulator.design.study.task
    design = _on_offer(simulator, models, questions is not None, bounds)
    count = questions or min(len(simulator.design.items), len(design.items))
    if count > len(design.items):
        raise InputError(f"Only {len(design.items)} questions are on offer, not {count}. Ask for fewer.")
    may_bend = design.may_bend and count >= FEWEST_QUESTIONS

    every_set = task.teachable_values(bounds)
    is_teachable = task.teachable(design.items, bounds, every_set)
    usable = np.flatnonzero(is_teachable.sum(axis=1) >= count)
    taught = [every_set[row] for row in usable]
    on_offer = [np.flatnonzero(is_teachable[row]) for row in usable]
    if not taught:
        raise NoBetterDesign(
            f"No values within these bounds can be taught for {count} questions in {bounds['cases'][1]:g} cases. Allow "
            "more `cases` in `bounds`, or ask for fewer `questions`."
        )

    served = {}
    for true_model, rival in (models, models[::-1]):
        imitations = _imitations(design, taught, true_model, simulator.typical(true_model), rival)
        if any(_gap([each], asked, may_bend) > LEAST_GAP for each, asked in zip(imitations, on_offer, strict=True)):
            served[true_model, rival] = imitations
    if not served:
        first, second = (design.labels[model] for model in models)
        raise NoBetterDesign(
            f"No teachable design within these bounds separates {first} from {second}: each can imitate the other, "
            "or a habit of using the scale makes up the difference. Widen `bounds`, or try another graph or question."
        )

    options = [(values, asked, ways) for values, asked, *ways in zip(taught, on_offer, *served.values(), strict=True)]
    options.sort(key=lambda option: -_gap(option[2], option[1], may_bend))
    ranked = []
    for values, offered, ways in options[:SHORTLIST]:
        asked = _best_questions(ways, offered, design.questions, count, may_bend)
        ranked.append((_gap(ways, asked, may_bend), Finalist(values, design.items.iloc[asked])))
    ranked.sort(key=lambda each: -each[0])
    return [finalist for _, finalist in ranked[:FINALISTS]], list(served)
