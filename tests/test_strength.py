"""The strength and structure questions, and preventive causes, from study files."""

import numpy as np
import pandas as pd
import pytest

from analysis import DATA, InputError, Model, fit, load_study, read_judgments, structure_induction, write_report
from workbench import explorer

POOLED = load_study(DATA / "causal_strength.toml").changed(columns={})
LOWERS = "participant,n11,n10,n01,n00,question,rating\na,2,6,6,2,strength,60"


def test_correlations_match_those_that_came_with_the_data():
    everything = fit(POOLED, models=["delta_p", "causal_power", "two_structures"]).group
    assert everything["n"].tolist() == [78] * 3
    assert everything["r"].tolist() == pytest.approx([0.861, 0.928, 0.925], abs=5e-4)
    by_default = fit(POOLED)
    assert by_default.group["n"].tolist() == [78] * 5 and "cheng_power model was left out" in by_default.notes[0]
    results = fit(POOLED, models=["delta_p", "cheng_power"])
    assert results.group["n"].tolist() == [76] * 2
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
        table = explorer.network_view(data, structure, p_h, **explorer.taught(structure) | end).numbers
        assert p_h == 1 or np.isfinite(table["uncertainty"]).all()
    pd.testing.assert_series_equal(table["uncertainty"], table["normative"], check_names=False)


def test_every_count_is_of_what_was_fitted(read, tmp_path):
    rows = ["a,8,0,8,0,40", "b,6,2,2,6,70", "c,4,4,2,6,50", "d,8,0,2,6,90"]
    data = read("participant,n11,n10,n01,n00,rating\n" + "\n".join(rows), 'question = "strength"', "")
    for models, people in (([], 4), (["cheng_power", "delta_p"], 3)):
        page = write_report(fit(data, models=models), tmp_path / str(people)).folder / "report.html"
        assert f"{people} ratings from {people} participant" in page.read_text(encoding="utf-8")


def test_a_two_way_scale_is_refused_unless_the_models_are_ones_own(read):
    data = read(LOWERS.replace("60", "-60"), 'direction = "preventive"\nconfirm_scale = true', "", "[-100, 100]")
    with pytest.raises(InputError, match="seems to run two ways"):
        fit(data)
    signed = Model("signed", "table", lambda tables: np.full(tables.size, 0.2))
    assert fit(data, models=[signed, "constant"]).group.loc["signed", "rmse"] == pytest.approx(0)


def test_a_dict_of_four_numbers_is_one_table():
    counts = {"n11": 6, "n10": 14, "n01": 2, "n00": 18}
    pd.testing.assert_frame_equal(structure_induction(counts), structure_induction([6, 14, 2, 18]))
