"""The verdict, its contrasts and its sentences. benchmarks/calibration.py runs the long form of the first checks."""

import re
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis import DATA, InputError, Network, fit, load_study, read_judgments, write_report
from analysis.models.induction import COUNTS
from analysis.output.plotting import Plot
from benchmarks import experiments, subjects
from workbench.fitting.means import item_weights
from workbench.fitting.verdict import gap_margin, gaps, verdict
from workbench.report.methods import methods
from workbench.report.sentences import opening, summary

STUDY = load_study(DATA / "examples/network.toml", ["normative", "uncertainty", "shrinkage"])
GROUPS = STUDY.changed(columns={"condition": "pace"})
FORK = Network("Cough <- Flu -> Fever", 0.5, 2 / 3, 0.25)
QUERIES = FORK.queries()


def trials(p_h, seed=0, way="careful slider", first=0, **columns):
    """Uncertain reasoners with these values of Pr(H)."""
    ratings = subjects.ratings(FORK.predict(QUERIES, p_h).to_numpy(), way, np.random.default_rng(seed))
    people = pd.DataFrame({"participant": first + np.arange(len(p_h))})
    return people.merge(pd.DataFrame({"query": QUERIES}), how="cross").assign(rating=100 * ratings.ravel(), **columns)


@pytest.mark.parametrize("name", [experiments.TAUGHT, experiments.MEDER, experiments.STRENGTH])
def test_the_true_model_is_seldom_called_worse(name):
    cases = zip(cycle(experiments.design(name).labels), subjects.WAYS)
    found = [experiments.verdicts(name, model, 40, way, run)[0] for run, (model, way) in enumerate(cases)]
    assert found.count("worse") <= 1 and found.count("best") >= len(found) / 3
    assert "worse" not in [experiments.verdict_from_means(name, run) for run in range(6)]


def test_a_huge_sample_does_not_rule_a_model_out_over_the_shape_of_its_noise():
    plan = experiments.design(experiments.TAUGHT)
    truth = plan.design.predictors["normative"](np.empty((4000, 0)))
    found = plan.judge(subjects.ratings(truth, "yes or no", np.random.default_rng(0))).set_index("model")
    assert found["low"]["normative"] > 0 and found["verdict"]["normative"] == "tied"


@pytest.mark.parametrize("way", ["slider", "five points", "30% rounded to quarters"])
def test_pr_h_does_not_depend_on_the_scales_grain(way):
    found = pd.DataFrame([experiments.p_h_estimate(experiments.TAUGHT, 40, way, run) for run in range(40)]).mean()
    assert abs(found["error"]) < 0.03 and found["interval covers"] >= 0.85


def test_one_stray_answer_changes_next_to_nothing():
    data = trials(np.full(30, 0.6)).assign(rating=lambda rows: 1 + (0.06 * rows["rating"]).round())
    stray = data.assign(rating=[3.5, *data["rating"][1:]])
    means = [
        fit(STUDY.changed(scale=[1, 7]), rows).population.set_index("parameter")["mean"]["p_h"]
        for rows in (data, stray)
    ]
    assert means[0] == pytest.approx(0.6, abs=0.04) and means[1] == pytest.approx(means[0], abs=0.005)


def test_units_order_labels_and_a_wide_range_do_not_matter():
    assert experiments.relabelled(0) < 1e-9
    assert experiments.wide_range(0) == (pytest.approx(0, abs=0.01), pytest.approx(1, abs=0.2))


def test_a_narrower_use_of_the_scale_is_no_change_in_pr_h():
    assert {experiments.contrast("fork", 100, "70% of the range, in all", 0, run) for run in range(4)} == {
        "as rated only"
    }
    assert experiments.contrast("fork", 400, "slider", 0.3, 0) == "differs"


@pytest.mark.parametrize(
    ("gap", "gap_pulled", "expected"), [(2.6, 2.6, "worse"), (2.6, 2.5, "needs pull"), (2.5, 9, "tied")]
)
def test_a_label_follows_from_both_gaps(gap, gap_pulled, expected):
    # With six models and 20 people, the margin is t(19) at .99, which is 2.539.
    def read(behind, least=0):
        return gaps(
            pd.Series([0, -behind, -20, -20, -20, -20], list("abcdef")), lambda *_: 1.0, gap_margin(20, 6), least
        )

    assert verdict(read(gap), read(gap_pulled))["verdict"].tolist() == ["best", expected, *["worse"] * 4]
    assert verdict(read(gap, least=4), read(gap_pulled))["verdict"][1] == "tied"


