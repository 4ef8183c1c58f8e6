"""How often the verdict, its ranges and the planner are right, on simulated people whose truth is known.

Prints the tables of docs/verdict.md and docs/planning.md. Name checks to run only those:
python -m benchmarks.calibration ranges. SEED=8 gives other random numbers. Seeds up to 3 are for development: they
leave out the unseen habits, and are never reported.
"""

import os
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from analysis import DATA, Plan
from benchmarks import experiments, subjects
from benchmarks.experiments import COLLIDER, FREE, MEDER, SEED, STRENGTH, TAUGHT, design
from benchmarks.timing import print_header, print_row
from workbench.fitting.contrasts import AS_RATED_ONLY, DIFFERS
from workbench.fitting.verdict import WORSE
from workbench.planning.power import MOST_PEOPLE, Power
from workbench.progress import BATCH

WAYS = [*subjects.WAYS, *(subjects.UNSEEN if int(SEED) > 3 else ())]
NETWORKS = (TAUGHT, COLLIDER)
Repeat = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], list[Any]]
"""Runs an experiment on each tuple of arguments."""


def _count(outcomes: Iterable[Any], wanted: Any = True) -> str:
    outcomes = list(outcomes)
    return f"{outcomes.count(wanted):,} of {len(outcomes):,} ({outcomes.count(wanted) / len(outcomes):.1%})"


def _worst(outcomes: pd.Series, ways: pd.Series, lowest: bool = False) -> str:
    """The three habits with the highest shares, or the lowest."""
    shares = outcomes.groupby(ways).mean().sort_values(ascending=lowest, kind="stable").head(3)
    return "; ".join(f"{way} {share:.0%}" for way, share in shares.items() if share or lowest) or "none"


def verdicts(repeat: Repeat) -> None:
    cases = []
    for name, way in product((*NETWORKS, MEDER, STRENGTH), WAYS):
        for model, people in product(design(name).labels, (40, 200)):
            cases += [(name, model, people, way, run) for run in range(1 if name in NETWORKS else 2)]
        if name in NETWORKS:  # the hardest case, since four rivals contain this model or come close to it
            cases += [(name, "normative", people, way, run) for people in (200, 500) for run in range(1, 6)]
    table = pd.DataFrame(cases, columns=["name", "model", "people", "way", "run"])
    table[["verdict", "misses"]] = repeat(experiments.verdicts, cases)
    is_normative = table["name"].isin(NETWORKS) & (table["run"] > 0)
    groups = dict(list(table[~is_normative].groupby("name", sort=False)))
    groups |= {"each model in turn, in all": table[~is_normative], "normative alone": table[is_normative]}
    print_header("The true model is `worse`", "In all", "The worst habits")
    for title, rows in groups.items():
        print_row(title, _count(rows["verdict"], WORSE), _worst(rows["verdict"] == WORSE, rows["way"]))

    print_header("The best model is said to miss", "Networks", "2x2 tables")
    is_network = table["name"].isin(NETWORKS)
    for title, ways in (("when one fits", subjects.FAITHFUL), (subjects.QUIRKS, [subjects.QUIRKS])):
        chosen = table["way"].isin(ways)
        print_row(title, *(_count(table["misses"][chosen & kind]) for kind in (is_network, ~is_network)))


def uncertain(repeat: Repeat) -> None:
    print_header("48 uncertain reasoners", "Uncertainty `best`", "Normative `worse`")
    for name, runs in ((TAUGHT, 150), (COLLIDER, 150), (FREE, 20)):
        found = repeat(experiments.uncertain_reasoners, product([name], range(runs)))
        print_row(name, *map(_count, zip(*found, strict=True)))


def ranges(repeat: Repeat) -> None:
    columns = "The range covers Pr(H)", "Its mean width", "Without the correction", "The worst habits"
    print_header("Values", "People", *columns, "The interval as rated covers")
    for (values, names, runs), people in product([("taught", NETWORKS, 25), ("free", [FREE], 20)], (40, 200, 500)):
        cases = list(product(names, [people], WAYS, range(runs)))
        table = pd.DataFrame(repeat(experiments.p_h_estimate, cases))
        worst = _worst(table["range covers"], pd.Series([case[2] for case in cases]), lowest=True)
        means = table.mean()
        widths = f"{means['width']:.3f}", f"{means['uncorrected width']:.3f}"
        print_row(values, str(people), _count(table["range covers"]), *widths, worst, f"{means['interval covers']:.0%}")


def contrasts(repeat: Repeat) -> None:
    print_header(
        "People a condition", "False `differs`", "The worst habits", subjects.QUIRKS, "Power for a change of .15"
    )
    for people in (48, 200):
        cases = list(product(NETWORKS, [people], WAYS, [0], range(25)))
        differs = pd.Series(repeat(experiments.contrast, cases)) == DIFFERS
        ways = pd.Series([case[2] for case in cases])
        is_quirk = ways == subjects.QUIRKS
        real = repeat(experiments.contrast, product(NETWORKS, [people], ["slider"], [0.15], range(100)))
        cells = _count(differs), _worst(differs[~is_quirk], ways), _count(differs[is_quirk]), _count(real, DIFFERS)
        print_row(str(people), *cells)
    print_header("Two alike groups", "Their ratings `differ`")
    print_row("12 people, sparse yes or no", _count(repeat(experiments.sparse_yes_or_no, product(range(400))), DIFFERS))


