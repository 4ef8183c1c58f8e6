"""Two rivals in which the reasoner imagines a few cases. Both are computed exactly, not simulated."""

from typing import NamedTuple

import numpy as np

from analysis.errors import InputError
from analysis.models.interface import Array, Model, Parameter
from analysis.models.query_set import QuerySet

INITIAL_VISITS = 1e-10
"""Makes the answer .5 where a chain cannot reach the condition."""


class Chain(NamedTuple):
    """A Markov chain on states. Move 0 is staying put, and each other move flips one variable."""

    start: Array
    origins: Array
    """By move and state: the state that the move comes from."""
    moves: Array
    """By move, state and joint distribution: the move's probability."""


def metropolis_chain(joint: Array, queries: QuerySet) -> Chain:
    """Start all absent or all present, flip one uniformly chosen variable, and accept with min(1, new / old)."""
    if queries.action.done:
        raise InputError("the samplers' authors define no intervention, so they cannot answer a query with do().")
    variables, old = queries.variables, np.ascontiguousarray(joint.T)
    origins = np.arange(len(old)) ^ np.array([0, *2 ** np.arange(variables)])[:, None]
    new = old[origins[1:]]
    # Where old is 0, new < old is false, so the chain always leaves an impossible state.
    leaving = np.divide(new, old, out=np.ones_like(new), where=new < old) / variables
    arriving = leaving[np.arange(variables)[:, None], origins[1:]]
    start = np.zeros(len(old))
    start[[0, -1]] = 0.5
    return Chain(start, origins, np.concatenate([1 - leaving.sum(axis=0, keepdims=True), arriving]))


def mutation_sampler(joint: Array, queries: QuerySet, chain_length: Array) -> Array:
    """Condition the expected visit counts of a chain of `chain_length` samples (Davis and Rehder 2020)."""
    start, origins, moves = metropolis_chain(joint, queries)
    lengths = chain_length[:, 0]
    current = np.repeat(start[:, None], len(joint), axis=1)  # states by joint distributions
    visits = np.full((len(start), max(len(joint), len(lengths))), INITIAL_VISITS)
    shares = np.clip(lengths - np.arange(np.ceil(lengths.max()))[:, None], 0, 1)
    for share in shares:  # a fractional length counts part of its last sample
        visits += share * current
        current = np.einsum("msj,msj->sj", moves, current[origins])  # sum over the moves into each state
    hit, condition = queries.masses(visits.T)
    return hit / condition


def one_chains_answer(visits: Array, beta: Array) -> tuple[Array, Array]:
    """(hits + beta) / (visits + 2 beta), as a slope on the hits and an intercept. With no visits it is .5."""
    slope = np.where(visits > 0, 1 / np.maximum(visits + 2 * beta, 1), 0)
    return slope, np.where(visits > 0, beta * slope, 0.5)


def bayesian_mutation_sampler(joint: Array, queries: QuerySet, chain_length: Array, beta: Array) -> Array:
    """The mean of single chains' answers, each tempered by a prior (Kolvoort, Temme and van Maanen 2023).

    At beta = 0 this is not the plain sampler, which averages the counts over chains before it divides them.
    """
    start, origins, moves = metropolis_chain(joint, queries)
    transition = np.zeros((len(start), len(start)))
    transition[origins, np.arange(len(start))] = moves.squeeze(axis=2)  # for one network
    is_hit, is_visit = np.split(queries.members(0, queries.variables).T[:, None], 2)
    # By query, visits to its condition so far, and state: the chance of such a path, and its hits times that.
    paths = np.zeros((queries.size, 1, len(start))) + start
    hits = np.zeros_like(paths)
    answers = np.zeros((max(len(chain_length), len(beta)), queries.size))
    for length in range(1, int(np.ceil(chain_length.max())) + 1):
        hits = _count_visit(hits + paths * is_hit, is_visit)
        paths = _count_visit(paths, is_visit)
        share = (1 - np.abs(chain_length - length)).clip(0)  # a fractional length mixes its two neighbours
        slope, intercept = one_chains_answer(np.arange(length + 1), beta)
        answers += share * (slope @ hits.sum(axis=2).T + intercept @ paths.sum(axis=2).T)
        paths = paths @ transition
        hits = hits @ transition
    return answers


def _count_visit(by_visits: Array, is_visit: Array) -> Array:
    """Move what is in a state of the condition on to the next number of visits."""
    none = np.zeros_like(by_visits[:, :1])
    return np.where(is_visit, np.hstack([none, by_visits]), np.hstack([by_visits, none]))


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
    source="Kolvoort, Temme & van Maanen, 2023",
)
