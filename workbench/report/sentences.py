"""The outcome of a fit, one fact to a line. Each line is read off one table, and names the model that it means."""

import numpy as np
import pandas as pd

from analysis.rivals.baselines import CONSTANT_NAME
from workbench.fitting.checks import FEWEST_PEOPLE, misses
from workbench.fitting.contrasts import AS_RATED_ONLY, DIFFERS
from workbench.fitting.results import Results
from workbench.fitting.verdict import BEST, NO_VERDICT, TIED
from workbench.report.words import interval, listed, parameter_words

MOST_OF_SPAN = 0.7
"""A range that takes in more of a parameter's span than this does not pin it down."""
_MOST_MISSES = 3
_SECOND_READING = "Allowing for use of the scale"


def _who(results: Results) -> str:
    return "Simulated people" if results.data.is_simulated else "People"


def _on_the_scale(results: Results, share: float, start: float = 0) -> str:
    """A share of the rating scale, in its points."""
    low, high = results.data.study.scale
    span = high - low
    return f"{start + span * share:.{0 if span > 20 else 1 if span > 2 else 2}f}"


def _effects(results: Results) -> list[str]:
    if results.effects.empty:
        return []
    lines = []
    for structure, rows in results.effects.query("low > 0 or high < 0").groupby("structure", sort=False):
        where = f", in {structure}" if len(results.data.study.networks) > 1 else ""
        sizes = [
            f"{row.effect.replace(',', '')} {interval(row.observed, row.low, row.high, 2)}" for row in rows.itertuples()
        ]
        lines.append(f"{_who(results)}{where}: {'; '.join(sizes)}.")
    return lines


def _ratings_differ(results: Results) -> list[str]:
    pairs = results.rating_contrasts
    if pairs.empty:
        return [f"{_who(results)}: comparing the conditions would take a shared question, and several people in each."]
    differing = pairs["verdict"].eq(DIFFERS).sum()
    if not differing:
        return [f"{_who(results)}: no clear difference in ratings, in {len(pairs)} pair(s) of conditions."]
    means = results.data.furthest_apart()
    ends = means[means["rank"] == 0].sort_values("mean").iloc[[0, -1]]
    start = results.data.study.scale[0]
    lowest, highest = (f"{_on_the_scale(results, row.mean, start)} in {row.condition}" for row in ends.itertuples())
    return [
        f"{_who(results)}: the ratings differ in {differing} of {len(pairs)} pair(s) of conditions, most for "
        f"{results.data.study.task.in_words(ends, 0)}: from {lowest} to {highest}."
    ]


def _three_lists(names: pd.Series, gap: pd.Series, is_behind: pd.Series) -> str:
    order = gap.round(6).sort_values(kind="stable").index
    best, *tied = names[order][~is_behind[order]]
    groups = {"Tied with it": tied, "Behind": names[order][is_behind[order]].tolist()}
    return " ".join([f"{best} is best.", *(f"{title}: {listed(group)}." for title, group in groups.items() if group)])


def _models(results: Results) -> list[str]:
    table = results.comparison
    judged = table[table["verdict"] != NO_VERDICT]
    if len(results.labels) == 1:
        return [f"Models: only {listed(results.labels.values())} was fitted, so there is nothing to compare."]
    if judged.empty:
        return [f"Models: there is no verdict, since {table['questions'].max():.0f} distinct question(s) are too few."]
    as_rated = "As rated, with the taught values" if results.data.study.task.has_taught_values else "As rated"
    readings = {
        as_rated: (judged["behind"], ~judged["verdict"].isin([BEST, TIED])),
        _SECOND_READING: (judged["behind_pulled"], judged["is_behind_pulled"]),
    }
    if not results.conditions:
        labels = table["model"].map(results.labels)
        twins = table["collapsed_into"].map(results.labels)  # which is about the fits as rated
        marked = labels.where(twins.isna(), labels + " (collapsed into " + twins.astype(str) + ")")
        return [
            f"{as_rated}: {_three_lists(marked, *readings[as_rated])}",
            f"{_SECOND_READING}: {_three_lists(labels, *readings[_SECOND_READING])}",
        ]
    everywhere = "in every condition" + (" that has a verdict" if len(judged) < len(table) else "")
    lines = []
    for title, (_, is_behind) in readings.items():
        counts = judged["model"][~is_behind].value_counts()
        names = [label for model, label in results.labels.items() if counts.get(model) == judged["condition"].nunique()]
        lines.append(
            f"{title}: {listed(names or ['no model'])} {'are' if names[1:] else 'is'} best or tied {everywhere}."
        )
    return lines


