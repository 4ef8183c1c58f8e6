"""The Bayesian mutation sampler (Kolvoort, Temme and van Maanen 2023)."""

import numpy as np

from analysis.models.interface import Array, Model, Parameter
from analysis.models.mutation_sampler import CHAIN_LENGTH
from analysis.models.numerics.visit_counts import mean_over_chains
from analysis.models.query_set import QuerySet


def one_chains_answer(visits: Array, beta: Array) -> tuple[Array, Array]:
    """(hits + beta) / (visits + 2 beta), as a weight on the hits and a remainder. With no visits it is .5."""
    weight = np.divide(1, visits + 2 * beta, out=np.zeros(np.broadcast(visits, beta).shape), where=visits > 0)
    return weight, np.where(visits > 0, beta * weight, 0.5)


def bayesian_mutation_sampler(joint: Array, queries: QuerySet, chain_length: Array, beta: Array) -> Array:
    """The mean answer over the mutation sampler's chains, with no simulation. A fractional length interpolates."""
    return mean_over_chains(one_chains_answer, joint, queries, chain_length, beta)


BAYESIAN_MUTATION_SAMPLER = Model(
    "bayesian_mutation_sampler",
    "network",
    bayesian_mutation_sampler,
    [CHAIN_LENGTH, Parameter("beta", 0, 20, geometric=True)],
    max_variables=6,
    costly=True,
)
