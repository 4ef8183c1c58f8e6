"""The models of judgments from 2x2 tables: naive Bayes, and structure induction under three priors."""

from functools import cached_property

import numpy as np

from analysis.models import induction
from analysis.models.interface import Array, Model, Parameter

QUESTIONS = ("diagnostic", "predictive")


class TableSet:
    """Items of a 2x2 study: each is a table and one of the two questions."""

    def __init__(self, counts: Array, is_diagnostic: Array) -> None:
        self.counts, self.is_diagnostic = counts, is_diagnostic

    @cached_property
    def fits(self) -> induction.StructureFits:
        return induction.fit_structures(self.counts)


def naive_bayes(tables: TableSet) -> Array:
    """The observed frequency (Meder et al., Eq. 1)."""
    return np.where(tables.is_diagnostic, *induction.naive_bayes(tables.counts))[None]


def three_structures(tables: TableSet, prior_m0: Array, m2_given_link: Array) -> Array:
    """Eq. 6, with the structure prior given as P(M0) and P(M2 | M1 or M2), which vary independently."""
    link = 1 - prior_m0
    prior = np.hstack(np.broadcast_arrays(prior_m0, link * (1 - m2_given_link), link * m2_given_link))
    answers = np.where(tables.is_diagnostic, tables.fits.diagnostic, tables.fits.predictive)
    return (tables.fits.posterior(prior) * answers).sum(1)


def two_structures(tables: TableSet, prior_m0: Array) -> Array:
    """Eq. 6 over M0 and M1."""
    return three_structures(tables, prior_m0, np.zeros((1, 1)))


def causal_power(tables: TableSet) -> Array:
    """The posterior mean under M1 (Eq. 4)."""
    return two_structures(tables, np.zeros((1, 1)))


NAIVE_BAYES = Model("naive_bayes", "Naive Bayes", naive_bayes)
CAUSAL_POWER = Model("causal_power", "Bayesian causal power", causal_power)
TWO_STRUCTURES = Model("two_structures", "Two structures", two_structures, (Parameter("prior_m0", default=0.5),))
THREE_STRUCTURES = Model(
    "three_structures",
    "Three structures",
    three_structures,
    (Parameter("prior_m0", default=1 / 3), Parameter("m2_given_link", default=0.5)),
)
