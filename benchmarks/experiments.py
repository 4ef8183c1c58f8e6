"""Single simulated experiments whose truth is known. calibration.py repeats and counts them."""

import os
from dataclasses import replace
from functools import cache
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from analysis import DATA, Parameter, Plan, fit, read_judgments
from analysis.models.interface import Array, Model
from analysis.rivals.baselines import SHRINKAGE, shrinkage
from benchmarks import subjects
from workbench.fitting.bends import second_estimates
from workbench.fitting.checks import absolute_fit, misses
from workbench.fitting.contrasts import BothReadings, parameter_contrasts, rating_contrasts
from workbench.fitting.means import judge_means
from workbench.fitting.people import for_contrasts, population_table, read_all
from workbench.fitting.population import fit_population
from workbench.fitting.verdict import BEST, WORSE, judge_people
from workbench.planning.power import Power
from workbench.reading.study import study_from

SEED = os.environ.get("SEED", "11")
TAUGHT, COLLIDER, FREE, MEDER, STRENGTH = "fork", "collider", "fork, free", "diagnosis", "strength"
_NETWORKS = {
    TAUGHT: ("common_cause", {"graph": "X1 <- Y -> X2", "c": 0.5, "m": 0.67, "b": 0.2}),
    COLLIDER: ("common_effect", {"graph": "X1 -> Y <- X2", "c": 0.32, "m": 0.83, "b": 0.12}),
    FREE: ("common_cause", {"graph": "X1 <- Y -> X2", "c": "free", "m": "free", "b": "free"}),
}


@cache
def design(name: str, **options: Any) -> Plan:
    """20 of Rehder & Waldmann's queries, Meder et al.'s Experiment 1, or 20 of Buehner et al.'s tables."""
    keys: dict[str, Any] = {"scale": [0, 100], "source": "simulated", "title": name}
    if name in _NETWORKS:
        structure, network = _NETWORKS[name]
        queries = read_judgments(DATA / "rehder_waldmann_2017.toml").where(structure=structure).items["query"]
        keys |= {"networks": {structure: network}, "items": {query: query for query in queries}}
        return Plan(study_from(keys), **options)
    if name == MEDER:
        tables = pd.read_csv(DATA / "meder_2009_means.csv").query("experiment == 1").assign(direction="generative")
    else:
        tables = pd.read_csv(DATA / "causal_strength_means.csv").query("n01 > 0 and n00 > 0").head(20)
    keys["items"] = {
        f"item {row.Index}": {
            "table": [row.n11, row.n10, row.n01, row.n00],
            "question": row.question,
            "direction": row.direction,
        }
        for row in tables.itertuples()
    }
    return Plan(study_from(keys), **options)


def rng_for(*case: Any) -> subjects.Rng:
    return np.random.default_rng(crc32(repr((SEED, *case)).encode()))


def _people(name: str, model: str, count: int, rng: subjects.Rng, p_h: float | None = None) -> Array:
    """The predictions of people who follow a model, from a random population or from one with this mean Pr(H)."""
    predictor = design(name).design.predictors[model]
    means, sds = rng.uniform(0.25, 0.8, len(predictor.free)), rng.uniform(0.08, 0.2, len(predictor.free))
    if p_h is not None:
        means, sds = np.array([p_h, *subjects.FORK_MEANS[1:]])[: len(means)], subjects.FORK_SDS[: len(means)]
    return predictor(predictor.values_at(subjects.positions(means, sds, count, rng)))


def trials(plan: Plan, ratings: Array, first: int = 0, **columns: str) -> pd.DataFrame:
    """Ratings as a table that `fit` reads."""
    low, high = plan.study.scale
    table = pd.DataFrame({"participant": first + np.arange(len(ratings))}).merge(plan.items, how="cross")
    return table.assign(rating=low + (high - low) * ratings.ravel(), **columns).dropna()


