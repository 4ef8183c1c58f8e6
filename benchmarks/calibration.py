"""How often the verdict and its intervals are right, on simulated people whose truth is known.

Prints the tables of docs/verdict.md. Name checks to run only those: python -m benchmarks.calibration intervals.
SEED=4 gives other random numbers. Seeds 0 to 2 are for development, and are never reported.
"""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import product
from multiprocessing import get_context
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from analysis import DATA, Parameter, Plan, fit, read_judgments
from analysis.models.interface import Array, Model
from analysis.models.network_models import SHRINKAGE, shrinkage
from benchmarks import subjects
from benchmarks.timing import print_header, print_row
from workbench.fitting.population import fit_population
from workbench.fitting.verdict import BEST, WORSE, judge_means, t_critical
from workbench.reading.study import study_from

SEED = os.environ.get("SEED", "3")
TAUGHT, FREE, MEDER, STRENGTH = "network, taught", "network, free", "diagnosis", "strength"
Repeat = Callable[[Callable[..., Any], Iterable[Any]], list[Any]]


@cache
def design(name: str, **options: Any) -> Plan:
    """Rehder & Waldmann's 20 common-cause queries, Meder et al.'s Experiment 1, or 20 of Buehner et al.'s tables."""
    keys: dict[str, Any] = {"scale": [0, 100], "source": "simulated", "title": name}
    if name in (TAUGHT, FREE):
        values = dict.fromkeys("cmb", "free") if name == FREE else {"c": 0.5, "m": 0.67, "b": 0.2}
        keys["networks"] = {"fork": {"graph": "X1 <- Y -> X2", **values}}
        queries = read_judgments(DATA / "rehder_waldmann_2017.toml").where(structure="common_cause").items["query"]
        return Plan(study_from(keys | {"items": {query: query for query in queries}}), **options)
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


def _rng(*case: Any) -> subjects.Rng:
    return np.random.default_rng(crc32(repr((SEED, *case)).encode()))


def _people(name: str, model: str, count: int, rng: subjects.Rng, p_h: float | None = None) -> Array:
    """The predictions of people who follow a model, from a random population or from one with this mean Pr(H)."""
    predictor = design(name).design.predictors[model]
    means, sds = rng.uniform(0.25, 0.8, len(predictor.free)), rng.uniform(0.08, 0.2, len(predictor.free))
    if p_h is not None:
        means, sds = np.array([p_h, *subjects.FORK_MEANS[1:]])[: len(means)], subjects.FORK_SDS[: len(means)]
    return predictor(predictor.spread(subjects.positions(means, sds, count, rng)))


def trials(name: str, ratings: Array, first: int = 0, **columns: str) -> pd.DataFrame:
    """Ratings as a table that `fit` reads."""
    table = pd.DataFrame({"participant": first + np.arange(len(ratings))}).merge(design(name).items, how="cross")
    return table.assign(rating=100 * ratings.ravel(), **columns)


def _verdicts(name: str, ratings: Array) -> pd.Series:
    return design(name).judge(ratings).set_index("model")["verdict"]


def true_models_verdict(name: str, people: int, way: str, run: int) -> str:
    """Runs take each model in turn as the true one."""
    rng, models = _rng(name, people, way, run), list(design(name).labels)
    model = models[run % len(models)]
    return _verdicts(name, subjects.ratings(_people(name, model, people, rng), way, rng))[model]


def normative_verdict(way: str, run: int) -> str:
    """The hardest case: a large sample, and rivals that all contain the true model."""
    rng = _rng("normative", way, run)
    return _verdicts(TAUGHT, subjects.ratings(_people(TAUGHT, "normative", 500, rng), way, rng))["normative"]


def uncertain_reasoners(name: str, way: str, run: int) -> tuple[bool, bool]:
    rng = _rng("fork", name, run)
    verdicts = _verdicts(name, subjects.ratings(_people(name, "uncertainty", 48, rng, 0.6), way, rng))
    return verdicts["uncertainty"] == BEST, verdicts["normative"] == WORSE


def p_h_error(people: int, way: str, run: int) -> tuple[float, bool]:
    """The error of the mean Pr(H) as rated, and whether its interval covers the truth."""
    rng = _rng("p_h", people, way, run)
    ratings = subjects.ratings(_people(TAUGHT, "uncertainty", people, rng, 0.6), way, rng)
    found = fit_population(design(TAUGHT).design.predictors["uncertainty"], ratings)
    return found.mean[0] - 0.6, abs(found.mean[0] - 0.6) <= t_critical(people) * found.se[0]


