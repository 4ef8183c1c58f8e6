"""The outcome of a fit, in at most four plain sentences, and the answer of a plan."""

from collections.abc import Iterable

import pandas as pd

from workbench.fitting.contrasts import AS_RATED_ONLY, DIFFERS
from workbench.fitting.planning import Plan
from workbench.fitting.power import Power
from workbench.fitting.results import Results
from workbench.fitting.verdict import BEST, NEEDS_PULL, NO_VERDICT, TIED, WORSE

_MOST_LISTED = 5
_MEANINGS = {
    "p_h": "trust in the network",
    "weight": "the share of the normative answer that is kept",
    "chain_length": "the number of imagined cases",
    "prior_m0": "the prior belief in no link",
}


def listed(names: Iterable[str], last_word: str = "and") -> str:
    """Such as "A, B and C"."""
    *first, last = names
    return f"{', '.join(first)} {last_word} {last}" if first else last


def interval(value: float, low: float, high: float, decimals: int = 3) -> str:
    """Such as "0.71 [0.64, 0.78]"; the value alone if it has no interval."""
    ends = "" if pd.isna(low) else f" [{low:z.{decimals}f}, {high:z.{decimals}f}]"
    return "" if pd.isna(value) else f"{value:z.{decimals}f}{ends}".replace("-", "−")


def _parameter(name: str) -> str:
    return f"{_MEANINGS[name]} ({name})" if name in _MEANINGS else name


def _with_verdict(results: Results, verdict: str) -> list[str]:
    return [results.labels[model] for model in results.comparison["model"][results.comparison["verdict"] == verdict]]


def _start(results: Results, sentence: str) -> str:
    """A sentence about the verdict, with what it rests on."""
    return (
        f"With the taught values, {sentence}"
        if results.data.study.task.has_taught_values
        else sentence[0].upper() + sentence[1:]
    )


def _leader(results: Results) -> str:
    table, tied = results.comparison, _with_verdict(results, TIED)
    best = results.labels[table["model"].iloc[0]]
    if len(table) == 1:
        return f"Only the {best} model was fitted, so there is nothing to compare."
    if table["verdict"].iloc[0] == NO_VERDICT:
        return f"There is no verdict: {table['questions'].iloc[0]} distinct question(s) are too few to compare models."
    if results.judges_people:
        what = "people's ratings"
    else:
        what = "the ratings" if results.data.has_participants else "the means"
    sentence = f"the {best} model predicts {what} best"
    if table["model"].iloc[0] == "constant":
        sentence = f"no model predicts {what} better than one constant rating"
    return _start(results, sentence + (f", but the data cannot tell it from {listed(tied, 'or')}." if tied else "."))


def _losers(results: Results) -> str:
    worse, needy = _with_verdict(results, WORSE), _with_verdict(results, NEEDS_PULL)
    clauses = [f"{listed(worse)} {'is' if len(worse) == 1 else 'are'} worse"] if worse else []
    if needy:
        clauses.append(
            f"{listed(needy)} {'keeps' if len(needy) == 1 else 'keep'} up only if lapses or caution pull ratings to "
            "the middle (“needs pull”)"
        )
    return "; ".join(clauses) + "." if clauses else ""


def _estimate(results: Results) -> str:
    """The first parameter of the best model or, if that has none, of the nearest tied model that has one."""
    own = results.own(results.estimates).rename(columns={"estimate": "mean"})
    for model in results.comparison["model"][results.comparison["verdict"].isin([BEST, TIED])] if len(own) else ():
        for row in own[own["model"] == model].dropna(subset="mean").itertuples():
            digits = 3 if row.high - row.low < 0.03 * abs(row.mean) else 2
            value, low, high = (f"{number:#.{digits}g}".rstrip(".") for number in (row.mean, row.low, row.high))
            ends = "" if pd.isna(row.low) else f" (95% interval {low} to {high})"
            verb = "averages" if results.judges_people else "is"
            return f"Under {results.labels[model]}, {_parameter(row.parameter)} {verb} {value}{ends}."
    return ""


def _caveat(results: Results) -> str:
    if not results.data.has_participants:
        return "Means cannot show which model individuals follow."
    if not results.judges_people:
        return "These are one participant's ratings, so models are judged on held-out questions."
    if results.effects.empty or "missed" not in set(results.effects["outcome"]):
        return ""
    row = results.effects[results.effects["outcome"] == "missed"].iloc[0]
    name = row["effect"] if row["effect"].startswith("Markov") else row["effect"].lower()
    where = f" in {row['structure']}" if results.effects["structure"].nunique() > 1 else ""
    size = "too little" if row["predicted"] < row["observed"] else "too much"
    return f"The {results.labels[row['model']]} model predicts {size} {name.replace(', given', ' given')}{where}."


def headline(results: Results) -> list[str]:
    """The outcome of one condition."""
    return list(filter(None, [_leader(results), _losers(results), _estimate(results), _caveat(results)]))


