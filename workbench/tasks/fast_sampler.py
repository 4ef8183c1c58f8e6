"""The Bayesian mutation sampler for fits, which ask about thousands of networks. It equals its plain form.

A path visits a query's condition V times and its hit H times, and answers slope(V) H + intercept(V). Counting
paths by V would be slow. So both functions of V are written as sums of a few powers t^V, to within 1e-9. That
leaves the means of t^V and H t^V, which one forward and one backward pass along the chain give.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from analysis.models.interface import Array, batches
from analysis.models.query_set import QuerySet
from analysis.rivals.samplers import BAYESIAN_MUTATION_SAMPLER, metropolis_chain, one_chains_answer

_LONGEST = (4, 8, 16, 32, 64)
"""Chains run together with others up to the same one of these lengths."""
_FLOATS_A_STEP = 48_000
"""A size of work that stays in a processor's cache."""


class Accuracy(NamedTuple):
    powers: tuple[int, ...]
    """How many values of t serve chains up to each length."""
    floats: str


EXACT = Accuracy((4, 8, 13, 15, 17), "float64")
ROUGH = Accuracy((4, 5, 6, 7, 8), "float32")
"""Within 0.001, and twice as fast or more."""


@cache
def _bases(longest: int, accuracy: Accuracy) -> Array:
    """The values of t for chains up to this length. The last is 0, whose power is 1 only without visits."""
    rates = np.geomspace(1.1 / longest, 5 + 1 / longest, accuracy.powers[_LONGEST.index(longest)]) - 1 / longest
    return np.append(np.exp(-rates), 0)


@cache
def _least_squares_factors(longest: int, accuracy: Accuracy) -> tuple[Array, Array]:
    """Two matrices that fit powers to a function. Their product would magnify rounding errors."""
    visits = np.arange(1, longest + 1)[:, None]  # also each error's weight, since it counts once for each hit
    left, sizes, right = np.linalg.svd(visits * _bases(longest, accuracy)[:-1] ** visits, full_matrices=False)
    return visits * left / sizes, right


def _coefficients(values: Array, longest: int, accuracy: Accuracy) -> Array:
    """Rows of a function's values at 0, 1, ... visits, as rows of coefficients on the powers."""
    first, second = _least_squares_factors(longest, accuracy)
    coefficients = (values[:, 1:] @ first) @ second
    return np.column_stack([coefficients, values[:, 0] - coefficients.sum(axis=1)])


