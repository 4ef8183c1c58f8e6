"""How often the verdict and its intervals are right, on simulated people whose truth is known.

Prints the tables of docs/verdict.md. Name checks to run only those: python -m benchmarks.calibration intervals.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from multiprocessing import get_context
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from analysis import read_judgments
from analysis.models.interface import Array
from analysis.models.table_models import TWO_STRUCTURES
from analysis.models.induction import COUNTS
from benchmarks import subjects
from benchmarks.timing import print_header, print_row
from workbench.fitting.comparison import BEST, WORSE, compare_populations, difference
from workbench.fitting.means_verdict import judge_means
from workbench.fitting.population.estimation import PopulationFit, fit_populations
from workbench.fitting.population.points import Points
from workbench.fitting.predictor import Predictor, predictors
from workbench.fitting.search import Search
from workbench.fitting.simulation import as_answers
from analysis import DATA
from workbench.papers.second_looks import FORK_MEANS, FORK_SDS
from workbench.reading.study import study_from

LAPSES = (0, 0.05, 0.1)
DESIGNS = ("network, taught", "network, free", "table", "table, strength")


class Design:
    """Rehder & Waldmann's 20 common-cause queries, Meder et al.'s Experiment 1, or 20 of Buehner et al.'s tables."""

    def __init__(self, name: str) -> None:
        keys: dict[str, Any] = {"scale": [0, 7] if name == "table" else [0, 100]}
        if name.startswith("network"):
            values = dict.fromkeys("cmb", "free") if "free" in name else {"c": 0.5, "m": 0.67, "b": 0.2}
            keys["networks"] = {"common_cause": {"graph": "X1 <- Y -> X2", **values}}
            self.items = read_judgments(DATA / "rehder_waldmann_2017.toml").by_condition()["common_cause"].items
        elif name == "table":
            self.items = (
                pd.read_csv(DATA / "meder_2009_means.csv").query("experiment == 1").assign(direction="generative")
            )
        else:
            tables = pd.read_csv(DATA / "causal_strength_means.csv")
            self.items = tables[(tables["n01"] > 0) & (tables["n00"] > 0)].head(20)
        self.study, self.items = study_from(keys), self.items.reset_index(drop=True)
        self.predictors: dict[str, Predictor] = predictors(self.study, self.items)[0]
        self.points = {model: Points.spread_evenly(predictor) for model, predictor in self.predictors.items()}
        self.searches = cache(lambda: {model: Search(predictor) for model, predictor in self.predictors.items()})

    def typical(self, model: str, rng: subjects.Rng) -> tuple[Array, Array]:
        """A population's means and SDs, as shares: its own parameters anywhere in the middle, c, m and b plausible."""
        predictor = self.predictors[model]
        ranges = [
            {"c": (0.4, 0.7), "m": (0.6, 0.85), "b": (0.15, 0.3)}.get(name, (0.25, 0.8)) for name in predictor.names
        ]
        return np.array([rng.uniform(*limits) for limits in ranges]), rng.uniform(0.08, 0.2, len(ranges))

    def answers(
        self, model: str, shares: Array, run: int, rng: subjects.Rng, noises: list[str] = subjects.NOISES
    ) -> Array:
        """Runs go through every pairing of noise shape and lapse rate."""
        predictor = self.predictors[model]
        shape, lapses = noises[run % len(noises)], LAPSES[(run // len(noises) + run % len(noises)) % len(LAPSES)]
        return subjects.ratings(predictor(predictor.spread(shares)), shape, lapses, int(self.study.scale[1]), rng)

    def fit(self, model: str, *conditions: Array) -> list[PopulationFit]:
        return fit_populations([(as_answers(ratings, self.study.scale), self.points[model]) for ratings in conditions])

    def verdicts(self, ratings: Array) -> pd.Series:
        fits = {model: self.fit(model, ratings)[0] for model in self.predictors}
        return compare_populations(fits, ratings.size).set_index("model")["verdict"]


design = cache(Design)


def _rng(*case: Any) -> subjects.Rng:
    return np.random.default_rng(crc32(repr(case).encode()))


def true_models_verdict(name: str, model: str, people: int, run: int, noises: list[str] = subjects.NOISES) -> str:
    rng, study = _rng(name, model, people, run), design(name)
    shares = subjects.shares(*study.typical(model, rng), people, rng)
    return study.verdicts(study.answers(model, shares, run, rng, noises))[model]


def verdict_from_means(name: str, model: str, run: int) -> str:
    """The means are the model's own, plus the sampling error of 40 people."""
    rng, study = _rng("means", name, model, run), design(name)
    predictor = study.predictors[model]
    sem = rng.uniform(0.15, 0.3, predictor.size) / 40**0.5
    questions = study.study.task.same_question(study.items)
    # Mirror images share most of their error.
    errors = 0.9 * rng.standard_normal(predictor.size)[questions] + 0.19**0.5 * rng.standard_normal(predictor.size)
    truth = predictor(predictor.spread(study.typical(model, rng)[0][None]))[0]
    means = pd.DataFrame({"mean": (truth + sem * errors).clip(0, 1), "sem": sem, "n": 40})
    verdict = judge_means(study.searches(), means, questions, np.ones(len(means), bool))
    return verdict.comparison.set_index("model").loc[model, "verdict"]


def fork_like_verdict(run: int) -> str:
    rng, study = _rng("fork", run), design("network, free")
    shares = subjects.shares(FORK_MEANS, FORK_SDS, 48, rng)
    return study.verdicts(study.answers("uncertainty", shares, run, rng))["uncertainty"]


def p_h_error(name: str, people: int, noises: list[str], run: int) -> tuple[float, bool]:
    """The error of the mean Pr(H), and whether its interval covers the truth."""
    rng, study = _rng("p_h", name, people, noises, run), design(name)
    means, sds = (FORK_MEANS, FORK_SDS) if "free" in name else study.typical("uncertainty", rng)
    ratings = study.answers("uncertainty", subjects.shares(means, sds, people, rng), run, rng, noises)
    found = study.fit("uncertainty", ratings)[0].estimates
    return found.mean[0] - means[0], abs(found.mean[0] - means[0]) <= found.margin()[0]


def false_alarm(name: str, people: int, within: bool, run: int) -> bool:
    """Within subjects, each person keeps their parameters."""
    rng, study = _rng("contrast", name, people, within, run), design(name)
    population = (FORK_MEANS, FORK_SDS) if "free" in name else study.typical("uncertainty", rng)
    first, second = (subjects.shares(*population, people, rng) for _ in range(2))
    fits = study.fit(
        "uncertainty", *(study.answers("uncertainty", own, run, rng) for own in (first, first if within else second))
    )
    who = pd.RangeIndex(people), pd.RangeIndex(people) + (0 if within else people)
    gap, margin = difference(fits[0].estimates, fits[1].estimates, who, (0, 0))
    return abs(gap) > margin


def one_answer_each(run: int) -> tuple[bool, bool]:
    """Two like groups of 180 each rate one link. Is the prior covered, and is there a false alarm?"""
    rng, study = _rng("one answer", run), study_from({"scale": [0, 100], "structure_prior": "free"})
    tables = pd.DataFrame([(0, 4, 0, 4), (2, 2, 2, 2), (4, 0, 0, 4)], columns=COUNTS)
    predictor = Predictor(study, tables.assign(question="structure", direction="generative"), TWO_STRUCTURES)
    prior, groups = rng.uniform(0.25, 0.8), []
    for _ in range(2):
        predictions = predictor(np.full((180, 1), prior))
        ratings = subjects.ratings(
            predictions, subjects.NOISES[run % len(subjects.NOISES)], LAPSES[run % 3], 100, rng, 0.25
        )
        ratings[np.arange(180)[:, None] % 3 != np.arange(3)] = np.nan
        groups.append((as_answers(ratings, study.scale), Points.spread_evenly(predictor)))
    first, second = (found.estimates for found in fit_populations(groups))
    gap, margin = difference(first, second, (pd.RangeIndex(180), pd.RangeIndex(180, 360)), (0, 0))
    return abs(first.mean[0] - prior) <= first.margin()[0], abs(gap) > margin


Repeat = Callable[[Callable[[int], Any], int], list[Any]]


def _count(outcomes: list[Any], wanted: Any = True) -> str:
    return f"{outcomes.count(wanted)} of {len(outcomes)}"


def verdicts(repeat: Repeat) -> None:
    print_header(
        "Design", "True model", "`worse`, 40 people", "`worse`, 500", "`best`, 40", "`best`, 500", "`worse`, means"
    )
    for name in DESIGNS:
        for model in design(name).predictors:
            few, many = (42, 21) if "free" in name else (84, 21)
            small, large = (
                repeat(partial(true_models_verdict, name, model, n), runs) for n, runs in ((40, few), (500, many))
            )
            means = repeat(partial(verdict_from_means, name, model), few)
            counts = [_count(found, verdict) for verdict in (WORSE, BEST) for found in (small, large)]
            print_row(name, f"`{model}`", *counts, _count(means, WORSE))


def fork(repeat: Repeat) -> None:
    print_header("48 uncertain reasoners like Rehder & Waldmann's", "`best`", "`worse`")
    found = repeat(fork_like_verdict, 63)
    print_row("Five models; c, m and b free", _count(found, BEST), _count(found, WORSE))


def intervals(repeat: Repeat) -> None:
    print_header("Design", "People", "Noise", "Bias of mean Pr(H)", "Largest bias of one shape", "Interval covers")
    for name, people, (kind, noises) in product(
        DESIGNS[:2], (40, 500), {"assumed": subjects.ASSUMED, "not assumed": subjects.UNASSUMED}.items()
    ):
        runs = (120 if people == 40 else 36) * (1 if "free" in name else 2)
        errors, covers = np.transpose(repeat(partial(p_h_error, name, people, noises), runs))
        by_shape = dict(zip(noises, errors.reshape(-1, len(noises)).mean(0), strict=True))
        worst = max(by_shape, key=lambda shape: abs(by_shape[shape]))
        print_row(
            name,
            str(people),
            kind,
            f"{errors.mean():+.3f}",
            f"{by_shape[worst]:+.3f} ({worst})",
            _count(covers.tolist()),
        )


def contrasts(repeat: Repeat) -> None:
    print_header("Design", "People", "False alarms, between subjects", "Within subjects")
    for name, people, runs in ((DESIGNS[0], 40, 420), (DESIGNS[0], 500, 105), (DESIGNS[1], 40, 105)):
        print_row(
            name,
            str(people),
            *(_count(repeat(partial(false_alarm, name, people, within), runs)) for within in (False, True)),
        )


def single(repeat: Repeat) -> None:
    print_header("One answer a person", "Interval covers", "False alarms")
    print_row(
        "`prior_m0` of `two_structures`, 180 people a group",
        *map(_count, map(list, zip(*repeat(one_answer_each, 210), strict=True))),
    )


def leaning(repeat: Repeat) -> None:
    print_header("People", "Bias of mean Pr(H)", "Interval covers", "A true normative model is `worse`")
    for people in (40, 500):
        errors, covers = np.transpose(repeat(partial(p_h_error, DESIGNS[0], people, subjects.LEANING), 42))
        found = repeat(partial(true_models_verdict, DESIGNS[0], "normative", people, noises=subjects.LEANING), 42)
        print_row(str(people), f"{errors.mean():+.3f}", _count(covers.tolist()), _count(found, WORSE))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (verdicts, fork, intervals, contrasts, single, leaning)}
    if unknown := set(sys.argv[1:]) - set(checks):
        sys.exit(f"No check {unknown.pop()!r}. Choose from: {', '.join(checks)}.")
    os.environ |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")  # the workers fill the cores
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for check in sys.argv[1:] or checks:
            checks[check](lambda simulate, runs: list(pool.map(simulate, range(runs))))
