"""Queries written as text, and the sums over states that answer them."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from analysis.errors import InputError
from analysis.models.graph import Graph
from analysis.models.interface import Array

_WRAPPER = re.compile(r"\s*(?:pr?|prob)\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)
_AND = re.compile(r"&&?|;|\s(?:and|AND)\s")
_VALUES = {"1": 1, "0": 0, "true": 1, "false": 0, "present": 1, "absent": 0}
_BLOCK_BITS = 8


class Query(NamedTuple):
    """P(target = value | evidence), as bit masks over the graph's variables."""

    target: int
    value: int
    """`target` if the question is whether it is present, 0 if absent."""
    given: int
    present: int
    """Those of `given` that are present."""

    def text(self, graph: Graph) -> str:
        """One standard spelling, such as "X2 | X1=0, Y=1"."""
        masks = {name: 1 << graph.bit[name] for name in graph.variables}
        asked = next(name for name, mask in masks.items() if mask == self.target)
        evidence = [f"{name}={int(self.present & m > 0)}" for name, m in masks.items() if self.given & m]
        return asked + ("" if self.value else "=0") + (f" | {', '.join(evidence)}" if evidence else "")


class _Terms(dict[str, tuple[int, int]]):
    """Terms such as "Y=0" or "~Y" as (variable's mask, that mask if present), each spelling read once."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def __missing__(self, term: str) -> tuple[int, int]:
        name, equals, written = term.replace("==", "=").partition("=")
        name = name.strip()
        value = _VALUES.get(written.strip().lower()) if equals else 1
        if not equals and name.startswith(("~", "!", "¬")):
            name, value = name[1:].strip(), 0
        if not name or value is None:
            raise InputError(f'cannot read {term.strip()!r}. Write a query like "A | B=1, C=0".')
        mask = 1 << self.graph.bit[self.graph.variable(name)]
        self[term] = mask, mask * value
        return self[term]


def parse_queries(graph: Graph, texts: Iterable[str]) -> list[Query]:
    """Read queries such as "X2 | Y=1, X1=0", "X1|Y==0 & X2==1" and "P(X2=0 | Y=1)"."""
    terms = _Terms(graph)
    queries = []
    for text in texts:
        try:
            if not isinstance(text, str):
                raise InputError('a query is text such as "A | B=1".')
            wrapped = "(" in text and _WRAPPER.fullmatch(text)
            asked, bar, evidence = (wrapped[1] if wrapped else text).partition("|")
            target, value = terms[asked]
            given = present = 0
            for term in _AND.sub(",", evidence).split(",") if bar else ():
                mask, state = terms[term]
                if mask & given and present & mask != state:
                    raise InputError(f"impossible condition: {term.strip()!r} contradicts an earlier term.")
                if mask == target:
                    raise InputError(f"{term.strip()!r} gives the variable that is asked about. Remove it.")
                given |= mask
                present |= state
        except InputError as error:
            raise InputError(f"Query {text!r}: {error}") from None
        queries.append(Query(target, value, given, present))
    return queries


def all_queries(graph: Graph, max_given: int | None = None) -> list[Query]:
    """Each variable asked about, with each other one present, absent or unknown (27 for three variables)."""
    masks = [1 << graph.bit[name] for name in graph.variables]
    conditions = [(0, 0)]
    for mask in masks:
        conditions += [
            (given | mask, present | state)
            for (given, present), state in product(conditions, (0, mask))
            if max_given is None or given.bit_count() < max_given
        ]
    return [Query(mask, mask, *known) for mask in masks for known in conditions if not known[0] & mask]


class QuerySet:
    """Queries on one graph. Each is two events: its hit (target and evidence) and its condition."""

    def __init__(self, variables: int, queries: Sequence[Query]) -> None:
        self.variables, self.size = variables, len(queries)
        self._fixed = np.array([q.target | q.given for q in queries] + [q.given for q in queries], dtype=int)
        self._ones = np.array([q.value | q.present for q in queries] + [q.present for q in queries], dtype=int)

    def members(self, first_bit: int = 0, bits: int | None = None) -> Array:
        """Events by states: 1 where the state agrees with the event on the given run of bits."""
        states = np.arange(2 ** (self.variables if bits is None else bits))
        fixed, ones = (self._fixed >> first_bit)[:, None], (self._ones >> first_bit)[:, None]
        return ((states ^ ones) & fixed & states[-1] == 0).astype(float)

    @cached_property
    def _low_members(self) -> Array:
        return self.members(0, min(self.variables, _BLOCK_BITS)).T

    @cached_property
    def _high_members(self) -> Array:
        return self.members(_BLOCK_BITS, self.variables - _BLOCK_BITS).T

    def masses(self, weights: Array) -> tuple[Array, Array]:
        """The total weight of each query's hit and of its condition (Marchant et al., Eq. 6)."""
        # An event factors over variables, so 16 of them need two 256-state masks rather than one of 65,536.
        sums = weights.reshape(-1, len(self._low_members)) @ self._low_members
        if self.variables > _BLOCK_BITS:
            sums = np.einsum("rhe,he->re", sums.reshape(len(weights), -1, 2 * self.size), self._high_members)
        return sums[:, : self.size], sums[:, self.size :]

    def independent_masses(self, base_rate: Array) -> tuple[Array, Array]:
        """The same two masses when the variables are unlinked and share one base rate."""
        ones = np.bitwise_count(self._ones)
        masses = base_rate**ones * (1 - base_rate) ** (np.bitwise_count(self._fixed) - ones)
        return masses[:, : self.size], masses[:, self.size :]
