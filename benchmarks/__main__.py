"""Print the figures of docs/performance.md, and more. Name sections to run only those: python -m benchmarks fits."""

import compileall
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import DATA, ROOT, Network, Plan, fit, read_judgments, structure_induction
from analysis.models.network_models import UNCERTAINTY
from benchmarks import peers, workloads
from benchmarks.timing import Measured, alone, call, command, compare, once, print_header
from workbench.fitting.population import fit_population
from workbench.fitting.predictor import build_predictor
from workbench.progress import one_thread

ANALYSIS = [sys.executable, "-m", "analysis"]
RELEASE, RELEASE_NAME = "5c764cd", "Release 0.4.0"


def _by_evidence(queries: list[str]) -> list[str]:
    """The order that lets a junction tree reuse its messages."""
    return sorted(queries, key=lambda query: query.partition("|")[2])


def _against_agrum(work: str, specs: list[tuple], queries: list[str], p_h: Any) -> Measured:
    """Build the networks and answer the queries, beside the fastest of pyAgrum's exact engines."""
    ours = call(lambda: [Network(*spec).predict(queries, p_h) for spec in specs], 1)
    tables, questions = [peers.conditional_tables(Network(*spec)) for spec in specs], list(map(peers.question, queries))

    def answers(engine: Any) -> list:
        return [peers.agrum_answers(table, questions, np.atleast_1d(p_h), engine) for table in tables]

    theirs = min((call(partial(answers, engine), 1) for engine in peers.AGRUM_ENGINES), key=lambda run: run.seconds)
    compare(work, ours, "pyAgrum", theirs, _gap(ours, theirs), 1e-9)
    return ours


def _gap(ours: Measured, theirs: Measured) -> float:
    return np.abs(np.ravel(ours.result) - np.ravel(theirs.result)).max()


def networks(_: Path) -> None:
    specs = [("X1 -> Y -> X2", 0.5, 2 / 3, 0.25), ("X1 <- Y -> X2", 0.5, 2 / 3, 0.25), ("X1 -> Y <- X2", 0.5, 0.5, 0)]
    queries = _by_evidence(Network(*specs[0]).queries())
    ours = _against_agrum("3 networks, 81 queries", specs, queries, 0.59)
    tables, questions = [peers.conditional_tables(Network(*spec)) for spec in specs], list(map(peers.question, queries))
    warnings.simplefilter("ignore", FutureWarning)  # pgmpy warns about its own imports
    peers.pgmpy_answers(tables[0], questions, 0.59)  # so that its import is not measured
    theirs = call(lambda: [peers.pgmpy_answers(table, questions, 0.59) for table in tables])
    compare("The same", ours, "pgmpy", theirs, _gap(ours, theirs), 1e-9)
    _against_agrum("The same at 1,000 values of Pr(H)", specs, queries, np.linspace(0.001, 1, 1000))
    for size, dense, count in [(8, False, 100), (12, False, 100), (16, True, 100), (16, False, 100), (16, False, 1)]:
        work = f"{size} variables, {'dense' if dense else 'chain'}, {count} {'queries' if count > 1 else 'query'}"
        spec = workloads.graph(size, dense), 0.4, 0.6, 0.1
        _against_agrum(work, [spec], _by_evidence(workloads.random_queries(size, count)), 0.59)


def tables(_: Path) -> None:
    many = workloads.distinct_tables(10_000)
    few, samples = many.to_numpy()[:20].tolist(), np.random.default_rng(0).random((3, 10**6))
    sampled = call(lambda: [peers.monte_carlo_diagnostic(table, samples) for table in few]).per(len(few))
    adaptive = call(lambda: [peers.cubature_diagnostic(table) for table in few]).per(len(few))
    batch = call(lambda: structure_induction(many)["diagnostic"][: len(few)]).per(len(many))
    singles = [many.iloc[[row]] for row in range(len(few))]
    single = call(lambda: [structure_induction(table)["diagnostic"].item() for table in singles]).per(len(few))
    for work, ours in (("Structure induction, each of 10,000 tables", batch), ("One table", single)):
        for peer, theirs, allowed in (("10^6 prior samples", sampled, 2e-2), ("SciPy cubature", adaptive, 1e-6)):
            compare(work, ours, peer, theirs, _gap(ours, theirs), allowed)


