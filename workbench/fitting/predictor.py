"""One model bound to one study's items: parameter values in, predictions out."""

from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array, Model
from analysis.models.interface import batches
from workbench.fitting.parameters import check_names, departures, own_settings
from workbench.reading.study import Study
from workbench.tasks.declarations import FREE
from workbench.tasks.network import INSET

MAX_FREE = 24
_MAX_CORNER_PARAMETERS = 10
_FLOATS_AT_ONCE = 400_000


class Unanswered(InputError):
    """A model has no answer to some items, whatever its free parameters are."""

    def __init__(self, message: str, items: Array) -> None:
        super().__init__(message)
        self.items = items


class Predictor:
    """Call it with rows of values for the `free` parameters to get rows of predictions for the items."""

    def __init__(self, study: Study, items: pd.DataFrame, model: Model) -> None:
        self.model, self.size = model, len(items)
        self.label = (
            f"{model.label} ({changed})" if (changed := departures(study, model, with_freed=False)) else model.label
        )
        settings = own_settings(study, model)
        self.fixed = {name: float(value) for name, value in settings.items() if value != FREE}
        self._binding, self._column_of = study.task.bind(items, model), np.arange(len(items))
        self.own = len(settings) - len(self.fixed)
        """The first `own` free parameters are the model's; the rest are the task's, such as c, m and b."""
        self.free = [p for p in model.parameters if p.name not in self.fixed] + self._binding.free
        self.names = [parameter.name for parameter in self.free]
        self.states, self.widest = self._binding.states, max(self._binding.states, self.size)
        if len(self.free) > MAX_FREE:
            raise InputError(f'{len(self.free)} parameters are free; the limit is {MAX_FREE}. Use "shared" for some.')
        self.low, self.high = np.array([[p.low for p in self.free], [p.high for p in self.free]], float)
        self.middle = self.spread(np.full((1, len(self.free)), 0.5))
        if (unanswered := np.isnan(self(self.middle)[0])).any():
            raise Unanswered(
                f"it has no answer to '{study.task.label(items, int(unanswered.argmax()))}', because it gives that "
                "condition or those data probability 0.",
                unanswered,
            )
        self._keep_inside_bounds()
        if model.costly and self._binding.free:
            self._ask_mirror_images_once(study, items)

    def _keep_inside_bounds(self) -> None:
        ends = np.array([self.low, self.high])[:, : self.own]
        if self.own <= _MAX_CORNER_PARAMETERS:
            own = np.array(list(product(*ends.T))).reshape(2**self.own, self.own)
        else:
            own = np.take_along_axis(ends, np.random.default_rng(0).integers(2, size=(1024, self.own)), axis=0)
        corners = np.hstack([own, np.repeat(self.middle[:, self.own :], len(own), axis=0)])
        impossible = corners[np.isnan(self(corners)).any(1)]
        is_tasks = np.arange(len(self.free)) >= self.own
        self.low += INSET * (is_tasks | (impossible == self.low).any(0))
        self.high -= INSET * (is_tasks | (impossible == self.high).any(0))

    def _ask_mirror_images_once(self, study: Study, items: pd.DataFrame) -> None:
        """Mirror images that get the same predictions at scattered values, as they do when their links are alike."""
        probes = self(self.spread(np.random.default_rng(0).uniform(0.05, 0.6, (4, len(self.free))))).round(10)
        alike = np.column_stack([study.task.same_question(items), probes.T])
        _, first, column_of = np.unique(alike, axis=0, return_index=True, return_inverse=True)
        self._binding, self._column_of = study.task.bind(items.iloc[first], self.model), column_of.ravel()

    def spread(self, shares: Array) -> Array:
        """Parameter values that lie the given shares (0 to 1) of the way through their ranges."""
        values = np.array([p.spread(share) for p, share in zip(self.free, shares.T, strict=True)])
        return np.clip(values.T.reshape(shares.shape), self.low, self.high)

    def __call__(self, values: Array) -> Array:
        predictions = np.empty((len(values), self.size))
        for part in batches(len(values), _FLOATS_AT_ONCE // self.widest):
            free = dict(zip(self.names, values[part].T, strict=True))
            own = {name: np.array([[value]]) for name, value in self.fixed.items()}
            own |= {name: free.pop(name)[:, None] for name in self.names[: self.own]}
            predictions[part] = self._binding.predict(part.stop - part.start, free, own)[..., self._column_of]
        return predictions

    def defined(self, values: Array) -> Array:
        """Predictions that a fit will rely on everywhere, so none may be NaN."""
        if (undefined := np.isnan(predictions := self(values)).any(1)).any():
            at = ", ".join(
                f"{name} = {value:.3g}" for name, value in zip(self.names, values[undefined][0], strict=True)
            )
            raise InputError(f"{self.model.name} predicts NaN at {at}. Narrow its parameters' ranges.")
        return predictions

    @cached_property
    def reach(self) -> Array:
        """Free parameters by items: whether the parameter can move the item's prediction at all."""
        count = len(self.free)
        first, second = self.spread(np.random.default_rng(0).uniform(0.1, 0.9, (6, count))).reshape(2, 3, 1, count)
        moved = np.where(np.eye(count + 1, count, dtype=bool), second, first)
        predictions = self(moved.reshape(3 * (count + 1), count)).reshape(3, count + 1, self.size)
        return (np.abs(predictions[:, :-1] - predictions[:, -1:]) > 1e-8).any(0)


def predictors(study: Study, items: pd.DataFrame) -> tuple[dict[str, Predictor], Array, list[str]]:
    """The study's models that can be fitted, the items that all of them answer, and notes on what was left out."""
    check_names(study)
    usable, kept, notes = {}, np.ones(len(items), bool), []
    asked = study.task.questions(items)
    for model in study.chosen_models:
        others = asked - set(model.questions) if model.questions else set()
        if others and others == asked and model.name not in (study.models or ()):
            continue  # a model of other questions, which nobody asked for
        try:
            if others:
                raise InputError(f"it does not answer the {' or '.join(sorted(others))} question.")
            usable[model.name] = Predictor(study, items, model)
        except InputError as error:
            if isinstance(error, Unanswered) and model.has_gaps and error.items.mean() < 0.5:
                kept &= ~error.items
                notes.append(
                    f"{model.label} is undefined for {error.items.sum()} of the {len(items)} items, such as "
                    f"'{study.task.label(items, int(error.items.argmax()))}', so all models are fitted to the others."
                )
            else:
                notes.append(f"The {model.name} model was left out: {error}")
    if not kept.all():
        usable, still_kept, more = predictors(study, items[kept].reset_index(drop=True))
        kept[kept], notes = still_kept, list(dict.fromkeys(notes + more))
    if not usable:
        raise InputError(" ".join(["No model can be fitted.", *notes]))
    return usable, kept, notes