def _estimates(results: Results) -> list[str]:
    best = results.comparison.iloc[0]
    if best["verdict"] == NO_VERDICT or best["model"] == CONSTANT_NAME or results.estimates.empty:
        return []
    declared = results.parameters[results.parameters["model"] == best["model"]]
    spans = declared[["model", "parameter"]].assign(span=declared["high"] - declared["low"])
    lines = []
    for row in spans.merge(results.estimates.rename(columns={"estimate": "mean"})).itertuples():
        decimals = max(0, 2 - int(np.floor(np.log10(row.span))))
        value, low, high = (f"{number:.{decimals}f}" for number in (row.mean, row.range_low, row.range_high))
        fact = f"is {value} as rated, with a range of {low} to {high}"
        if np.isnan(row.mean):
            fact = f"means nothing here, because {row.moot_because or 'no question depends on it'}"
        elif row.range_high - row.range_low > MOST_OF_SPAN * row.span:
            fact += ", which does not pin it down"
        elif np.isnan(row.low_pulled):  # the range would be no more than the estimates themselves
            fact = f"is {value} as rated, too near a bound for a range"
        lines.append(f"Parameters: under {results.labels[row.model]}, {parameter_words(row.parameter)} {fact}.")
    return lines


def _differences(results: Results) -> list[str]:
    if not any(part.judges_people for part in results.parts.values()):
        return []
    table = results.contrasts[results.contrasts["model"] != CONSTANT_NAME]
    tested = table[table["verdict"] != NO_VERDICT]
    if table.empty:
        return ['Parameters: none is free, so none is compared. To fit one, set it "free" under [parameters].']
    outcomes = {
        DIFFERS: "differs",
        AS_RATED_ONLY: "differs as rated only, as a habit of using the scale could make it,",
    }
    lines = []
    for (model, name), rows in tested.groupby(["model", "parameter"], sort=False):
        counts = rows["verdict"].value_counts()
        for verdict in [each for each in outcomes if each in counts][:1]:
            fact = f"{outcomes[verdict]} in {counts[verdict]} of {len(rows)} pair(s) of conditions"
            lines.append(f"Parameters: under {results.labels[model]}, {parameter_words(name)} {fact}.")
    untested = f" {len(table) - len(tested)} of {len(table)} could not be made." if len(tested) < len(table) else ""
    return lines or [f"Parameters: no comparison shows a clear difference between conditions.{untested}"]


def _fit(results: Results) -> list[str]:
    fits = pd.DataFrame({name: part.absolute_fit.iloc[0] for name, part in results.parts.items()}).T.infer_objects()
    lines = []
    missed = fits[misses(fits)]
    for name, row in missed.nlargest(_MOST_MISSES, "rmse").iterrows():
        part = results.parts[str(name)]
        errors = (part.expected["mean"] - part.expected[row["model"]]).abs()[part.data.resolved]
        worst = errors.round(6).idxmax()
        where = f", in {name}" if results.conditions else ""
        rmse, most = (_on_the_scale(results, size) for size in (row["rmse"], errors[worst]))
        lines.append(
            f"Fit{where}: {results.labels[row['model']]}, the top-scoring model, misses the mean ratings by {rmse} "
            f"points (RMSE), and most (by {most}) on {results.data.study.task.in_words(part.data.items, worst)}."
        )
    if len(missed) > _MOST_MISSES:
        lines.append(f"Fit: the top-scoring model misses the means in {len(missed) - _MOST_MISSES} more condition(s).")
    if untested := fits["p"].isna().sum():
        where = f" in {untested} of {len(fits)} conditions" if results.conditions else ""
        needs = "ratings" if results.data.has_participants else "SEMs"
        lines.append(f"Fit: not tested{where}. That takes {needs} from {FEWEST_PEOPLE} people or more.")
    return lines


def opening(results: Results) -> list[str]:
    """The report's first lines."""
    if len(results.conditions) > 1:
        lines = [*_ratings_differ(results), *_models(results), *_differences(results), *_fit(results)]
    else:
        results = next(iter(results.parts.values()))
        lines = [*_effects(results), *_models(results), *_estimates(results), *_fit(results)]
    if not results.data.has_participants:
        lines.append("Limit: means cannot show which model individuals follow.")
    elif not results.data.has_group:
        lines.append("Limit: these are one participant's ratings, so models are judged on held-out questions.")
    return lines


def summary(results: Results) -> str:
    """The report's opening and any notes, a line for each fact, for what `fit` returned."""
    return "\n".join([*opening(results), *(f"Note: {note}" for note in results.notes)])
