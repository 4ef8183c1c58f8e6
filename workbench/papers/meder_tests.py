"""Meder et al.'s Experiment 2 is between subjects, so its tests follow from its published means."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr

from analysis.errors import InputError
from workbench.tasks.factorial import FACTORS, TERMS, is_factorial, term_contrasts, with_factors


def tests_from_means(means: pd.DataFrame, rounding: float) -> pd.DataFrame:
    """The tests of a balanced 2 x 2 between-subjects design, from its cells' `mean`, `sem` and `n`.

    With equal n, a contrast's t is sum(w mean) / sqrt(sum(w^2 sem^2)), and F is its square. `low` and `high`
    are the extremes when each mean and SEM may be off by `rounding`.
    """
    nudges = rounding * np.array([[0] * 8, *product((-1, 1), repeat=8)])
    rows = []
    for question, cells in with_factors(means).sort_values(FACTORS).groupby("question"):
        if len(cells) != 4 or not is_factorial(cells) or cells["n"].nunique() != 1:
            raise InputError("Tests from means need a 2 x 2 design with equal groups.")
        contrasts = dict(zip(TERMS, (c[0] for c in term_contrasts(2, 2)), strict=True))
        for weights, level in zip(([-1, 0, 1, 0], [0, -1, 0, 1]), cells[FACTORS[1]], strict=False):
            contrasts[f"{FACTORS[0]} at {FACTORS[1]} = {level:g}"] = np.array(weights)
        mean, sem = cells["mean"].to_numpy() + nudges[:, :4], cells["sem"].to_numpy() + nudges[:, 4:]
        for term, w in contrasts.items():
            t = mean @ w / np.sqrt(sem**2 @ w**2)
            df = int(np.count_nonzero(w) * (cells["n"].iloc[0] - 1))
            values, p = (t**2, fdtrc(1, df, t[0] ** 2)) if term in TERMS else (t, stdtr(df, -t[0]))
            statistic = f"F(1, {df})" if term in TERMS else f"t({df}), one-tailed"
            low = 0 if term in TERMS and t.min() < 0 < t.max() else values.min()
            rows.append([question, term, statistic, values[0], low, values.max(), p])
    return pd.DataFrame(rows, columns=["question", "term", "statistic", "value", "low", "high", "p"])
