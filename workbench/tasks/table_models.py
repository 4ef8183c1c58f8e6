"""The models of judgments from 2x2 tables, in the form that a fit takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.models import induction
from analysis.models.interface import Array, Model, Parameter
from analysis.rivals import strength
from analysis.rivals.baselines import CONSTANT_NAME, constant

QUESTIONS = ("diagnostic", "predictive", "strength", "structure")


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
    return strength.delta_p(tables.counts, tables.preventive)


def cheng_power(tables: TableSet) -> Array:
    return strength.cheng_power(tables.counts, tables.preventive)


MEDER = "Meder, Mayrhofer & Waldmann, 2009"
NAIVE_BAYES = Model("naive_bayes", "table", naive_bayes, label="Naive Bayes", questions=["diagnostic", "predictive"])
_STRUCTURE_PRIOR = [Parameter("prior_m0", default=1 / 3), Parameter("m2_given_link", default=0.5)]
THREE_STRUCTURES = Model("three_structures", "table", three_structures, _STRUCTURE_PRIOR, source=MEDER)
CAUSAL_POWER = Model("causal_power", "table", causal_power, label="Bayesian causal power", source=f"after {MEDER}")
TWO_STRUCTURES = Model(
    "two_structures", "table", two_structures, [Parameter("prior_m0", default=0.5)], source=f"after {MEDER}"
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
