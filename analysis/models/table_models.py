"""The models of judgments from 2x2 tables: observed frequencies, and structure induction under three priors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.models import induction
from analysis.models.interface import CONSTANT_NAME, Array, Model, Parameter, constant, ratio

QUESTIONS = ("diagnostic", "predictive", "strength", "structure")
PREDICTIVE, DIAGNOSTIC = FACTORS = ["P(e+|c+)", "P(c+|e+)"]


def with_factors(tables: pd.DataFrame) -> pd.DataFrame:
    """The tables with their two observed conditional probabilities, which Meder et al.'s designs cross."""
    diagnostic, predictive = induction.naive_bayes(tables[induction.COUNTS].to_numpy(float))
    return tables.assign(**{PREDICTIVE: predictive.round(9), DIAGNOSTIC: diagnostic.round(9)})


@dataclass
class TableSet:
    """Items of a 2x2 study, each a table, a question and a direction. A 2x2 model's function receives one."""

    counts: Array
    """A row of n11, n10, n01, n00 for each item."""
    question: Array
    preventive: Array
    beta_priors: Array

    @property
    def size(self) -> int:
        return len(self.counts)

    @cached_property
    def fits(self) -> induction.StructureFits:
        """Each structure's evidence and answers, which all priors over structures share."""
        return induction.fit_structures(self.counts, self.beta_priors, self.preventive)

    def asked(self, **answers: Array) -> Array:
        """For each item, the answer to its own question; NaN if there is none."""
        return np.select([self.question == question for question in answers], list(answers.values()), np.nan)


def naive_bayes(tables: TableSet) -> Array:
    """The observed frequency (Meder et al., Eq. 1)."""
    diagnostic, predictive = induction.naive_bayes(tables.counts)
    return tables.asked(diagnostic=diagnostic, predictive=predictive)


def three_structures(tables: TableSet, prior_m0: Array, m2_given_link: Array) -> Array:
    """Eq. 6, with the structure prior given as P(M0) and P(M2 | M1 or M2), which vary independently."""
    link, fits = 1 - prior_m0, tables.fits
    prior = np.hstack(np.broadcast_arrays(prior_m0, link * (1 - m2_given_link), link * m2_given_link))
    has_link = np.array([[0], [1], [1]])
    answers = tables.asked(
        diagnostic=fits.diagnostic, predictive=fits.predictive, strength=fits.strength, structure=has_link
    )
    return (fits.posterior(prior) * answers).sum(1)


def two_structures(tables: TableSet, prior_m0: Array) -> Array:
    """Eq. 6 over M0 and M1."""
    return three_structures(tables, prior_m0, np.zeros((1, 1)))


def causal_power(tables: TableSet) -> Array:
    """The posterior mean under M1 (Eq. 4)."""
    return two_structures(tables, np.zeros((1, 1)))


def delta_p(tables: TableSet) -> Array:
    """P(e+|c+) - P(e+|c-), or the reverse for a preventive cause. A change the other way counts as 0."""
    n11, n10, n01, n00 = tables.counts.T
    change = ratio(n11, n11 + n10) - ratio(n01, n01 + n00)
    return np.maximum(np.where(tables.preventive, -change, change), 0)


def cheng_power(tables: TableSet) -> Array:
    """ΔP over the room that the background leaves: 1 - P(e+|c-), or P(e+|c-) for a preventive cause."""
    _, _, n01, n00 = tables.counts.T
    return ratio(delta_p(tables), ratio(np.where(tables.preventive, n01, n00), n01 + n00))


_MEDER = "Meder, Mayrhofer & Waldmann, 2009"
NAIVE_BAYES = Model("naive_bayes", "table", naive_bayes, label="Naive Bayes", questions=["diagnostic", "predictive"])
CAUSAL_POWER = Model("causal_power", "table", causal_power, label="Bayesian causal power", source=f"after {_MEDER}")
TWO_STRUCTURES = Model(
    "two_structures", "table", two_structures, [Parameter("prior_m0", default=0.5)], source=f"after {_MEDER}"
)
THREE_STRUCTURES = Model(
    "three_structures",
    "table",
    three_structures,
    [Parameter("prior_m0", default=1 / 3), Parameter("m2_given_link", default=0.5)],
    source=_MEDER,
)
DELTA_P = Model("delta_p", "table", delta_p, label="ΔP", questions=["strength"], has_gaps=True)
CHENG_POWER = Model(
    "cheng_power",
    "table",
    cheng_power,
    label="Cheng's power",
    questions=["strength"],
    has_gaps=True,
    source="Cheng, 1997",
)
CONSTANT = Model(CONSTANT_NAME, "table", constant, [Parameter("level")])
TABLE_MODELS = {
    model.name: model
    for model in (NAIVE_BAYES, THREE_STRUCTURES, CAUSAL_POWER, TWO_STRUCTURES, DELTA_P, CHENG_POWER, CONSTANT)
}
