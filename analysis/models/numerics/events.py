"""Sums of a distribution over events, on up to 16 binary variables."""

from functools import cached_property

import numpy as np

from analysis.models.interface import Array

_BLOCK_BITS = 8


class Events:
    """Sets of states. Each fixes the variables in one bit mask, and has those in another present."""

    def __init__(self, variables: int, fixed: Array, present: Array) -> None:
        self.variables, self.fixed, self.present = variables, fixed, present

    def members(self, first_bit: int = 0, bits: int | None = None) -> Array:
        """Events by states: 1 where the state agrees with the event on the given run of bits."""
        states = np.arange(2 ** (self.variables if bits is None else bits))
        fixed, present = (self.fixed >> first_bit)[:, None], (self.present >> first_bit)[:, None]
        return ((states ^ present) & fixed & states[-1] == 0).astype(float)

    @cached_property
    def _low_members(self) -> Array:
        return self.members(0, min(self.variables, _BLOCK_BITS)).T

    @cached_property
    def _high_members(self) -> Array:
        return self.members(_BLOCK_BITS, self.variables - _BLOCK_BITS).T

    def totals(self, weights: Array) -> Array:
        """Rows of weights on states, summed over each event."""
        # An event factors over variables, so 16 of them need two 256-state masks rather than one of 65,536.
        sums = weights.reshape(-1, len(self._low_members)) @ self._low_members
        if self.variables > _BLOCK_BITS:
            sums = np.einsum("rhe,he->re", sums.reshape(len(weights), -1, len(self.fixed)), self._high_members)
        return sums
