"""Two rivals in which the reasoner imagines a few cases. Both are computed exactly, not simulated."""

from functools import partial

import numpy as np

from analysis.models.interface import Array, Model, Parameter
from analysis.models.query_set import QuerySet
from analysis.models.visit_counts import EXACT, ROUGH, Accuracy, mean_over_chains, metropolis_chain

INITIAL_VISITS = 1e-10
"""Makes the answer .5 where a chain cannot reach the condition."""


def mutation_sampler(joint: Array, queries: QuerySet, chain_length: Array) -> Array:
    """Condition the expected visit counts of a chain of `chain_length` samples (Davis and Rehder 2020)."""
    start, origins, moves = metropolis_chain(joint, queries)
    lengths = chain_length[:, 0]
    current = np.repeat(start[:, None], len(joint), axis=1)  # states by joint distributions
    visits = np.full((len(start), max(len(joint), len(lengths))), INITIAL_VISITS)
    for taken in range(int(np.ceil(lengths.max()))):
        visits += np.clip(lengths - taken, 0, 1) * current  # a fractional length counts part of its last sample
        current = np.einsum("msj,msj->sj", moves, current[origins])  # sum over the moves into each state
    hit, condition = queries.masses(visits.T)
    return hit / condition


def one_chains_answer(visits: Array, beta: Array) -> tuple[Array, Array]:
    """(hits + beta) / (visits + 2 beta), as a slope on the hits and an intercept. With no visits it is .5."""
    slope = np.where(visits > 0, 1 / np.maximum(visits + 2 * beta, 1), 0)
    return slope, np.where(visits > 0, beta * slope, 0.5)


def bayesian_mutation_sampler(
    joint: Array, queries: QuerySet, chain_length: Array, beta: Array, accuracy: Accuracy = EXACT
) -> Array:
    """The mean of single chains' answers, each tempered by a prior (Kolvoort, Temme and van Maanen 2023).

    At beta = 0 this is not the plain sampler, which averages the counts over chains before it divides them.
    """
    return mean_over_chains(one_chains_answer, joint, queries, chain_length, beta, accuracy)


CHAIN_LENGTH = Parameter("chain_length", 2, 64, geometric=True)
MUTATION_SAMPLER = Model(
    "mutation_sampler", "network", mutation_sampler, [CHAIN_LENGTH], max_variables=10, source="Davis & Rehder, 2020"
)
BAYESIAN_MUTATION_SAMPLER = Model(
    "bayesian_mutation_sampler",
    "network",
    bayesian_mutation_sampler,
    [CHAIN_LENGTH, Parameter("beta", 0, 20, geometric=True)],
    max_variables=6,
    costly=True,
    sketch=partial(bayesian_mutation_sampler, accuracy=ROUGH),
    source="Kolvoort, Temme & van Maanen, 2023",
)
