"""The sums over states that answer queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.models.interface import Array
from analysis.models.numerics.events import Events
from analysis.models.queries import Query


class QuerySet:
    """Queries on one graph, under one intervention or none.

    Each is two events: its hit (the target and the evidence) and its condition (the evidence alone).
    """

    def __init__(self, variables: int, queries: Sequence[Query]) -> None:
        self.variables, self.size = variables, len(queries)
        self.action = queries[0].action
        fixed = [q.target | q.given for q in queries] + [q.given for q in queries]
        present = [q.value | q.present for q in queries] + [q.present for q in queries]
        self.events = Events(variables, np.array(fixed), np.array(present))
        self.memo: dict[Any, Any] = {}
        """Where a model may keep work between calls about these queries."""

    def masses(self, weights: Array) -> tuple[Array, Array]:
        """The total weight of each query's hit and of its condition (Marchant et al., Eq. 6)."""
        sums = self.events.totals(weights)
        return sums[:, : self.size], sums[:, self.size :]

    def independent_masses(self, base_rate: Array) -> tuple[Array, Array]:
        """The same two masses when the variables are unlinked and share one base rate.

        One's own action is certain, so the variables that it sets do not count.
        """
        observed = self.events.fixed & ~self.action.done
        present = np.bitwise_count(self.events.present & observed)
        masses = base_rate**present * (1 - base_rate) ** (np.bitwise_count(observed) - present)
        return masses[:, : self.size], masses[:, self.size :]
