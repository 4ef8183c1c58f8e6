"""Seeded inputs. All judgments here are simulated."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from analysis import DATA, Plan, read_judgments
from analysis.models.induction import COUNTS
from analysis.models.network_models import UNCERTAINTY
from benchmarks import subjects
from workbench.fitting.predictor import build_predictor


def distinct_tables(count: int, most: int = 30) -> pd.DataFrame:
    """Tables with up to `most` cases in each cell, no two alike."""
    numbers = np.random.default_rng(0).choice((most + 1) ** 4, count, replace=False)
    return pd.DataFrame(np.array(np.unravel_index(numbers, (most + 1,) * 4)).T, columns=COUNTS)


def graph(size: int, dense: bool) -> str:
    """A chain, or a graph in which each variable has up to four causes."""
    rng, names = np.random.default_rng(size), [f"V{i}" for i in range(size)]
    links = [(names[j], names[i]) for i in range(size) for j in rng.permutation(i)[:4]] if dense else pairwise(names)
    return ", ".join(f"{cause} -> {effect}" for cause, effect in links)


def random_queries(size: int, count: int) -> list[str]:
    rng = np.random.default_rng(count)
    chosen = [rng.permutation(size)[: rng.integers(2, 5)] for _ in range(count)]
    return [f"V{target} | " + ", ".join(f"V{i}={rng.integers(2)}" for i in given) for target, *given in chosen]


def collider_study(folder: Path, participants: int, free: bool, models: str = "") -> Path:
    """Write a study of X1 -> Y <- X2 and its 27 ratings a participant; return the study file."""
    study = folder / f"collider_{participants}_{'free' if free else 'taught'}.toml"
    values = 'c = "free"\nm = "free"\nb = "free"' if free else "c = 0.5\nm = 0.5\nb = 0.1"
    study.write_text(
        f'source = "simulated"\nscale = [0, 100]\nfiles = ["{study.stem}.csv"]\n{models}\n'
        f'[networks.collider]\ngraph = "X1 -> Y <- X2"\n{values}\n'
    )
    Plan(study).simulate("uncertainty", participants).to_csv(study.with_suffix(".csv"), index=False)
    return study


def _written(folder: Path, name: str, graph: str, trials: pd.DataFrame | None = None, keys: str = "") -> Path:
    study = folder / f"{name}.toml"
    network = f'[networks.net]\ngraph = "{graph}"\nc = "free"\nm = "free"\nb = "free"\n'
    study.write_text(f'source = "simulated"\nscale = [0, 100]\nfiles = ["{name}.csv"]\n{keys}\n{network}')
    if trials is not None:
        trials.to_csv(study.with_suffix(".csv"), index=False)
    return study


def fork_study(folder: Path) -> Path:
    """48 people like those of Rehder & Waldmann's common-cause group, on the same 20 queries."""
    real = read_judgments(DATA / "rehder_waldmann_2017.toml").by_condition()["common_cause"]
    rng = np.random.default_rng(0)
    predictions = build_predictor(real.study, real.items, UNCERTAINTY)(
        subjects.positions(subjects.FORK_MEANS, subjects.FORK_SDS, 48, rng)
    )
    trials = pd.DataFrame({"participant": range(48)}).merge(real.items[["query"]], how="cross")
    ratings = subjects.ratings(predictions, "slider", rng)
    return _written(folder, "fork", "X1 <- Y -> X2", trials.assign(rating=np.round(100 * ratings.ravel())))


def large_study(folder: Path, variables: int) -> Path:
    """48 people who answer 40 queries on a chain, with c, m and b free."""
    study = _written(folder, f"chain_{variables}", graph(variables, False))
    trials = Plan(study, models="uncertainty").simulate("uncertainty", 48)
    asked = trials["query"].drop_duplicates().sample(40, random_state=0)
    return _written(folder, study.stem, graph(variables, False), trials[trials["query"].isin(asked)])


def conditions_study(folder: Path, conditions: int, people_each: int, free: bool) -> Path:
    """A `collider_study` whose people are dealt out among conditions."""
    study = collider_study(folder, conditions * people_each, free, '[columns]\ncondition = "group"')
    trials = pd.read_csv(study.with_suffix(".csv"))
    trials["group"] = pd.factorize(trials["participant"])[0] % conditions
    trials.to_csv(study.with_suffix(".csv"), index=False)
    return study