@given(st.lists(st.floats(-50, 0), min_size=2, max_size=6), st.floats(0.1, 10))
def test_a_model_is_behind_exactly_when_its_interval_excludes_0(scores, se):
    table = gaps(pd.Series(scores), lambda *_: se, 2, 0)
    assert table["is_behind"].equals(table["low"] > 0)


def test_the_population_and_the_winners_shortcoming():
    p_h = np.random.default_rng(1).normal(0.6, 0.12, 150).clip(0, 1)
    results = fit(STUDY, trials(p_h))
    assert results.comparison["verdict"].tolist() == ["best", "worse", "worse"] and results.best == "uncertainty"
    found = results.population.set_index("parameter").loc["p_h"]
    assert [found["mean"], found["sd"]] == pytest.approx([p_h.mean(), p_h.std()], abs=0.03)
    people, as_rated, second, *_ = opening(results)
    violation = results.effects.set_index("effect").loc["Markov violation", ["observed", "low", "high"]]
    assert people.startswith("Simulated people: Markov violation {:.2f} [{:.2f}, {:.2f}];".format(*violation))
    assert "asymmetry" not in people
    assert as_rated.endswith("taught values: Uncertainty-augmented is best. Behind: Shrinkage and Normative.")
    assert second.startswith("Allowing for use of the scale: Uncertainty-augmented is best. Behind: ")


def test_what_the_data_cannot_say_is_left_blank():
    found = fit(STUDY, trials(np.ones(60), way="no noise")).population.set_index("parameter")
    assert found.loc["p_h", "mean"] > 0.99 and np.isnan(found.loc["p_h", "low"])
    assert found["mean_pulled"].isna().to_dict() == {"p_h": False, "weight": True}


def test_an_effects_interval_is_that_of_a_t_test():
    data = trials(np.full(25, 0.5))
    ratings = data.pivot(index="participant", columns="query", values="rating") / 100
    present = ratings["Cough | Flu=1, Fever=1"] - ratings["Cough | Flu=1, Fever=0"]
    present += ratings["Fever | Cough=1, Flu=1"] - ratings["Fever | Cough=0, Flu=1"]
    row = fit(STUDY, data).effects.set_index("effect").loc["Markov violation, given present"]
    assert [row["low"], row["high"]] == pytest.approx(stats.ttest_1samp(present / 2, 0).confidence_interval())


def test_noiseless_normative_answers_miss_nothing(read):
    collider = Network("X1 -> Y <- X2", 0.5, 0.5, 0.1)
    answers = collider.predict(collider.queries()).mul(100).round().rename("rating").reset_index()
    content = pd.DataFrame({"participant": range(12)}).merge(answers, how="cross").to_csv()
    results = fit(read(content, networks='[networks.n]\ngraph = "X1 -> Y <- X2"\nc = 0.5\nm = 0.5\nb = 0.1'))
    assert results.best == "normative" and set(results.effects["outcome"]) == {"matched"}


def test_a_constant_that_wins_is_said_to():
    data = trials(np.full(20, 0.0)).assign(rating=lambda rows: rows["rating"].clip(0, 75) + 25)
    results = fit(STUDY.changed(["normative", "constant"]), data)
    assert "Constant is best. Behind: Normative." in summary(results)


def test_pairing_narrows_a_contrast(tmp_path):
    p_h, found = np.linspace(0.2, 0.8, 30), {}
    for first in (0, 100):
        results = fit(GROUPS, pd.concat([trials(p_h, 0, pace="fast"), trials(p_h + 0.08, 1, first=first, pace="slow")]))
        found[first] = results.contrasts.set_index("parameter").loc["p_h"]
    assert found[0][["first", "second", "paired"]].tolist() == ["fast", "slow", 30] and found[100]["paired"] == 0
    assert found[0]["difference"] == pytest.approx(0.08, abs=0.04)
    assert found[100]["low"] < 0 < found[0]["low"]
    assert "fast (n = 30) and slow (n = 30)" in methods(results)
    shown = write_report(results, tmp_path).shown
    assert [name for name in shown if shown[name].png] == ["gaps", "conditions"]
    assert shown["verdicts"].table.count("<tr>") == 3
    with pytest.raises(InputError, match="Each condition has its own best model"):
        _ = results.best


