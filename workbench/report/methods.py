"""The methods paragraph of a report, worded so that an author can paste it."""

from analysis import __version__
from workbench.fitting.design import FEWEST_QUESTIONS, enough_to_bend
from workbench.fitting.means import LEAST_RMSE_GAP
from workbench.fitting.people import has_unplanned_blanks
from workbench.fitting.population import is_one_each
from workbench.fitting.results import Results
from workbench.fitting.verdict import LEAST_GAP, LEAST_GAP_PER_ANSWER
from workbench.report.words import listed


def _sample(results: Results) -> str:
    data, (low, high) = results.data, results.data.study.scale
    text = f"{len(data.trials):,} mean ratings"
    if data.has_participants:
        text = f"{len(data.trials):,} ratings from {data.trials['participant'].nunique():,} participant(s)"
    text = f"We analysed {text} ({data.source}), mapped linearly from a scale of {low:g} to {high:g} onto 0-1."
    if len(data.table) < len(data.trials):
        text += " A participant's repeated answers to an item were averaged."
    if data.receipt.left_out:
        text += f" Another {len(data.receipt.left_out):,} participant(s) were excluded or gave no usable rating."
    if results.conditions and data.has_participants:
        counts = (f"{name} (n = {len(part.data.ratings):,})" for name, part in results.conditions.items())
        text += f" Each condition was fitted separately: {listed(counts)}."
    elif results.conditions:
        text += " Each condition was fitted separately."
    return text


def _models(results: Results) -> str:
    def described(model: str) -> str:
        texts = []
        for row in results.parameters[results.parameters["model"] == model].drop_duplicates("parameter").itertuples():
            value = f"from {row.low:g} to {row.high:g}" if row.setting == "free" else f"= {float(row.setting):.3g}"
            texts.append(f"{row.parameter} {value}")
        declared = results.data.study.offered_models[model]
        details = "; ".join(filter(None, [declared.source, ", ".join(texts)]))
        return f"{declared.label} ({details})" if details else declared.label

    return f"The models were {listed(map(described, results.labels))}. {results.data.study.task.description()}"


def _people(parts: list[Results]) -> str:
    one_each = [is_one_each(part.data.ratings.to_numpy()) for part in parts]
    variance = "with each participant's own variance integrated out"
    if any(one_each):
        variance = "with one variance for all" if all(one_each) else f"{variance} where they gave several ratings"
    text = f"Each model predicted a participant's mean rating of each item. Errors were treated as normal, {variance}."
    if any(len(part.population) for part in parts):
        text += (
            " Free parameters were normally distributed over participants, censored at their bounds. Their centres and "
            "spreads maximised the marginal likelihood under weak priors, with importance sampling for the integrals. "
            "Intervals for their means used the delta method, with the larger of the model-based and sandwich "
            "variances. Each parameter was also fitted to the item means by least squares, with the second reading's "
            "use of the scale free and a sandwich variance. Its range spans both 95% intervals, and the second "
            "again less its bias, which was measured by refitting the item means that the first fit expected."
        )
    if any(len(part.population) and has_unplanned_blanks(part.data.ratings) for part in parts):
        text += " For that corrected interval, blank answers were counted as the midpoint."
    return f"{text} A model's score was each participant's log likelihood under the fit to the others, to first order."


_QUESTIONS = (
    "were fitted by least squares, weighted by the means' precision where that was known, and scored by their RMSE on "
    "held-out questions. Repeats and mirror images were held out together, and standard errors came from a jackknife "
    f"over questions. With fewer than {FEWEST_QUESTIONS} questions, no verdict was given."
)


def _verdict(least_gap: str) -> str:
    return (
        "The data were read twice: as rated, and with a fitted weight that pulled each model's predictions towards the "
        "middle of the scale. A model was behind in a reading if its gap to the best exceeded both a one-sided 5% "
        f"margin, Bonferroni-corrected for the rivals (at least two), and {least_gap}. It was called worse if "
        "it was behind in both readings, and said to need a pull if it was behind only as rated."
    )


_BEND = (
    f"With {FEWEST_QUESTIONS} or more distinct questions, the second reading was repeated after removing a rising "
    "cubic, fitted from each model's expected ratings to the item means. A model was behind in that reading only if it "
    "was behind in both fits, each by a plain one-sided 5% margin."
)
_CONTRASTS = (
    "Comparisons of conditions treated participants in both as pairs, and were Bonferroni-corrected for the number of "
    "pairs of conditions. A parameter was said to differ if the interval excluded 0 on the same side in both readings."
)


def methods(results: Results) -> str:
    """The paragraph, with only what was done in this fit."""
    by_people = [part for part in results.parts.values() if part.judges_people]
    sentences, least_gaps = [_sample(results), _models(results)], []
    if by_people:
        sentences.append(_people(by_people))
        least_gaps.append(f"the larger of {LEAST_GAP:g} log units and {LEAST_GAP_PER_ANSWER:g} per answer")
    if len(by_people) < len(results.parts):
        sentences.append(f"{'In conditions with one participant, models' if by_people else 'Models'} {_QUESTIONS}")
        least_gaps.append(f"an RMSE of {LEAST_RMSE_GAP:g}")
    if len(results.labels) > 1:
        sentences.append(_verdict(", or ".join(least_gaps)))
    if any(enough_to_bend(results.data.study.task.same_question(part.data.items)) for part in by_people):
        sentences.append(_BEND)
    if len(results.contrasts):
        sentences.append(_CONTRASTS)
    if len(results.intervals):
        sentences.append(f"Least-squares intervals came from {results.resamples:,} resamples (seed {results.seed}).")
    return " ".join([*sentences, f"The analysis used bayesian-causal-reasoning {__version__}."])
