"""Structure induction from a 2x2 table (Meder, Mayrhofer and Waldmann 2009)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaln

from analysis.errors import InputError
from analysis.models.interface import Array, Parameter, ratio
from analysis.models.noisy_or_posterior import link_and_background

COUNTS = ["n11", "n10", "n01", "n00"]
EQUAL_PRIOR = (1 / 3, 1 / 3, 1 / 3)
UNIFORM = (1.0, 1.0)
MAX_CASES = 10_000_000
MAX_TABLES = 5_000_000
BETA_SHAPES = (0.5, 100.0)
_TABLES_AT_ONCE = 1000
_AVERAGED = ["diagnostic", "predictive", "diagnostic_joint", "responsibility"]
_COLUMNS = pd.Index(["p_m0", "p_m1", "p_m2", *_AVERAGED, "support", "naive_diagnostic", "naive_predictive"])


class StructureFits(NamedTuple):
    """Log evidence and posterior means under M0, M1 and M2: arrays of structures by tables."""

    log_evidence: Array
    diagnostic: Array
    predictive: Array
    background: Array
    responsibility: Array
    base_rate: Array
    """The posterior mean of w_bc, which is the same under every structure."""

    def posterior(self, prior: Array) -> Array:
        """P(M | data) (Eq. 5) for priors along the last axis; NaN where no structure allows the data."""
        with np.errstate(divide="ignore", invalid="ignore"):
            log_weights = np.log(prior)[..., None] + self.log_evidence
            weights = np.exp(log_weights - log_weights.max(-2, keepdims=True))
        return weights / weights.sum(-2, keepdims=True)


def fit_structures(counts: Array, priors: Sequence[Sequence[float]] | Array = (UNIFORM,) * 3) -> StructureFits:
    """Integrate out the parameters of each structure (Eq. 3 and 4), given priors on w_bc, w_c and w_a."""
    n11, n10, n01, n00 = counts.T
    (a_bc, b_bc), (a_c, b_c), (a_a, b_a) = priors
    m1 = link_and_background(counts, np.asarray(priors))
    base_rate = (n11 + n10 + a_bc) / (counts.sum(1) + a_bc + b_bc)
    m0_effect = (n11 + n01 + a_a) / (counts.sum(1) + a_a + b_a)
    m0_evidence = betaln(n11 + n01 + a_a, n10 + n00 + b_a) - betaln(a_a, b_a)
    m2_evidence = np.where(n01 > 0, -np.inf, betaln(n11 + a_c, n10 + b_c) - betaln(a_c, b_c))
    zero = np.zeros(len(counts))
    return StructureFits(
        log_evidence=np.array([m0_evidence, m1.log_evidence, m2_evidence]),
        diagnostic=np.array([base_rate, m1.diagnostic, zero + 1]),
        predictive=np.array([m0_effect, m1.effect_with_cause, (n11 + a_c) / (n11 + n10 + a_c + b_c)]),
        background=np.array([m0_effect, m1.effect_without_cause, zero]),
        responsibility=np.array([zero, m1.responsibility, zero + 1]),
        base_rate=base_rate,
    )


def naive_bayes(counts: Array) -> tuple[Array, Array]:
    """The observed P(c+|e+) (Eq. 1) and P(e+|c+); NaN for 0/0."""
    n11, n10, n01, _ = counts.T
    return ratio(n11, n11 + n01), ratio(n11, n11 + n10)


def checked_counts(tables: Any) -> tuple[Array, pd.Index]:
    """The counts as floats, and the tables' labels."""
    if not isinstance(tables, pd.DataFrame):
        try:
            tables = pd.DataFrame(tables if isinstance(tables, dict) else np.atleast_2d(tables))
            tables = tables if isinstance(tables.columns[0], str) else tables.set_axis(COUNTS, axis=1)
        except (ValueError, IndexError):
            raise InputError(f"Give tables as a DataFrame, or as rows of {', '.join(COUNTS)}.") from None
    names = tables.columns.tolist()
    if wrong := [name for name in COUNTS if names.count(name) != 1]:
        raise InputError(f"The tables need one column each for {', '.join(COUNTS)}; check {', '.join(wrong)}.")
    if len(tables) > MAX_TABLES:
        raise InputError(f"{len(tables):,} tables is past the limit of {MAX_TABLES:,}. Ask in several calls.")
    columns = [pd.to_numeric(tables[name].to_numpy(), errors="coerce") for name in COUNTS]
    counts = np.array(columns, dtype=float).T
    whole = (counts >= 0) & (counts == np.floor(counts))
    if not whole.all():
        row, column = np.argwhere(~whole)[0]
        raise InputError(
            f"Table {tables.index[row]}: {COUNTS[column]} is {tables[COUNTS[column]].iloc[row]}, "
            "but a count must be a whole number, 0 or more."
        )
    if (large := counts.sum(1) > MAX_CASES).any():
        raise InputError(f"Table {tables.index[large.argmax()]} is past the limit of {MAX_CASES:,} cases.")
    return counts, tables.index


