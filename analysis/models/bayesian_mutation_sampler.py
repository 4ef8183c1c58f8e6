"""The Bayesian mutation sampler (Kolvoort, Temme and van Maanen 2023), exact by dynamic programming."""

from collections.abc import Iterator

import numpy as np

from analysis.models.interface import Array, Model, Parameter
from analysis.models.mutation_sampler import CHAIN_LENGTH, metropolis_chain
from analysis.models.queries import QuerySet

_CACHE_FLOATS = 100_000


def _visit_distributions(joint: Array, queries: QuerySet, longest: int) -> Iterator[Array]:
    """After 1, 2, ... samples, an array by (joint, visits v to the condition, 2, query, current state).

    Its two layers are E[hits; v, state] and P(v, state). An answer is linear in the hits, so their
    expectation is enough, and the table has one count to track instead of two.
    """
    start, origins, moves = metropolis_chain(joint, queries.variables)
    rows, states = joint.shape
    transition = np.zeros((rows, states, states))
    transition[:, origins, np.arange(states)] = moves.transpose(2, 0, 1)
    hit, condition = queries.members().reshape(2, queries.size, states)
    arrived = np.zeros((rows, 1, 2, queries.size, states))
    arrived[:, 0, 1] = start
    for samples in range(1, longest + 1):
        counted = arrived * condition
        table = np.empty((rows, samples + 1, 2, queries.size, states))
        np.subtract(arrived, counted, out=table[:, :-1])
        table[:, -1] = 0
        counted[:, :, 0] += counted[:, :, 1] * hit
        table[:, 1:] += counted
        yield table
        arrived = (table.reshape(rows, -1, states) @ transition).reshape(table.shape)


def _mean_answers(joint: Array, queries: QuerySet, which: Array, lengths: Array, beta: Array) -> Array:
    """The mean answer for each parameter set, whose joint is row `which` of `joint`."""
    answers = np.zeros((len(which), queries.size))
    needed = {*np.floor(lengths).astype(int).tolist(), *np.ceil(lengths).astype(int).tolist()}
    for samples, table in enumerate(_visit_distributions(joint, queries, max(needed)), start=1):
        if samples not in needed:
            continue
        share = 1 - np.abs(lengths - samples)
        ends = np.flatnonzero(share > 0)
        totals = (table.reshape(-1, joint.shape[1]) @ np.ones(joint.shape[1])).reshape(
            len(joint), -1, queries.size
        )
        # The answer is hits / (v + 2 beta) + beta / (v + 2 beta), and .5 when v = 0 whatever beta is.
        weights = np.empty((len(ends), samples + 1, 2))
        weights[:, 0] = 0, 0.5
        weights[:, 1:, 0] = 1 / (np.arange(1, samples + 1) + 2 * beta[ends, None])
        weights[:, 1:, 1] = weights[:, 1:, 0] * beta[ends, None]
        means = weights.reshape(len(ends), 1, -1) @ (totals[which[ends]] if len(joint) > 1 else totals)
        answers[ends] += share[ends, None] * means[:, 0]
    return answers


def bayesian_mutation_sampler(joint: Array, queries: QuerySet, chain_length: Array, beta: Array) -> Array:
    """The mean over chains of (hits + beta) / (visits to the condition + 2 beta), with .5 for 0/0."""
    whole_rows = np.ascontiguousarray(joint).view(f"V{joint.itemsize * joint.shape[1]}")[:, 0]
    _, first, which = np.unique(whole_rows, return_index=True, return_inverse=True)
    which, lengths, betas = np.broadcast_arrays(which, chain_length[:, 0], beta[:, 0])
    longest = np.zeros(len(first))
    np.maximum.at(longest, which, lengths)
    # Joints with like chain lengths run together, in batches that stay in the processor's cache.
    order = np.argsort(-longest, kind="stable")
    rank = np.argsort(order)[which]
    by_rank = np.argsort(rank, kind="stable")
    edges = np.searchsorted(rank[by_rank], np.arange(len(order) + 1))
    answers = np.empty((len(which), queries.size))
    done = 0
    while done < len(order):
        floats_each = int(2 * longest[order[done]] * queries.size * joint.shape[1])
        stop = min(len(order), done + 1 + _CACHE_FLOATS // floats_each)
        rows = by_rank[edges[done] : edges[stop]]
        batch = joint[first[order[done:stop]]]
        answers[rows] = _mean_answers(batch, queries, rank[rows] - done, lengths[rows], betas[rows])
        done = stop
    return answers


BAYESIAN_MUTATION_SAMPLER = Model(
    "bayesian_mutation_sampler",
    "Bayesian mutation sampler",
    bayesian_mutation_sampler,
    (CHAIN_LENGTH, Parameter("beta", 0, 20, geometric=True)),
    max_variables=8,
    smooth=False,
)
