"""The mixed model, against plain quadrature in one dimension that shares none of its code."""

import numpy as np
import pytest
from scipy import optimize, stats

from analysis import DATA, Network, Plan
from workbench.fitting.population import add_pull, fit_population

PLAN = Plan(DATA / "examples/network.toml")
FORK = Network("Cough <- Flu -> Fever", 0.5, 2 / 3, 0.25)
EDGES = np.linspace(0, 1, 401)
P_H = np.array([0, *(EDGES[1:] + EDGES[:-1]) / 2, 1])
PREDICTIONS = FORK.predict(PLAN.items["query"], P_H).to_numpy()


def people(count, centre=0.8, seed=0):
    """Some sit on the bound, their noise differs, and a tenth of their answers are missing."""
    rng = np.random.default_rng(seed)
    truth = FORK.predict(PLAN.items["query"], rng.normal(centre, 0.2, count).clip(0, 1)).to_numpy()
    ratings = rng.normal(truth, 0.1 * rng.lognormal(0, 0.5, (count, 1)))
    return np.where(rng.random(ratings.shape) < 0.1, np.nan, ratings)


class Quadrature:
    """The censored normal as masses on 400 bins and both bounds; the variance integrated out as Student's t."""

    def __init__(self, ratings):
        answered = ~np.isnan(ratings)
        variance = np.nansum((ratings - np.nanmean(ratings, 0)) ** 2) / (answered.sum() - ratings.shape[1]) / 2
        self.likelihood = np.empty((len(ratings), len(P_H)))
        for person, (row, seen) in enumerate(zip(ratings, answered, strict=True)):
            t = stats.multivariate_t(np.zeros(seen.sum()), variance, df=2)
            self.likelihood[person] = t.pdf(row[seen] - PREDICTIONS[:, seen]) / t.pdf(np.zeros(seen.sum()))

    @staticmethod
    def masses(settings):
        return np.diff([0, *stats.norm.cdf(EDGES, settings[0], np.exp(settings[1])), 1])

    def logs(self, settings):
        return np.log(self.likelihood @ self.masses(settings))

    def loss(self, settings, used=slice(None)):
        return -self.logs(settings)[used].sum() - stats.norm.logpdf(settings, [0.5, np.log(0.15)], [0.7, 1]).sum()

    def best(self, used=slice(None), start=(0.5, -1.5)):
        return optimize.minimize(self.loss, start, args=(used,)).x


@pytest.mark.parametrize("seed", range(3))
def test_estimates_and_scores_match_quadrature_and_true_refits(seed):
    ratings = people(40, seed=seed)
    ours, exact = fit_population(PLAN.design.predictors["uncertainty"], ratings), Quadrature(ratings)
    best = exact.best()
    mean = exact.masses(best) @ P_H
    assert ours.mean[0] == pytest.approx(mean, abs=0.002)
    assert ours.sd[0] == pytest.approx(np.sqrt(exact.masses(best) @ (P_H - mean) ** 2), abs=0.004)
    assert ours.expected == pytest.approx(exact.masses(best) @ PREDICTIONS, abs=0.001)
    assert ours.scores + ours.optimism == pytest.approx(exact.logs(best), abs=0.05)
    refits = [exact.best(np.arange(40) != person, best) for person in range(40)]
    held_out = sum(exact.logs(settings)[person] for person, settings in enumerate(refits))
    assert exact.logs(best).sum() - held_out > 1.2 and ours.scores.sum() == pytest.approx(held_out, abs=0.5)
    jackknife = np.sqrt(39 * np.var([exact.masses(settings) @ P_H for settings in refits]))
    assert 0.92 * jackknife < ours.se[0] < 1.15 * jackknife


def test_a_large_sample_is_fitted_whole():
    ratings = people(3000, 0.6)
    ours, exact = fit_population(PLAN.design.predictors["uncertainty"], ratings), Quadrature(ratings)
    assert ours.mean[0] == pytest.approx(exact.masses(exact.best()) @ P_H, abs=0.001)
    assert (ours.scores + ours.optimism).sum() == pytest.approx(exact.logs(exact.best()).sum(), abs=1)


def test_identical_people_get_the_model_based_interval():
    # The sandwich variance is 0 here, though 20 copies of one noisy row do not pin Pr(H) down.
    ratings = np.repeat(np.nan_to_num(people(1, 0.5), nan=0.5), 20, axis=0)
    assert fit_population(PLAN.design.predictors["uncertainty"], ratings).se[0] > 0.005


def test_with_one_answer_each_the_fit_is_least_squares():
    rng, predictor = np.random.default_rng(0), PLAN.design.predictors["shrinkage"]
    x, item = FORK.predict(PLAN.items["query"]).to_numpy() - 0.5, np.arange(540) % 27
    y = 0.6 * x[item] + 0.1 * (rng.exponential(size=540) - 1) * np.sign(x[item])  # skewed, so a median would differ
    ratings = np.where(item[:, None] == np.arange(27), 0.5 + y[:, None], np.nan)
    assert fit_population(predictor, ratings).mean[0] == pytest.approx(y @ x[item] / (x[item] @ x[item]), abs=0.02)


def test_the_normative_model_with_a_pull_is_shrinkage():
    ratings, predictors = people(40, 0.5), PLAN.design.predictors
    pulled = add_pull(fit_population(predictors["normative"], ratings), ratings)
    shrunk = fit_population(predictors["shrinkage"], ratings)
    assert pulled.scores.sum() == pytest.approx(shrunk.scores.sum(), abs=0.2)
    assert [*pulled.mean, *pulled.se] == pytest.approx([*shrunk.mean, *shrunk.se], abs=0.002)


def test_people_who_are_far_from_normal_get_the_sandwich_interval():
    truth = FORK.predict(PLAN.items["query"], np.repeat([0, 0.15, 1], [40, 14, 6])).to_numpy()
    ratings = np.random.default_rng(1).normal(truth, 0.05)
    exact = Quadrature(ratings)
    best = exact.best()
    hessian = optimize.approx_fprime(best, lambda at: optimize.approx_fprime(at, exact.loss, 1e-5), 1e-4)
    gradients = optimize.approx_fprime(best, exact.logs)
    slope = optimize.approx_fprime(best, lambda at: exact.masses(at) @ P_H)
    direction = np.linalg.solve(hessian, slope)
    sandwich = np.linalg.norm((gradients - gradients.mean(axis=0)) @ direction)
    assert sandwich > 1.1 * np.sqrt(slope @ direction)
    assert fit_population(PLAN.design.predictors["uncertainty"], ratings).se[0] == pytest.approx(sandwich, rel=0.07)