def checked_structure_prior(prior: Any) -> Array:
    weights = Parameter("Each value of structure_prior").checked(prior)
    if weights.shape != (3,) or abs(weights.sum() - 1) > 1e-6:
        raise InputError(f"structure_prior is P(M0), P(M1), P(M2): three numbers that sum to 1, not {prior}.")
    return weights


def _checked_beta(name: str, prior: Any) -> Array:
    shapes = Parameter(f"Each shape of {name}", *BETA_SHAPES).checked(prior)
    if shapes.shape != (2,):
        raise InputError(f"{name} is the two shapes of a Beta distribution, such as (1, 1), not {prior}.")
    return shapes


def structure_induction(
    tables: Any,
    structure_prior: Sequence[float] = EQUAL_PRIOR,
    *,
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
        A DataFrame with the counts n11, n10, n01, n00 of (cause, effect), or rows of those four.
    structure_prior
        P(M0), P(M1), P(M2). (.5, .5, 0) is the two-structure model and (0, 1, 0) Bayesian causal power.
    prior_bc, prior_c, prior_a
        Beta shapes, each from 0.5 to 100, for the cause's base rate, its strength and the background's.

    Returns
    -------
    A row per table: `p_m0`, `p_m1`, `p_m2`; `diagnostic` and `predictive`; `diagnostic_joint`, which averages
    the joint before conditioning; `responsibility`, the probability that the cause produced the effect;
    `support`, ln P(D | M1) / P(D | M0); and the raw frequencies `naive_diagnostic` and `naive_predictive`,
    which are NaN for 0/0.

    Examples
    --------
    >>> structure_induction([6, 14, 2, 18])[["diagnostic", "naive_diagnostic"]].round(2).to_numpy().tolist()
    [[0.61, 0.75]]
    """
    counts, index = checked_counts(tables)
    prior = checked_structure_prior(structure_prior)
    priors = [_checked_beta(*named) for named in [("prior_bc", prior_bc), ("prior_c", prior_c), ("prior_a", prior_a)]]
    if not prior[:2].any() and counts[:, 2].any():
        raise InputError(
            f"Table {index[(counts[:, 2] > 0).argmax()]} has effects without the cause (n01 > 0), which is "
            "impossible under M2, the only structure with prior weight. Give M0 or M1 some."
        )
    results = np.empty((len(_COLUMNS), len(counts)))
    for first in range(0, len(counts), _TABLES_AT_ONCE):
        part = slice(first, first + _TABLES_AT_ONCE)
        fits = fit_structures(counts[part], np.array(priors))
        posterior = fits.posterior(prior)
        diagnostic, predictive, background, responsibility = (posterior * np.array(fits[1:5])).sum(1)
        with_cause = fits.base_rate * predictive
        joint = with_cause / (with_cause + (1 - fits.base_rate) * background)
        support = fits.log_evidence[1] - fits.log_evidence[0]
        naive = naive_bayes(counts[part])
        results[:, part] = *posterior, diagnostic, predictive, joint, responsibility, support, *naive
    return pd.DataFrame(results.T, index=index, columns=_COLUMNS.copy(), copy=False)
