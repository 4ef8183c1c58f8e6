"""One model bound to one study's items: parameter values in, predictions out."""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.induction import COUNTS
from analysis.models.interface import Array, Model, Parameter
from analysis.models.queries import QuerySet, parse_queries
from analysis.models.table_models import TableSet
from analysis.studies.study import FREE, SHARED, Study

INSET = 1e-6
"""How far inside its range a search stops where the bound itself would make something impossible."""
MAX_FREE = 24
_FLOATS_AT_ONCE = 400_000


def item_label(item: pd.Series) -> str:
    if "query" in item:
        return f"{item['structure']}: {item['query']}"
    return f"{item['question']}: {', '.join(str(item[count]) for count in COUNTS)}"


class Predictor:
    """Call it with rows of values for the `free` parameters to get rows of predictions for the items.

    Raises InputError if the model cannot answer some item whatever its free parameters are.
    """

    def __init__(self, study: Study, items: pd.DataFrame, model: Model) -> None:
        self.model, self.size = model, len(items)
        settings = {parameter: study.setting(model, parameter) for parameter in model.parameters}
        self.fixed = {p.name: float(value) for p, value in settings.items() if value != FREE}
        self.free = [parameter for parameter, value in settings.items() if value == FREE]
        self.own = len(self.free)
        """The first `own` free parameters are the model's; the rest are c, m and b."""
        self._networks: list[tuple[Any, ...]] = []
        self.widest = len(items)
        """The most numbers that one row of values needs at once: its items, or its states."""
        if study.networks:
            self._bind_networks(study, items)
        else:
            self._tables = TableSet(items[COUNTS].to_numpy(float), items["question"].eq("diagnostic").to_numpy())
        self.names = [parameter.name for parameter in self.free]
        if len(self.free) > MAX_FREE:
            raise InputError(f'{len(self.free)} parameters are free; the limit is {MAX_FREE}. Use "shared" for some.')
        self._set_bounds(items)

    def _bind_networks(self, study: Study, items: pd.DataFrame) -> None:
        structures, queries = items["structure"].to_numpy(), items["query"].to_numpy()
        present = [name for name in study.networks if name in structures]
        labels: dict[str, None] = {}
        for name in present:
            section, columns = study.networks[name], np.flatnonzero(structures == name)
            graph = section.parsed
            self.model.check_size(len(graph.variables))
            self.widest = max(self.widest, 2 ** len(graph.variables))
            settings = {kind: dict(places) for kind, places in section.settings.items()}
            for kind, places in settings.items():
                for place, value in places.items():
                    if isinstance(value, str):
                        prefix = f"{name}." if len(present) > 1 else ""
                        suffix = f"[{place}]" if isinstance(getattr(section, kind), dict) else ""
                        places[place] = label = kind if value == SHARED else f"{prefix}{kind}{suffix}"
                        labels[label] = None
            asked = QuerySet(len(graph.variables), parse_queries(graph, queries[columns]))
            self._networks.append((graph, settings, section.is_taught, asked, columns))
        self.free += [Parameter(label) for label in labels]

    def _set_bounds(self, items: pd.DataFrame) -> None:
        self.low, self.high = np.array([[p.low for p in self.free], [p.high for p in self.free]], float)
        self.middle = self.spread(np.full((1, len(self.free)), 0.5))
        if (unanswered := np.isnan(self(self.middle)[0])).any():
            raise InputError(
                f"it has no answer to '{item_label(items.iloc[unanswered.argmax()])}', because it gives that "
                "condition or those data probability 0."
            )
        corners = np.repeat(self.middle, 2**self.own, axis=0)
        corners[:, : self.own] = list(product(*zip(self.low[: self.own], self.high[: self.own], strict=True)))
        impossible = corners[np.isnan(self(corners)).any(1)]
        is_cmb = np.arange(len(self.free)) >= self.own
        self.low += INSET * (is_cmb | (impossible == self.low).any(0))
        self.high -= INSET * (is_cmb | (impossible == self.high).any(0))

    def spread(self, shares: Array) -> Array:
        """Parameter values that lie the given shares (0 to 1) of the way through their ranges."""
        values = np.array([p.spread(share) for p, share in zip(self.free, shares.T, strict=True)])
        return np.clip(values.T.reshape(shares.shape), self.low, self.high)

    def __call__(self, values: Array) -> Array:
        predictions = np.empty((len(values), self.size))
        step = 1 + _FLOATS_AT_ONCE // self.widest
        for first in range(0, len(values), step):
            self._predict(values[first : first + step], predictions[first : first + step])
        return predictions

    def _predict(self, values: Array, out: Array) -> None:
        free = dict(zip(self.names, values.T, strict=True))
        own = {name: np.array([[value]]) for name, value in self.fixed.items()}
        own |= {name: free[name][:, None] for name in self.names[: self.own]}
        if not self._networks:
            out[:] = self.model.predict(self._tables, **own)
        for graph, settings, is_taught, asked, columns in self._networks:
            cmb = {kind: {place: free.get(v, v) for place, v in at.items()} for kind, at in settings.items()}
            joint = graph.joint(**cmb, rows=1 if is_taught else len(values))
            out[:, columns] = self.model.predict(joint, asked, **own)

    @cached_property
    def reach(self) -> Array:
        """Free parameters by items: whether the parameter can move the item's prediction at all."""
        count = len(self.free)
        first, second = self.spread(np.random.default_rng(0).uniform(0.1, 0.9, (6, count))).reshape(2, 3, 1, count)
        moved = np.where(np.eye(count + 1, count, dtype=bool), second, first)
        predictions = self(moved.reshape(3 * (count + 1), count)).reshape(3, count + 1, self.size)
        return (np.abs(predictions[:, :-1] - predictions[:, -1:]) > 1e-12).any(0)
