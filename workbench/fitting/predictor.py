"""One model bound to one study's items: parameter values in, predictions out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array, Model, Parameter, batches
from analysis.rivals.baselines import pulled
from workbench.fitting.parameters import PULL, departures, own_settings
from workbench.reading.study import Study
from workbench.tasks.task import FREE, INSET, Binding

MAX_FREE = 24
_MAX_CORNERS = 1024
_FLOATS_AT_ONCE = 400_000


class Unanswered(InputError):
    """A model has no answer to the marked `items`, whatever its free parameters are."""

    def __init__(self, message: str, items: Array) -> None:
        super().__init__(message)
        self.items = items


@dataclass(frozen=True, eq=False)
class Predictor:
    """Call it with rows of values for the `free` parameters, to get rows of predictions for the items."""

    model: Model
    label: str
    predict: Callable[[Array], Array]
    size: int
    """The number of items."""
    states: int
    fixed: dict[str, float]
    free: list[Parameter]
    """The model's own parameters, and then the task's, such as c, m and b."""
    low: Array
    high: Array
    affects: Array
    """Free parameters by items: whether the parameter can move the item's prediction at all."""
    links: tuple[str, ...] = ()
    cost: int = 1
    """Fits try this many times fewer values, because each is slow to compute or large to keep."""
    sketch: Callable[[Array], Array] | None = None
    """A faster and rougher `predict`."""

    def __call__(self, values: Array) -> Array:
        return self.predict(values)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.free]

    @property
    def own(self) -> list[Parameter]:
        """The free parameters that are the model's, and not the task's."""
        return [parameter for parameter in self.free if parameter in self.model.parameters]

    @property
    def middle(self) -> Array:
        """One row of values, each in the middle of its range."""
        return self.values_at(np.full((1, len(self.free)), 0.5))

    def values_at(self, positions: Array) -> Array:
        """The parameter values at rows of positions in their ranges. A position below 0 or above 1 is at that end."""
        values = np.empty(positions.shape)
        for column, parameter in enumerate(self.free):
            values[:, column] = parameter.spread(positions[:, column].clip(0, 1))
        return values.clip(self.low, self.high)

    def survey(self, values: Array) -> Array:
        """Predictions at many values. They may be rough, but a fit relies on them everywhere, so none may be NaN."""
        predictions = (self.sketch or self.predict)(values)
        for row in values[np.isnan(predictions).any(axis=1)]:
            where = ", ".join(f"{name} = {value:.3g}" for name, value in zip(self.names, row, strict=True))
            raise InputError(f"{self.model.name} predicts NaN at {where}. Narrow its parameters' ranges.")
        return predictions

    def check_rows(self) -> None:
        """Refuse a model that does not treat each row of parameter values on its own."""
        values = _test_values(self)
        self.model.check_rows(self(values)[-1], self(values[-1:])[0])


def _test_values(predictor: Predictor) -> Array:
    """A few arbitrary rows of values, at which to see how a model behaves."""
    return predictor.values_at(np.random.default_rng(0).uniform(0.1, 0.6, (4, len(predictor.free))))