def means(repeat: Repeat) -> None:
    print_header("Means", "`worse`")
    found = repeat(experiments.verdict_from_means, product((TAUGHT, MEDER, STRENGTH), range(100)))
    print_row("The true model", _count(found, WORSE))
    for questions in (10, 20):
        shares = np.array(repeat(experiments.equally_good_models, product([questions], range(200))))
        cell = f"A given one in {shares.mean():.1%}; any in {np.mean(shares > 0):.1%}"
        print_row(f"Five equally good models, {questions} questions", cell)


def invariance(repeat: Repeat) -> None:
    print_header("A change that should not matter", "Its effect")
    largest = max(repeat(experiments.relabelled, product(range(6))))
    print_row("Other units, row order and labels", f"At most {largest:.0e} in any number")
    shifts, ratios = np.transpose(repeat(experiments.wide_range, product(range(30))))
    cell = (
        f"Estimate within {np.abs(shifts).max():.3f}; interval {ratios.min():.2f} to {ratios.max():.2f} times as wide"
    )
    print_row("A range declared 25 times too wide", cell)


_TABLES = DATA / "examples/tables.toml"
_PLANS: dict[str, Callable[..., Plan]] = {
    "fork: shrinkage `worse`": partial(design, TAUGHT),
    "fork, free: shrinkage `worse`": partial(design, FREE),
    "the 2x2 example: causal power `worse`": partial(Plan, _TABLES),
    "the same, one item each": partial(Plan, _TABLES, items_each=1),
    "the same, two structures `worse`": partial(Plan, _TABLES, rival="two_structures", lapses=0),
    "diagnosis: naive Bayes `worse`": partial(design, MEDER, rival="naive_bayes"),
    "strength: ΔP `worse`": partial(design, STRENGTH, rival="delta_p", noise=0.25),
}


def _planned(title: str, seed: int) -> Power:
    return _PLANS[title](seed=1000 * int(SEED) + seed).people_to_tell()


def _planned_verdict(title: str, people: int, run: int) -> bool:
    return experiments.planned_verdict(_PLANS[title](), people, experiments.rng_for(title, run))


def planning(repeat: Repeat) -> None:
    print_header("Planned for 80% power", "People, over 4 seeds", "Planned power at the median", "Achieved")

    def check(title: str, plans: list[Power], succeeds: Callable[[int], list[bool]]) -> None:
        sizes = [plan.people or MOST_PEOPLE for plan in plans]
        size = int(np.median(sizes))
        planned = np.mean([plan.curve[size] for plan in plans])
        print_row(title, f"{min(sizes)} to {max(sizes)}", f"{planned:.0%}", _count(succeeds(size)))

    def verdicts_succeed(title: str, size: int) -> list[bool]:
        return repeat(_planned_verdict, product([title], [size], range(40 if "free" in title else 150)))

    def contrasts_succeed(wanted: str, size: int) -> list[bool]:
        return [
            found in (wanted, DIFFERS) for found in repeat(experiments.planned_contrast, product([size], range(150)))
        ]

    for title in _PLANS:
        check(title, repeat(_planned, product([title], range(4))), partial(verdicts_succeed, title))
    by_reading = zip(*repeat(experiments.planned_change, product(range(4))), strict=True)
    for plans, title, wanted in zip(by_reading, ("as rated", "`differs`"), (AS_RATED_ONLY, DIFFERS), strict=True):
        check(f"fork: a change of .15, {title}", list(plans), partial(contrasts_succeed, wanted))


def designs(repeat: Repeat) -> None:
    ways = ["slider", "10% lapses", "five points", *(way for way in WAYS if way.startswith("real"))]
    print_header("Improved design", "Search", "True model", "People before", "After", "`fit` rules out the other")
    fork = DATA / "examples/network.toml"
    collider = DATA / "examples/collider.toml"
    searches = {
        "collider, 27 queries": (collider, "bayesian_mutation_sampler", None),
        "fork, 27 queries": (fork, "bayesian_mutation_sampler", None),
        "fork, 12 queries": (fork, "shrinkage", 12),
        "12 tables, after Meder's 34": (DATA / "meder_2009.toml", "causal_power", 12),
    }
    for title, (study, rival, questions) in searches.items():
        plan = Plan(study, int(SEED), rival=rival)
        start = time.perf_counter()
        better = plan.improved(questions)
        seconds = f"{time.perf_counter() - start:.0f} s"
        with TemporaryDirectory() as folder:
            better.save(file := Path(folder, "better.toml"))
            for reverse, models in enumerate([(plan.true_model, rival), (rival, plan.true_model)]):
                if people := better.people_to_tell(bool(reverse)).people:
                    runs = product([str(file)], models[:1], models[1:], [people], ways, range(20))
                    found = _count(repeat(experiments.through_fit, runs))
                    print_row(title, seconds, models[0], str(plan.people_to_tell(bool(reverse))), str(people), found)


if __name__ == "__main__":
    every = verdicts, uncertain, ranges, contrasts, means, invariance, planning, designs
    checks = {check.__name__: check for check in every}
    if unknown := set(sys.argv[1:]) - set(checks):
        sys.exit(f"No check {unknown.pop()!r}. Choose from: {', '.join(checks)}.")
    os.environ |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", BATCH), "1")  # the workers fill the cores
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for check in sys.argv[1:] or checks:
            checks[check](lambda simulate, cases: list(pool.map(simulate, *zip(*cases, strict=True))))
