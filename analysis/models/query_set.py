"""Queries such as "X2 | Y=1": read from text, and answered by sums over a network's states.

A set of variables is held as a mask: a whole number with one bit for each variable (see `Graph.mask`).
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from analysis.errors import InputError
from analysis.models.graph import NO_ACTION, Action, Graph
from analysis.models.interface import Array

_WRAPPER = re.compile(r"\s*(?:pr?|prob)\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)
_AND = re.compile(r"&&?|;|\s(?:and|AND)\s")
_DO = re.compile(r"\bdo\s*\(([^()]*)\)", re.IGNORECASE)
_VALUES = {"1": 1, "0": 0, "true": 1, "false": 0, "present": 1, "absent": 0}
_BLOCK = 8
"""How many variables are summed over in one matrix product."""


class Query(NamedTuple):
    """P(target = value | evidence), as masks."""

    target: int
    value: int
    """`target` if the question is whether it is present, 0 if absent."""
    given: int
    present: int
    """Those of `given` that are present."""
    done: int = 0
    """Those of `given` that were set by do(), not observed."""

    @property
    def action(self) -> Action:
        return Action(self.done, self.present & self.done) if self.done else NO_ACTION

    def evidence(self, graph: Graph) -> dict[str, int]:
        """Each given variable's value, 1 or 0, by its name."""
        return {name: int(self.present & graph.mask[name] > 0) for name in graph.names(self.given)}

    def text(self, graph: Graph) -> str:
        """One standard spelling, such as "X2 | do(Y=1), X1=0"."""
        evidence, done = self.evidence(graph), graph.names(self.done)
        terms = [f"do({name}={evidence[name]})" for name in done]
        terms += [f"{name}={value}" for name, value in evidence.items() if name not in done]
        asked = graph.names(self.target)[0] + ("" if self.value else "=0")
        return f"{asked} | {', '.join(terms)}" if terms else asked


def _parse_term(graph: Graph, term: str) -> tuple[int, int]:
    """A term such as "Y=0" or "~Y": its variable's mask, and that mask again if it is present or else 0."""
    name, equals, written = term.replace("==", "=").partition("=")
    name = name.strip()
    value = _VALUES.get(written.strip().lower()) if equals else 1
    if not equals and name.startswith(("~", "!", "¬")):
        name, value = name[1:].strip(), 0
    if not name or value is None:
        raise InputError(f'cannot read {term.strip()!r}. Write a query like "A | B=1, C=0".')
    mask = graph.mask[graph.variable(name)]
    return mask, mask * value


def _parse_query(text: str, parse_term: Any) -> Query:
    if not isinstance(text, str):
        raise InputError('a query is text such as "A | B=1".')
    wrapped = _WRAPPER.fullmatch(text)
    asked, bar, evidence = (wrapped[1] if wrapped else text).partition("|")
    target, value = parse_term(asked)
    given = present = done = 0
    evidence = _AND.sub(",", evidence)
    if "(" in evidence:
        for term in ",".join(_DO.findall(evidence) or [evidence]).split(","):
            done |= parse_term(term)[0]
        evidence = _DO.sub(r"\1", evidence)
    for term in evidence.split(",") if bar else ():
        mask, state = parse_term(term)
        if mask & given and present & mask != state:
            raise InputError(f"impossible condition: {term.strip()!r} contradicts an earlier term.")
        if mask == target:
            raise InputError(f"{term.strip()!r} gives the variable that is asked about. Remove it.")
        given |= mask
        present |= state
    return Query(target, value, given, present, done)


def parse_queries(graph: Graph, texts: Iterable[str]) -> list[Query]:
    """Read queries such as "X2 | Y=1, X1=0", "X1|Y==0 & X2==1", "P(X2=0 | Y=1)" and "X1 | do(Y=1)"."""
    parse_term = cache(partial(_parse_term, graph))
    queries = []
    for text in texts:
        try:
            queries.append(_parse_query(text, parse_term))
        except InputError as error:
            raise InputError(f"Query {text!r}: {error}") from None
    return queries


def all_queries(graph: Graph, max_given: int | None = None) -> list[Query]:
    """Each variable asked about, with each other one present, absent or unknown (27 for three variables)."""
    masks = [graph.mask[name] for name in graph.variables]
    conditions = [(0, 0)]
    for mask in masks:
        conditions += [
            (given | mask, present | state)
            for (given, present), state in product(conditions, (0, mask))
            if max_given is None or given.bit_count() < max_given
        ]
    return [Query(mask, mask, given, present) for mask in masks for given, present in conditions if not given & mask]


def by_action(queries: Sequence[Query]) -> dict[Action, list[int]]:
    """The positions of the queries under each intervention, which share a joint distribution."""
    positions: dict[Action, list[int]] = {}
    for position, query in enumerate(queries):
        positions.setdefault(query.action, []).append(position)
    return positions


