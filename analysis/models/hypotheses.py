"""The one idea of both papers: a reasoner who is unsure which network is true, and averages over several."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp, xlogy

from analysis.errors import InputError
from analysis.models.graph import Action, Graph
from analysis.models.interface import Array, Parameter
from analysis.models.network import Network
from analysis.models.query_set import QuerySet, by_action, parse_queries


class Hypotheses:
    """Any networks over the same variables, each with the belief that it is the true one.

    Parameters
    ----------
    networks
        A list of `Network` values.
    weights
        A number for each, in proportion to the belief in it. By default they are equal.

    Examples
    --------
    >>> doubt = Hypotheses([Network("A -> B", c=0.5, m=1, b=0), Network("A, B", c=0.5)])
    >>> doubt.predict("B | A=1").round(2).tolist()
    [0.75]
    >>> doubt.update(pd.DataFrame({"A": [1, 0], "B": [1, 0]})).weights.round(2).tolist()
    [0.8, 0.2]
    """

    def __init__(self, networks: Sequence[Network], weights: Any = None) -> None:
        self.networks = list(networks) if isinstance(networks, Iterable) else []
        if not self.networks or not all(isinstance(network, Network) for network in self.networks):
            raise InputError("Give the hypotheses as a list of Network values.")
        self.graph = self.networks[0].graph
        for network in self.networks:
            if set(network.graph.variables) != set(self.graph.variables):
                raise InputError(
                    f"{network.graph.text!r} and {self.graph.text!r} must have the same variables. One without "
                    'links goes after a comma: "A -> B, C".'
                )
        weights = Parameter("Each weight", 0, 1e300).checked([1] * len(self.networks) if weights is None else weights)
        if weights.shape != (len(self.networks),) or not weights.any():
            raise InputError(f"Give {len(self.networks)} weights, one for each network, and not all 0.")
        self.log_weights = log_softmax(xlogy(1, weights))
        """Kept as logarithms, since many cases can make a weight too small for a float, and later ones restore it."""

    @property
    def weights(self) -> Array:
        """The belief in each network. They sum to 1."""
        return np.exp(self.log_weights)

    def __repr__(self) -> str:
        return f"Hypotheses({len(self.networks)} networks, weights={self.weights.round(3)})"

    def _joints(self, action: Action) -> Iterable[Array]:
        return (each.graph.joint_over(self.graph, each.c, each.m, each.b, 1, action) for each in self.networks)

    def predict(self, queries: str | Iterable[str]) -> pd.Series:
        """Weigh the joints, and only then condition (Marchant et al., Eq. 3). A do() is made in every network."""
        texts = [queries] if isinstance(queries, str) else list(queries)
        parsed = parse_queries(self.graph, texts)
        answers = pd.Series(np.nan, pd.Index(texts, name="query"), name="hypotheses")
        for action, positions in by_action(parsed).items():
            asked = QuerySet(self.graph, [parsed[position] for position in positions])
            masses = [np.vstack(asked.masses(joint)) for joint in self._joints(action)]
            log_hit, log_condition = logsumexp(self.log_weights[:, None, None] + xlogy(1, masses), axis=0)
            if np.isinf(log_condition).any():
                query = texts[positions[log_condition.argmin()]]
                raise InputError(f"Query {query!r} has a condition that every hypothesis rules out. Add another.")
            answers.iloc[positions] = np.exp(log_hit - log_condition)
        return answers

    def update(self, cases: pd.DataFrame, counts: str | None = None, do: str | Iterable[str] = ()) -> "Hypotheses":
        """New beliefs: each weight times that network's probability of the cases (Meder et al., Eq. 5).

        `cases` has a column of 0 and 1 for each variable. A row is one case, unless `counts` names a column that
        says how often it was seen. `do` names the variables that were set in these cases, and not observed.
        """
        states, seen = _states_and_counts(self.graph, cases, counts)
        names = {self.graph.variable(str(name)) for name in ([do] if isinstance(do, str) else do)}
        done = sum(self.graph.mask[name] for name in names)
        log_weights = self.log_weights.copy()
        for present in np.unique(states & done).tolist():
            rows = (states & done) == present
            joints = self._joints(Action(done, present))
            log_weights += [xlogy(seen[rows], joint[0, states[rows]]).sum() for joint in joints]
        if np.isinf(log_weights).all():
            raise InputError("Every hypothesis rules out one of these cases. Add one that allows them all.")
        learned = copy(self)
        learned.log_weights = log_softmax(log_weights)
        return learned


def _states_and_counts(graph: Graph, cases: pd.DataFrame, counts: str | None) -> tuple[Array, Array]:
    """Each state that occurs among the cases, and how often."""
    columns = list(cases) if isinstance(cases, pd.DataFrame) else []
    for name in graph.variables:
        if columns.count(name) != 1 or not cases[name].isin([0, 1]).all():
            raise InputError(f"cases must be a DataFrame with a column {name}, which holds 0 or 1 in every row.")
    others = [name for name in columns if name not in graph.variables]
    if counts is not None and others.count(counts) != 1:
        raise InputError(f"counts={counts!r} must name one column that is not a variable.")
    if strays := [name for name in others if name != counts]:
        raise InputError(
            f"The column {strays[0]!r} is not a variable. Drop it or, if it says how often each row was seen, "
            f"add counts={strays[0]!r}."
        )
    each = None if counts is None else Parameter(f"Each count in {counts!r}", 0, 1e15).checked(cases[counts])
    states = sum(mask * cases[name].to_numpy(int) for name, mask in graph.mask.items())
    totals = np.bincount(states, each)
    return np.flatnonzero(totals), totals[totals > 0]
