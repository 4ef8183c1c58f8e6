"""The cases that teach a network: so many times its joint distribution, in whole numbers."""

from typing import NamedTuple

import numpy as np

from analysis.models.graph import Graph
from analysis.models.interface import Array, ratio
from analysis.models.query_set import Query, QuerySet

TOLERANCE = 0.1
"""How far a frequency among the cases may be from the normative answer."""
_SIZES_TRIED = 40


class Lesson(NamedTuple):
    counts: Array
    """How many cases to show of each state."""
    is_taught: Array
    """For each query: whether its evidence occurs among the cases, with about the right frequency of its target."""


def whole_counts(joint: Array, sizes: Array) -> Array:
    """For each size, a row of whole numbers that sum to it, by the method of largest remainders."""
    exact = (sizes[:, None] * joint).round(9)
    counts = np.floor(exact)
    # Rounded again, so that equal remainders tie on every processor.
    largest_first = (counts - exact).round(8).argsort(axis=1, kind="stable")
    spare = sizes - counts.sum(axis=1)
    return (counts + (largest_first.argsort(axis=1) < spare[:, None])).astype(int)


def best_lesson(graph: Graph, joint: Array, queries: list[Query], fewest: int, most: int) -> Lesson:
    """The cases that teach the most queries; of those, the most exact; and of those, the fewest."""
    counts = whole_counts(joint, np.arange(max(fewest, most - _SIZES_TRIED + 1), most + 1))
    # Cases are only watched, so they need not answer a query about an intervention.
    asked = QuerySet(graph, [query._replace(given=0, present=0, done=0) if query.done else query for query in queries])
    errors = np.abs(ratio(*asked.masses(counts)) - ratio(*asked.masses(joint))).round(9)
    is_taught = errors <= TOLERANCE
    worst = np.where(is_taught, errors, 0).max(axis=1)
    best = np.lexsort((worst, -is_taught.sum(axis=1)))[0]
    return Lesson(counts[best], is_taught[best])
