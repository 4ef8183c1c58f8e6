"""Structure induction from a 2x2 table (Meder, Mayrhofer and Waldmann 2009)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaln

from analysis.errors import InputError
from analysis.models.interface import Array, Parameter, ratio
from analysis.models.quadrature import link_and_background

COUNTS = ["n11", "n10", "n01", "n00"]
PREDICTIVE, DIAGNOSTIC = FACTORS = ["P(e+|c+)", "P(c+|e+)"]
GENERATIVE, PREVENTIVE = DIRECTIONS = ("generative", "preventive")
EQUAL_PRIOR = (1 / 3, 1 / 3, 1 / 3)
UNIFORM = (1.0, 1.0)
MAX_CASES, MAX_TABLES = 10_000_000, 5_000_000


class StructureFits(NamedTuple):
    """Log evidence and posterior means under M0, M1 and M2: arrays of structures by tables."""

    log_evidence: Array
    diagnostic: Array
    predictive: Array
    background: Array
    responsibility: Array
    strength: Array
    base_rate: Array
    """The posterior mean of w_bc, which is the same under every structure."""

    def posterior(self, prior: Array) -> Array:
        """P(M | data) (Eq. 5) for priors along the last axis; NaN where no structure allows the data."""
        with np.errstate(divide="ignore", invalid="ignore"):
            log_weights = np.log(prior)[..., None] + self.log_evidence
            weights = np.exp(log_weights - log_weights.max(-2, keepdims=True))
        return weights / weights.sum(-2, keepdims=True)


def fit_structures(counts: Array, priors: Any = (UNIFORM,) * 3, preventive: Any = False) -> StructureFits:
    """Integrate out the parameters of each structure (Eq. 3 and 4), given priors on w_bc, w_c and w_a.

    A preventive cause has P(e+|c+) = w_a (1 - w_c). It rules out M2, in which nothing would produce the effect.
    """
    n11, n10, n01, n00 = counts.T
    (a_bc, b_bc), (a_c, b_c), (a_a, b_a) = priors
    base_rate = (n11 + n10 + a_bc) / (counts.sum(1) + a_bc + b_bc)

    m0_evidence = betaln(n11 + n01 + a_a, n10 + n00 + b_a) - betaln(a_a, b_a)
    m0_effect = (n11 + n01 + a_a) / (counts.sum(1) + a_a + b_a)

    m1 = link_and_background(counts, np.asarray(priors), np.full(len(counts), preventive))

    m2_evidence = np.where((n01 > 0) | preventive, -np.inf, betaln(n11 + a_c, n10 + b_c) - betaln(a_c, b_c))
    m2_strength = (n11 + a_c) / (n11 + n10 + a_c + b_c)

    zero, one = np.zeros(len(counts)), np.ones(len(counts))
    return StructureFits(
        log_evidence=np.array([m0_evidence, m1.log_evidence, m2_evidence]),
        diagnostic=np.array([base_rate, m1.diagnostic, one]),
        predictive=np.array([m0_effect, m1.effect_with_cause, m2_strength]),
        background=np.array([m0_effect, m1.effect_without_cause, zero]),
        responsibility=np.array([zero, m1.responsibility, one]),
        strength=np.array([zero, m1.strength, m2_strength]),
        base_rate=base_rate,
    )


def naive_bayes(counts: Array) -> tuple[Array, Array]:
    """The observed P(c+|e+) (Eq. 1) and P(e+|c+); NaN for 0/0."""
    n11, n10, n01, _ = counts.T
    return ratio(n11, n11 + n01), ratio(n11, n11 + n10)


def with_factors(tables: pd.DataFrame) -> pd.DataFrame:
    """The tables with their two observed conditional probabilities, which Meder et al.'s designs cross."""
    diagnostic, predictive = naive_bayes(tables[COUNTS].to_numpy(float))
    return tables.assign(**{PREDICTIVE: predictive.round(9), DIAGNOSTIC: diagnostic.round(9)})


