import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.power import TTestIndPower, TTestPower

from analysis import DATA, InputError, Model, Network, NoBetterDesign, Parameter, Plan, fit, load_study, read_judgments
from analysis.models.induction import COUNTS
from benchmarks import peers
from benchmarks.experiments import planned_verdict
from workbench.planning import power, search
from workbench.planning.saving import redesigned
from workbench.planning.search import Imitation
from workbench.reading.study import study_from
from workbench.tasks.table_models import CAUSAL_POWER
from workbench.tasks.teaching import whole_counts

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
    needed = Plan(EXAMPLE, models=["normative", "uncertainty"], true_model="normative").people_to_tell()
    assert needed.people is None and "Uncertainty-augmented can imitate Normative" in needed.remark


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


def test_people_average_their_models_prediction_even_at_the_ends_of_the_scale():
    plan = Plan(DATA / "examples/tables.toml", lapses=0)
    ratings = plan.simulator.sample("three_structures", 20_000, np.random.default_rng(0))
    predictions = plan.predictions()["three_structures"].to_numpy()
    assert predictions.max() > 0.99 and ratings.mean(axis=0) == pytest.approx(predictions, abs=0.005)


@pytest.mark.parametrize("items_each", [8, 2])
def test_the_tables_example_gets_the_power_that_is_planned(items_each):
    plan = Plan(DATA / "examples/tables.toml", items_each=items_each)
    people = plan.people_to_tell().people
    achieved = np.mean([planned_verdict(plan, people, np.random.default_rng(run)) for run in range(50)])
    assert 0.65 <= achieved <= 0.95


def test_the_questions_and_their_number_for_each_person_come_from_the_data(tmp_path):
    rows = Plan(DATA / "examples/tables.toml", items_each=1).simulate("three_structures", 80)
    assert rows["participant"].is_unique and rows.value_counts(["n11", "n01", "question"]).tolist() == [10] * 8
    (tmp_path / "study.toml").write_text('scale = [0, 7]\nfiles = ["data.csv"]')
    with pytest.raises(InputError, match=r"there is no 'data\.csv'"):
        Plan(tmp_path / "study.toml").answer()
    assert len(Plan(tmp_path / "study.toml", files=rows.head(3)).items) == 3
    rows.to_csv(tmp_path / "data.csv")
    plan = Plan(tmp_path / "study.toml", noise=0.02)
    assert (len(plan.items), plan.simulator.items_each) == (8, 1)
    assert "in the study's data files" in plan.assumptions() and "Raise `noise`" in plan.assumptions()


def test_a_change_is_planned_only_on_request():
    plan = Plan(EXAMPLE, values={"p_h": 0.95})
    with pytest.raises(InputError, match="out of its range"):
        plan.people_for_change()
    with pytest.raises(InputError, match="Normative has no free parameter"):
        Plan(EXAMPLE, true_model="normative").people_for_change()
    with pytest.raises(InputError, match="takes two"):
        Plan(EXAMPLE, models=["uncertainty"]).people_to_tell()


def test_an_improved_design_needs_far_fewer_answers_and_is_ready_for_fit(tmp_path):
    plan = Plan(EXAMPLE, models=["uncertainty", "shrinkage"])
    better = plan.improved(questions=12, bounds={"m": (0.3, 0.85)})
    assert 4 * 12 * better.people_to_tell().people < 27 * plan.people_to_tell().people
    assert better.study.task.given()["m"] == 0.85 and better.design.may_bend
    assert better.people_to_tell(reverse=True).people is None and "contains the true model" in better.answer()
    better.save(file := tmp_path / "better.toml")
    assert Plan(file).predictions().equals(better.predictions())
    assert fit(file, better.simulate("uncertainty", 40)).comparison["verdict"].tolist() == ["best", "worse"]
    with pytest.raises(InputError, match="will not be overwritten"):
        better.save(file)


def test_tables_are_chosen_for_an_own_model_too_and_serve_both_directions():
    mine = replace(CAUSAL_POWER, name="mine", label="Mine")
    better = Plan(DATA / "examples/tables.toml", models=["three_structures", mine]).improved(bounds={"cases": (12, 24)})
    assert len(better.items) == 8 and better.items[COUNTS].sum(axis=1).between(12, 24).all()
    assert better.sample_sizes()["people"].max() < 40


def test_the_searchs_gaps_are_those_of_numpys_cubic():
    rng = np.random.default_rng(0)
    imitation = Imitation(rng.random(12), rng.random((5, 12)))

    def least(asked):
        return min(np.polyfit(row[asked], imitation.truth[asked], 3, full=True)[1].item() for row in imitation.attempts)

    total, without_each = imitation.squared_gaps(np.arange(12), may_bend=True)
    assert [total, *without_each] == pytest.approx([least(np.arange(12) != item) for item in range(-1, 12)], rel=1e-5)


def test_models_that_differ_only_as_a_habit_would_have_no_design():
    with pytest.raises(NoBetterDesign, match="No teachable design"):
        Plan(EXAMPLE, true_model="shrinkage", rival="normative").improved()
    with pytest.raises(NoBetterDesign, match="can be taught for 27 questions in 4 cases"):
        Plan(EXAMPLE).improved(bounds={"cases": (4, 4)})


def network_plan(graph, c, m, b, **options):
    return Plan(EXAMPLE.changed(networks={"n": {"graph": graph, "c": c, "m": m, "b": b}}, files=[]), **options)


def test_kolvoorts_32_cases_and_a_design_in_which_no_cause_fails():
    chain = network_plan("X1 -> Y -> X2", 0.5, "2/3", 0.25)
    assert chain.cases().value_counts().sort_index().tolist() == [9, 3, 1, 3, 3, 1, 3, 9]
    assert "can teach" not in chain.assumptions()
    assert "No 40 cases or fewer can teach" in network_plan("X1 -> Y <- X2", 0.1, 0.9, 0.2).assumptions()


