"""One model bound to one study's items: parameter values in, predictions out."""

from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array, Model, Parameter, batches, pulled
from workbench.fitting.parameters import PULL, departures, own_settings
from workbench.reading.study import Study
from workbench.tasks.task import FREE, INSET

MAX_FREE = 24
_MAX_CORNERS = 1024
_FLOATS_AT_ONCE = 400_000


class Unanswered(InputError):
    """A model has no answer to the marked `items`, whatever its free parameters are."""

    def __init__(self, message: str, items: Array) -> None:
        super().__init__(message)
        self.items = items


def with_pull(model: Model) -> Model:
    """The model with one more parameter, which pulls its answers towards the middle of the scale."""

    def predict(*given: Any, **parameters: Array) -> Array:
        weight = parameters.pop(PULL)
        return pulled(model.predict(*given, **parameters), weight)

    return replace(model, predict=predict, parameters=[*model.parameters, Parameter(PULL)])


class Predictor:
    """Call it with rows of values for the `free` parameters to get rows of predictions for the items."""

    def __init__(self, study: Study, items: pd.DataFrame, model: Model) -> None:
        self.model, self.size = model, len(items)
        changed = departures(study, model, with_freed=False)
        self.label = f"{model.label} ({changed})" if changed else model.label
        self.fixed = {name: float(value) for name, value in own_settings(study, model).items() if value != FREE}
        self._binding, self._column_of = study.task.bind(items, model), np.arange(len(items))
        self.states, self.widest = self._binding.states, max(self._binding.states, self.size)
        own = [parameter for parameter in model.parameters if parameter.name not in self.fixed]
        self.own = len(own)
        """The first `own` free parameters are the model's; the rest are the task's, such as c, m and b."""
        self._set_free(own + self._binding.free)
        if (unanswered := np.isnan(self(self.middle)[0])).any():
            example = study.task.label(items, int(unanswered.argmax()))
            raise Unanswered(
                f"it is undefined for {unanswered.sum()} of the {len(items)} items, such as '{example}', where it "
                "would divide 0 by 0.",
                unanswered,
            )
        self.reach = self._reach()
        """Free parameters by items: whether the parameter can move the item's prediction at all."""
        if not self.reach[self.own :].any():  # a model such as the constant one has no use for c, m and b
            self._set_free(own)
            self.reach = self.reach[: self.own]
        self._keep_inside_bounds()
        self.thrift = 1 if self.size <= 1000 else 4
        """How many times fewer points a fit tries, because each is large to keep or slow to compute."""
        if model.costly and self._binding.free:
            self.thrift = 4 if self.states <= 16 else 8
            # Mirror images that get the same predictions at every probe need to be computed only once.
            alike = np.column_stack([study.task.same_question(items), self(self._probes).round(10).T])
            _, first, column_of = np.unique(alike, axis=0, return_index=True, return_inverse=True)
            self._binding, self._column_of = study.task.bind(items.iloc[first], model), column_of.ravel()

    def _set_free(self, free: list[Parameter]) -> None:
        if len(free) > MAX_FREE:
            raise InputError(f'{len(free)} parameters are free; the limit is {MAX_FREE}. Use "shared" for some.')
        self.free, self.names = free, [parameter.name for parameter in free]
        self.low, self.high = np.array([[p.low for p in free], [p.high for p in free]], float)
        self.middle = self.spread(np.full((1, len(free)), 0.5))
        self._probes = self.spread(np.random.default_rng(0).uniform(0.1, 0.6, (4, len(free))))

    def check_rows(self) -> None:
        """Refuse a model that does not treat each row of parameter values on its own."""
        self.model.check_rows(self(self._probes)[-1], self(self._probes[-1:])[0])

    def _reach(self) -> Array:
        reach, probes = np.zeros((len(self.free), self.size), bool), self._probes
        for column in range(len(self.free)):
            moved = probes.copy()
            moved[:, column] = self.free[column].spread([0.01, 0.3, 0.7, 0.99])
            before, after = np.split(self(np.vstack([probes, moved])), 2)
            reach[column] = (np.abs(after - before) > 1e-8).any(axis=0)
        return reach

    def _keep_inside_bounds(self) -> None:
        """Stay off the bounds of c, m and b, and off any other bound at which some item has no answer."""
        ends = zip(self.low[: self.own], self.high[: self.own], strict=True)
        corners = islice(product(*ends), _MAX_CORNERS)
        values = np.array([[*corner, *self.middle[0, self.own :]] for corner in corners])
        impossible = values[np.isnan(self(values)).any(axis=1)]
        is_tasks = np.arange(len(self.free)) >= self.own
        inset = INSET * np.minimum(self.high - self.low, 1)
        self.low = self.low + inset * (is_tasks | (impossible == self.low).any(axis=0))
        self.high = self.high - inset * (is_tasks | (impossible == self.high).any(axis=0))

    def spread(self, positions: Array) -> Array:
        """The parameter values at rows of positions in their ranges. A position below 0 or above 1 is at that end."""
        values = [p.spread(column) for p, column in zip(self.free, positions.clip(0, 1).T, strict=True)]
        return np.clip(np.transpose(values).reshape(positions.shape), self.low, self.high)

    def __call__(self, values: Array) -> Array:
        predictions = np.empty((len(values), self.size))
        for part in batches(len(values), _FLOATS_AT_ONCE // self.widest):
            columns = dict(zip(self.names, values[part].T, strict=True))
            own = {name: np.array([[value]]) for name, value in self.fixed.items()}
            own |= {name: columns.pop(name)[:, None] for name in self.names[: self.own]}
            of_task = {parameter.name: np.array([0.5]) for parameter in self._binding.free} | columns
            predictions[part] = self._binding.predict(part.stop - part.start, of_task, own)[..., self._column_of]
        return predictions

    def defined(self, values: Array) -> Array:
        """Predictions that a fit will rely on everywhere, so none may be NaN."""
        predictions = self(values)
        for row in values[np.isnan(predictions).any(axis=1)]:
            where = ", ".join(f"{name} = {value:.3g}" for name, value in zip(self.names, row, strict=True))
            raise InputError(f"{self.model.name} predicts NaN at {where}. Narrow its parameters' ranges.")
        return predictions
