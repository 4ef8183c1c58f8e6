"""One reasoner must give both papers' models."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import Hypotheses, InputError, Network, structure_induction

CHAIN = Network("X1 -> Y -> X2", c=0.5, m=2 / 3, b=0.25)
NULL = Network("X2, X1, Y", c=0.5)
RATES = st.floats(0.05, 0.95)


def cases(counts):
    return pd.DataFrame(np.repeat([(1, 1), (1, 0), (0, 1), (0, 0)], counts, axis=0), columns=["C", "E"])


@given(st.sampled_from(["X1 -> Y -> X2", "X1 <- Y -> X2", "X1 -> Y |- X2"]), RATES, RATES, RATES, RATES, RATES)
def test_two_hypotheses_are_marchants_model(graph, c, m, b, p_h, base_rate):
    taught = Network(graph, c, m, b)
    queries = [*taught.queries(), "X1 | do(Y=1)", "X2=0 | do(X1=0), Y=1"]
    expected = taught.predict(queries, p_h, null_base_rate=base_rate).to_numpy()
    null = Network("X2, X1, Y", base_rate)
    assert Hypotheses([taught, null], [p_h, 1 - p_h]).predict(queries).to_numpy() == pytest.approx(expected)
    # The first network sets the order of the states, which must not matter.
    assert Hypotheses([null, taught], [1 - p_h, p_h]).predict(queries).to_numpy() == pytest.approx(expected)


def test_a_grid_over_meders_structures_is_the_joint_diagnosis():
    nodes, weights = np.polynomial.legendre.leggauss(14)
    grid = dict(zip((nodes + 1) / 2, weights / 2, strict=True))
    structures = [product(grid, [0], grid), product(grid, grid, grid), product(grid, grid, [0])]
    points = [point for structure in structures for point in structure]
    prior = Hypotheses(
        [Network("C -> E", *point) for point in points], [np.prod([grid.get(w, 1) for w in point]) for point in points]
    )
    for table in ([3, 7, 1, 9], [4, 6, 0, 10]):
        after = prior.update(cases(table))
        exact = structure_induction(table).iloc[0]
        assert after.predict("C | E=1").item() == pytest.approx(exact["diagnostic_joint"], abs=1e-8)
        assert after.weights[: 14**2].sum() == pytest.approx(exact["p_m0"], abs=1e-8)


def test_the_chains_32_cases_by_hand():
    counts = [9, 3, 1, 3, 3, 1, 3, 9]
    seen = pd.DataFrame(np.repeat(list(product((1, 0), repeat=3)), counts, axis=0), columns=["X1", "Y", "X2"])
    doubt = Hypotheses([CHAIN, NULL])
    odds = np.divide(*doubt.update(seen).weights)
    assert odds == pytest.approx(np.prod([(count / 4) ** count for count in counts]))
    assert doubt.update(seen[:9]).update(seen[9:]).weights == pytest.approx(doubt.update(seen).weights)
    assert doubt.weights.tolist() == [0.5, 0.5]
    assert doubt.update(pd.concat([seen] * 1000)).weights.tolist() == [1, 0]


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4))
def test_a_table_of_counts_is_its_cases(counts):
    doubt = Hypotheses([Network("C -> E", 0.5, 0.6, 0.2), Network("C, E", 0.4)])
    table = cases([1, 1, 1, 1]).assign(n=counts)
    assert doubt.update(table, counts="n").weights == pytest.approx(doubt.update(cases(counts)).weights)


def test_two_large_updates_are_one_pooled_update():
    doubt = Hypotheses([Network("C -> E", 0.5, 0.8, 0.1), Network("C, E", 0.5)])
    linked, unlinked = cases([4000, 1000, 500, 4500]), cases([9000] * 4)
    assert doubt.update(linked).weights.tolist() == [1, 0]
    assert doubt.update(linked).update(unlinked).weights.tolist() == [0, 1]
    pooled = doubt.update(pd.concat([linked, unlinked]))
    assert doubt.update(linked).update(unlinked).log_weights == pytest.approx(pooled.log_weights)


def test_only_an_intervention_tells_a_chain_from_a_fork():
    doubt = Hypotheses([CHAIN, Network("X1 <- Y -> X2", 0.5, 2 / 3, 0.25)])
    seen = pd.DataFrame({"X1": [1, 1, 0, 1], "Y": [1, 1, 0, 0], "X2": [1, 0, 0, 1]})
    assert doubt.update(seen).weights == pytest.approx([0.5, 0.5])
    # Once Y is set, X1 agrees with it half of the time in the chain, and three times in four in the fork.
    assert np.divide(*doubt.update(seen, do=["Y"]).weights) == pytest.approx(0.5**4 / (0.75**3 * 0.25))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Hypotheses([CHAIN, Network("X1, Y", 0.5)]), "same variables"),
        (lambda: Hypotheses([CHAIN, NULL], [1]), "Give 2 weights"),
        (lambda: Hypotheses([CHAIN, NULL], [2, -1]), "Each weight must lie"),
        (lambda: Hypotheses([Network("C, E", 0.5)]).update(cases([1] * 4).assign(n=3)), "add counts='n'"),
        (lambda: Hypotheses([Network("C, E", 0.5)]).update(cases([1] * 4).assign(n=-3), "n"), "Each count in 'n'"),
        (lambda: Hypotheses([Network("C, E", 0.5)]).update(cases([1] * 4), do=["A"]), "unknown variable 'A'"),
        (lambda: Hypotheses(CHAIN), "a list of Network"),
        (lambda: Hypotheses([CHAIN]).update(pd.DataFrame({"X1": [1], "Y": [np.nan], "X2": [0]})), "a column Y"),
        (lambda: Hypotheses([Network("C -> E", 0.5, 1, 0)]).update(cases([1, 1, 0, 0])), "rules out one of these"),
        (lambda: Hypotheses([Network("C -> E", 0, 1, 0)]).predict("C | E=1"), "every hypothesis rules out"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