def _ratings_differ(results: Results) -> str:
    """Whether they do, and the means of the item on which the conditions lie furthest apart."""
    pairs, task, (low, high) = results.rating_contrasts, results.data.study.task, results.data.study.scale
    table = results.data.rated_means
    by_item = table.groupby(task.item_columns, observed=True)["mean"]
    ranges = (by_item.transform("max") - by_item.transform("min")).round(9)
    if by_item.size().max() < 2:
        return "The conditions share no question, so their ratings are not compared."
    if len(pairs) and not pairs["verdict"].eq(DIFFERS).any():
        return "There is no clear difference in ratings between conditions."
    rows = table[by_item.ngroup() == by_item.ngroup()[ranges.idxmax()]].sort_values("mean")
    decimals = 0 if high - low > 20 else 1 if high - low > 2 else 2
    means = [f"{row.mean:.{decimals}f} in {row.condition}" for row in rows.itertuples()]
    values = listed(means) if len(means) <= _MOST_LISTED else f"from {means[0]} to {means[-1]}"
    item = f"the {task.item_noun} “{task.labels(rows).iloc[0]}”"
    if pairs.empty:
        return f"The conditions lie furthest apart for {item} ({values}), but a test needs several people in each."
    return f"The ratings differ between conditions{_how_many(pairs['verdict'] == DIFFERS)}, most for {item}: {values}."


def _how_many(found: pd.Series) -> str:
    return f" ({found.sum()} of {len(found)} pairs)" if len(found) > 1 else ""


def _parameter_differs(results: Results) -> str:
    own = results.own(results.contrasts)
    if own.empty:
        fixed = results.own(results.parameters).query("setting != 'free'")
        if fixed.empty or not any(part.judges_people for part in results.parts.values()):
            return ""
        line = f'{fixed["parameter"].iloc[0]} = "free"'
        return f"No model has a free parameter to compare: for one, add {line} under [parameters] in the study file."
    model, name = own[["model", "parameter"]].iloc[0]
    rows = own[(own["model"] == model) & (own["parameter"] == name)]
    start, verdicts = f"Under {results.labels[model]}, {_parameter(name)}", rows["verdict"]
    adjusted = ", allowing for the number of pairs" if len(rows) > 1 else ""
    if verdicts.eq(DIFFERS).any():
        return f"{start} differs between conditions{_how_many(verdicts == DIFFERS)}{adjusted}."
    if verdicts.eq(AS_RATED_ONLY).any():
        found = _how_many(verdicts == AS_RATED_ONLY)
        return f"{start} differs as rated{found}, but a difference in how people use the scale could explain that."
    return f"{start} shows no clear difference between conditions{adjusted}."


def _best_everywhere(results: Results) -> str:
    table = results.comparison
    if table["verdict"].eq(NO_VERDICT).any() or len(results.labels) == 1:
        return ""
    counts = table[table["verdict"].isin([BEST, TIED])].groupby("model", sort=False).size()
    models = [results.labels[model] for model in counts.index[counts == len(results.conditions)]]
    if not models:
        return _start(results, "no one model is best, or tied with the best, in every condition.")
    if models == [results.labels.get("constant")]:
        return _start(results, "no model but a constant rating is best, or tied with the best, in every condition.")
    subject = f"the {listed(models)} {'model is' if len(models) == 1 else 'models are'}"
    return _start(results, f"{subject} best, or tied with the best, in every condition.")


def opening(results: Results) -> list[str]:
    """The report's first sentences."""
    if len(results.conditions) < 2:
        return headline(next(iter(results.parts.values())))
    sentences = [_ratings_differ(results), _parameter_differs(results), _best_everywhere(results)]
    if not results.data.has_participants:
        sentences.append(_caveat(results))
    return list(filter(None, sentences))


def summary(results: Results) -> str:
    """The opening sentences and any notes, a line each."""
    return "\n".join([*opening(results), *(f"Note: {note}" for note in results.notes)])


def planned_sample(plan: Plan, needed: Power) -> str:
    """The answer to "how many people?", for telling two models apart."""
    return (
        f"You need {needed} participants for {plan.wanted_power:.0%} power to call the {plan.labels[plan.rival]} model "
        f"worse, if they follow {plan.labels[plan.true_model]} and each answers the {len(plan.items)} questions of "
        f"“{plan.study.title}”."
    )


def planned_change(plan: Plan, as_rated: Power, in_both: Power) -> str:
    """The same, for finding a difference between two conditions."""
    who = "participants, each in both conditions," if plan.within_subjects else "participants a condition"
    return (
        f"You need {as_rated} {who} for {plan.wanted_power:.0%} power to find a change of {plan.change:g} in "
        f"{_parameter(plan.parameter)}. To also rule out a difference in how people use the scale takes {in_both}."
    )


def planned_design(plan: Plan) -> str:
    """What a plan assumes."""
    typical = ", ".join(f"{name} = {value:.2g}" for name, value in plan.typical(plan.true_model).items())
    people = f"The typical person has {typical}, and people differ with an SD of {plan.spread:g} of each range. "
    return (
        f"{plan.study.task.description()} {people if typical else ''}Answers have noise with an SD of {plan.noise:g}, "
        f"and {plan.lapses:.0%} lapse to the midpoint. {len(plan.labels)} models are compared."
    )
