from fractions import Fraction
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import InputError, Network
from benchmarks import peers, workloads

needs_pyagrum = pytest.mark.skipif(not find_spec("pyagrum"), reason="pyAgrum has no build for Windows on Arm")
PAPER = {
    "chain": Network("X1 -> Y -> X2", c=0.5, m=Fraction(2, 3), b=0.25),
    "common_cause": Network("X1 <- Y -> X2", c=0.5, m=2 / 3, b=0.25),
    "common_effect": Network("X1 -> Y <- X2", c=0.5, m=0.5, b=0),
}
CHAIN = PAPER["chain"]
inside = st.floats(0.02, 0.98)


@st.composite
def networks(draw, arrows=("->",)):
    names = draw(st.permutations("ABCDE"))[: draw(st.integers(2, 5))]
    links = [(a, b) for i, b in enumerate(names) for a in names[:i] if draw(st.booleans())]
    effects = {b for _, b in links}
    return Network(
        ", ".join([*sorted(names), *(f"{a} {draw(st.sampled_from(arrows))} {b}" for a, b in links)]),
        c={name: draw(inside) for name in names if name not in effects},
        m={link: draw(inside) for link in links},
        b={name: draw(inside) for name in sorted(effects)},
    )


@pytest.mark.parametrize("name", PAPER)
def test_matches_exact_fractions(name):
    expected = pd.read_csv(Path(__file__).parent / "reference/network_predictions.csv").query("structure == @name")
    assert len(expected) == len(PAPER[name].queries()) == 27
    predicted = PAPER[name].predict(expected["query"], p_h=[1, 0.59])
    assert pytest.approx(expected[["normative", "uncertainty_059"]].to_numpy(), abs=1e-9) == predicted.to_numpy().T
    assert PAPER[name].predict(expected["query"]).to_numpy() == pytest.approx(expected["normative"], abs=1e-9)


@needs_pyagrum
@given(networks(), inside, inside)
def test_matches_pyagrum_on_any_graph(network, p_h, base_rate):
    queries = network.queries()[::7]
    tables = peers.conditional_tables(network, base_rate)
    expected = peers.agrum_answers(tables, list(map(peers.question, queries)), [p_h])[0]
    assert network.predict(queries, p_h, null_base_rate=base_rate).to_numpy() == pytest.approx(expected, abs=1e-10)


@needs_pyagrum
@pytest.mark.parametrize("size", [9, 16])
def test_matches_pyagrum_on_large_graphs(size):
    network, queries = Network(workloads.graph(size, True), 0.4, 0.3, 0.1), workloads.random_queries(size, 30)
    expected = peers.agrum_answers(peers.conditional_tables(network), list(map(peers.question, queries)), [0.3, 1])
    assert network.predict(queries, [0.3, 1]).to_numpy() == pytest.approx(expected, abs=1e-10)


@given(networks(), inside)
def test_an_answer_is_the_normative_one_weighted_by_belief(network, p_h):
    queries = network.queries()
    belief = network.belief(queries, p_h).to_numpy()
    mixed = belief * network.predict(queries).to_numpy() + (1 - belief) * 0.5
    assert network.predict(queries, p_h).to_numpy() == pytest.approx(mixed)


def test_spellings_of_a_query_agree():
    spellings = ["X2|Y==1 & X1==0", "P(X2=1 | X1 = 0, Y = 1)", " x2 | y and ~x1", "Pr(X2 | Y=true; X1=absent)"]
    answers = CHAIN.predict(["X2 | Y=1, X1=0", *spellings, "P(X2=0 | Y=1, X1=0)"], 0.59)
    assert answers.tolist() == pytest.approx([0.6046099291] * 5 + [0.3953900709])


def test_own_names_and_values_per_link():
    network = Network("High rates -> Débt <- Trade", {"High rates": 0.2, "Trade": 0.7}, {"Débt": 0.5}, 0.1)
    assert network.predict("Débt | High rates=1, Trade=1").item() == pytest.approx(1 - 0.9 * 0.5 * 0.5)


