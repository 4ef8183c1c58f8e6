"""The Bayesian mutation sampler (Kolvoort, Temme and van Maanen 2023), exact by dynamic programming."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from analysis.models.interface import Array, Model, Parameter
from analysis.models.mutation_sampler import CHAIN_LENGTH, metropolis_chain
from analysis.models.queries import QuerySet

_CACHE_FLOATS = 50_000
_THREADS = min(4, os.cpu_count() or 1)
# A fit with taught parameters asks about one joint hundreds of times. Its totals last as long as its queries.
_LAST_TOTALS: WeakKeyDictionary[QuerySet, tuple[bytes, dict[int, Array]]] = WeakKeyDictionary()


def _visit_tables(joint: Array, queries: QuerySet, longest: int) -> Iterator[Array]:
    """After 1, 2, ... samples: E[hits; v, state] and P(v, state), where v counts visits to the condition.

    An answer is linear in the hits, so their expectation is enough, and only one count needs tracking.
    Each table has a row per joint, along which v, the query and the chain's current state run flat.
    """
    start, origins, moves = metropolis_chain(joint, queries.variables)
    rows, states = joint.shape
    transition = np.zeros((rows, states, states))
    transition[:, origins, np.arange(states)] = moves.transpose(2, 0, 1)
    visit = queries.size * states
    hit, condition = np.tile(queries.members().reshape(2, visit), longest)
    table, following, counted = np.zeros((3, 2, rows, (longest + 1) * visit))
    table[1, :, :visit] = np.tile(start, queries.size)
    for end in range(visit, longest * visit + 1, visit):
        # Whatever arrived inside the condition moves up one visit, and scores if the state is a hit.
        inside = np.multiply(table[..., :end], condition[:end], out=counted[..., :end])
        table[..., :end] -= inside
        table[..., visit : end + visit] += inside
        inside[1] *= hit[:end]
        table[0, :, visit : end + visit] += inside[1]
        by_state = table[..., : end + visit].reshape(2, rows, -1, states)
        yield by_state
        np.matmul(by_state, transition, out=following[..., : end + visit].reshape(by_state.shape))
        table, following = following, table


def _totals(joint: Array, queries: QuerySet, needed: set[int]) -> dict[int, Array]:
    """For each needed chain length, the tables summed over states: joints by (layer, v) by queries."""
    last_joint, totals = _LAST_TOTALS.get(queries, (b"", {}))
    is_repeat = last_joint == joint.tobytes()
    if is_repeat and needed <= totals.keys():
        return totals
    totals = {
        samples: (tables @ np.ones(joint.shape[1])).transpose(1, 0, 2).reshape(len(joint), -1, queries.size)
        for samples, tables in enumerate(_visit_tables(joint, queries, max(needed)), start=1)
        if samples in needed or is_repeat
    }
    _LAST_TOTALS[queries] = joint.tobytes(), totals
    return totals


def _mean_answers(joint: Array, queries: QuerySet, which: Array, lengths: Array, beta: Array) -> Array:
    """The mean answer for each parameter set, whose joint is row `which` of `joint`."""
    answers = np.zeros((len(which), queries.size))
    needed = set(np.unique([np.floor(lengths), np.ceil(lengths)]).astype(int).tolist())
    by_length = _totals(joint, queries, needed)
    for samples in sorted(needed):
        share = 1 - np.abs(lengths - samples)
        ends = np.flatnonzero(share > 0)
        totals = by_length[samples]
        # The answer is hits / (v + 2 beta) + beta / (v + 2 beta), and .5 when v = 0 whatever beta is.
        weights = np.empty((len(ends), 2, samples + 1))
        weights[:, :, 0] = 0, 0.5
        weights[:, 0, 1:] = 1 / (np.arange(1, samples + 1) + 2 * beta[ends, None])
        weights[:, 1, 1:] = weights[:, 0, 1:] * beta[ends, None]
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
    # Each distinct joint runs once, beside others of like chain length, in batches that fit the cache.
    order = np.argsort(-longest, kind="stable")
    rank = np.argsort(order)[which]
    edges = [0]
    while edges[-1] < len(order):
        edges.append(edges[-1] + 1 + int(_CACHE_FLOATS / longest[order[edges[-1]]] / queries.size / joint.shape[1]))
    answers = np.empty((len(which), queries.size))

    def run(batch: tuple[int, int]) -> None:
        rows = np.flatnonzero((rank >= batch[0]) & (rank < batch[1]))
        joints = joint[first[order[slice(*batch)]]]
        answers[rows] = _mean_answers(joints, queries, rank[rows] - batch[0], lengths[rows], betas[rows])

    with ThreadPoolExecutor(_THREADS) as pool:
        list((pool.map if len(edges) > 2 else map)(run, pairwise(edges)))
    return answers


BAYESIAN_MUTATION_SAMPLER = Model(
    "bayesian_mutation_sampler",
    "Bayesian mutation sampler",
    bayesian_mutation_sampler,
    (CHAIN_LENGTH, Parameter("beta", 0, 20, geometric=True)),
    max_variables=6,
    costly=True,
)