def fits(folder: Path) -> None:
    data = read_judgments(workloads.collider_study(folder, 48, True, 'models = ["uncertainty"]'))
    ours = call(lambda: fit(data, resamples=0).participant_fits["rmse"])
    questions = [peers.question(query) for query in data.items["query"]]
    theirs = call(lambda: peers.scipy_collider_fits(questions, data.ratings.to_numpy()))
    worse = max(0, (ours.result - theirs.result).max())
    compare(
        "Least squares for 48 people; p_h, c, m, b free", ours, "SciPy least_squares, 16 starts", theirs, worse, 1e-8
    )


def _fork(folder: Path) -> Path:
    """Simulated, unless STUDY names a study file of real ratings on one common cause, with c, m and b free."""
    return Path(os.environ["STUDY"]).resolve() if os.environ.get("STUDY") else workloads.fork_study(folder)


def population(folder: Path) -> None:
    from benchmarks import pymc_peer

    data = read_judgments(_fork(folder))

    @one_thread
    def one_model() -> np.ndarray:
        return fit_population(build_predictor(data.study, data.items, UNCERTAINTY), data.ratings.to_numpy()).mean

    ours, theirs = call(one_model), once(pymc_peer.compiled(data))
    compare("One population fit of 48 people", ours, "PyMC with nutpie", theirs, _gap(ours, theirs), 0.03)


def _released(folder: Path) -> Path:
    """The last release, unpacked. `python -m analysis` runs it when started there."""
    subprocess.run(["git", "archive", "--output", folder / "release.tar", RELEASE], cwd=ROOT, check=True)
    shutil.unpack_archive(folder / "release.tar", folder / "release")
    # Installed copies would have been compiled.
    for package in (folder / "release", ROOT / "analysis", ROOT / "workbench"):
        compileall.compile_dir(package, quiet=1)
    return folder / "release"


def _fastest_in_turns(commands: list[Callable[[int], Measured]], repeats: int) -> list[Measured]:
    """In turns, so that all meet the same load."""
    runs = [[run(repeat) for run in commands] for repeat in range(repeats)]
    return [min(each) for each in zip(*runs, strict=True)]


def release(folder: Path) -> None:
    """Only a check that a fit has not become slower."""
    studies = {
        "six conditions of 12 people, free": (workloads.conditions_study(folder, 6, 12, True), 2),
        "40 conditions of 24 people, taught": (workloads.conditions_study(folder, 40, 24, False), 2),
        "the fork, free": (_fork(folder), 3),
        "48 people, taught": (workloads.collider_study(folder, 48, False), 5),
        "10,000 people, taught": (workloads.collider_study(folder, 10_000, False), 2),
        "48 people, 6 variables, free": (workloads.large_study(folder, 6), 2),
    }
    starts = {"ours": folder, "theirs": _released(folder)}

    def run(study: Path, side: str, repeat: int) -> Measured:
        return command([*ANALYSIS, "fit", study, "--output", folder / f"{study.stem}-{side}{repeat}"], starts[side])

    for work, (study, repeats) in studies.items():
        ours, theirs = _fastest_in_turns([partial(run, study, side) for side in starts], repeats)
        errors = [pd.read_csv(folder / f"{study.stem}-{side}0/group_fits.csv")["rmse"] for side in starts]
        compare(f"`fit` to report: {work}", ours, RELEASE_NAME, theirs, (errors[0] - errors[1]).abs().max(), 1e-4)


def _figure2_gap(first: Path, second: Path) -> float:
    ours, theirs = (pd.read_csv(each / "marchant_figure2.csv")["uncertainty"] for each in (first, second))
    return (ours - theirs).abs().max()