def _contrast(first: Array, second: Array, within: bool = False) -> str:
    study = design(TAUGHT).study.changed(["uncertainty"], columns={"condition": "group"})
    table = pd.concat(
        [trials(TAUGHT, first, group="a"), trials(TAUGHT, second, 0 if within else len(first), group="b")]
    )
    return fit(study, table).contrasts["verdict"].item()


def contrast(people: int, way: str, change: float, run: int) -> str:
    """Between a group with sliders, and one that answers in this way and whose mean Pr(H) is higher by `change`."""
    rng = _rng("contrast", people, way, change, run)
    first, second = (_people(TAUGHT, "uncertainty", people, rng, p_h) for p_h in (0.6, 0.6 + change))
    return _contrast(subjects.ratings(first, "slider", rng), subjects.ratings(second, way, rng))


def verdict_from_means(name: str, run: int) -> str:
    """The means are the true model's own, plus the sampling error of 40 people."""
    rng, plan = _rng("means", name, run), design(name)
    model = list(plan.labels)[run % len(plan.labels)]
    truth, questions = _people(name, model, 1, rng)[0], plan.study.task.same_question(plan.items)
    sem = rng.uniform(0.15, 0.3, len(truth)) / 40**0.5
    # Mirror images share most of their error.
    errors = 0.9 * rng.standard_normal(len(truth))[questions] + 0.19**0.5 * rng.standard_normal(len(truth))
    means = pd.DataFrame({"mean": (truth + sem * errors).clip(0, 1), "sem": sem, "n": 40})
    return judge_means(plan.design, means, np.full(len(means), True)).comparison.set_index("model")["verdict"][model]


def equally_good_models(questions: int, run: int) -> float:
    """The share called worse, of five models whose errors on the means are alike but for chance."""
    rng, items = _rng("equal", questions, run), design(STRENGTH).items.head(questions)
    means = rng.uniform(0.3, 0.7, questions)
    errors = rng.normal(0, 0.07, (5, questions))
    models = [Model(f"m{i}", "table", lambda _, e=error: (means + e).clip(0, 1)) for i, error in enumerate(errors)]
    results = fit(design(STRENGTH).study.changed(items={}), items.assign(mean=100 * means), models=models)
    return results.comparison["verdict"].eq(WORSE).mean()


def relabelled(run: int) -> float:
    """The largest change in any number of the verdict when units, row order and labels all change."""
    rng, study = _rng("labels", run), design(FREE).study.changed(["normative", "uncertainty", "mutation_sampler"])
    table = trials(FREE, subjects.ratings(_people(FREE, "uncertainty", 48, rng, 0.6), "slider", rng))
    other = table.sample(frac=1, random_state=rng)
    other = other.assign(participant=rng.permutation(48)[other["participant"]], rating=1 + 0.06 * other["rating"])
    a, b = fit(study, table), fit(study.changed(scale=[1, 7]), other)
    assert a.comparison[["model", "verdict"]].equals(b.comparison[["model", "verdict"]])
    pairs = ((a.comparison, b.comparison), (a.population, b.population))
    return max((x.select_dtypes("number") - y.select_dtypes("number")).abs().max(axis=None) for x, y in pairs)


def wide_range(run: int) -> tuple[float, float]:
    """With a range declared 25 times too wide: the change in the estimate, and the ratio of the intervals' widths."""
    rng = _rng("wide", run)
    wide = replace(
        SHRINKAGE,
        name="wide",
        predict=lambda joint, queries, weight: shrinkage(joint, queries, weight).clip(0, 1),
        parameters=[Parameter("weight", 0, 25)],
    )
    table = trials(TAUGHT, subjects.ratings(_people(TAUGHT, "shrinkage", 40, rng), "slider", rng))
    found = fit(design(TAUGHT).study, table, models=["shrinkage", wide]).population.set_index("model")
    widths = found["high"] - found["low"]
    return found["mean"]["wide"] - found["mean"]["shrinkage"], widths["wide"] / widths["shrinkage"]


def planned_size(name: str, seed: int) -> list[int | None]:
    plan = design(name, seed=1000 * int(SEED) + seed)
    return [plan.people_to_tell().people, *(needed.people for needed in plan.people_for_change())]


def planned_experiment(name: str, question: int, people: int, run: int) -> bool:
    """Whether one whole experiment of the planned size succeeds."""
    plan, rng = design(name), _rng("planned", name, question, run)
    if question == 0:
        return _verdicts(name, plan.sample(plan.true_model, people, rng))[plan.rival] == WORSE
    return _contrast(*plan.two_conditions(people, rng)) in ["differs", "as rated only"][: 3 - question]


