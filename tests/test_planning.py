import pandas as pd
import pytest

from analysis import InputError, load_study
from analysis.fitting.planning import Plan
from analysis.locations import DATA

EXAMPLE = load_study(DATA / "examples/network.toml")


def test_without_noise_everything_is_recovered():
    recovery = Plan(EXAMPLE).recover(participants=1, noise=0, experiments=4)
    assert recovery.confusion.to_numpy().diagonal().tolist() == [1] * 5
    assert recovery.parameters["estimate"].tolist() == pytest.approx(recovery.parameters["true"].tolist(), rel=1e-3)


def test_the_error_of_a_linear_parameter_is_that_of_regression():
    plan = Plan(EXAMPLE.changed(models=["normative", "shrinkage"]))
    lever = plan.predictions()["normative"] - 0.5
    error = plan.recover(participants=25, noise=0.05, experiments=400).summary()["rmse"].item()
    assert error == pytest.approx(0.05 / (25 * lever @ lever) ** 0.5, rel=0.12)


def test_marginals_tell_nothing_and_clashing_evidence_tells_most():
    gaps = Plan(EXAMPLE).telling_items("uncertainty", "shrinkage").set_index("query")["gap"]
    assert gaps["Flu"] == 0
    assert gaps["Cough | Flu=1, Fever=0"] == gaps.max() > 0.02


def test_only_m2_separates_two_structures_from_three():
    gaps = Plan(DATA / "meder_2009.toml").telling_items("two_structures", "three_structures")
    assert gaps.query("gap > 0")["n01"].unique().tolist() == [0]


@pytest.mark.parametrize(("name", "model"), [("network", "uncertainty"), ("tables", "three_structures")])
def test_the_examples_are_what_the_package_simulates(name, model):
    simulated = Plan(DATA / f"examples/{name}.toml", seed=1).simulate(model, 24, 0.1)
    pd.testing.assert_frame_equal(pd.read_csv(DATA / f"examples/{name}.csv"), simulated, check_dtype=False)


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="noise must lie between 0 and 1"):
        Plan(EXAMPLE).recover(40, 15, 10)
    with pytest.raises(InputError, match="participants must be a whole number"):
        Plan(EXAMPLE).recover(0, 0.1, 10)