def verdicts(name: str, model: str, people: int, way: str, run: int) -> tuple[str, bool]:
    """The true model's verdict, and whether the report would say that even the best model misses the means."""
    rng = rng_for(name, model, people, way, run)
    plan = design(name)
    ratings = subjects.ratings(_people(name, model, people, rng), way, rng)
    readings = read_all(plan.design, ratings)
    comparison = judge_people(readings, np.isfinite(ratings).sum()).set_index("model")
    expected = pd.DataFrame({"best": readings[comparison.index[0]].as_rated.expected})
    best_fit = absolute_fit(read_judgments(plan.study, trials(plan, ratings)), expected)
    return comparison["verdict"][model], misses(best_fit).item()


def uncertain_reasoners(name: str, run: int) -> tuple[bool, bool]:
    """Whether 48 of them make their model the best, and the normative one worse."""
    rng = rng_for("uncertain", name, run)
    ratings = subjects.ratings(_people(name, "uncertainty", 48, rng, 0.6), "slider", rng)
    found = design(name).judge(ratings).set_index("model")["verdict"]
    return found["uncertainty"] == BEST, found["normative"] == WORSE


def _p_h(name: str, people: int, way: str, p_h: float, rng: subjects.Rng) -> tuple[pd.Series, BothReadings]:
    ratings = subjects.ratings(_people(name, "uncertainty", people, rng, p_h), way, rng)
    predictor = design(name).design.predictors["uncertainty"]
    as_rated = fit_population(predictor, ratings)
    people_by_items = pd.DataFrame(ratings, rng.random(people))
    second, _ = second_estimates(design(name).design, "uncertainty", people_by_items)
    table = population_table(design(name).design, "uncertainty", as_rated, second, people_by_items)
    return table.loc["p_h"], for_contrasts(table, as_rated, second)


def p_h_estimate(name: str, people: int, way: str, run: int) -> dict[str, float]:
    """The truth is .6. The error as rated, whether its interval and the range cover the truth, and their widths."""
    row, _ = _p_h(name, people, way, 0.6, rng_for("p_h", name, people, way, run))
    return {
        "error": row["mean"] - 0.6,
        "interval covers": row["low"] <= 0.6 <= row["high"],
        "range covers": row["range_low"] <= 0.6 <= row["range_high"],
        "width": row["range_high"] - row["range_low"],
        "uncorrected width": np.ptp(row[["mean", "low", "high", "mean_pulled", "low_pulled", "high_pulled"]].dropna()),
    }


def contrast(name: str, people: int, way: str, change: float, run: int) -> str:
    """Between a group with sliders, and one that answers in this way and whose mean Pr(H) is higher by `change`."""
    rng = rng_for("contrast", name, people, way, change, run)
    _, first = _p_h(name, people, "slider", 0.6, rng)
    _, second = _p_h(name, people, way, 0.6 + change, rng)
    return parameter_contrasts({"a": {"": first}, "b": {"": second}})["verdict"].item()


def sparse_yes_or_no(run: int) -> str:
    """Two alike groups of 12, in which each person answers about a third of the items."""
    rng = rng_for("sparse", run)
    ratings = subjects.ratings(_people(TAUGHT, "uncertainty", 24, rng, 0.6), "yes or no", rng)
    table = trials(design(TAUGHT), np.where(rng.random(ratings.shape) < 1 / 3, ratings, np.nan))
    study = design(TAUGHT).study.changed(columns={"condition": "group"})
    data = read_judgments(study, table.assign(group=table["participant"] % 2))
    return rating_contrasts(data.by_condition())["verdict"].item()


def verdict_from_means(name: str, run: int) -> str:
    """The means are the true model's own, plus the sampling error of 40 people."""
    rng, plan = rng_for("means", name, run), design(name)
    model = list(plan.labels)[run % len(plan.labels)]
    truth, questions = _people(name, model, 1, rng)[0], plan.study.task.same_question(plan.items)
    sem = rng.uniform(0.15, 0.3, len(truth)) / 40**0.5
    # Mirror images share most of their error.
    errors = 0.9 * rng.standard_normal(len(truth))[questions] + 0.19**0.5 * rng.standard_normal(len(truth))
    means = pd.DataFrame({"mean": (truth + sem * errors).clip(0, 1), "sem": sem, "n": 40})
    return judge_means(plan.design, means, np.full(len(means), True)).comparison.set_index("model")["verdict"][model]


