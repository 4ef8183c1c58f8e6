import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from test_network import networks

from analysis import DATA, fit
from workbench.reading.study import study_from


def measured(graph, answers, normative=None):
    study = study_from({"scale": [0, 1], "networks": {"n": {"graph": graph, "c": 0.5, "m": 0.5, "b": 0.5}}})
    items = pd.DataFrame({"structure": "n", "query": answers.index})
    return study.task.effects(items, answers.to_numpy()[None], normative).iloc[0].droplevel(0).to_dict()


def test_peoples_effects_from_the_bars_of_figure_3():
    observed = fit(DATA / "kolvoort_2022.toml").effects.set_index(["structure", "effect"])["observed"]
    assert observed["chain", "Markov violation, given present"] == pytest.approx((0.741 - 0.502 + 0.769 - 0.550) / 2)
    assert observed["common_cause", "Markov asymmetry"] == pytest.approx((0.780 - 0.580) - (0.390 - 0.337))
    assert observed["common_effect", "Explaining away"] == pytest.approx(0.608 - 0.720)
    assert ("common_effect", "Markov violation") not in observed  # it would rest on stacked markers


@given(networks())
def test_on_any_graph_shrinkage_is_conservative_and_never_violates_markov(network):
    normative = network.predict(network.queries())
    sizes = measured(network.graph.text, 0.5 + 0.6 * (normative - 0.5), normative.to_numpy())
    assert sizes.pop("Conservatism", 0.4) == pytest.approx(0.4)
    sizes.pop("Explaining away", None)
    assert np.abs([0, *sizes.values()]).max() < 1e-12


def test_only_screened_off_pairs_count_and_absent_targets_are_turned_round():
    answers = {"D=0 | B=1, C=1, A=1": 0.2, "D | B=1, C=1, A=0": 0.7, "D | B=1, A=1": 0.9, "D | B=1, A=0": 0.1}
    sizes = measured("A -> B -> D, A -> C -> D", pd.Series(answers))
    assert sizes == pytest.approx({"Markov violation": 0.1, "Markov violation, given present": 0.1})


def test_effects_are_measured_only_where_their_definitions_hold():
    collider = pd.Series({"A | C=1, B=0": 0.8, "A | C=1, B=1": 0.5})
    assert measured("A -> C <- B", collider) == pytest.approx({"Explaining away": 0.3})
    assert measured("A -> C, B -| C", collider) == {}
    assert measured("A -> C <- B", collider.rename(lambda query: query.replace("C=1", "do(C=1)"))) == {}
    chain = pd.Series({"C | B=1, A=1": 0.8, "C | B=1, A=0": 0.5})
    assert measured("A -> B -> C", chain)["Markov violation"] == pytest.approx(0.3)
    assert measured("A -| B -> C", chain) == {}
