import numpy as np
import pandas as pd
import pytest
from conftest import CHAIN
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from test_network import PAPER

from analysis import DATA, InputError, Network, Plan, fit, load_study, read_judgments, structure_induction
from analysis.rivals import NETWORK_MODELS as MODELS
from benchmarks import peers, workloads
from workbench.fitting.least_squares import Search
from workbench.fitting.predictor import build_predictor

QUERIES = PAPER["chain"].queries()
FREE = '[networks.n]\ngraph = "X1 -> Y <- X2"\nc = "free"\nm = "free"\nb = "free"'
TWO = 'models = ["normative", "uncertainty"]'


def ratings(**people):
    """A long file from each person's Series of probabilities by query."""
    table = pd.concat(people, names=["participant", "query"]).mul(100).rename("rating")
    return table.reset_index().to_csv(index=False)


@pytest.fixture(scope="module")
def kolvoort():
    return fit(DATA / "kolvoort_2022.toml")


def test_the_papers_fit(kolvoort):
    group = kolvoort.group
    assert round(group.loc["uncertainty", "p_h"], 2) == 0.59
    # The values that came with the digitised data, from another program.
    assert group["rmse"].tolist() == pytest.approx([0.1137, 0.0505], abs=1e-4)
    assert group["r"].tolist() == pytest.approx([0.903, 0.940], abs=5e-4)
    assert group.loc["uncertainty", "cv_structure_rmse"] == pytest.approx(0.0513, abs=1e-4)


def test_bic_is_the_normal_likelihood(kolvoort):
    table = kolvoort.predictions
    for model, parameters in (("normative", 1), ("uncertainty", 2)):
        errors = table["mean"] - table[model]
        likelihood = stats.norm.logpdf(errors, scale=np.sqrt(np.mean(errors**2))).sum()
        assert kolvoort.group.loc[model, "bic"] == pytest.approx(parameters * np.log(81) - 2 * likelihood)


def test_cross_validation_matches_the_closed_form_for_shrinkage():
    results = fit(DATA / "kolvoort_2022_readings.toml")
    x, y = results.predictions["normative"] - 0.5, results.predictions["mean"] - 0.5
    without_each = (x @ y - x * y) / (x @ x - x * x)
    search = Search(build_predictor(results.data.study, results.data.items, MODELS["shrinkage"]))
    unseen, _ = search.held_out(results.predictions["mean"].to_numpy(), np.arange(31))
    assert unseen - 0.5 == pytest.approx((without_each * x).to_numpy(), abs=1e-6)


def test_a_held_out_answer_does_not_leak_into_its_prediction(read):
    def held_out_prediction(answer):
        # Only the first answer says anything about c.
        data = read(ratings(a=pd.Series({"X1": answer, "Y | X1=0, X2=0": 0.2})), networks=FREE)
        search = Search(build_predictor(data.study, data.items, MODELS["normative"]))
        return search.held_out(data.means["mean"].to_numpy(), np.arange(2))[0][0]

    assert held_out_prediction(0.3) == held_out_prediction(0.8)


def test_no_worse_than_scipy_from_many_starts(tmp_path):
    data = read_judgments(workloads.collider_study(tmp_path, 10, True, 'models = ["uncertainty"]'))
    theirs = peers.scipy_collider_fits(list(map(peers.question, data.items["query"])), data.ratings.to_numpy())
    ours = fit(data, resamples=0).participant_fits
    assert (ours["rmse"] <= theirs + 1e-8).all()
    first = ours.iloc[0]
    predicted = Network("X1 -> Y <- X2", first["c"], first["m"], first["b"]).predict(data.items["query"], first["p_h"])
    assert first["rmse"] == pytest.approx(np.sqrt(np.mean((predicted.to_numpy() - data.ratings.iloc[0]) ** 2)))


def test_the_sampler_fit_is_no_worse_than_differential_evolution(tmp_path):
    data = read_judgments(workloads.collider_study(tmp_path, 3, True))
    predictor, answers = build_predictor(data.study, data.items, MODELS["mutation_sampler"]), data.ratings.to_numpy()
    for values, row in zip(Search(predictor)(answers).values, answers, strict=True):
        theirs = optimize.differential_evolution(
            lambda x, row=row: ((predictor(x.T) - row) ** 2).sum(1),
            list(zip(predictor.low, predictor.high, strict=True)),
            vectorized=True,
            updating="deferred",
            polish=False,
            tol=1e-6,
            seed=0,
        )
        assert ((predictor(values[None]) - row) ** 2).sum() <= theirs.fun + 1e-5


@pytest.mark.parametrize("model", ["uncertainty", "shrinkage", "mutation_sampler", "bayesian_mutation_sampler"])
def test_noiseless_answers_give_back_their_parameters(read, model):
    truth = {"p_h": 0.7, "weight": 0.6, "chain_length": 6.4, "beta": 0.5}
    own = {p.name: truth[p.name] for p in MODELS[model].parameters if p.name in truth}
    answers = Network("X1 -> Y <- X2", 0.4, 0.7, 0.15).predict(QUERIES, model=model, **own)
    fits = fit(read(ratings(a=answers), f'models = ["{model}"]', FREE)).participant_fits
    assert fits.iloc[0][[*own, "c", "m", "b"]].tolist() == pytest.approx([*own.values(), 0.4, 0.7, 0.15], abs=2e-3)


@given(st.floats(0, 1))
def test_any_p_h_is_recovered(p_h):
    plan = Plan(load_study(DATA / "kolvoort_2022.toml"))
    predictor = build_predictor(plan.study, plan.items, MODELS["uncertainty"])
    assert Search(predictor)(predictor(np.array([[p_h]]))).values.item() == pytest.approx(p_h, abs=1e-6)


