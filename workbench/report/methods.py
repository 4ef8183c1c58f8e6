"""The methods paragraph of a report, worded so that an author can paste it."""

from analysis import __version__
from workbench.fitting.comparison import LEAST_GAP, LEAST_GAP_PER_ANSWER
from workbench.fitting.means_verdict import LEAST_GAP as LEAST_RMSE
from workbench.fitting.response import STRAY
from workbench.fitting.results import Results
from workbench.report.summary import listed


def _sample(results: Results) -> str:
    data, (low, high) = results.data, results.data.study.scale
    text = f"{len(data.trials):,} mean ratings"
    if data.has_participants:
        text = f"{len(data.trials):,} ratings from {data.trials['participant'].nunique():,} participants"
    text = f"We analysed {text} ({data.source}), mapped linearly from a scale of {low:g} to {high:g} onto 0-1."
    if data.receipt.left_out:
        text += f" Another {len(data.receipt.left_out):,} participant(s) were excluded or gave no usable rating."
    return text + (
        f" Each of the {len(results.conditions)} conditions was fitted separately." if results.conditions else ""
    )


def _models(results: Results) -> str:
    def parameters(model: str) -> str:
        rows = results.parameters[results.parameters["model"] == model].drop_duplicates("parameter").itertuples()
        texts = [
            f"{r.parameter} from {r.low:g} to {r.high:g}"
            if r.setting == "free"
            else f"{r.parameter} = {float(r.setting):.3g}"
            for r in rows
        ]
        return f" ({', '.join(texts)})" if texts else ""

    models = [label.partition(" (")[0] + parameters(model) for model, label in results.labels.items()]
    return f"The models were {listed(models)}. {results.data.study.task.description()}"


def _trials(results: Results) -> str:
    parts = results.parts.values()
    spread = "followed normal distributions across participants, censored at their bounds"
    if any(part.population["sd"].isna().all() and len(part.population) for part in parts):
        spread += " (with no spread where participants gave one rating each)"
    text = (
        f"Each model was fitted to every rating by maximising the marginal likelihood, with weak priors. Its free "
        f"parameters {spread}, and were integrated out by adaptive quasi-Monte Carlo. Ratings, in "
        f"{len(next(iter(parts)).response_shares)} bins, scattered around the prediction by bounded noise whose shape "
        "and level varied between participants, as did a rate of lapsing to the midpoint; "
        f"{STRAY:.0%} were taken to be random. Models were scored by each participant's log likelihood "
        "under the fit to the others (to first order). A model counted as worse than the best if the 95% interval "
        f"of its gap, over participants, lay above 0 and the gap exceeded both {LEAST_GAP:g} in all and "
        f"{LEAST_GAP_PER_ANSWER:g} per rating; otherwise it counted as tied. Intervals for population means used the "
        "delta method, with the larger of the model-based and sandwich variances and an allowance for the "
        "shape of the noise."
    )
    if (error := results.comparison["integration_error"].max()) > 0:
        text += f" The estimated integration error of a score was at most {error:.1f}, and gaps allow for it."
    if len(results.contrasts):
        text += (
            " Differences between conditions allowed for participants in both, and were not adjusted for multiplicity."
        )
    return text


_MEANS = (
    "Each model was fitted to the means by least squares, weighted by their precision where sample sizes or standard "
    "errors were known. Models were scored by their RMSE on held-out questions, with repeated and mirror-image "
    "questions held out together. A model counted as worse than the best if the 95% jackknife interval of its gap, "
    f"over questions, lay above 0 and the gap exceeded {LEAST_RMSE:g}; otherwise it counted as tied. Conclusions "
    "concern the means, not individuals."
)


def methods(results: Results) -> str:
    sentences = [_sample(results), _models(results), _trials(results) if results.data.has_participants else _MEANS]
    if len(results.intervals):
        sentences.append(
            f"Descriptive least-squares fits have intervals from {results.resamples:,} resamples of participants."
        )
    return " ".join([*sentences, f"The analysis used bayesian-causal-reasoning {__version__} (seed {results.seed})."])