def structure_induction(
    tables: Any,
    structure_prior: Sequence[float] = EQUAL_PRIOR,
    *,
    direction: Any = None,
    prior_bc: Sequence[float] = UNIFORM,
    prior_c: Sequence[float] = UNIFORM,
    prior_a: Sequence[float] = UNIFORM,
) -> pd.DataFrame:
    """Average diagnostic and predictive probabilities over three causal structures (Eq. 6).

    P(c+|e+; D) = sum over M of P(c+|e+; M, D) P(M | D), where M0 has no link, M1 a link and a background
    cause, and M2 a link alone.

    Parameters
    ----------
    tables
        A DataFrame or dict with the counts n11, n10, n01, n00 of (cause, effect), or rows of those four.
    structure_prior
        P(M0), P(M1), P(M2). (.5, .5, 0) is the two-structure model and (0, 1, 0) Bayesian causal power.
    direction
        "generative" or "preventive", for all tables or for each. By default it is the tables' `direction`
        column, and without one generative.
    prior_bc, prior_c, prior_a
        Beta shapes, each from 0.5 to 100, for the cause's base rate, its strength and the background's.

    Returns
    -------
    A row per table: `p_m0`, `p_m1`, `p_m2`; `diagnostic` and `predictive`; `diagnostic_joint`, which averages
    the joint before conditioning; `responsibility`, the probability that the cause produced the effect;
    `support`, ln P(D | M1) / P(D | M0); the raw frequencies `naive_diagnostic` and `naive_predictive`,
    which are NaN for 0/0; `p_link`, 1 - P(M0 | D); and `strength`, the mean of w_c.

    Examples
    --------
    >>> structure_induction([6, 14, 2, 18])[["diagnostic", "naive_diagnostic"]].round(2).to_numpy().tolist()
    [[0.61, 0.75]]
    """
    counts, tables = checked_counts(tables)
    preventive = _is_preventive(tables.get("direction", GENERATIVE) if direction is None else direction, len(counts))
    prior = checked_structure_prior(structure_prior)
    if not prior[:2].any() and (ruled_out := preventive | (counts[:, 2] > 0)).any():
        raise InputError(
            f"Table {_named(tables, ruled_out.argmax())} has effects without the cause (n01 > 0) or a preventive "
            "cause, which is impossible under M2, the only structure with prior weight. Give M0 or M1 some."
        )
    fits = fit_structures(counts, checked_beta_priors(prior_bc=prior_bc, prior_c=prior_c, prior_a=prior_a), preventive)
    posterior = fits.posterior(prior)

    def averaged(by_structure: Array) -> Array:
        return (posterior * by_structure).sum(0)

    with_cause = fits.base_rate * averaged(fits.predictive)
    without_cause = (1 - fits.base_rate) * averaged(fits.background)
    naive_diagnostic, naive_predictive = naive_bayes(counts)
    columns = {
        "p_m0": posterior[0],
        "p_m1": posterior[1],
        "p_m2": posterior[2],
        "diagnostic": averaged(fits.diagnostic),
        "predictive": averaged(fits.predictive),
        "diagnostic_joint": with_cause / (with_cause + without_cause),
        "responsibility": averaged(fits.responsibility),
        "support": fits.log_evidence[1] - fits.log_evidence[0],
        "naive_diagnostic": naive_diagnostic,
        "naive_predictive": naive_predictive,
        "p_link": posterior[1] + posterior[2],
        "strength": averaged(fits.strength),
    }
    return pd.DataFrame(np.transpose(list(columns.values())), tables.index, list(columns), copy=False)


def _named(tables: pd.DataFrame, row: Any) -> str:
    """A table in a message: by its label if it has one, and otherwise counted from 1."""
    is_numbered = tables.index.equals(pd.RangeIndex(len(tables)))
    return f"{row + 1} of {len(tables)}" if is_numbered else str(tables.index[row])


def checked_counts(tables: Any) -> tuple[Array, pd.DataFrame]:
    """The counts as rows of floats, and the tables as a DataFrame."""
    try:
        if isinstance(tables, dict | pd.Series):
            tables = pd.DataFrame({name: np.atleast_1d(values) for name, values in tables.items()})
        elif not isinstance(tables, pd.DataFrame):
            tables = pd.DataFrame(np.atleast_2d(tables), columns=COUNTS)
    except ValueError:
        raise InputError(f"Give tables as a DataFrame, or as rows of {', '.join(COUNTS)}.") from None
    names = tables.columns.tolist()
    if wrong := [name for name in COUNTS if names.count(name) != 1]:
        raise InputError(f"The tables need one column each for {', '.join(COUNTS)}; check {', '.join(wrong)}.")
    if len(tables) > MAX_TABLES:
        raise InputError(f"{len(tables):,} tables is past the limit of {MAX_TABLES:,}. Ask in several calls.")
    counts = np.array([pd.to_numeric(tables[name].to_numpy(), errors="coerce") for name in COUNTS], dtype=float).T
    whole = (counts >= 0) & (counts == np.floor(counts))
    if not whole.all():
        row, column = np.argwhere(~whole)[0]
        raise InputError(
            f"Table {_named(tables, row)}: {COUNTS[column]} is {tables[COUNTS[column]].iloc[row]}, "
            "but a count must be a whole number, 0 or more."
        )
    if (large := counts.sum(axis=1) > MAX_CASES).any():
        raise InputError(f"Table {_named(tables, large.argmax())} is past the limit of {MAX_CASES:,} cases.")
    return counts, tables


def check_direction(name: str) -> None:
    """Refuse any other word. The nearest spelling may mean the opposite, as "generative" does of "negative"."""
    if name not in DIRECTIONS:
        hints = [f"Did you mean {known!r}? " for known in DIRECTIONS if name.lower()[:4] == known[:4]]
        raise InputError(
            f'unknown direction {name!r}. {"".join(hints)}A cause that produces the effect is "generative", and one '
            'that stops it is "preventive".'
        )


def _is_preventive(direction: Any, tables: int) -> Array:
    directions = np.atleast_1d(np.asarray(direction, dtype=object))
    if directions.shape not in ((1,), (tables,)):
        raise InputError(f"Give one direction, or one for each of the {tables:,} tables.")
    for name in set(directions.tolist()):
        check_direction(str(name))
    return np.full(tables, directions == PREVENTIVE)


def checked_structure_prior(prior: Any) -> Array:
    """P(M0), P(M1) and P(M2), as an array."""
    weights = Parameter("Each value of structure_prior").checked(prior)
    if weights.shape != (3,) or abs(weights.sum() - 1) > 1e-6:
        raise InputError(f"structure_prior is P(M0), P(M1), P(M2): three numbers that sum to 1, not {prior}.")
    return weights


def checked_beta_priors(**priors: Any) -> Array:
    """The two shapes of each named Beta prior, as a row."""
    rows = []
    for name, prior in priors.items():
        rows.append(Parameter(f"Each shape of {name}", 0.5, 100).checked(prior))
        if rows[-1].shape != (2,):
            raise InputError(f"{name} is the two shapes of a Beta distribution, such as (1, 1), not {prior}.")
    return np.array(rows)