class _Moments:
    """The means of H t^V and of t^V over paths, for one set of queries."""

    def __init__(self, queries: QuerySet, accuracy: Accuracy) -> None:
        self.queries = queries
        self.accuracy = accuracy
        self.hits, conditions = np.split(queries.members(0, queries.variables).T, 2)
        self.conditions, which = np.unique(conditions, axis=0, return_inverse=True)
        self.condition_of = which.ravel()
        self._last_joint, self._by_length = b"", dict[tuple[int, int], Array]()

    def of_joints(self, joints: Array, lengths: Array, longest: int) -> Array:
        """An array by chain, moment, query and t. A fractional length mixes its two neighbours."""
        start, origins, moves = metropolis_chain(joints, self.queries)
        chains, states = joints.shape
        floats = self.accuracy.floats
        t = _bases(longest, self.accuracy)
        steps = int(np.ceil(lengths.max()))
        transition = np.zeros((chains, states, states), floats)
        transition[:, origins, np.arange(states)] = moves.transpose(2, 0, 1)
        arriving = transition.transpose(0, 2, 1).copy()
        ends_here = np.maximum(1 - np.abs(lengths - np.arange(1, steps + 1)[:, None]), 0)[..., None, None].astype(
            floats
        )
        may_end = ends_here.any(axis=(1, 2, 3))
        moments = np.empty((chains, 2, self.queries.size, len(t)))
        for part in batches(len(self.conditions), _FLOATS_A_STEP // (states * len(t))):
            # A visit to a state of the condition multiplies a path's weight by t.
            factor = np.where(self.conditions[part].T[..., None], t, 1).reshape(states, -1).astype(floats)
            # Forward: the weight of the paths that reach each state at each step.
            through = np.empty((steps, chains, *factor.shape), floats)
            through[0] = start[:, None] * factor
            for step in range(1, steps):
                np.matmul(arriving, through[step - 1], out=through[step])
                through[step] *= factor
            # Backward: times the weight of the ways to go on from there, summed over the steps.
            onward, spare, visits = np.zeros((3, *through[0].shape), floats)
            for step in reversed(range(steps)):
                np.multiply(onward, factor, out=spare)
                np.matmul(transition, spare, out=onward)
                if may_end[step]:
                    onward += ends_here[step]
                visits += np.multiply(through[step], onward, out=spare)
            asked = np.flatnonzero((self.condition_of >= part.start) & (self.condition_of < part.stop))
            condition, shape = self.condition_of[asked] - part.start, (chains, states, -1, len(t))
            visits = visits.reshape(shape)[:, :, condition]
            moments[:, 0, asked] = np.einsum("csqt,qs->cqt", visits, self.hits[asked])  # sum over the hit's states
            moments[:, 1, asked] = spare.reshape(shape).sum(axis=1)[:, condition]
        return moments

    def of_one_joint(self, joint: Array, lengths: Array, longest: int) -> Array:
        """The same, from remembered whole lengths: a fit with taught parameters asks hundreds of times."""
        if joint.tobytes() != self._last_joint:
            self._last_joint, self._by_length = joint.tobytes(), {}
        whole, which = np.unique([np.floor(lengths), np.ceil(lengths)], return_inverse=True)
        for length in whole:
            if (longest, length) not in self._by_length:
                self._by_length[longest, length] = self.of_joints(joint, np.array([length]), longest)[0]
        below, above = np.array([self._by_length[longest, length] for length in whole])[which.reshape(2, -1)]
        return below + (lengths % 1)[:, None, None, None] * (above - below)


def fast_sampler(
    joint: Array, queries: QuerySet, chain_length: Array, beta: Array, accuracy: Accuracy = EXACT
) -> Array:
    """For each row of parameters, the mean over paths of one chain's answer."""
    if accuracy not in queries.memo:
        queries.memo[accuracy] = _Moments(queries, accuracy)
    moments = queries.memo[accuracy]
    is_taught = len(joint) == 1
    joint_of, lengths, beta = np.broadcast_arrays(np.arange(len(joint)), chain_length[:, 0], beta[:, 0])
    # Rows that differ only in beta share a chain. Chains come sorted by length, and like lengths run together.
    chains = lengths if is_taught else np.column_stack([lengths, joint[joint_of]])
    _, first_row, chain_of = np.unique(chains, axis=0, return_index=True, return_inverse=True)
    chain_of, answers = chain_of.ravel(), np.empty((len(lengths), queries.size))

    def run(longest: int, chosen: Array) -> None:
        if is_taught:
            found = moments.of_one_joint(joint, lengths[first_row[chosen]], longest)
        else:
            found = moments.of_joints(joint[first_row[chosen]], lengths[first_row[chosen]], longest)
        rows = np.flatnonzero((chain_of >= chosen[0]) & (chain_of <= chosen[-1]))
        parts = one_chains_answer(np.arange(longest + 1), beta[rows, None])
        coefficients = np.stack([_coefficients(part, longest, accuracy) for part in parts], axis=1)
        answers[rows] = np.einsum("rmqt,rmt->rq", found[chain_of[rows] - chosen[0]], coefficients)

    width = queries.size // 16 + 1 if is_taught else joint.shape[1] * len(moments.conditions)
    kinds, jobs = np.searchsorted(_LONGEST, lengths[first_row]), []
    for kind, longest in enumerate(_LONGEST):
        alike = np.flatnonzero(kinds == kind)
        size = _FLOATS_A_STEP // (width * len(_bases(longest, accuracy)))
        jobs += [(longest, alike[part]) for part in batches(len(alike), size)]
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        each = map if is_taught or len(jobs) <= len(_LONGEST) else pool.map  # threads pay only on long work
        list(each(lambda job: run(*job), jobs))
    return np.clip(answers, 0, 1)


FAST_SAMPLER = replace(BAYESIAN_MUTATION_SAMPLER, predict=fast_sampler, sketch=partial(fast_sampler, accuracy=ROUGH))