@given(st.lists(st.floats(0.01, 1), min_size=8, max_size=8), st.integers(4, 60))
def test_whole_counts_sum_to_their_size_and_are_within_one_of_exact(weights, size):
    joint = np.array([weights]) / sum(weights)
    counts = whole_counts(joint, np.array([size]))
    assert counts.sum() == size and np.abs(counts - size * joint).max() < 1


def test_the_found_design_is_the_best_finalist_and_its_cases_teach_every_answer(monkeypatch):
    plan = Plan(DATA / "examples/collider.toml", models=["uncertainty", "shrinkage"])
    # The people that each finalist needs, in turn: the present design, and then the search's three.
    people, finalists = iter([90, 50, 20, 30]), {}

    def to_tell(simulator, *_):
        if (taught := simulator.design.study.task.description()) not in finalists:
            finalists[taught] = next(people)
        return power.Power(finalists[taught], pd.Series([1.0]))

    monkeypatch.setattr(power, "to_tell", to_tell)
    better = plan.improved()
    cases = better.cases()
    assert better.people_to_tell().people == 20 and len(cases) <= 40
    normative = Network("X1 -> Y <- X2", **better.study.task.given()).predict(better.items["query"])
    for query, answer in normative.items():
        target, evidence = peers.question(query)
        matching = cases[(cases[list(evidence)] == list(evidence.values())).all(axis=1)]
        assert abs(matching[target].mean() - answer) <= 0.1 + 1e-9


def test_a_design_that_is_already_better_is_kept():
    plan = network_plan("A <- B -> C", 0.1, 0.95, 0.05, models=["uncertainty", "normative"])
    kept = plan.improved(bounds={"c": (0.1, 0.1), "b": (0.05, 0.5), "m": (0.3, 0.95)})
    assert kept.people_to_tell().people <= plan.people_to_tell().people
    assert kept.answer().startswith("Keep the present design") and kept.study is plan.study


def test_tables_keep_to_odd_bounds_and_a_large_study_is_no_error():
    task, items = (plan := Plan(DATA / "examples/tables.toml")).study.task, plan.items
    assert {sum(key[:4]) for key in task.offered_items(items, {"cases": (15, 15)}, False)} == {15}
    many = {f"T{n}": {"table": [n + 5, 9, 2, 9]} for n in range(150)}
    large = Plan(study_from({"scale": [0, 7], "question": "diagnostic", "items": many}))
    found, _ = search.finalists(large.simulator, (large.true_model, large.rival), None, task.bounds)
    assert 0 < len(found[0].items) < 150


def test_a_saved_design_reads_an_export_as_the_users_own_file_does(tmp_path):
    queries = Plan(EXAMPLE).items["query"].sample(14, random_state=0).tolist()
    lines = [f'Q{n} = {{ query = "{query}", reversed = {str(n % 3 == 0).lower()} }}' for n, query in enumerate(queries)]
    keys = 'scale = [0, 100]\nreversed = ["Q1"]\nmodels = ["uncertainty", "constant"]\n[columns]\nparticipant = "id"\n'
    keys += (
        'condition = "arm"\n[networks.fork]\ngraph = "Cough <- Flu -> Fever"\nc = 0.5\nm = "2/3"\nb = 0.25\n[items]\n'
    )
    (own := tmp_path / "own.toml").write_text(keys + "\n".join(lines))
    better = Plan(own, seed=5).improved(bounds={"c": (0.3, 0.3), "m": (0.7, 0.7), "b": (0.2, 0.2)})
    saved, cases = better.save(tmp_path / "better.toml")
    export = pd.DataFrame(np.random.default_rng(0).integers(101, size=(6, 14))).add_prefix("Q")
    export = export.assign(id=range(6), arm=list("aabbcc"))
    assert read_judgments(saved, export).trials.equals(read_judgments(own, export).trials)
    assert load_study(saved).task.given() == {"c": 0.3, "m": 0.7, "b": 0.2} and pd.read_csv(cases).equals(
        better.cases()
    )
    comments = " ".join(line[1:].strip() for line in saved.read_text().splitlines() if line.startswith("#"))
    wanted = [
        "seed 5",
        "uncertainty and constant",
        "all 14 questions",
        "null_base_rate = 0.5",
        "SD of 0.15",
        "5% lapse",
    ]
    assert [text for text in [*wanted, f"need {better.people_to_tell()} participants"] if text not in comments] == []

    other = pd.concat([better.items.head(3), Plan(EXAMPLE).items.query("query not in @queries").head(2)])
    items = redesigned(load_study(own), {}, other).items
    assert list(items)[3:] == ["item_1", "item_2"] and all(
        load_study(own).items[name] == items[name] for name in list(items)[:3]
    )


def test_simulated_people_are_never_called_published_means():
    study = load_study(DATA / "meder_2009.toml", ["naive_bayes"])
    assert read_judgments(study, Plan(study).simulate("naive_bayes", 3).assign(extra=1)).source == Plan.source


def test_a_tables_own_parameter_named_b_is_no_networks():
    mine = Model("mine", "table", lambda tables, b: b * np.ones(tables.size), [Parameter("b", 0.6, 0.8)])
    assert Plan(DATA / "examples/tables.toml", models=[mine]).simulator.typical("mine") == {"b": pytest.approx(0.7)}


def test_lapses_go_to_the_midpoint():
    plan = network_plan("A -> B", 0.9, 0.9, 0.1, noise=0.01, lapses=0.2)
    assert plan.simulate("normative", 2000).query("query == 'A'")["rating"].eq(50).mean() == pytest.approx(
        0.2, abs=0.03
    )
