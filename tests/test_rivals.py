from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_network import PAPER

from analysis import InputError, Network, Plan
from benchmarks import peers, workloads
from workbench.reading.study import study_from

QUERIES = ["X1 | Y=1, X2=1", "X1 | Y=1", "X1 | Y=1, X2=0", "X1 | X2=1"]
PLAIN, BAYESIAN = "mutation_sampler", "bayesian_mutation_sampler"


@cache
def free_design(graph):
    study = study_from({"scale": [0, 1], "networks": {"n": {"graph": graph, **dict.fromkeys("cmb", "free")}}})
    return Plan(study, models=[BAYESIAN]).design


def simulate_chains(network, length, chains=100_000):
    """Each variable's value by chain and sample, from the Metropolis rule as it is written."""
    rng, names = np.random.default_rng(0), network.graph.variables
    tables = peers.conditional_tables(network)

    def probability(states):
        value = dict(zip(names, states.T, strict=True))
        return np.prod([t[(*(value[p] for p in ps[:-1]), 1, value[n])] for n, (ps, t) in tables.items()], axis=0)

    samples = [np.repeat(rng.integers(2, size=(chains, 1)), len(names), axis=1)]
    for _ in range(length - 1):
        proposed = samples[-1] ^ np.eye(len(names), dtype=int)[rng.integers(len(names), size=chains)]
        old, new = probability(samples[-1]), probability(proposed)
        accepted = (old == 0) | (rng.random(chains) * old < new)
        samples.append(np.where(accepted[:, None], proposed, samples[-1]))
    return dict(zip(names, np.transpose(samples), strict=True))


@pytest.mark.parametrize(
    "network",
    [
        PAPER["chain"],
        PAPER["common_effect"],
        Network("A -> B -> D, A -> C -> D", 0.3, 0.7, 0.1),
        Network("A -> B <- C", c={"A": 1, "C": 0.5}, m=0.6, b=0),  # the all-absent start is impossible
    ],
)
def test_samplers_match_a_simulation(network):
    chains, queries = simulate_chains(network, 9), network.queries()[::4]
    plain, bayesian = [], []
    for target, evidence in map(peers.question, queries):
        visits = np.all([chains[target] >= 0, *(chains[name] == value for name, value in evidence.items())], axis=0)
        hits, visits = (visits * chains[target]).sum(1), visits.sum(1)
        plain.append(hits.sum() / visits.sum() if visits.sum() > 20_000 else np.nan)
        bayesian.append(np.mean((hits + 0.7) / (visits + 1.4)))
    common = ~np.isnan(plain)
    ours = network.predict(queries, model=PLAIN, chain_length=9).to_numpy()
    assert ours[common] == pytest.approx(np.array(plain)[common], abs=0.012)
    assert network.predict(queries, model=BAYESIAN, chain_length=9, beta=0.7).tolist() == pytest.approx(
        bayesian, abs=0.004
    )


@pytest.mark.parametrize(
    ("structure", "parameters", "expected"),
    [
        ("chain", {"model": PLAIN, "chain_length": 6}, [0.8354, 0.8200, 0.7500, 0.7300]),
        ("chain", {"model": BAYESIAN, "chain_length": 12, "beta": 1}, [0.6375, 0.6514, 0.5688, 0.5852]),
        ("common_effect", {"model": PLAIN, "chain_length": 6}, [0.7109, 0.7757, 1.0000, 0.5983]),
        ("common_effect", {"model": BAYESIAN, "chain_length": 12, "beta": 1}, [0.5841, 0.6411, 0.6426, 0.5306]),
        ("common_effect", {"model": "shrinkage", "weight": 0.5}, [0.55, 0.5 + 3 / 28, 0.75, 0.5]),
    ],
)
def test_matches_an_independent_calculation(structure, parameters, expected):
    assert PAPER[structure].predict(QUERIES, **parameters).tolist() == pytest.approx(expected, abs=5e-5)


def test_a_fractional_length_interpolates():
    answers = PAPER["chain"].predict(QUERIES, model=BAYESIAN, chain_length=[4, 5, 4.25], beta=0).to_numpy()
    assert answers[2] == pytest.approx(0.75 * answers[0] + 0.25 * answers[1])
    # A marginal's visits sum to the chain's length, so the plain sampler's hits can be read off it.
    shares = PAPER["common_effect"].predict("Y", model=PLAIN, chain_length=[4, 5, 4.25])["Y"]
    hits = (shares * shares.index).tolist()
    assert hits[2] == pytest.approx(0.75 * hits[0] + 0.25 * hits[1])


@pytest.mark.parametrize(("parameters", "limit"), [({"model": PLAIN}, 10), ({"model": BAYESIAN, "beta": 1}, 6)])
def test_size_limits(parameters, limit):
    symmetric = Network(workloads.graph(limit, False), 0.5, 2 / 3, 0.25)
    assert symmetric.predict("V3", chain_length=5, **parameters).item() == pytest.approx(0.5)
    with pytest.raises(InputError, match=f"at most {limit} variables"):
        Network(workloads.graph(limit + 1, False), 0.5, 0.5, 0.5).predict("V3", chain_length=5, **parameters)


@pytest.mark.parametrize("length", [2, 7, 16, 17, 40, 64])
def test_the_bayesian_sampler_matches_a_count_of_every_path(length):
    """On A -> B, track the whole distribution of (state, visits to B=1, hits on A)."""
    network, beta = Network("A -> B", 0.3, 0.8, 0.1), 0.4
    joint = {(0, 0): 0.63, (0, 1): 0.07, (1, 0): 0.3 * 0.18, (1, 1): 0.3 * 0.82}
    paths = {((0, 0), 0, 0): 0.5, ((1, 1), 1, 1): 0.5}
    for _ in range(length - 1):
        following = defaultdict(float)
        for ((a, b), visits, hits), chance in paths.items():
            for proposed in ((1 - a, b), (a, 1 - b)):
                accepted = min(1, joint[proposed] / joint[a, b])
                for state, share in ((proposed, accepted), ((a, b), 1 - accepted)):
                    following[state, visits + state[1], hits + state[0] * state[1]] += chance * share / 2
        paths = following
    expected = sum(chance * (hits + beta) / (visits + 2 * beta) for (_, visits, hits), chance in paths.items())
    ours = network.predict("A | B=1", model=BAYESIAN, chain_length=length, beta=beta).item()
    assert ours == pytest.approx(expected, abs=2e-9, rel=0)


@pytest.mark.parametrize("graph", ["A -> B <- C", "A -> B -> C -| D"])
def test_the_bayesian_samplers_sketch_is_right_to_three_decimals(graph):
    predictor = free_design(graph).predictors[BAYESIAN]
    values = predictor.values_at(np.random.default_rng(0).uniform(-0.1, 1.1, (300, 5)))
    assert 0 < np.abs(predictor.survey(values) - predictor(values)).max() < 1e-3


@given(st.sampled_from(["A -> B <- C", "A -> B -> C -| D"]), st.lists(st.floats(0, 1), min_size=5, max_size=5))
def test_the_fast_sampler_of_fits_is_the_plain_one(graph, positions):
    design = free_design(graph)
    values = design.predictors[BAYESIAN].values_at(np.array([positions]))
    chain_length, beta, *taught = values[0]
    plain = Network(graph, *taught).predict(design.items["query"], model=BAYESIAN, chain_length=chain_length, beta=beta)
    assert design.predictors[BAYESIAN](values)[0] == pytest.approx(plain.to_numpy(), abs=1e-8)