def test_conditions_are_compared_first_without_a_model(read):
    rng, levels = np.random.default_rng(0), {"low": 39, "mid": 65, "high": 79}
    ratings = {name: level + (noise := rng.normal(0, 6, 30)) - noise.mean() for name, level in levels.items()}
    table = pd.DataFrame(ratings).melt(var_name="condition", value_name="rating").assign(n11=4, n10=0, n01=0, n00=4)
    content = table.rename_axis("participant").to_csv()
    results = fit(read(content, 'question = "structure"\n[columns]\ncondition = "condition"', ""))
    assert "differ in 3 of 3 pair(s)" in opening(results)[0] and "from 39 in low to 79 in high" in opening(results)[0]
    assert 'set it "free" under [parameters]' in summary(results)
    row = results.rating_contrasts.set_index(["first", "second"]).loc["low", "mid"]
    se = 26 / stats.ttest_ind(ratings["mid"], ratings["low"]).statistic / 100
    assert row["high"] - row["difference"] == pytest.approx(stats.t.ppf(1 - 0.025 / 6, 29) * se)


@pytest.mark.parametrize(
    "awkward",
    [
        lambda data: data.query("participant == 0"),
        lambda data: data.query("participant < 2"),
        lambda data: data.head(1),
        lambda data: data.assign(rating=50),
        lambda data: data.sample(frac=0.3, random_state=0),
        lambda data: data.assign(participant=range(len(data))),
    ],
    ids=["one person", "two people", "one answer", "all 50", "gaps", "one answer each"],
)
@pytest.mark.parametrize("study", [STUDY, GROUPS], ids=["alone", "beside another condition"])
def test_awkward_samples_get_a_report(awkward, study, tmp_path, monkeypatch):
    monkeypatch.setattr(Plot, "files", lambda *_, **__: [b"png"])  # awkward data matter in plotting, not in saving
    data = awkward(trials(np.full(8, 0.5), pace="odd"))
    results = fit(study, pd.concat([data, trials(np.full(5, 0.5), pace="even")]) if study is GROUPS else data)
    assert np.isfinite(results.comparison["score"]).all()
    assert "nan" not in summary(results) and opening(results)
    assert write_report(results, tmp_path).figures


def test_one_participant_is_judged_on_held_out_questions():
    results = fit(STUDY, FORK.predict(QUERIES, 0.5).mul(100).rename("rating").reset_index())
    assert results.comparison["verdict"].tolist() == ["best", "worse", "worse"] and results.population.empty
    assert results.weighted_fits["estimate"][0] == pytest.approx(0.5, abs=1e-6)
    assert "held-out questions" in summary(results)


def test_too_few_questions_get_no_verdict():
    results = fit(DATA / "kolvoort_2021.toml")
    assert set(results.comparison["verdict"]) == {"no verdict"} and results.comparison["low"].isna().all()
    assert "there is no verdict, since 6 distinct" in summary(results)


def test_the_methods_describe_only_parameters_that_are_free():
    assert "Free parameters" not in methods(fit(DATA / "examples/tables.toml", models=["naive_bayes", "causal_power"]))


def test_a_mean_of_one_answer_hardly_moves_the_weighted_fit():
    means = FORK.predict(QUERIES, 0.5).mul(100).rename("mean").reset_index().assign(n=60)
    means.loc[means["mean"].idxmax(), ["mean", "n"]] = 0, 1
    results = fit(STUDY, means)
    assert results.weighted_fits["estimate"][0] == pytest.approx(0.5, abs=0.015)
    assert results.group.loc["uncertainty", "p_h"] < 0.4
    assert results.population.empty and "cannot show which model individuals follow" in summary(results)
    assert np.divide(*item_weights(np.array([0.01, 0.04]), np.full(2, np.nan))) > 3


def test_mirror_images_are_one_question():
    data = read_judgments(DATA / "rehder_waldmann_2017.toml")
    questions = pd.Series(data.study.task.same_question(data.items), pd.MultiIndex.from_frame(data.items))
    assert questions.groupby("structure").nunique().tolist() == [11, 11]
    assert questions["common_cause", "X1 | Y=1, X2=0"] == questions["common_cause", "X2 | X1=0, Y=1"]


