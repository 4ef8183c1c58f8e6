"""Our mixed model in PyMC with nutpie: the uncertainty model on a common cause, with c, m and b free."""

from collections.abc import Callable
from itertools import product

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from scipy.special import ndtri

from analysis.models.query_set import QuerySet, parse_queries
from workbench.reading.judgments import Judgments


def compiled(data: Judgments) -> Callable[[], np.ndarray]:
    """Compile the model, and return a function that samples it and gives the population's mean p_h, c, m and b.

    The likelihood and the priors are those of docs/verdict.md, written out afresh.
    """
    graph, ratings = next(iter(data.study.networks.values())).parsed, data.ratings.to_numpy()
    events, items = QuerySet(graph, parse_queries(graph, data.items["query"])).members(0, 3), len(data.items)
    second, first, cause = np.array(list(product((0, 1), repeat=3))).T  # the root is a state's lowest bit
    variance = ratings.var(axis=0, ddof=1).mean() / 2
    with pm.Model() as model:
        centre = pm.Normal("centre", 0.5, 0.7, shape=4)
        spread = pm.LogNormal("spread", np.log(0.15), 1, shape=4)
        own = pt.clip(pm.Normal("own", centre, spread, shape=(len(ratings), 4)), 1e-6, 1 - 1e-6)
        p_h, c, m, b = (own[:, [column]] for column in range(4))
        effect = 1 - (1 - b) * pt.where(cause, 1 - m, 1)
        joint = pt.where(cause, c, 1 - c) * pt.where(first, effect, 1 - effect) * pt.where(second, effect, 1 - effect)
        masses = (p_h * joint + (1 - p_h) / 8) @ events
        squared_error = ((ratings - masses[:, :items] / masses[:, items:]) ** 2).sum(axis=1)
        pm.Potential("ratings", -(items + 2) / 2 * pt.log1p(squared_error / (2 * variance)).sum())
    # Chains start inside each range. Past a bound the likelihood is flat, and they would stay there.
    start = {"own": np.random.default_rng(0).uniform(0.3, 0.7, (len(ratings), 4)), "centre": np.full(4, 0.45)}
    sampler = nutpie.compile_pymc_model(model, initial_points=start, jitter_rvs=set())

    def sample() -> np.ndarray:
        draws = nutpie.sample(sampler, draws=1000, chains=4, seed=0, progress_bar=False).posterior
        centres, spreads = (draws[name].to_numpy().reshape(-1, 4, 1) for name in ("centre", "spread"))
        return (centres + spreads * ndtri((np.arange(200) + 0.5) / 200)).clip(0, 1).mean(axis=(0, 2))

    return sample
