"""The strength and structure questions, and preventive causes, from study files."""

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, fit, load_study, read_judgments, structure_induction
from analysis import DATA
from workbench.papers import explorer

POOLED = load_study(DATA / "causal_strength.toml").changed(columns={})
LOWERS = "participant,n11,n10,n01,n00,question,rating\na,2,6,6,2,strength,60"


def test_correlations_match_those_that_came_with_the_data():
    everything = fit(POOLED, models=["delta_p", "causal_power", "two_structures"]).group
    assert everything["n"].tolist() == [78] * 3
    assert everything["r"].tolist() == pytest.approx([0.861, 0.928, 0.925], abs=5e-4)
    results = fit(POOLED)
    assert results.group["n"].tolist() == [76] * 5
    assert results.group.loc["cheng_power", "r"] == pytest.approx(0.880, abs=5e-4)
    assert len(results.notes) == 1 and "undefined for 2 of the 78" in results.notes[0]
    assert results.comparison["questions"][0] == 76 - 24  # a table that recurs is one question


def test_a_cause_that_lowers_the_effect_needs_a_direction(read):
    with pytest.raises(InputError, match=r'row 2.*direction = "preventive"'):
        read(LOWERS, networks="")
    for data in (
        read(LOWERS, 'direction = "preventive"', ""),
        read(LOWERS.replace("\n", ",direction\n") + ",Preventive", networks=""),
    ):
        assert fit(data).predictions.loc[0, ["delta_p", "cheng_power"]].tolist() == pytest.approx([0.5, 2 / 3])
    assert fit(read(LOWERS, 'direction = "generative"', "")).predictions["delta_p"][0] == 0


def test_beta_priors_and_the_question_come_from_the_study_file(read):
    data = read("n11,n10,n01,n00,mean\n6,2,2,6,70", 'question = "structure"\nprior_c = [3, 1]\nprior_a = [1, 2]', "")
    expected = structure_induction([6, 2, 2, 6], prior_c=(3, 1), prior_a=(1, 2))["p_link"][0]
    assert fit(data).predictions["three_structures"][0] == pytest.approx(expected)


def test_a_model_of_another_question_is_left_out_with_a_note():
    results = fit(DATA / "meder_2009.toml", models=["delta_p", "naive_bayes"])
    assert "does not answer the diagnostic or predictive question" in results.notes[0]
    assert fit(DATA / "meder_2009.toml").notes == []


def test_the_explorer_shows_people_only_for_the_same_proportions():
    data = [read_judgments(DATA / "meder_2009.toml"), read_judgments(POOLED)]
    rated = {
        counts: explorer.table_view(data, "generative", *counts).numbers["mean"]
        for counts in [(12, 28, 4, 36), (7, 14, 2, 18), (0,) * 4]
    }
    assert (7 * rated[12, 28, 4, 36][:2]).tolist() == pytest.approx([3.72, 2.78])
    assert rated[7, 14, 2, 18].isna().all() and rated[(0,) * 4].isna().all()
    assert explorer.table_view(data, "preventive", 0, 8, 8, 0).numbers["mean"].notna().tolist() == [
        False,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("structure", ["chain", "common_cause", "common_effect"])
@pytest.mark.parametrize("end", [{kind: value} for kind in "cmb" for value in (0, 1)], ids=str)
def test_the_explorer_keeps_its_picture_at_the_ends(structure, end):
    data = read_judgments(DATA / "kolvoort_2022_readings.toml")
    for p_h in (0.6, 1):
        table = explorer.network_view(data, structure, p_h, **explorer.taught(data, structure) | end).numbers
        assert p_h == 1 or np.isfinite(table["uncertainty"]).all()
    pd.testing.assert_series_equal(table["uncertainty"], table["normative"], check_names=False)
