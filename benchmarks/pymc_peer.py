"""A population fit like ours, in PyMC with nutpie: the uncertainty model on a common cause, with c, m and b free."""

from collections.abc import Callable
from itertools import product

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

from analysis.models.query_set import parse_queries
from analysis.models.query_set import QuerySet
from workbench.reading.judgments import Judgments


def compiled(data: Judgments) -> Callable[[], np.ndarray]:
    """Compile the model, and return a function that samples it and gives the population's mean p_h, c, m and b.

    Parameters are logit-normal over people. Each person has a level of clipped normal noise and a lapse rate.
    """
    graph = next(iter(data.study.networks.values())).parsed
    events = QuerySet(3, parse_queries(graph, data.items["query"])).events.members().T
    second, first, cause = np.array(list(product((0, 1), repeat=3))).T  # the root is a state's lowest bit
    points = np.rint(data.ratings.to_numpy() * 20)
    lower, upper = np.where(points == 0, -9, (points - 0.5) / 20), np.where(points == 20, 9, (points + 0.5) / 20)
    with pm.Model() as model:
        centre = pm.Normal("centre", [0, 0, 0, 0, -2, -3], 1.5)
        spread = pm.HalfNormal("spread", 1.5, shape=6)
        own = centre + spread * pm.Normal("own", shape=(len(points), 6))
        p_h, c, m, b, lapse = (pt.sigmoid(own[:, [column]]) for column in (0, 1, 2, 3, 5))
        effect = 1 - (1 - b) * pt.where(cause, 1 - m, 1)
        joint = pt.where(cause, c, 1 - c) * pt.where(first, effect, 1 - effect) * pt.where(second, effect, 1 - effect)
        masses = (p_h * joint + (1 - p_h) / 8) @ events
        prediction, noise = masses[:, : len(data.items)] / masses[:, len(data.items) :], pt.exp(own[:, [4]])
        inside = pm.math.invprobit((upper - prediction) / noise) - pm.math.invprobit((lower - prediction) / noise)
        pm.Potential("ratings", pt.log((1 - lapse) * (0.99 * inside + 0.01 / 21) + lapse * (points == 10)).sum())
    sampler = nutpie.compile_pymc_model(model)

    def sample() -> np.ndarray:
        draws = nutpie.sample(sampler, draws=1000, chains=4, seed=0, progress_bar=False).posterior
        centres, spreads = (draws[name].to_numpy().reshape(-1, 6)[:, :4, None] for name in ("centre", "spread"))
        nodes, weights = np.polynomial.hermite_e.hermegauss(41)
        return (1 / (1 + np.exp(-centres - spreads * nodes)) @ weights / weights.sum()).mean(0)

    return sample