def test_the_gap_between_means_has_the_interval_of_a_bootstrap():
    results = fit(DATA / "meder_2009.toml", models=["three_structures", "naive_bayes"])
    table = results.predictions
    weights = item_weights(table["sem"].to_numpy(), table["n"].to_numpy())
    losses = [weights * (table["mean"] - table[model]) ** 2 for model in ("naive_bayes", "three_structures")]

    def gap(first, second, weight):
        return np.sqrt(first.sum() / weight.sum()) - np.sqrt(second.sum() / weight.sum())

    theirs = stats.bootstrap([*losses, weights], gap, paired=True, vectorized=False, n_resamples=2000, rng=0)
    assert results.comparison.loc[1, ["behind", "se"]].tolist() == pytest.approx(
        [gap(*losses, weights), theirs.standard_error], rel=0.08
    )


def test_a_study_with_an_intervention_leaves_the_samplers_out(read):
    network = '[networks.n]\ngraph = "U -> A, U -> B, A -| B"\nc = 0.3\nm = "free"\nb = 0.1'
    queries = ["B | do(A=1)", "B | A=1", "U | B=0, do(A=1)", "B | do(A=0)", "A | U=1"]
    answers = Network("U -> A, U -> B, A -| B", 0.3, 0.7, 0.1).predict(queries, 0.6).mul(100).rename("mean")
    results = fit(read(answers.to_csv(), networks=network))
    assert results.group.loc["uncertainty", ["p_h", "m"]].tolist() == pytest.approx([0.6, 0.7], abs=1e-4)
    assert sum("define no intervention" in note for note in results.notes) == 2


def test_the_opening_quotes_the_range_and_names_a_miss_where_it_is():
    data = trials(np.full(60, 0.6), way="10% lapses")
    results = fit(STUDY, data)
    row = results.population.set_index("parameter").loc["p_h"]
    assert row["range_low"] < 0.6 < row["range_high"]
    assert f"range of {row['range_low']:.2f} to {row['range_high']:.2f}" in summary(results)
    assert "misses" not in summary(results)
    data.loc[data["query"] == "Cough", "rating"] *= 0.4
    assert re.search(r"misses .* by [67] points .*by (29|3[01]). on the query “Cough”", opening(fit(STUDY, data))[-1])


def test_a_winner_that_is_only_a_simpler_model_is_said_to_be():
    results = fit(STUDY, trials(np.ones(30), way="no noise"), models=["uncertainty", "normative"])
    assert results.comparison.set_index("model")["collapsed_into"]["uncertainty"] == "normative"
    results = replace(results, comparison=results.comparison[::-1].assign(verdict=["best", "tied"], behind=[0, 1]))
    assert "Uncertainty-augmented (collapsed into Normative) is best. Tied with it: Normative." in summary(results)


def test_a_constant_that_leads_only_as_rated_is_said_to_and_no_parameter_is_quoted(read):
    rng = np.random.default_rng(0)
    tables = pd.DataFrame([(0, 4, 0, 4, 33), (2, 2, 2, 2, 45), (4, 0, 0, 4, 62)] * 200, columns=[*COUNTS, "rating"])
    tables["rating"] = rng.normal(tables["rating"], 15).clip(0, 100)
    results = fit(read(tables.rename_axis("participant").to_csv(), 'question = "structure"', ""))
    as_rated, second, miss = opening(results)
    assert as_rated.startswith("As rated: Constant is best.") and re.search(
        "Two structures is best.*Behind.*Constant", second
    )
    assert miss.startswith("Fit: Constant, the top-scoring model, misses") and "structure question on the table" in miss


def test_every_parameter_that_differs_is_named():
    answers = [FORK.predict(QUERIES, [0.4] * 20, null_base_rate=rate).to_numpy() for rate in (0.25, 0.75)]
    ratings = subjects.ratings(np.vstack(answers), "careful slider", np.random.default_rng(0))
    data = trials(np.zeros(40)).assign(rating=100 * ratings.ravel(), pace=lambda rows: rows["participant"] // 20)
    found = summary(fit(GROUPS.changed(["uncertainty"], parameters={"null_base_rate": "free"}), data))
    assert "null_base_rate differs in 1 of 1 pair(s)" in found and "p_h" not in found


def test_means_without_sems_say_that_the_fit_is_not_tested():
    assert "Fit: not tested." in summary(fit(STUDY, FORK.predict(QUERIES).mul(100).rename("mean").reset_index()))
