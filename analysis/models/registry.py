"""Every built-in model, by the name that study files and results use."""

from analysis.models.bayesian_mutation_sampler import BAYESIAN_MUTATION_SAMPLER
from analysis.models.mutation_sampler import MUTATION_SAMPLER
from analysis.models.normative import NORMATIVE
from analysis.models.shrinkage import SHRINKAGE
from analysis.models.table_models import (
    CAUSAL_POWER,
    CHENG_POWER,
    DELTA_P,
    NAIVE_BAYES,
    THREE_STRUCTURES,
    TWO_STRUCTURES,
)
from analysis.models.uncertainty import UNCERTAINTY

NETWORK_MODELS = {
    model.name: model for model in (NORMATIVE, UNCERTAINTY, SHRINKAGE, MUTATION_SAMPLER, BAYESIAN_MUTATION_SAMPLER)
}
TABLE_MODELS = {
    model.name: model for model in (NAIVE_BAYES, THREE_STRUCTURES, CAUSAL_POWER, TWO_STRUCTURES, DELTA_P, CHENG_POWER)
}
