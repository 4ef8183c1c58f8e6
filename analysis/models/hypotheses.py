"""The one idea of both papers: a reasoner who is unsure which network is true, and averages over several."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax, xlogy

from analysis.errors import InputError
from analysis.models.graph import NO_ACTION, Action
from analysis.models.interface import Array, Parameter, ratio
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
        self.weights = weights / weights.sum()

    def __repr__(self) -> str:
        return f"Hypotheses({len(self.networks)} networks, weights={self.weights.round(3)})"

    def _joint(self, network: Network, action: Action = NO_ACTION) -> Array:
        return network.graph.joint_over(self.graph, network.c, network.m, network.b, 1, action)

    def predict(self, queries: str | Iterable[str]) -> pd.Series:
        """Weigh the joints, and only then condition (Marchant et al., Eq. 3). A do() is made in every network."""
        texts = [queries] if isinstance(queries, str) else list(queries)
        parsed = parse_queries(self.graph, texts)
        answers = np.empty(len(texts))
        for action, positions in by_action(parsed).items():
            joint = np.zeros_like(self.networks[0].joint)
            for network, weight in zip(self.networks, self.weights, strict=True):
                joint += weight * self._joint(network, action)
            hit, condition = QuerySet(self.graph, [parsed[position] for position in positions]).masses(joint)
            answers[positions] = ratio(hit, condition)[0]
        if np.isnan(answers).any():
            query = texts[np.isnan(answers).argmax()]
            raise InputError(
                f"Query {query!r} has a condition that every hypothesis rules out. Add one that allows it."
            )
        return pd.Series(answers, pd.Index(texts, name="query"), name="hypotheses")

    def update(self, cases: pd.DataFrame) -> "Hypotheses":
        """New beliefs: each weight times that network's probability of the cases (Meder et al., Eq. 5).

        `cases` has a row for each case, and a column of 0 and 1 for each variable.
        """
        states = 0
        for name, mask in self.graph.mask.items():
            if (
                not isinstance(cases, pd.DataFrame)
                or list(cases).count(name) != 1
                or not cases[name].isin([0, 1]).all()
            ):
                raise InputError(f"cases must be a DataFrame with a column {name}, which holds 0 or 1 in every row.")
            states += mask * cases[name].to_numpy(int)
        counts = np.bincount(states, minlength=2 ** len(self.graph.mask))
        log_likelihoods = np.array([xlogy(counts, self._joint(network)).sum() for network in self.networks])
        log_weights = xlogy(1, self.weights) + log_likelihoods
        if np.isinf(log_weights).all():
            raise InputError("Every hypothesis rules out one of these cases. Add one that allows them all.")
        return Hypotheses(self.networks, softmax(log_weights))
