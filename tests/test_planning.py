import runpy

import pandas as pd
import pytest
from statsmodels.stats.power import TTestIndPower

from analysis import InputError, fit, load_study
from workbench.fitting.planning import Plan
from workbench.fitting.simulation import People
from analysis import DATA
from workbench.reading.study import study_from

EXAMPLE = load_study(DATA / "examples/network.toml")


def test_a_clear_design_recovers_models_and_parameters():
    plan = Plan(EXAMPLE, models=["normative", "uncertainty", "shrinkage"])
    recovery = plan.recover(participants=30, noise=0.04, experiments=4)
    assert recovery.shares("worse").to_numpy().diagonal().tolist() == [0] * 3
    assert recovery.confusion.to_numpy().diagonal()[1:].tolist() == [1, 1]
    assert recovery.summary()["rmse"].max() < 0.05


def test_power_grows_as_a_t_tests_does():
    plan, people = Plan(EXAMPLE), People(noise=0.03, spread=0.1, lapses=0)
    power = plan.power_for_change("shrinkage", "weight", 0.06, [12, 60], 60, people)
    # With so little noise each person's weight is all but known.
    expected = [TTestIndPower().power(0.6, size, 0.05) for size in (12, 60)]
    assert power["power"].tolist() == pytest.approx(expected, abs=0.15)
    within = plan.power_for_change("shrinkage", "weight", 0.06, [12], 60, people, within=True)
    assert within["power"][0] > power["power"][0]
    telling = plan.power_to_tell("uncertainty", "shrinkage", [2, 40], 6, people)["power"]
    assert telling[0] < telling[1] == 1


def test_strength_and_prevention_can_be_planned():
    plan = Plan(study_from({"scale": [0, 100], "question": "strength", "direction": "preventive"}))
    table = plan.predictions()
    assert (table["n11"] < table["n01"]).all()
    assert table["cheng_power"].tolist() == pytest.approx((1 - table["n11"] / table["n01"]).tolist())
    assert fit(plan.study, plan.simulate("delta_p", 20, 0.05), resamples=0).best == "delta_p"


def test_marginals_tell_nothing_and_clashing_evidence_tells_most():
    gaps = Plan(EXAMPLE).telling_items("uncertainty", "shrinkage").set_index("query")["gap"]
    assert gaps["Flu"] == 0
    assert gaps["Cough | Flu=1, Fever=0"] == gaps.max() > 0.02


def test_only_m2_separates_two_structures_from_three():
    gaps = Plan(DATA / "meder_2009.toml").telling_items("two_structures", "three_structures")
    assert gaps.query("gap > 0")["n01"].unique().tolist() == [0]


@pytest.mark.parametrize("name", ["network", "tables"])
def test_the_examples_are_what_their_script_simulates(name):
    simulated = runpy.run_path(DATA / "examples/simulate.py")["simulated"](name)
    pd.testing.assert_frame_equal(pd.read_csv(DATA / f"examples/{name}.csv"), simulated, check_dtype=False)


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="noise must lie between 0 and 1"):
        Plan(EXAMPLE).recover(40, 15, 10)
    with pytest.raises(InputError, match="participants must be a whole number"):
        Plan(EXAMPLE).recover(0, 0.1, 10)