def rebuild(folder: Path) -> None:
    """From fresh clones of the last commit and of the release. Figure 2's numbers are deleted, so must be made."""

    def first_make(commit: str, repeat: int) -> Measured:
        clone = folder / f"{commit}-{repeat}"
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=clone, check=True)
        (clone / "figures/marchant_figure2.csv").unlink()
        return command(["make"], clone)

    def next_make(commit: str, _: int) -> Measured:
        return command(["make"], folder / f"{commit}-0")

    commits = "HEAD", RELEASE
    for work, make, repeats in (("A fresh clone to every figure", first_make, 2), ("Full rebuild", next_make, 3)):
        ours, theirs = _fastest_in_turns([partial(make, commit) for commit in commits], repeats)
        gap = _figure2_gap(*(folder / f"{commit}-0/figures" for commit in commits))
        compare(work, ours, RELEASE_NAME, theirs, gap, 1e-6)
    papermill = shlex.join([sys.executable, "-m", "papermill"])
    loop = f'for n in {shlex.quote(str(ROOT))}/notebooks/0*.ipynb; do {papermill} "$n" out.ipynb || exit 1; done'
    looped = command(["sh", "-c", loop], folder)
    gap = _figure2_gap(folder / "HEAD-0/figures", folder / "results/marchant")
    compare("Full rebuild", ours, "Shell loop of papermill", looped, gap, 1e-6)


def sizes(folder: Path) -> None:
    for cases, direction in ((10**3, "generative"), (10**3, "preventive"), (10**6, "generative")):
        counts = np.random.default_rng(cases).dirichlet([0.5] * 4, 1000) * cases // 1
        each = call(partial(structure_induction, counts, direction=direction)).per(1000)
        alone(f"Each of 1,000 {direction} tables of {cases:,} cases", each)
    million = workloads.distinct_tables(10**6, 40)
    alone("A million tables", once(lambda: structure_induction(million)))
    data = read_judgments(workloads.collider_study(folder, 48, False))
    alone("`fit`: 48 people, six models, taught", call(partial(fit, data), 1))
    alone("A sample size, taught", call(lambda: Plan(DATA / "examples/network.toml").people_to_tell()))
    alone("A sample size, free", once(Plan(workloads.collider_study(folder, 48, True)).people_to_tell))
    plan = Plan(DATA / "examples/collider.toml")
    alone("An improved design, against the Bayesian mutation sampler", once(plan.improved))
    large = workloads.collider_study(folder, 37_038, False)
    alone("Reading a million rows", call(partial(read_judgments, large)))
    pd.read_csv(large.with_suffix(".csv"), nrows=27_000).to_excel(book := folder / "book.xlsx", index=False)
    alone("Reading a workbook of 27,000 rows", call(partial(read_judgments, large, book)))


def commands(folder: Path) -> None:
    alone("`import analysis`", command([sys.executable, "-c", "import analysis"], folder, 5))
    alone("`from analysis import Network`", command([sys.executable, "-c", "from analysis import Network"], folder, 5))
    alone("`--help`", command([*ANALYSIS, "--help"], folder, 5))
    alone("The planning notebook", command([*ANALYSIS, "rebuild", "plan", "--output", "plan"], folder))
    free = workloads.collider_study(folder, 1_000, True)
    alone(
        "The same, free, with no search",
        command([*ANALYSIS, "rebuild", "plan", "-p", "study_file", free, "-p", "improve", "false"], folder),
    )
    studies = {
        "1,000 people, taught": workloads.collider_study(folder, 1_000, False),
        "1,000 people, free": free,
        **{f"48 people, {n} variables, free": workloads.large_study(folder, n) for n in (4, 10)},
    }
    for work, study in studies.items():
        alone(f"`fit` to report: {work}", command([*ANALYSIS, "fit", study], folder))


GROUPS = {
    ("Work", "Ours", "Peer", "Peer's", "Ratio", "Largest gap"): [networks, tables, fits, population, release, rebuild],
    ("Work", "Ours"): [sizes, commands],
}

if __name__ == "__main__":
    names = [section.__name__ for sections in GROUPS.values() for section in sections]
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"No section {unknown.pop()!r}. Choose from: {', '.join(names)}.")
    for header, sections in GROUPS.items():
        if chosen := [section for section in sections if section.__name__ in (sys.argv[1:] or names)]:
            print_header(*header)
        for section in chosen:
            with tempfile.TemporaryDirectory() as scratch:
                section(Path(scratch))
