"""Meder et al.'s two-way analyses of variance: ratings by the tables' P(e+|c+) and P(c+|e+)."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import fdtrc, stdtr

from analysis.errors import InputError
from analysis.models.induction import COUNTS, naive_bayes
from analysis.models.interface import Array

FACTORS = ["P(e+|c+)", "P(c+|e+)"]
TERMS = [*FACTORS, "interaction"]


def with_factors(items: pd.DataFrame) -> pd.DataFrame:
    """The items with their tables' two conditional probabilities."""
    diagnostic, predictive = naive_bayes(items[COUNTS].to_numpy(float))
    return items.assign(**dict(zip(FACTORS, (predictive.round(9), diagnostic.round(9)), strict=True)))


def is_factorial(items: pd.DataFrame) -> bool:
    """Whether each question crosses the two factors fully, with one table to a cell."""
    levels = items[FACTORS].nunique()
    cells = levels.prod() * items["question"].nunique()
    return bool(
        levels.min() > 1 and len(items) == len(items[[*FACTORS, "question"]].dropna().drop_duplicates()) == cells
    )


def _term_contrasts(first: int, second: int) -> list[Array]:
    """Orthonormal contrasts among the cells, for each of TERMS."""
    a, b = helmert(first, full=True), helmert(second, full=True)
    return [np.kron(a[1:], b[:1]), np.kron(a[:1], b[1:]), np.kron(a[1:], b[1:])]


def _f_test(values: Array, groups: Array, restriction: Array) -> dict[str, Any]:
    # Imported here because it takes a second, and only raw 2x2 data need it.
    from statsmodels.regression.linear_model import OLS

    indicators = np.eye(restriction.shape[1])[groups]
    fitted = OLS(values, indicators).fit()
    if fitted.df_resid < 1 or fitted.ssr < 1e-20:
        raise InputError("the ratings leave no error variance.")
    test = fitted.f_test(restriction)
    return {
        "F": float(test.fvalue),
        "df1": int(test.df_num),
        "df2": int(test.df_denom),
        "p": float(test.pvalue),
    }


def two_way_anova(items: pd.DataFrame, ratings: Array) -> pd.DataFrame:
    """F tests for one question's items (columns of `ratings`), within or between subjects as the data show.

    Within subjects, each term is tested on the participants' contrast scores. That equals the classical
    repeated-measures F (sphericity assumed), without a design matrix that grows as participants squared.
    Between subjects, the tests are of unweighted cell means (type III).
    """
    items = with_factors(items).reset_index(drop=True)
    if not is_factorial(items):
        raise InputError(f"the tables do not cross {' with '.join(FACTORS)}, one table to a cell.")
    ratings = ratings[:, items.sort_values(FACTORS).index]
    answered = ~np.isnan(ratings)
    cells_each = answered.sum(1)[answered.any(1)]
    complete = ratings[answered.all(1)]
    is_between = cells_each.max() == 1
    if not is_between and 2 * len(complete) <= len(cells_each):
        raise InputError(
            "most participants rated some tables but not all, so it is neither within nor between subjects."
        )
    tests = []
    for term, contrasts in zip(TERMS, _term_contrasts(*items[FACTORS].nunique()), strict=True):
        if is_between:
            test = _f_test(ratings[answered], answered.nonzero()[1], contrasts)
        else:
            own = np.tile(np.arange(len(contrasts)), len(complete))
            test = _f_test((complete @ contrasts.T).ravel(), own, np.eye(len(contrasts)))
        tests.append({"term": term, **test})
    tested = len(cells_each) if is_between else len(complete)
    design = "between subjects" if is_between else "within subjects"
    return pd.DataFrame(tests).assign(design=design, participants=tested, incomplete=len(cells_each) - tested)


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
        contrasts = dict(zip(TERMS, (c[0] for c in _term_contrasts(2, 2)), strict=True))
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
