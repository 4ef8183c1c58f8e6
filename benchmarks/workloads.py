"""Seeded inputs. All judgments here are simulated."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.fitting.planning import Plan
from analysis.models.induction import COUNTS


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
    Plan(study).simulate("uncertainty", participants, 0.15).to_csv(study.with_suffix(".csv"), index=False)
    return study
