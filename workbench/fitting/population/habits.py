"""How people use the scale: each has a lapse rate, a shape of noise and a level of noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.models.interface import Array
from workbench.fitting.response import LAPSE_RATES, NOISE_LEVELS, response_model

_PSEUDO_PEOPLE = 1.0
_WORTH_A_SHAPE = 1.0
"""In log likelihood, besides .01 a person."""
_UNUSED = 0.02
"""In people. A rate or a level with fewer is not worth computing."""
_LEAST_NOISE_OF_ONE_ANSWER = 0.08
_EM_STEPS = 32


@dataclass(frozen=True)
class Habits:
    lapses: Array
    """Positions in LAPSE_RATES."""
    shapes: list[str]
    levels: Array
    """Positions in NOISE_LEVELS."""
    shares: Array
    """By person, lapse rate, shape and level: the shares among the *other* people, so that scores are held out."""
    counts: tuple[Array, ...] = ()
    """The number of people at each lapse rate, shape and level."""

    @classmethod
    def first(cls, people: int, has_several_answers: bool) -> "Habits":
        """Even shares. One answer cannot show that someone is precise, and low noise would only chase round numbers."""
        levels = np.flatnonzero((0 if has_several_answers else _LEAST_NOISE_OF_ONE_ANSWER) < NOISE_LEVELS)
        even = np.ones((people, len(LAPSE_RATES), 1, len(levels)))
        return cls(np.arange(len(LAPSE_RATES)), ["arcsine-normal"], levels, _normalised(even))

    def typical(self, people: int, shapes: list[str]) -> "Habits":
        """For people who all have the mean of these shares; those of a single shape are spread over `shapes`."""
        shares = np.broadcast_to(self.shares.mean(0), (people, len(self.lapses), len(shapes), len(self.levels)))
        return replace(self, shapes=shapes, shares=_normalised(shares))

    def refitted(self, likelihoods: Array) -> "Habits":
        """By EM, with the three independent in the population."""
        people, typical = len(likelihoods), self.shares.mean(0)
        lapse, shape, level = typical.sum((1, 2)), typical.sum((0, 2)), typical.sum((0, 1))
        table = np.ascontiguousarray(likelihoods.reshape(people, -1).T).reshape(-1, len(level), people)
        for _ in range(_EM_STEPS if len(shape) > 1 else _EM_STEPS // 4):
            pairs = np.outer(lapse, shape).ravel()
            by_pair = (pairs[:, None] * (level @ table)).reshape(len(lapse), len(shape), people)
            by_level = level[:, None] * (pairs @ table.reshape(len(pairs), -1)).reshape(len(level), people)
            total = by_level.sum(0)
            own = [posterior / total for posterior in (by_pair.sum(1), by_pair.sum(0), by_level)]
            lapse, shape, level = (posterior.sum(1) + _PSEUDO_PEOPLE / len(posterior) for posterior in own)
        others = np.einsum("nl,nh,ns->nlhs", lapse - own[0].T, shape - own[1].T, level - own[2].T)
        counts = tuple(posterior.sum(1) for posterior in own)
        return replace(self, shares=others / (people - 1 + _PSEUDO_PEOPLE) ** 3, counts=counts)

    def with_shapes(self, kept: list[int]) -> "Habits":
        return replace(self, shapes=[self.shapes[shape] for shape in kept], shares=_normalised(self.shares[:, :, kept]))

    def without_unused(self) -> "Habits":
        lapses, _, levels = (count > _UNUSED for count in self.counts)
        levels[:-1] |= levels[1:]  # more points may yet fit someone more closely
        shares = _normalised(self.shares[:, lapses][..., levels])
        return replace(self, lapses=self.lapses[lapses], levels=self.levels[levels], shares=shares)

    def log_tables(self, steps: int, tens: float, precision: type) -> tuple[Array, Array]:
        """ln P(point) by point, habit and prediction: for answers that are no lapse, and for any at the midpoint."""
        responses = [response_model(shape, steps, tens) for shape in self.shapes]
        attentive = np.concatenate([response.log_attentive[:, self.levels] for response in responses], axis=1)
        middle = np.concatenate(
            [response.log_middle[:, self.lapses][:, :, self.levels] for response in responses], axis=2
        )
        middle = middle.reshape(len(middle), -1, middle.shape[-1])
        return np.ascontiguousarray(attentive, precision), np.ascontiguousarray(middle, precision)

    def probabilities(self, steps: int, tens: float) -> Array:
        """P(point) by point and prediction, for the population as a whole."""
        typical, responses = self.shares.mean(0), [response_model(shape, steps, tens) for shape in self.shapes]
        attending = np.einsum("l,lhs->hs", 1 - LAPSE_RATES[self.lapses], typical)
        attentive = sum(shares @ r.attentive[:, self.levels] for shares, r in zip(attending, responses, strict=True))
        return attentive + (1 - attending.sum()) * responses[0].lapses_to[:, None]


def useful_shapes(groups: Sequence[tuple[Habits, Array]], strictness: float = 1) -> list[int]:
    """Drop shapes, the least missed first, until losing one more would cost these groups' held-out people."""
    shares = np.vstack([habits.shares.sum((1, 3)) for habits, _ in groups])
    fitting = np.vstack([(habits.shares * likelihoods).sum((1, 3)) for habits, likelihoods in groups])

    def score(shapes: list[int]) -> float:
        return float(np.log(fitting[:, shapes].sum(1) / shares[:, shapes].sum(1)).sum())

    kept = list(range(shares.shape[1]))
    while len(kept) > 1:
        fewer = max(([other for other in kept if other != shape] for shape in kept), key=score)
        if score(kept) - score(fewer) > strictness * (_WORTH_A_SHAPE + 0.01 * len(shares)):
            break
        kept = fewer
    return kept


def _normalised(shares: Array) -> Array:
    return shares / shares.sum((1, 2, 3), keepdims=True)