def test_awkward_participants(read):
    chain = PAPER["chain"]
    people = {
        "fifty": pd.Series(0.5, QUERIES),
        "normative": chain.predict(QUERIES),
        "gaps": chain.predict(QUERIES[::2], 0.4),
        "marginals": chain.predict(["Y", "X1", "X2"]),
        "once": chain.predict(["X2 | Y=1"], 0.2),
    }
    results = fit(read(ratings(**people), 'models = ["normative", "uncertainty", "shrinkage"]'), resamples=30)
    fits = results.participant_fits.query("model == 'uncertainty'").set_index("participant")
    assert np.isfinite(results.participant_fits["bic"]).all()
    assert fits["best_model"].to_dict() == {
        "fifty": "uncertainty = shrinkage",
        "gaps": "uncertainty",
        "marginals": "normative = uncertainty = shrinkage",
        "normative": "normative",
        "once": "too few answers",
    }
    assert fits.loc["gaps", ["p_h", "n"]].tolist() == pytest.approx([0.4, 14])
    assert fits.loc[["fifty", "normative", "gaps"], "at_bound"].tolist() == ["p_h", "p_h", ""]
    assert fits.loc["marginals", "unidentified"] == "p_h" and np.isnan(fits.loc["marginals", "p_h"])


def test_parameters_that_trade_off_are_flagged(read):
    # With one cause present, only m + b - mb shows.
    answers = pd.Series({"Y | X1=1, X2=0": 0.7, "Y | X1=0, X2=1": 0.6, "X1": 0.4})
    assert fit(read(ratings(a=answers), 'models = ["normative"]', FREE)).group_fits["unidentified"].item() == "m, b"


def test_an_impossible_condition_drops_only_the_models_that_cannot_answer(read):
    answers = pd.Series({"X2 | X1=0, Y=1": 0.5, "X2 | Y=1": 0.9, "Y | X1=0": 0.0})
    results = fit(read(ratings(a=answers), TWO, CHAIN.replace("0.25", "0")))
    assert "normative model was left out" in results.notes[0]
    assert results.group_fits[["model", "at_bound"]].to_numpy().tolist() == [["uncertainty", "p_h"]]
    with pytest.raises(InputError, match="No model can be fitted"):
        fit(read(ratings(a=answers), 'models = ["normative"]', CHAIN.replace("0.25", "0")))


def test_the_bootstrap_is_seeded_and_agrees_with_scipy(read):
    weights = np.random.default_rng(0).uniform(0.2, 0.9, 30)
    people = {f"p{i}": PAPER["chain"].predict(QUERIES, model="shrinkage", weight=w) for i, w in enumerate(weights)}
    data = read(ratings(**people), 'models = ["shrinkage"]')
    ours = fit(data, resamples=2000).intervals
    theirs = stats.bootstrap([weights], np.mean, method="percentile", rng=0).confidence_interval
    assert ours.loc[0, ["low", "high"]].tolist() == pytest.approx(theirs, abs=0.008)
    assert ours["quantity"].tolist() == ["weight"] and fit(data).intervals.empty
    assert ours.equals(fit(data, resamples=2000).intervals)
    assert not ours.equals(fit(data, resamples=2000, seed=1).intervals)


def test_the_count_at_the_groups_estimate(read):
    people = {name: PAPER["chain"].predict(QUERIES, p_h) for name, p_h in zip("abcd", (0.4, 0.5, 0.6, 1), strict=True)}
    counts = fit(read(ratings(**people), TWO), resamples=0).at_group_estimates
    assert counts.to_numpy().tolist() == [["uncertainty", "normative", 3, 0, 1]]


def test_conditions_are_fitted_apart(read):
    files = {
        f"{name}.csv": PAPER["chain"]
        .predict(QUERIES, p_h)
        .mul(100)
        .rename("rating")
        .reset_index()
        .assign(pace=name)
        .to_csv()
        for name, p_h in (("fast", 0.3), ("slow", 0.8))
    }
    results = fit(read(files, TWO + '\n[columns]\ncondition = "pace"'))
    assert results.group["p_h"].dropna().to_dict() == pytest.approx(
        {("fast", "uncertainty"): 0.3, ("slow", "uncertainty"): 0.8}
    )


def test_2x2_models_are_structure_induction_under_their_priors():
    table = fit(DATA / "meder_2009.toml").predictions
    for model, prior in (
        ("causal_power", (0, 1, 0)),
        ("two_structures", (0.5, 0.5, 0)),
        ("three_structures", (1 / 3,) * 3),
    ):
        values = structure_induction(table, prior)
        assert table[model].tolist() == pytest.approx([values.loc[i, q] for i, q in table["question"].items()])


def test_a_free_structure_prior_is_recovered(read):
    tables = pd.read_csv(DATA / "meder_2009_means.csv").query("question == 'diagnostic'").drop(columns="mean")
    content = tables.assign(rating=100 * structure_induction(tables, (0.6, 0.3, 0.1))["diagnostic"]).to_csv()
    free = fit(read(content, 'structure_prior = "free"', "")).group.loc["three_structures"]
    assert free[["prior_m0", "m2_given_link"]].tolist() == pytest.approx([0.6, 0.25], abs=1e-4)
    assert fit(read(content, "structure_prior = [0.6, 0.3, 0.1]", "")).group.loc["three_structures", "rmse"] < 1e-9
    assert "three_structures model was left out" in fit(read(content, "structure_prior = [0, 0, 1]", "")).notes[0]
