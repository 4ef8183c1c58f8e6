"""A lab's own model: a reasoner who sometimes doubts the network, and then thinks that everything goes together."""

import numpy as np

from analysis import Model, Parameter
from analysis.models.query_set import QuerySet


def all_or_none(joint: np.ndarray, queries: QuerySet, pull: np.ndarray) -> np.ndarray:
    """Mix the network's joint distribution with one in which all variables are present, or all absent."""
    together = np.zeros(joint.shape[1])
    together[[0, -1]] = 0.5
    hit, condition = queries.masses((1 - pull) * joint + pull * together)
    return hit / condition


ALL_OR_NONE = Model("all_or_none", "network", all_or_none, [Parameter("pull", 0, 0.95)], label="All or none")