class QuerySet:
    """Queries on one graph, under one intervention or none. A network model's function receives one.

    Each query is two sets of states, or events: its hit (the target and the evidence) and its condition
    (the evidence alone). The answer is the hit's probability over the condition's.

    Examples
    --------
    >>> graph = Graph("A -> B")
    >>> queries = QuerySet(graph, parse_queries(graph, ["B | A=1", "A=0"]))
    >>> queries.targets, queries.evidence
    ([('B', 1), ('A', 0)], [{'A': 1}, {}])
    """

    def __init__(self, graph: Graph, queries: Sequence[Query]) -> None:
        self.graph, self._queries = graph, queries
        self.variables, self.size, self.action = len(graph.variables), len(queries), queries[0].action
        # The hits, then the conditions: which variables each event fixes, and which of those are present.
        self._fixed = np.array([q.target | q.given for q in queries] + [q.given for q in queries])
        self._present = np.array([q.value | q.present for q in queries] + [q.present for q in queries])
        self.memo: dict[Any, Any] = {}
        """Where a model may keep work between calls about these queries."""
        self.values: dict[str, dict[str, Any]] = {}
        """The network's c, m and b by place, which the caller sets along with each joint that it passes."""

    def by_place(self, kind: str) -> dict[str, Array]:
        """The network's "c" by root, "m" by link or "b" by effect. Like a parameter, each is a column of values."""
        return {place: np.reshape(value, (-1, 1)) for place, value in self.values[kind].items()}

    def joint_of(self, graph: str = "", c: Any = None, m: Any = None, b: Any = None) -> Array:
        """Another network's joint, over our states and under our do(). What is not given stays as in our network."""
        other = Graph(graph) if graph else self.graph
        values = []
        for kind, given in (("c", c), ("m", m), ("b", b)):
            ours = {place: value for place, value in self.values[kind].items() if place in other.places[kind]}
            spread = other.by_place(kind, ours if given is None else given)
            values.append({place: np.ravel(value) for place, value in spread.items()})
        rows = max(len(value) for by_place in values for value in by_place.values())
        return other.joint_over(self.graph, values[0], values[1], values[2], rows, self.action)

    @property
    def targets(self) -> list[tuple[str, int]]:
        """For each query, the variable and the value that it asks about."""
        return [(self.graph.names(query.target)[0], int(query.value > 0)) for query in self._queries]

    @property
    def evidence(self) -> list[dict[str, int]]:
        """For each query, the value of each variable that is observed or set."""
        return [query.evidence(self.graph) for query in self._queries]

    def members(self, first: int, count: int) -> Array:
        """States by events: 1 where a state of the `count` variables from bit `first` on agrees with the event."""
        states = np.arange(2**count)[:, None]
        disagree = (states ^ (self._present >> first)) & (self._fixed >> first) & (2**count - 1)
        return (disagree == 0).astype(float)

    @cached_property
    def _blocks(self) -> list[Array]:
        """Sixteen variables need only two tables of 256 states, rather than one of 65,536."""
        return [self.members(first, min(_BLOCK, self.variables - first)) for first in range(0, self.variables, _BLOCK)]

    def masses(self, weights: Array) -> tuple[Array, Array]:
        """From rows of weights on states, the total of each query's hit and condition (Marchant et al., Eq. 6).

        The matrix products equal these plain sums, here for "B | A=1":

        >>> graph, weights = Graph("A -> B"), np.array([[0.1, 0.2, 0.3, 0.4]])
        >>> states = [{"A": 0, "B": 0}, {"A": 1, "B": 0}, {"A": 0, "B": 1}, {"A": 1, "B": 1}]
        >>> hit = sum(weight for state, weight in zip(states, weights[0]) if state["A"] and state["B"])
        >>> condition = sum(weight for state, weight in zip(states, weights[0]) if state["A"])
        >>> np.allclose(QuerySet(graph, parse_queries(graph, ["B | A=1"])).masses(weights), [[[hit]], [[condition]]])
        True
        """
        sums = weights.reshape(-1, len(self._blocks[0])) @ self._blocks[0]
        for block in self._blocks[1:]:
            sums = (sums.reshape(len(weights), *block.shape) * block).sum(axis=1)
        return sums[:, : self.size], sums[:, self.size :]

    def independent_masses(self, base_rate: Array) -> tuple[Array, Array]:
        """The same two totals when the variables are unlinked and share one base rate.

        One's own action is certain, so the variables that it sets do not count.
        """
        observed = self._fixed & ~self.action.done
        present = np.bitwise_count(self._present & observed)
        absent = np.bitwise_count(observed) - present
        masses = base_rate**present * (1 - base_rate) ** absent
        return masses[:, : self.size], masses[:, self.size :]
