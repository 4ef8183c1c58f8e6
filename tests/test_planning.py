import runpy

import pandas as pd
import pytest
from statsmodels.stats.power import TTestIndPower, TTestPower

from analysis import DATA, InputError, Plan, fit, load_study
from workbench.fitting.planning import check_simulations
from workbench.reading.study import study_from

EXAMPLE = load_study(DATA / "examples/network.toml")


def test_a_clear_design_recovers_its_models():
    counts = Plan(EXAMPLE, models=["uncertainty", "mutation_sampler"], noise=0.04).recover(30, 3)
    assert [counts["best"][model, model] for model in ("uncertainty", "mutation_sampler")] == [3, 3]


@pytest.mark.parametrize(("within", "test"), [(False, TTestIndPower), (True, TTestPower)])
def test_with_little_noise_the_sample_size_is_a_t_tests(within, test):
    options = {"noise": 0.01, "spread": 0.1, "lapses": 0, "change": 0.05, "within_subjects": within}
    as_rated, in_both = Plan(EXAMPLE, true_model="shrinkage", **options).people_for_change()
    # Each person's weight is all but known. Within subjects, a correlation of .5 leaves differences the same SD.
    assert as_rated.people == pytest.approx(test().solve_power(0.5, power=0.8, alpha=0.05), rel=0.1)
    assert in_both.people is None  # a change in shrinkage is a change in the use of the scale


def test_the_sample_size_is_stable_and_gives_its_power():
    plans = [Plan(EXAMPLE, seed, ["uncertainty", "shrinkage"], noise=0.1) for seed in range(3)]
    sizes = [plan.people_to_tell().people for plan in plans]
    assert max(sizes) <= 1.15 * min(sizes)
    assert 0.65 <= plans[0].recover(sizes[0], 40)["worse"]["uncertainty", "shrinkage"] / 40 <= 0.95


def test_no_sample_rules_out_a_model_that_contains_the_true_one():
    assert Plan(EXAMPLE, true_model="normative", rival="uncertainty").people_to_tell().people is None


def test_strength_and_prevention_can_be_planned():
    plan = Plan(study_from({"scale": [0, 100], "question": "strength", "direction": "preventive"}), noise=0.05)
    table = plan.predictions()
    assert (table["n11"] < table["n01"]).all()
    assert table["cheng_power"].tolist() == pytest.approx((1 - table["n11"] / table["n01"]).tolist())
    assert fit(plan.study, plan.simulate("delta_p", 20)).best == "delta_p"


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 15}, "noise must lie between 0 and 1"),
        ({"rival": "shrinkge"}, "Did you mean 'shrinkage'"),
        ({"rival": "uncertainty"}, "named twice"),
        ({"parameter": "beta"}, "unknown parameter of uncertainty"),
        ({"change": 1.5}, "out of its range"),
        ({"values": {"ph": 0.5}}, "Did you mean 'p_h'"),
    ],
)
def test_bad_settings_are_named_before_anything_is_simulated(options, message):
    with pytest.raises(InputError, match=message):
        Plan(EXAMPLE, **options)


def test_sizes_must_be_a_list():
    with pytest.raises(InputError, match="sizes must be a list"):
        check_simulations(40, 40, 0)
