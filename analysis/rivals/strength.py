"""Two rules for a cause's strength, from rows of n11, n10, n01, n00. Neither has any doubt about structure."""

import numpy as np

from analysis.models.interface import Array, ratio


def delta_p(counts: Array, preventive: Array) -> Array:
    """P(e+|c+) - P(e+|c-), or the reverse for a preventive cause. A change the other way counts as 0."""
    n11, n10, n01, n00 = counts.T
    change = ratio(n11, n11 + n10) - ratio(n01, n01 + n00)
    return np.maximum(np.where(preventive, -change, change), 0)


def cheng_power(counts: Array, preventive: Array) -> Array:
    """ΔP over the room that the background leaves: 1 - P(e+|c-), or P(e+|c-) for a preventive cause (Cheng 1997)."""
    _, _, n01, n00 = counts.T
    return ratio(delta_p(counts, preventive), ratio(np.where(preventive, n01, n00), n01 + n00))
