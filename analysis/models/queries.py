"""Queries written as text."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from analysis.errors import InputError
from analysis.models.graph import NO_ACTION, Action, Graph

_WRAPPER = re.compile(r"\s*(?:pr?|prob)\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)
_AND = re.compile(r"&&?|;|\s(?:and|AND)\s")
_VALUES = {"1": 1, "0": 0, "true": 1, "false": 0, "present": 1, "absent": 0}
_DO = re.compile(r"\bdo\s*\(([^()]*)\)", re.IGNORECASE)


class Query(NamedTuple):
    """P(target = value | evidence), as bit masks over the graph's variables."""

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
        return Action(self.done, self.present & self.done)

    def text(self, graph: Graph) -> str:
        """One standard spelling, such as "X2 | do(Y=1), X1=0"."""
        masks = {name: 1 << graph.bit[name] for name in graph.variables}
        asked = next(name for name, mask in masks.items() if mask == self.target)
        terms = {mask: f"{name}={int(self.present & mask > 0)}" for name, mask in masks.items() if self.given & mask}
        evidence = [f"do({term})" for mask, term in terms.items() if mask & self.done]
        evidence += [term for mask, term in terms.items() if not mask & self.done]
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
    """Read queries such as "X2 | Y=1, X1=0", "X1|Y==0 & X2==1", "P(X2=0 | Y=1)" and "X1 | do(Y=1)"."""
    terms = _Terms(graph)
    queries = []
    for text in texts:
        try:
            if not isinstance(text, str):
                raise InputError('a query is text such as "A | B=1".')
            wrapped = "(" in text and _WRAPPER.fullmatch(text)
            asked, bar, evidence = (wrapped[1] if wrapped else text).partition("|")
            target, value = terms[asked]
            given = present = done = 0
            evidence = _AND.sub(",", evidence)
            if "(" in evidence:
                done = sum({terms[term][0] for inside in _DO.findall(evidence) for term in inside.split(",")})
                evidence = _DO.sub(r"\1", evidence)
            for term in evidence.split(",") if bar else ():
                mask, state = terms[term]
                if mask & given and present & mask != state:
                    raise InputError(f"impossible condition: {term.strip()!r} contradicts an earlier term.")
                if mask == target:
                    raise InputError(f"{term.strip()!r} gives the variable that is asked about. Remove it.")
                given |= mask
                present |= state
        except InputError as error:
            raise InputError(f"Query {text!r}: {error}") from None
        queries.append(Query(target, value, given, present, done))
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


def by_action(queries: Sequence[Query]) -> dict[Action, list[int]]:
    """The positions of the queries under each intervention, which share a joint distribution."""
    positions: dict[Action, list[int]] = {}
    for position, query in enumerate(queries):
        positions.setdefault(query.action if query.done else NO_ACTION, []).append(position)
    return positions
