"""The mean, over all chains, of weight(V) H + remainder(V), where V counts visits to a condition and H hits.

Both functions of V are written as sums of a few powers t^V, to within 1e-9. That leaves E[t^V] and E[H t^V],
which one forward and one backward pass along the chain give for every query with that condition. Tracking
V itself would cost the square of the chain's length, and a table for each query.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from analysis.models.interface import Array
from analysis.models.mutation_sampler import metropolis_chain
from analysis.models.numerics.batches import batches
from analysis.models.query_set import QuerySet

_POWERS = {4: 4, 8: 8, 16: 13, 32: 15, 64: 17}
"""How many values of t serve chains up to each length."""
_FLOATS_A_STEP, _FLOATS_A_ROW = 48_000, 12_000
_THREADS = min(4, os.cpu_count() or 1)
Answer = Callable[[Array, Array], tuple[Array, Array]]


class _Powers:
    """The values of t for chains up to one length. The last is 0, whose power is 1 only without visits."""

    def __init__(self, longest: int) -> None:
        rates = np.geomspace(1.1 / longest, 5 + 1 / longest, _POWERS[longest]) - 1 / longest
        self.t, self.visits = np.append(np.exp(-rates), 0), np.arange(longest + 1)
        scale = self.visits[1:, None]  # an error counts once for each hit
        left, self._sizes, self._right = np.linalg.svd(scale * self.t[:-1] ** scale, full_matrices=False)
        self._left = scale * left

    def coefficients(self, values: Array) -> Array:
        """Rows of a function's values at 0, 1, ... visits, as rows of weights on the powers."""
        # In two steps, since a ready-made inverse would magnify rounding errors.
        weights = (values[:, 1:] @ self._left / self._sizes) @ self._right
        return np.column_stack([weights, values[:, 0] - weights.sum(1)])


class _Moments:
    """E[H t^V] and E[t^V] for one set of queries."""

    def __init__(self, queries: QuerySet) -> None:
        self.queries, self.powers = queries, {longest: _Powers(longest) for longest in _POWERS}
        self.hits, conditions = np.split(queries.events.members(), 2)
        self.conditions, which = np.unique(conditions, axis=0, return_inverse=True)
        self.condition_of = which.ravel()
        self._joint, self._known = b"", dict[tuple[int, int], Array]()

    def __call__(self, joints: Array, lengths: Array, longest: int) -> Array:
        """An array by row, moment, query and t. A fractional length mixes its two neighbours."""
        start, origins, moves = metropolis_chain(joints, self.queries)
        (rows, states), t, steps = joints.shape, self.powers[longest].t, int(np.ceil(lengths.max()))
        transition = np.zeros((rows, states, states))
        transition[:, origins, np.arange(states)] = moves.transpose(2, 0, 1)
        arriving = transition.transpose(0, 2, 1).copy()
        ends = np.maximum(1 - np.abs(lengths - np.arange(1, steps + 1)[:, None]), 0)[..., None, None]
        moments = np.empty((rows, 2, self.queries.size, len(t)))
        for part in batches(len(self.conditions), _FLOATS_A_ROW // (states * len(t))):
            tilt = np.where(self.conditions[part].T[..., None], t, 1).reshape(states, -1)
            # before[i] is E[t^(visits so far); state] at sample i, and `after` E[t^(visits to come) | state].
            before = np.empty((steps, rows, *tilt.shape))
            before[0] = start[:, None] * tilt
            for step in range(1, steps):
                np.matmul(arriving, before[step - 1], out=before[step])
                before[step] *= tilt
            after = np.zeros_like(before[0])
            for step in reversed(range(steps)):
                after *= tilt
                after = transition @ after
                if step >= lengths.min() - 2:
                    after += ends[step]
                before[step] *= after
            asked = np.flatnonzero((self.condition_of >= part.start) & (self.condition_of < part.stop))
            own, by_condition = self.condition_of[asked] - part.start, (rows, states, -1, len(t))
            occupied = before.sum(0).reshape(by_condition)[:, :, own]
            moments[:, 0, asked] = np.einsum("rsqt,qs->rqt", occupied, self.hits[asked])
            moments[:, 1, asked] = before[0].reshape(by_condition).sum(1)[:, own]
        return moments

    def of_one_joint(self, joint: Array, lengths: Array, longest: int) -> Array:
        """The same, from remembered whole lengths: a fit with taught parameters asks hundreds of times."""
        if joint.tobytes() != self._joint:
            self._joint, self._known = joint.tobytes(), {}
        whole, which = np.unique([np.floor(lengths), np.ceil(lengths)], return_inverse=True)
        for length in whole:
            if (longest, length) not in self._known:
                self._known[longest, length] = self(joint, np.array([length]), longest)[0]
        below, above = np.array([self._known[longest, length] for length in whole])[which.reshape(2, -1)]
        return below + (lengths % 1)[:, None, None, None] * (above - below)


def mean_over_chains(answer: Answer, joint: Array, queries: QuerySet, lengths: Array, beta: Array) -> Array:
    """The mean of `answer`, given as a weight on hits and a remainder, for each row of parameters."""
    if _Moments not in queries.memo:
        queries.memo[_Moments] = _Moments(queries)
    moments = queries.memo[_Moments]
    joint_of, lengths, beta = np.broadcast_arrays(np.arange(len(joint)), lengths[:, 0], beta[:, 0])
    # Rows that differ only in beta run once, beside others of like length, in batches that fit the cache.
    chains = np.ascontiguousarray(np.column_stack([lengths, joint[joint_of]]))
    _, first, chain_of = np.unique(chains.view(f"V{chains[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
    order = np.argsort(lengths[first], kind="stable")
    first, chain_of = first[order], np.argsort(order)[chain_of]
    jobs, done = [], 0
    for longest, powers in moments.powers.items():
        count = int(np.searchsorted(lengths[first], longest, side="right")) - done
        width = queries.size // 16 + 1 if len(joint) == 1 else joint.shape[1] * len(moments.conditions)
        size = _FLOATS_A_STEP // (width * len(powers.t))
        jobs += [(longest, done + part.start, done + part.stop) for part in batches(count, size)]
        done += count
    answers = np.empty((len(lengths), queries.size))

    def run(job: tuple[int, int, int]) -> None:
        longest, begin, end = job
        rows, leaders = np.flatnonzero((chain_of >= begin) & (chain_of < end)), first[begin:end]
        if len(joint) == 1:
            found = moments.of_one_joint(joint, lengths[leaders], longest)
        else:
            found = moments(joint[leaders], lengths[leaders], longest)
        powers = moments.powers[longest]
        weights = np.stack([powers.coefficients(part) for part in answer(powers.visits, beta[rows, None])], axis=1)
        answers[rows] = np.einsum("rmqt,rmt->rq", found[chain_of[rows] - begin], weights)

    with ThreadPoolExecutor(_THREADS) as pool:
        list((pool.map if len(joint) > 1 and len(first) > 40 else map)(run, jobs))
    return np.clip(answers, 0, 1)
