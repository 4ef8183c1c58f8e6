"""Marchant et al.'s two models of judgments about a network."""

from analysis.models.interface import Array, Model, Parameter, ratio
from analysis.models.query_set import QuerySet


def normative(joint: Array, queries: QuerySet) -> Array:
    """P(target | evidence) = P(target, evidence) / P(evidence) (Marchant et al., Eq. 6)."""
    hit, condition = queries.masses(joint)
    return ratio(hit, condition)


def uncertainty(joint: Array, queries: QuerySet, p_h: Array, null_base_rate: Array) -> Array:
    """Mix the network's joint with that of a null model without links (Eq. 4), then condition (Eq. 6)."""
    hit, condition = queries.masses(joint)
    null_hit, null_condition = queries.independent_masses(null_base_rate)
    return ratio(p_h * hit + (1 - p_h) * null_hit, p_h * condition + (1 - p_h) * null_condition)


def belief(joint: Array, queries: QuerySet, p_h: Array, null_base_rate: Array) -> Array:
    """P(H | evidence): how far the uncertain reasoner trusts the network after seeing a query's evidence."""
    _, condition = queries.masses(joint)
    _, null_condition = queries.independent_masses(null_base_rate)
    return ratio(p_h * condition, p_h * condition + (1 - p_h) * null_condition)


NORMATIVE = Model("normative", "network", normative)
UNCERTAINTY = Model(
    "uncertainty",
    "network",
    uncertainty,
    [Parameter("p_h"), Parameter("null_base_rate", default=0.5)],
    label="Uncertainty-augmented",
    source="Marchant, Quillien & Chaigneau, 2023",
)