def test_a_sequence_gives_a_row_for_each_value():
    table = CHAIN.predict(["Y", "X2 | Y=1"], p_h=np.linspace(0, 1, 3))
    assert table.index.tolist() == [0, 0.5, 1]
    assert table["X2 | Y=1"].tolist() == pytest.approx([0.5, 0.625, 0.75])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network("A -> B -> A", 0.5, 0.5, 0.5), "cycle: A -> B -> A"),
        (lambda: Network("A => B", 0.5, 0.5, 0.5), "not a variable name"),
        (lambda: Network("A -> B", 0.5, 1.2, 0.5), "m for A -> B must be a number between 0 and 1"),
        (lambda: Network("A -> B", float("nan"), 0.5, 0.5), "c for A"),
        (lambda: Network("A -> B", 0.5, 0.5), "needs b"),
        (lambda: Network("A -> B", 0.5, {"B -> A": 0.5}, 0.5), "m does not apply to 'B -> A'"),
        (lambda: Network("A -> C <- B", {"A": 0.5}, 0.5, 0.5), "no value for B"),
        (lambda: Network(", ".join(f"V{a} -> V{b}" for a, b in pairwise(range(17))), 0.5, 0.5, 0.5), "limit is 16"),
        (lambda: Network("A -> B, A -| B", 0.5, 0.5, 0.5), "both causes and inhibits"),
        (lambda: CHAIN.predict("Y | do(Y=1)"), "asked about"),
        (lambda: CHAIN.predict("Y | do(X1)", model="mutation_sampler", chain_length=4), "define no intervention"),
        (lambda: CHAIN.predict("X3 | Y=1"), "unknown variable 'X3'"),
        (lambda: CHAIN.predict("X1 | Y=2"), "cannot read 'Y=2'"),
        (lambda: CHAIN.predict("X1 | Y=1, Y=0"), "impossible condition"),
        (lambda: CHAIN.predict("X1 | X1=1"), "asked about"),
        (lambda: CHAIN.predict("Y", p_h=[0.5, 59]), "p_h must lie between 0 and 1, not 59"),
        (lambda: CHAIN.predict("Y", ph=0.5), "Did you mean 'p_h'"),
        (lambda: CHAIN.predict("Y", null_base_rate=-1), "null_base_rate must lie"),
        (lambda: Network("A -> B -> C", 0.5, 0.5, 0).predict(["A", "C | A=0, B=1"]), "'C . A=0, B=1' has an imposs"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_doubt_makes_an_impossible_condition_answerable():
    assert Network("A -> B -> C", 0.5, 0.5, 0).predict("C | A=0, B=1", 0.9, null_base_rate=0.3).item() == pytest.approx(
        0.3
    )


@needs_pyagrum
@given(networks(("->", "-|")), inside, inside, st.data())
def test_interventions_and_inhibitors_match_pyagrum(network, p_h, base_rate, data):
    target, acted, *rest = data.draw(st.permutations(network.graph.variables))
    value, seen = data.draw(st.integers(0, 1)), {name: data.draw(st.integers(0, 1)) for name in rest[:2]}
    # Cutting a variable's links cuts the one from H too: one's own action says nothing about it.
    tables = peers.conditional_tables(network, base_rate) | {acted: ([], np.array([0.5, 0.5]))}
    expected = peers.agrum_answers(tables, [(target, seen | {acted: value})], [p_h, 1])
    query = f"{target} | " + ", ".join([*(f"{name}={v}" for name, v in seen.items()), f"do({acted}={value})"])
    assert network.predict(query, [p_h, 1], null_base_rate=base_rate).to_numpy() == pytest.approx(expected, abs=1e-10)


def test_an_inhibitor_by_hand():
    network = Network("U -> A, U -> B, A -| B", c=0.3, m={"U -> A": 0.8, "U -> B": 0.6, "A -| B": 0.5}, b=0.1)
    answers = network.predict(["B | do(A=1)", "U | do(A=1)", "B | U=1, A=0", "P(B | do(A, U=0))"])
    assert answers.tolist() == pytest.approx([0.5 * (0.3 * 0.64 + 0.7 * 0.1), 0.3, 0.64, 0.05])
