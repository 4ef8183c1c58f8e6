"""Two rivals with no account of reasoning in them: a pull to the middle, and one answer to everything."""

from typing import Any

import numpy as np

from analysis.models.interface import Array, Model, Parameter
from analysis.models.network_models import normative
from analysis.models.query_set import QuerySet

CONSTANT_NAME = "constant"


def pulled(probabilities: Array, weight: Array) -> Array:
    """.5 + weight * (probabilities - .5): unchanged at weight 1, and all in the middle at weight 0."""
    return 0.5 + weight * (probabilities - 0.5)


def constant(*given: Any, level: Array) -> Array:
    """The same answer to every item. A model that cannot beat this explains nothing."""
    items = given[-1]
    return level * np.ones(items.size)


def shrinkage(joint: Array, queries: QuerySet, weight: Array) -> Array:
    """The normative answer pulled towards .5: conservatism or guessing, with no Markov violation."""
    return pulled(normative(joint, queries), weight)


SHRINKAGE = Model("shrinkage", "network", shrinkage, [Parameter("weight")])
CONSTANT = Model(CONSTANT_NAME, "network", constant, [Parameter("level")])
