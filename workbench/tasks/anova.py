"""Analyses of variance, for designs that cross the tables' P(e+|c+) with their P(c+|e+)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from analysis.errors import InputError
from analysis.models.induction import FACTORS, with_factors
from analysis.models.interface import Array

TERMS = [*FACTORS, "interaction"]


def is_factorial(items: pd.DataFrame) -> bool:
    """Whether each question crosses the two factors fully, with one table to a cell."""
    levels = items[FACTORS].nunique()
    cells = levels.prod() * items["question"].nunique()
    return bool(
        levels.min() > 1 and len(items) == len(items[[*FACTORS, "question"]].dropna().drop_duplicates()) == cells
    )


def term_contrasts(first: int, second: int) -> list[Array]:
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
    return {"F": float(test.fvalue), "df1": int(test.df_num), "df2": int(test.df_denom), "p": float(test.pvalue)}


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
    for term, contrasts in zip(TERMS, term_contrasts(*items[FACTORS].nunique()), strict=True):
        if is_between:
            test = _f_test(ratings[answered], answered.nonzero()[1], contrasts)
        else:
            own = np.tile(np.arange(len(contrasts)), len(complete))
            test = _f_test((complete @ contrasts.T).ravel(), own, np.eye(len(contrasts)))
        tests.append({"term": term, **test})
    tested = len(cells_each) if is_between else len(complete)
    design = "between subjects" if is_between else "within subjects"
    return pd.DataFrame(tests).assign(design=design, participants=tested, incomplete=len(cells_each) - tested)
