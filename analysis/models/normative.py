"""The normative reasoner, who trusts the network."""

from analysis.models.interface import Array, Model, ratio
from analysis.models.query_set import QuerySet


def normative(joint: Array, queries: QuerySet) -> Array:
    """P(target | evidence) = P(target, evidence) / P(evidence) (Marchant et al., Eq. 6)."""
    return ratio(*queries.masses(joint))


NORMATIVE = Model("normative", "network", normative)
