"""Conservatism or guessing, with no Markov violation."""

from analysis.models.interface import Array, Model, Parameter
from analysis.models.normative import normative
from analysis.models.query_set import QuerySet


def shrinkage(joint: Array, queries: QuerySet, weight: Array) -> Array:
    """.5 + weight * (normative - .5)."""
    return 0.5 + weight * (normative(joint, queries) - 0.5)


SHRINKAGE = Model("shrinkage", "network", shrinkage, [Parameter("weight")])