def equally_good_models(questions: int, run: int) -> float:
    """The share called worse, of five models whose errors on the means are alike but for chance."""
    rng, items = rng_for("equal", questions, run), design(STRENGTH).items.head(questions)
    means = rng.uniform(0.3, 0.7, questions)
    errors = rng.normal(0, 0.07, (5, questions))
    models = [Model(f"m{i}", "table", lambda _, e=error: (means + e).clip(0, 1)) for i, error in enumerate(errors)]
    results = fit(design(STRENGTH).study.changed(items={}), items.assign(mean=100 * means), models=models)
    return results.comparison["verdict"].eq(WORSE).mean()


def relabelled(run: int) -> float:
    """The largest change in any number of the verdict when units, row order and labels all change."""
    rng, study = rng_for("labels", run), design(FREE).study.changed(["normative", "uncertainty", "mutation_sampler"])
    table = trials(design(FREE), subjects.ratings(_people(FREE, "uncertainty", 48, rng, 0.6), "slider", rng))
    other = table.sample(frac=1, random_state=rng)
    other = other.assign(participant=rng.permutation(48)[other["participant"]], rating=1 + 0.06 * other["rating"])
    a, b = fit(study, table), fit(study.changed(scale=[1, 7]), other)
    assert a.comparison[["model", "verdict"]].equals(b.comparison[["model", "verdict"]])
    pairs = ((a.comparison, b.comparison), (a.population, b.population))
    return max((x.select_dtypes("number") - y.select_dtypes("number")).abs().max(axis=None) for x, y in pairs)


def wide_range(run: int) -> tuple[float, float]:
    """With a range declared 25 times too wide: the change in the estimate, and the ratio of the intervals' widths."""
    rng = rng_for("wide", run)
    wide = replace(
        SHRINKAGE,
        name="wide",
        predict=lambda joint, queries, weight: shrinkage(joint, queries, weight).clip(0, 1),
        parameters=[Parameter("weight", 0, 25)],
    )
    table = trials(design(TAUGHT), subjects.ratings(_people(TAUGHT, "shrinkage", 40, rng), "slider", rng))
    found = fit(design(TAUGHT).study, table, models=["shrinkage", wide]).population.set_index("model")
    widths = found["high"] - found["low"]
    return found["mean"]["wide"] - found["mean"]["shrinkage"], widths["wide"] / widths["shrinkage"]


def planned_change(seed: int) -> tuple[Power, Power]:
    """The people that it takes to find a change as rated, and in both readings."""
    return design(TAUGHT, seed=1000 * int(SEED) + seed).people_for_change()


def planned_verdict(plan: Plan, people: int, rng: subjects.Rng) -> bool:
    """Whether one whole experiment rules out the rival."""
    found = plan.judge(plan.simulator.sample(plan.true_model, people, rng))
    return found.set_index("model")["verdict"][plan.rival] == WORSE


def planned_contrast(people: int, run: int) -> str:
    plan = design(TAUGHT)
    rng = rng_for("planned change", people, run)
    first, second = plan.simulator.two_conditions(plan.true_model, plan.two_centres(), people, False, rng)
    table = pd.concat([trials(plan, first, group="a"), trials(plan, second, people, group="b")])
    return fit(plan.study.changed(["uncertainty"], columns={"condition": "group"}), table).contrasts["verdict"].item()


def through_fit(study_file: str, true: str, rival: str, people: int, way: str, run: int) -> bool:
    """Whether `fit` rules out the rival on a saved design. Each run's typical person is another, and no planner's."""
    rng = rng_for("through fit", true, rival, people, way, run)
    plan = Plan(study_file, models=[true, rival])
    predictor = plan.design.predictors[true]
    count = len(predictor.free)
    positions = subjects.positions(rng.uniform(0.35, 0.65, count), rng.uniform(0.1, 0.2, count), people, rng)
    ratings = subjects.ratings(predictor(predictor.values_at(positions)), way, rng)
    comparison = fit(study_file, trials(plan, ratings)).comparison
    return comparison.set_index("model")["verdict"][rival] == WORSE
