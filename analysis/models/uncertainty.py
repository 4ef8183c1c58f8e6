"""The uncertainty-augmented reasoner of Marchant, Quillien and Chaigneau (2023)."""

from analysis.models.interface import Array, Model, Parameter, ratio
from analysis.models.query_set import QuerySet


def uncertainty(joint: Array, queries: QuerySet, p_h: Array, null_base_rate: Array) -> Array:
    """Mix the network's joint with that of a null model without links (Eq. 4), then condition (Eq. 6)."""
    hit, condition = queries.masses(joint)
    null_hit, null_condition = queries.independent_masses(null_base_rate)
    return ratio(p_h * hit + (1 - p_h) * null_hit, p_h * condition + (1 - p_h) * null_condition)


def belief(joint: Array, queries: QuerySet, p_h: Array, null_base_rate: Array) -> Array:
    """P(H | evidence): how far the reasoner trusts the network after seeing a query's evidence."""
    trusted = p_h * queries.masses(joint)[1]
    return ratio(trusted, trusted + (1 - p_h) * queries.independent_masses(null_base_rate)[1])


UNCERTAINTY = Model(
    "uncertainty",
    "network",
    uncertainty,
    [Parameter("p_h"), Parameter("null_base_rate", default=0.5)],
    label="Uncertainty-augmented",
)
