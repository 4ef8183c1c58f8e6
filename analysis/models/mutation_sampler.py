"""The mutation sampler (Davis and Rehder 2020), by expected visits rather than simulation."""

from typing import NamedTuple

import numpy as np

from analysis.errors import InputError
from analysis.models.interface import Array, Model, Parameter
from analysis.models.query_set import QuerySet

CHAIN_LENGTH = Parameter("chain_length", 2, 64, geometric=True, interpolated=True)
INITIAL_VISITS = 1e-10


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
    variables, weights = queries.variables, np.ascontiguousarray(joint.T)
    states = np.arange(len(weights))
    origins = states ^ np.array([0, *2 ** np.arange(variables)])[:, None]
    new = weights[origins[1:]]
    # Where old is 0, new < old is false, so the chain always leaves an impossible state.
    leaving = np.divide(new, weights, out=np.ones_like(new), where=new < weights) / variables
    arriving = leaving[np.arange(variables)[:, None], origins[1:]]
    start = np.zeros(len(states))
    start[[0, -1]] = 0.5
    return Chain(start, origins, np.concatenate([1 - leaving.sum(0, keepdims=True), arriving]))


def mutation_sampler(joint: Array, queries: QuerySet, chain_length: Array) -> Array:
    """Condition the expected visit counts of a chain of `chain_length` samples, the start included."""
    start, origins, moves = metropolis_chain(joint, queries)
    lengths = chain_length[:, 0]
    current = np.repeat(start[:, None], len(joint), axis=1)
    visits = INITIAL_VISITS + np.zeros((len(start), max(len(joint), len(lengths))))
    for taken in range(int(np.ceil(lengths.max()))):
        visits += np.clip(lengths - taken, 0, 1) * current
        current = np.einsum("msr,msr->sr", moves, current[origins])
    hit, condition = queries.masses(visits.T)
    return hit / condition


MUTATION_SAMPLER = Model("mutation_sampler", "network", mutation_sampler, [CHAIN_LENGTH], max_variables=10)