def _count(outcomes: Iterable[Any], wanted: Any = True) -> str:
    outcomes = list(outcomes)
    return f"{outcomes.count(wanted)} of {len(outcomes)}"


def verdicts(repeat: Repeat) -> None:
    cases = list(product((TAUGHT, MEDER, STRENGTH), ((40, 60), (500, 30))))
    names = [f"{name}, {people} people" for name, (people, _) in cases]
    print_header("The true model is `worse`", *names, "normative alone, 500 people")
    for way in subjects.WAYS:
        found = [repeat(partial(true_models_verdict, name, people, way), range(runs)) for name, (people, runs) in cases]
        found.append(repeat(partial(normative_verdict, way), range(40)))
        print_row(way, *(_count(each, WORSE) for each in found))


def fork(repeat: Repeat) -> None:
    print_header("48 uncertain reasoners", "Uncertainty `best`", "Normative `worse`")
    for name, way, runs in ((TAUGHT, "slider", 200), (FREE, "slider", 60), (TAUGHT, "careful slider", 200)):
        found = repeat(partial(uncertain_reasoners, name, way), range(runs))
        print_row(f"{name}; {way}", *map(_count, zip(*found, strict=True)))


def intervals(repeat: Repeat) -> None:
    print_header("Pr(H) as rated", "Bias, 40 people", "Covered", "Bias, 500 people", "Covered")
    for way in subjects.WAYS:
        cells = []
        for people, runs in ((40, 400), (500, 60)):
            errors, covers = zip(*repeat(partial(p_h_error, people, way), range(runs)), strict=True)
            cells += [f"{np.mean(errors):+.3f}", f"{np.mean(covers):.0%}"]
        print_row(way, *cells)


def contrasts(repeat: Repeat) -> None:
    print_header(
        "The second condition", "`differs`, 48 people", "`differs`, 200", "Found as rated, 48", "Found as rated, 200"
    )
    ways = [way for way in subjects.WAYS if way == "slider" or any(word in way for word in ("%", "five", "real"))]
    for way, change in [*((way, 0) for way in ways), ("slider", 0.15)]:
        found = [repeat(partial(contrast, people, way, change), range(100)) for people in (48, 200)]
        as_rated = [_count(verdict != "no evidence" for verdict in each) for each in found]
        print_row(
            f"**Pr(H) higher by {change}**" if change else way, *(_count(each, "differs") for each in found), *as_rated
        )


def means(repeat: Repeat) -> None:
    print_header("Means", "`worse`")
    for name in (TAUGHT, MEDER, STRENGTH):
        print_row(f"The true model: {name}", _count(repeat(partial(verdict_from_means, name), range(300)), WORSE))
    for questions in (10, 20):
        shares = np.array(repeat(partial(equally_good_models, questions), range(400)))
        cell = f"A given one in {shares.mean():.1%}; any in {np.mean(shares > 0):.1%}"
        print_row(f"Five equally good models, {questions} questions", cell)


def invariance(repeat: Repeat) -> None:
    print_header("A change that should not matter", "Its effect")
    print_row("Other units, row order and labels", f"At most {max(repeat(relabelled, range(10))):.0e} in any number")
    shifts, ratios = np.transpose(repeat(wide_range, range(60)))
    cell = (
        f"Estimate within {np.abs(shifts).max():.3f}; interval {ratios.min():.2f} to {ratios.max():.2f} times as wide"
    )
    print_row("A range declared 25 times too wide", f"{cell} (median {np.median(ratios):.2f})")


def planning(repeat: Repeat) -> None:
    print_header("Planned for 80% power", "People, over 8 seeds", "Whole experiments of the median size that succeed")
    questions = ["shrinkage `worse`", "a change of .15, as rated", "a change of .15, `differs`"]
    for name, checked, runs in ((TAUGHT, 3, 200), (FREE, 1, 60)):
        for question, sizes in enumerate(np.transpose(repeat(partial(planned_size, name), range(8)))[:checked]):
            found = repeat(partial(planned_experiment, name, question, int(np.median(sizes))), range(runs))
            print_row(f"{name}: {questions[question]}", f"{sizes.min()} to {sizes.max()}", _count(found))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (verdicts, fork, intervals, contrasts, means, invariance, planning)}
    if unknown := set(sys.argv[1:]) - set(checks):
        sys.exit(f"No check {unknown.pop()!r}. Choose from: {', '.join(checks)}.")
    os.environ |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")  # the workers fill the cores
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for check in sys.argv[1:] or checks:
            checks[check](lambda simulate, runs: list(pool.map(simulate, runs)))
