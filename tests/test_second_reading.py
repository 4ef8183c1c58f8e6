"""The curve, the range and the checks, each against an answer that is worked out another way."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats import multivariate
from test_verdict import FORK, GROUPS, QUERIES, STUDY, trials

from analysis import DATA, Network, fit, structure_induction, summary
from benchmarks import experiments
from workbench.fitting import least_squares, population
from workbench.fitting.bends import rising_cubic
from workbench.fitting.checks import sign_flip_p
from workbench.fitting.contrasts import BothReadings, parameter_contrasts
from workbench.fitting.influence import Estimates

P_H = np.random.default_rng(0).normal(0.6, 0.1, 60)


@pytest.fixture(scope="module")
def sixty():
    return fit(STUDY, trials(P_H))


@given(st.lists(st.floats(0, 1), min_size=12, max_size=12))
def test_the_curve_never_falls(means):
    fitted = rising_cubic(np.linspace(0.2, 0.9, 12), np.array(means), np.ones(12))
    assert np.diff(fitted).min() > -1e-9 and fitted.mean() == pytest.approx(np.mean(means))


@pytest.mark.parametrize("bend", [lambda x: x + 0.1, lambda x: x**2, lambda x: 0.5 + 3 * (x - 0.5) ** 3 + 0.3 * x])
def test_a_curve_that_rises_anyway_is_numpys(bend):
    x = np.linspace(0.2, 0.9, 15)
    weights = np.arange(1.0, 16)
    means = bend(x) + 0.002 * np.cos(np.arange(15) * 3)
    expected = np.polyval(np.polyfit(x, means, 3, w=np.sqrt(weights)), x)
    assert rising_cubic(x, means, weights) == pytest.approx(expected)


@pytest.mark.parametrize("way", ["log odds times 1.4", "everyone 10 points high", "middle answers left blank"])
def test_a_shared_habit_does_not_rule_out_the_true_model(way):
    assert "worse" not in [experiments.verdicts("fork", "normative", 200, way, run)[0] for run in range(2)]


def test_the_second_estimate_is_least_squares_and_its_error_a_jackknifes(sixty):
    ratings = sixty.data.ratings.to_numpy()

    def estimate(means):
        def squared_error(p_h):
            predictions = FORK.predict(sixty.data.items["query"], p_h).to_numpy()
            return np.sum((means - np.polyval(np.polyfit(predictions, means, 3), predictions)) ** 2)

        return optimize.minimize_scalar(squared_error, bounds=(0.05, 1), options={"xatol": 1e-7}).x

    row = sixty.population.set_index("parameter").loc["p_h"]
    assert row["mean_pulled"] == pytest.approx(estimate(ratings.mean(axis=0)), abs=1e-3)
    jackknife = np.sqrt(59 * np.var([estimate(np.delete(ratings, person, 0).mean(axis=0)) for person in range(60)]))
    assert (row["mean_pulled"] - row["low_pulled"]) / stats.t.ppf(0.975, 59) == pytest.approx(jackknife, rel=0.15)
    bias = estimate(sixty.expected["uncertainty"].to_numpy()) - row["mean"]
    assert bias > 0.01
    assert row["range_low"] == pytest.approx(min(row["low"], row["low_pulled"] - bias), abs=1e-3)
    assert row["range_high"] == max(row["high"], row["high_pulled"])


@pytest.mark.parametrize("way", ["log odds times 1.4", "middle answers left blank"])
def test_the_range_of_a_large_study_covers_under_a_habit_that_raises_both_estimates(way):
    assert sum(experiments.p_h_estimate("fork", 500, way, run)["range covers"] for run in range(6)) >= 4


def test_misfit_is_hotellings_test_and_the_ceiling_is_the_sampling_error(sixty):
    best = sixty.absolute_fit.iloc[0]
    ratings = sixty.data.ratings
    assert best["p"] == pytest.approx(multivariate.test_mvmean(ratings, sixty.expected["uncertainty"].values).pvalue)
    assert best["ceiling_rmse"] == pytest.approx(np.sqrt(np.mean(stats.sem(ratings) ** 2)))


def test_with_few_people_and_gaps_misfit_is_a_permutation_tests():
    rng = np.random.default_rng(0)
    residuals = rng.normal(0.03, 0.1, (20, 30)) + rng.normal(0, 0.05, (20, 1))
    residuals[rng.random(residuals.shape) < 0.2] = np.nan
    scaled = np.nan_to_num(residuals) / np.sqrt(np.nansum(residuals**2, axis=0))
    flipped = ((rng.choice([-1, 1], (20_000, 20)) @ scaled) ** 2).sum(axis=1)
    assert sign_flip_p(residuals) == pytest.approx(np.mean(flipped >= (scaled.sum(axis=0) ** 2).sum()), abs=0.02)


def test_means_are_scored_on_questions_that_were_held_out_with_a_jackknifes_error():
    means = pd.read_csv(DATA / "causal_strength_means.csv").query("study.str.startswith('Buehner')")
    results = fit(
        experiments.design("strength").study.changed(["constant"], items={}), means.drop(columns="n", errors="ignore")
    )
    y = means["mean"].to_numpy() / 100
    assert len(y) == results.comparison["questions"].item()
    without_each = (y.sum() - y) / (len(y) - 1)
    assert results.comparison["held_out_rmse"].item() == pytest.approx(np.sqrt(np.mean((y - without_each) ** 2)), 1e-4)
    interval = results.weighted_fits[["low", "high"]].iloc[0].tolist()
    assert interval == pytest.approx(stats.ttest_1samp(y, 0).confidence_interval(), abs=1e-4)


def test_an_effect_in_means_has_the_error_that_their_sems_imply():
    means = FORK.predict(QUERIES, 0.5).mul(100).rename("mean").reset_index().assign(sem=2, n=40)
    row = fit(STUDY, means).effects.set_index("effect").loc["Markov violation, given present"]
    # Half of the sum of two differences: four means, each with the weight 1/2.
    assert row["high"] - row["observed"] == pytest.approx(stats.t.ppf(0.975, 39) * 0.02)


def test_misfit_of_means_is_bonferronis_test_of_the_worst_one():
    means = FORK.predict(QUERIES).mul(100).rename("mean").reset_index().assign(sem=2.0, n=40)
    means.loc[0, "mean"] += 7
    study = STUDY.changed(["normative"])
    assert fit(study, means).absolute_fit["p"].item() == pytest.approx(len(means) * 2 * stats.t.sf(3.5, 39))
    assert fit(study, means.drop(columns="n")).absolute_fit["p"].item() == pytest.approx(
        len(means) * 2 * stats.norm.sf(3.5)
    )


def estimates(value, se, first_id):
    people = pd.RangeIndex(first_id, first_id + 30)
    return Estimates(pd.Series({"p": value}), people, np.resize([1, -1], (30, 1)) * se / np.sqrt(30), np.zeros(1))


@pytest.mark.parametrize(("second", "expected"), [(0.3, "differs"), (-0.3, "as rated only"), (np.nan, "as rated only")])
def test_a_parameter_differs_only_if_both_readings_agree(second, expected):
    zero = estimates(0, 0.03, 0)
    other = BothReadings(estimates(0.3, 0.04, 30), estimates(second, 0.04, 30))
    assert parameter_contrasts({"a": {"m": BothReadings(zero, zero)}, "b": {"m": other}})["verdict"].item() == expected


def test_contrasts_of_parameters_allow_for_the_number_of_pairs():
    groups = {name: {"m": BothReadings(*[estimates(0, 0.1, 30 * i)] * 2)} for i, name in enumerate("abcd")}
    assert parameter_contrasts(groups)["high"].tolist() == pytest.approx(
        [stats.t.ppf(1 - 0.025 / 6, 29) * 0.02**0.5] * 6
    )


def test_one_effect_without_the_cause_rules_out_m2():
    assert structure_induction([[20, 0, 1, 19], [20, 0, 0, 20]])["p_m2"].round(1).tolist() == [0, 1]


def test_a_single_answer_hides_no_difference():
    high = trials(P_H[:20], pace="high").assign(rating=lambda rows: rows["rating"] / 2 + 50)
    low = trials(P_H[:20], 1, first=100, pace="low").query("query != 'Flu' or participant == 100")
    row = fit(GROUPS.changed(["normative"]), pd.concat([high, low])).rating_contrasts.iloc[0]
    assert row["verdict"] == "differs" and row["high"] < 0


def test_two_small_unanimous_groups_do_not_differ():
    assert "differs" not in [experiments.sparse_yes_or_no(run) for run in range(20)]


def test_a_pull_that_a_parameter_can_undo_is_blank(sixty):
    for results in (sixty, fit(DATA / "kolvoort_2022_readings.toml", models=["uncertainty", "shrinkage"])):
        weights = results.comparison.set_index("model")["pull_weight"]
        assert np.isnan(weights["shrinkage"]) and 0.5 < weights["uncertainty"] <= 1


def test_a_search_that_is_cut_short_is_reported(monkeypatch, sixty):
    assert sixty.comparison["converged"].all() and sixty.group_fits["converged"].all() and not sixty.notes
    monkeypatch.setattr(population, "MAX_ROUNDS", 1)
    monkeypatch.setattr(least_squares, "_MAX_STEPS", 1)
    notes = fit(STUDY, trials(P_H), models=["uncertainty"]).notes
    assert [note.startswith("A search for Uncertainty-augmented did not converge") for note in notes] == [True, True]


def test_trust_means_nothing_where_there_are_no_links():
    free = {"fork": {"graph": "Cough <- Flu -> Fever", "c": "free", "m": "free", "b": "free"}}
    rng = np.random.default_rng(0)
    groups = []
    for name, m in {"linked": 0.8, "unlinked": 0}.items():
        answers = Network("Cough <- Flu -> Fever", 0.7, m, 0.2).predict(QUERIES).rename("rating").reset_index()
        rows = pd.DataFrame({"participant": range(12)}).merge(answers, how="cross")
        groups.append(rows.assign(pace=name, rating=rng.normal(100 * rows["rating"], 2).clip(0, 100)))
    results = fit(GROUPS.changed(["normative", "uncertainty", "constant"], networks=free), pd.concat(groups))
    p_h = results.population.query("parameter == 'p_h'").set_index("condition")
    assert p_h["moot_because"].to_dict() == {"linked": "", "unlinked": "m is near 0"}
    assert results.contrasts.query("parameter == 'p_h'")["verdict"].item() == "no verdict"
    assert results.comparison.query("model == 'uncertainty'")["collapsed_into"].tolist() == ["normative"] * 2
    assert "p_h" not in summary(results) and "m differs" in summary(results)


def test_the_curve_does_not_magnify_rounding_errors():
    means = np.linspace(0.2, 0.8, 12)
    assert rising_cubic(0.5 + 1e-15 * np.arange(12), means, np.ones(12)) == pytest.approx(np.full(12, 0.5))
