"""A causal network with known parameters: the public face of the network models."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.models.graph import Graph
from analysis.models.interface import Array, Model, batches
from analysis.models.network_models import NORMATIVE, UNCERTAINTY, belief
from analysis.models.query_set import QuerySet, all_queries, by_action, parse_queries
from analysis.rivals import NETWORK_MODELS

MAX_PREDICTIONS = 50_000_000
MAX_LISTED_VARIABLES = 10
_QUERIES_AT_ONCE = 512


class Network:
    """Binary variables on an acyclic graph, with noisy-OR links (Marchant et al. 2023, Eq. 5).

    Parameters
    ----------
    graph
        Paths such as "X1 -> Y -> X2", "A <- B -> C" or "A -> B, A -| C", where -| inhibits; up to 16 variables.
    c, m, b
        The base rate of a root, the strength of a link and the background rate of an effect. Each is one
        number or a mapping, such as ``c={"A": 0.2, "B": 0.5}`` or ``m={"A -> C": 0.9, "B -> C": 0.4}``.

    Examples
    --------
    >>> chain = Network("X1 -> Y -> X2", c=0.5, m=2/3, b=0.25)
    >>> chain.predict(["X2 | Y=1", "Y"], p_h=0.6).round(2).tolist()
    [0.65, 0.5]
    """

    def __init__(self, graph: str, c: Any = None, m: Any = None, b: Any = None) -> None:
        self.graph = Graph(graph)
        self.c = self._probabilities("c", c)
        self.m = self._probabilities("m", m)
        self.b = self._probabilities("b", b)
        self.joint = self.graph.joint(self.c, self.m, self.b)
        """The probability of each state, as one row."""

    def _probabilities(self, kind: str, given: Any) -> dict[str, Any]:
        values = self.graph.by_place(kind, given)
        for place, value in values.items():
            if not isinstance(value, Real) or not 0 <= float(value) <= 1:
                raise InputError(f"{kind} for {place} must be a number between 0 and 1, not {value!r}.")
        return {place: float(value) for place, value in values.items()}

    def __repr__(self) -> str:
        return f"Network({self.graph.text!r}, c={self.c}, m={self.m}, b={self.b})"

    def draw(self) -> Any:
        """The graph with its c, m and b. A notebook shows it, and `Outputs.figure` saves it."""
        from analysis.output.diagrams import network_diagram  # here, so that predictions do not wait for matplotlib

        return network_diagram(self)

    def queries(self) -> list[str]:
        """A list of all queries: every variable asked about, with each other one present, absent or unknown.

        Examples
        --------
        >>> Network("A -> B", c=0.5, m=1, b=0).queries()
        ['A', 'A | B=0', 'A | B=1', 'B', 'B | A=0', 'B | A=1']
        """
        if len(self.graph.variables) > MAX_LISTED_VARIABLES:
            raise InputError(
                f"Listing every query is limited to {MAX_LISTED_VARIABLES} variables. Name the ones you need."
            )
        return [query.text(self.graph) for query in all_queries(self.graph)]

    def predict(
        self, queries: str | Iterable[str], p_h: Any = None, *, model: str | Model | None = None, **parameters: Any
    ) -> Any:
        """Answer queries such as "X2 | Y=1, X1=0" and "X1 | do(Y=1)".

        Parameters
        ----------
        queries
            One query, or a list of them.
        p_h
            Trust in the network. Without it the answers are normative. With it they condition
            p_h * joint + (1 - p_h) * null joint (Eq. 4 and 6); `null_base_rate` (.5) sets the null model.
        model, parameters
            A rival's name or your own `Model`, with its parameters: ``model="mutation_sampler", chain_length=6``.

        Returns
        -------
        A Series by query or, if a parameter is a sequence, a DataFrame with a row for each of its values.

        Examples
        --------
        >>> Network("A -> B", c=0.5, m=1, b=0).predict("B | A=1", p_h=[0, 0.5, 1]).to_numpy().tolist()
        [[0.5], [0.75], [1.0]]
        """
        if p_h is not None:
            parameters["p_h"] = p_h
        model = model or (UNCERTAINTY if parameters else NORMATIVE)
        if not isinstance(model, Model):
            if model not in NETWORK_MODELS:
                raise InputError(f"Unknown model {model!r}. {suggest(model, NETWORK_MODELS)}")
            model = NETWORK_MODELS[model]
        if model.task != "network":
            raise InputError(f"{model.name} is a model of 2x2 tables, so a network cannot use it.")
        if model is UNCERTAINTY:
            parameters.setdefault("p_h", 1.0)
        return self._evaluate(model, queries, parameters)

    def belief(self, queries: str | Iterable[str], p_h: Any, **parameters: Any) -> Any:
        """P(H | evidence): the uncertain reasoner's trust in the network, given each query's evidence.

        The parameters and the result are as for `predict`.

        Examples
        --------
        >>> Network("A -> B", c=0.5, m=1, b=0).belief("B | A=1", p_h=0.6).round(2).tolist()
        [0.6]
        """
        return self._evaluate(replace(UNCERTAINTY, predict=belief), queries, {"p_h": p_h, **parameters})

    def _answers(self, model: Model, texts: list[str], values: dict[str, Array], rows: int) -> Array:
        """Rows of parameter values by queries."""
        parsed = parse_queries(self.graph, texts)
        columns = {name: value.reshape(-1, 1) for name, value in values.items()}
        answers = np.empty((rows, len(texts)))
        for action, positions in by_action(parsed).items() if rows else ():
            joint = self.graph.joint(self.c, self.m, self.b, action=action) if action.done else self.joint
            for part in batches(len(positions), _QUERIES_AT_ONCE):
                asked = QuerySet(self.graph, [parsed[position] for position in positions[part]])
                asked.values = {"c": self.c, "m": self.m, "b": self.b}
                where = positions[part] if len(positions) < len(texts) else part  # a slice is far faster
                answers[:, where] = model.answers((rows, asked.size), joint, asked, **columns)
        return answers

    def _evaluate(self, model: Model, queries: str | Iterable[str], given: dict[str, Any]) -> Any:
        model.check_size(len(self.graph.variables))
        values = _checked_parameters(model, given)
        varied = {name: value for name, value in values.items() if value.ndim}
        rows = len(next(iter(varied.values()))) if varied else 1
        texts = list(queries) if isinstance(queries, Iterable) and not isinstance(queries, str) else [queries]
        if rows * len(texts) > MAX_PREDICTIONS:
            raise InputError(
                f"{rows:,} parameter values by {len(texts):,} queries is past the limit of "
                f"{MAX_PREDICTIONS:,} predictions. Ask in several calls."
            )
        answers = self._answers(model, texts, values, rows)
        if rows > 1 and model not in NETWORK_MODELS.values():
            last = values | {name: value[-1] for name, value in varied.items()}
            model.check_rows(answers[-1], self._answers(model, texts, last, 1)[0])
        if np.isnan(answers).any():
            fix = "Use b above 0, c and m inside 0-1, or p_h below 1."
            if np.isin(values.get("null_base_rate", 0.5), (0, 1)).any():
                fix = "Use a null_base_rate above 0 and below 1."
            query = texts[np.isnan(answers).any(axis=0).argmax()]
            raise InputError(f"Query {query!r} has an impossible condition: its probability is 0. {fix}")
        labels = pd.Index(texts, name="query")
        if not varied:
            return pd.Series(answers[0], index=labels, name=model.name, copy=False)
        indexes = [pd.Index(value, name=name) for name, value in varied.items()]
        index = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_arrays(indexes)
        return pd.DataFrame(answers, index=index, columns=labels, copy=False)


def _checked_parameters(model: Model, given: dict[str, Any]) -> dict[str, Array]:
    known = {parameter.name: parameter for parameter in model.parameters}
    for name in given:
        if name not in known:
            raise InputError(f"The {model.name} model has no parameter {name!r}. {suggest(name, known)}")
    values = {}
    for name, parameter in known.items():
        if name not in given and parameter.default is None:
            raise InputError(f"The {model.name} model needs a value for {name}.")
        values[name] = parameter.checked(given.get(name, parameter.default))
    shapes = {value.shape for value in values.values() if value.ndim}
    if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        raise InputError(f"Give each of {', '.join(known)} as a number, or as flat sequences of one length.")
    return values
