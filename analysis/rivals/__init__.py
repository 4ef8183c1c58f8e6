"""Models that neither paper has. The papers' results do not rest on these."""

from analysis.models.network_models import NORMATIVE, UNCERTAINTY
from analysis.rivals.baselines import CONSTANT, SHRINKAGE
from analysis.rivals.samplers import BAYESIAN_MUTATION_SAMPLER, MUTATION_SAMPLER

NETWORK_MODELS = {
    model.name: model
    for model in (NORMATIVE, UNCERTAINTY, SHRINKAGE, MUTATION_SAMPLER, BAYESIAN_MUTATION_SAMPLER, CONSTANT)
}