def _prediction_function(
    binding: Binding, size: int, fixed: dict[str, float], free: list[Parameter]
) -> Callable[[Array], Array]:
    """Hands each column of values to the model or to the task, a batch of rows at a time."""
    of_task = {parameter.name for parameter in binding.free}

    def predict(values: Array) -> Array:
        predictions = np.empty((len(values), size))
        for part in batches(len(values), _FLOATS_AT_ONCE // max(binding.states, size)):
            task_values = {name: np.array([0.5]) for name in of_task}  # stays, if the model has no use for them
            model_values = {name: np.array([[value]]) for name, value in fixed.items()}
            for parameter, column in zip(free, values[part].T, strict=True):
                if parameter.name in of_task:
                    task_values[parameter.name] = column
                else:
                    model_values[parameter.name] = column[:, None]
            predictions[part] = binding.predict(part.stop - part.start, task_values, model_values)
        return predictions

    return predict


def _bound(study: Study, model: Model, binding: Binding, size: int, task_parameters: list[Parameter]) -> Predictor:
    """A predictor as the model declares itself, before we have seen how it behaves."""
    fixed = {name: float(value) for name, value in own_settings(study, model).items() if value != FREE}
    free = [parameter for parameter in model.parameters if parameter.name not in fixed] + task_parameters
    if len(free) > MAX_FREE:
        raise InputError(f'{len(free)} parameters are free; the limit is {MAX_FREE}. Use "shared" for some.')
    changed = departures(study, model, with_freed=False)
    return Predictor(
        model=model,
        label=f"{model.label} ({changed})" if changed else model.label,
        predict=_prediction_function(binding, size, fixed, free),
        size=size,
        states=binding.states,
        fixed=fixed,
        free=free,
        low=np.array([parameter.low for parameter in free], float),
        high=np.array([parameter.high for parameter in free], float),
        affects=np.ones((len(free), size), bool),
        links=binding.links if task_parameters else (),
        cost=1 if size <= 1000 else 4,
    )


def _check_answers_all(predictor: Predictor, study: Study, items: pd.DataFrame) -> None:
    unanswered = np.isnan(predictor(predictor.middle)[0])
    if unanswered.any():
        example = study.task.label(items, int(unanswered.argmax()))
        raise Unanswered(
            f"it is undefined for {unanswered.sum()} of the {len(items)} items, such as '{example}', where it "
            "would divide 0 by 0.",
            unanswered,
        )


def _affected_items(predictor: Predictor) -> Array:
    values = _test_values(predictor)
    before = predictor(values)
    affects = np.zeros((len(predictor.free), predictor.size), bool)
    for column, parameter in enumerate(predictor.free):
        moved = values.copy()
        moved[:, column] = parameter.spread([0.01, 0.3, 0.7, 0.99])
        affects[column] = (np.abs(predictor(moved) - before) > 1e-8).any(axis=0)
    return affects


def _inside_bounds(predictor: Predictor) -> Predictor:
    """Stay off the bounds of c, m and b, and off any other bound at which some item has no answer."""
    own = len(predictor.own)
    corners = islice(product(*zip(predictor.low[:own], predictor.high[:own], strict=True)), _MAX_CORNERS)
    values = np.array([[*corner, *predictor.middle[0, own:]] for corner in corners])
    impossible = values[np.isnan(predictor(values)).any(axis=1)]
    is_tasks = np.arange(len(predictor.free)) >= own
    inset = INSET * np.minimum(predictor.high - predictor.low, 1)
    low = predictor.low + inset * (is_tasks | (impossible == predictor.low).any(axis=0))
    high = predictor.high - inset * (is_tasks | (impossible == predictor.high).any(axis=0))
    return replace(predictor, low=low, high=high)


def _with_fewer_evaluations(predictor: Predictor, study: Study, items: pd.DataFrame) -> Predictor:
    """For a slow model. Mirror images that it answers alike are computed once, and fits try fewer values."""
    answers = predictor(_test_values(predictor)).round(10)
    likeness = np.column_stack([study.task.same_question(items), answers.T])
    _, distinct, position = np.unique(likeness, axis=0, return_index=True, return_inverse=True)

    def by_distinct_items(model: Model) -> Callable[[Array], Array]:
        binding = study.task.bind(items.iloc[distinct], model)
        predict = _prediction_function(binding, len(distinct), predictor.fixed, predictor.free)
        return lambda values: predict(values)[:, position.ravel()]

    model = predictor.model
    sketch = by_distinct_items(replace(model, predict=model.sketch)) if model.sketch else None
    # A model that was made from another by replacing its function still carries that one's sketch.
    if sketch and not np.allclose(sketch(_test_values(predictor)), answers, rtol=0, atol=1e-3):
        sketch = None
    return replace(predictor, predict=by_distinct_items(model), sketch=sketch, cost=4 if predictor.states <= 16 else 8)


def build_predictor(study: Study, items: pd.DataFrame, model: Model) -> Predictor:
    """The model, ready to be fitted to these items with the study's settings."""
    binding = study.task.bind(items, model)
    predictor = _bound(study, model, binding, len(items), binding.free)
    _check_answers_all(predictor, study, items)
    affects = _affected_items(predictor)
    own = len(predictor.own)
    if not affects[own:].any():  # a model such as the constant one has no use for c, m and b
        predictor = _bound(study, model, binding, len(items), [])
        affects = affects[:own]
    predictor = _inside_bounds(replace(predictor, affects=affects))
    return _with_fewer_evaluations(predictor, study, items) if model.costly and binding.free else predictor


def with_pull(predictor: Predictor) -> Predictor:
    """The predictor with one more parameter at the end, which pulls its answers towards the middle of the scale."""
    return replace(
        predictor,
        predict=lambda values: pulled(predictor(values[:, :-1]), values[:, -1:]),
        sketch=lambda values: pulled(predictor.survey(values[:, :-1]), values[:, -1:]),
        free=[*predictor.free, Parameter(PULL)],
        low=np.append(predictor.low, 0),
        high=np.append(predictor.high, 1),
        affects=np.vstack([predictor.affects, np.ones(predictor.size, bool)]),
    )
