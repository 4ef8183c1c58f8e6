"""The verdict on trials and on means. benchmarks/calibration.py runs the long form of the first few checks."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis import Network, fit, load_study, read_judgments, write_report
from benchmarks import calibration, subjects
from workbench.fitting.means_verdict import item_weights
from workbench.fitting.population import distribution
from workbench.fitting.population.habits import Habits
from workbench.fitting.population.points import Points
from workbench.fitting.response import (
    LAPSE_RATES,
    NOISE_LEVELS,
    PREDICTIONS,
    SHAPES,
    ResponseModel,
    share_in_tens,
    steps_of,
)
from workbench.fitting.simulation import as_answers
from analysis import DATA
from workbench.report.summary import summary

STUDY = load_study(DATA / "examples/network.toml", ["normative", "uncertainty", "shrinkage"])
FORK = STUDY.networks["fork"].network()
QUERIES = FORK.queries()


def trials(p_h, seed=0, noise=0.1, first=0, **columns):
    """Uncertain reasoners with these values of Pr(H)."""
    predictions = FORK.predict(QUERIES, p_h).to_numpy()
    ratings = subjects.ratings(predictions, "clipped normal", 0.05, 100, np.random.default_rng(seed), noise)
    people = pd.DataFrame({"participant": first + np.arange(len(p_h))})
    return people.merge(pd.DataFrame({"query": QUERIES}), how="cross").assign(rating=100 * ratings.ravel(), **columns)


@pytest.mark.parametrize("name", ["network, taught", "table", "table, strength"])
def test_the_true_model_is_seldom_called_worse(name):
    models = calibration.design(name).predictors
    found = [calibration.true_models_verdict(name, model, 40, run) for model in models for run in range(7)]
    assert found.count("worse") <= 0.05 * len(found) and found.count("best") > 0.5 * len(found)
    found = [calibration.verdict_from_means(name, model, run) for model in models for run in range(7)]
    assert found.count("worse") <= 0.05 * len(found)


def test_many_normative_people_and_fork_like_people():
    assert "worse" not in [calibration.true_models_verdict("network, taught", "normative", 500, run) for run in (1, 5)]
    assert [calibration.fork_like_verdict(run) for run in (0, 3)] == ["best"] * 2


def test_intervals_cover_and_contrasts_keep_quiet():
    errors, covers = np.transpose([calibration.p_h_error("network, taught", 40, subjects.NOISES, r) for r in range(42)])
    assert abs(errors.mean()) < 0.02 and covers.mean() >= 0.85
    for within in (False, True):
        assert sum(map(partial(calibration.false_alarm, "network, taught", 40, within), range(28))) <= 4


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("clipped normal", stats.norm(0.7, 0.2)),
        ("clipped t", stats.t(4, 0.7, 0.16)),
        ("truncated normal", stats.truncnorm(-3.5, 1.5, 0.7, 0.2)),
        ("beta", stats.beta(0.7 * 5.75, 0.3 * 5.75)),
    ],
)
def test_noise_shapes_match_scipy(shape, expected):
    ratings = np.linspace(0.01, 0.99, 9)
    assert SHAPES[shape](ratings, 0.7, 0.2) == pytest.approx(expected.cdf(ratings))


@given(st.sampled_from(list(SHAPES)), st.sampled_from([2, 7, 20]), st.integers(0, 512), st.integers(0, 9))
def test_draws_follow_the_probabilities_that_the_fit_uses(shape, steps, position, level):
    response, rng = ResponseModel(shape, steps), np.random.default_rng(0)
    drawn = response.draw(np.full(20_000, PREDICTIONS[position]), NOISE_LEVELS[level], 0.1, rng)
    expected = 0.9 * response.attentive[:, level, position] + 0.1 * response.lapses_to
    assert np.bincount(np.rint(drawn * steps).astype(int), minlength=steps + 1) / 20_000 == pytest.approx(
        expected, abs=0.015
    )


@pytest.mark.parametrize("steps", [1, 7, 20])
def test_the_matrix_products_equal_a_loop_over_trials(steps):
    rng = np.random.default_rng(0)
    ratings = np.where(rng.random((5, 6)) < 0.2, np.nan, rng.integers(steps + 1, size=(5, 6)) / steps)
    grid, habits = rng.integers(513, size=(6, 3)), Habits.first(5, True)
    found = as_answers(ratings, (0, steps)).likelihoods(habits, grid, np.full(3, 1 / 3), np.float64)
    response, rates = ResponseModel(habits.shapes[0], steps), LAPSE_RATES[:, None, None]
    for person, row in enumerate(ratings):
        points = {item: round(rating * steps) for item, rating in enumerate(row) if not np.isnan(rating)}
        each = [
            (1 - rates) * response.attentive[p][:, grid[i]] + rates * response.lapses_to[p] for i, p in points.items()
        ]
        assert found.by_point[person] * np.exp(found.peak[person]) == pytest.approx(
            np.prod(each, 0).mean((0, 1)), rel=1e-9
        )


def test_the_first_order_score_is_near_leaving_each_person_out():
    points = Points.spread_evenly(calibration.design("network, taught").predictors["uncertainty"])
    seen = np.random.default_rng(0).normal(0.7, 0.2, (40, 1))
    likelihoods = stats.norm.pdf(seen, points.shares[:, 0].clip(0, 1), 0.1)
    whole = distribution.fit_distribution(likelihoods, points, distribution.first_settings(points), True)
    others = [
        distribution.fit_distribution(np.delete(likelihoods, i, 0), points, whole.settings, True) for i in range(40)
    ]
    exact = sum(np.log(own @ found.weights) for own, found in zip(likelihoods, others, strict=True))
    assert whole.log_likelihood.sum() - exact > 1 and whole.held_out.sum() == pytest.approx(exact, abs=0.4)


def test_the_population_and_the_winners_shortcoming():
    p_h = np.random.default_rng(1).normal(0.6, 0.12, 80).clip(0, 1)
    results = fit(STUDY, trials(p_h), resamples=0)
    assert results.comparison[["model", "verdict"]].to_numpy()[[0, 2]].tolist() == [
        ["uncertainty", "best"],
        ["normative", "worse"],
    ]
    found = results.population.set_index("parameter").loc["p_h"]
    assert [found["mean"], found["sd"]] == pytest.approx([p_h.mean(), p_h.std()], abs=0.03)
    # Sampling people, measuring each to about .07, and the allowance for the noise's shape.
    se = np.hypot(np.hypot(p_h.std(), 0.07) / 80**0.5, 0.015)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.99 * se, rel=0.15)
    assert "fails to explain “Markov violation”" in summary(fit(STUDY, trials(p_h), models=["shrinkage"], resamples=0))


def test_a_simpler_model_that_ties_is_said_to():
    results = fit(STUDY, trials(np.full(12, 0.93), noise=0.15), resamples=0)
    assert results.best != "normative" and "Normative ties with fewer parameters" in summary(results)


def test_pairing_narrows_a_contrast(tmp_path):
    p_h, study = np.linspace(0.2, 0.8, 30), STUDY.changed(columns={"condition": "pace"})
    found = {}
    for first in (0, 100):
        data = pd.concat([trials(p_h, 0, 0.05, pace="fast"), trials(p_h + 0.08, 1, 0.05, first, pace="slow")])
        results = fit(study, data, resamples=0)
        found[first] = results.contrasts.set_index("parameter").loc["p_h"]
    assert found[0][["first", "second", "paired"]].tolist() == ["fast", "slow", 30] and found[100]["paired"] == 0
    assert found[0]["difference"] == pytest.approx(0.08, abs=0.03)
    assert found[100]["low"] < 0 < found[0]["low"]
    assert "Condition: slow" in write_report(results, tmp_path).shown["best_model_2"].caption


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
def test_awkward_samples_get_a_verdict_and_a_report(awkward, tmp_path):
    results = fit(STUDY, data := awkward(trials(np.full(8, 0.5))), resamples=10)
    assert np.isfinite(results.comparison["score"]).all() and results.comparison["verdict"].eq("best").sum() == 1
    assert data["participant"].nunique() > 1 or "worse" not in set(results.comparison["verdict"])
    assert results.population["sd"].isna().all() == data["participant"].is_unique == bool(results.notes)
    assert "nan" not in summary(results)
    assert write_report(results, tmp_path).figures


def test_someone_who_always_answers_50_does_not_move_the_mean():
    data = trials(np.full(15, 0.8))
    idle = data.query("participant < 3").assign(rating=50, participant=lambda rows: rows["participant"] + 100)
    means = [
        fit(STUDY, rows, models="uncertainty", resamples=0).population["mean"][0]
        for rows in (data, pd.concat([data, idle]))
    ]
    assert means[1] == pytest.approx(means[0], abs=0.015)


def test_a_preference_for_tens_is_measured_and_modelled():
    rng = np.random.default_rng(0)
    level = np.abs(NOISE_LEVELS - 0.17).argmin()
    ratings = rng.normal(0.5, NOISE_LEVELS[level], 200_000).clip(0, 1)
    points = np.rint(20 * np.where(rng.random(len(ratings)) < 0.4, ratings.round(1), ratings)).astype(int)
    assert (share_in_tens(points, 20), share_in_tens(np.rint(20 * ratings).astype(int), 20)) == (0.4, 0)
    expected = ResponseModel("clipped normal", 20, 0.4).attentive[:, level, 256]
    assert np.bincount(points) / len(points) == pytest.approx(expected, abs=0.003)


def test_a_coarse_scale_has_a_bin_for_each_point():
    assert [steps_of(np.array([0, 3 / 6]), (1, 7)), steps_of(np.array([0.1, 0.7]), (0, 100))] == [6, 10]
    assert steps_of(np.array([0.13, 0.5]), (0, 7)) == 20
    assert [steps_of(np.array(ratings), (0, 1)) for ratings in ([0.0, 1.0], [0.0, 0.37])] == [1, 20]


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
    assert len(results.notes) == 2 and "define no intervention" in results.notes[0]
