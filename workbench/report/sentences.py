"""The outcome of a fit, in at most four plain sentences. People quote these and nothing else."""

import numpy as np
import pandas as pd

from analysis.rivals.baselines import CONSTANT_NAME
from workbench.fitting.checks import misses
from workbench.fitting.contrasts import AS_RATED_ONLY, DIFFERS, NO_EVIDENCE
from workbench.fitting.results import Results
from workbench.fitting.verdict import BEST, NEEDS_PULL, NO_VERDICT, TIED, WORSE
from workbench.report.words import listed, parameter_words

_MOST_LISTED = 5
MOST_OF_SPAN = 0.7
"""A range that takes in more of a parameter's span than this does not pin it down."""
_SECOND_READING = "once we allow for how people use the scale"


def _models_with(results: Results, *verdicts: str) -> list[str]:
    return results.comparison["model"][results.comparison["verdict"].isin(verdicts)].tolist()


def _labels(results: Results, models: list[str], last_word: str = "and") -> str:
    return listed([results.labels[model] for model in models], last_word)


def _start(results: Results, sentence: str) -> str:
    """A sentence about the verdict, with what it rests on."""
    if results.data.study.task.has_taught_values:
        return f"With the taught values, {sentence}"
    return sentence[0].upper() + sentence[1:]


def _decimals(span: float) -> int:
    """How finely to give ratings on a scale of this length."""
    return 0 if span > 20 else 1 if span > 2 else 2


def _constant_keeps_up(results: Results) -> bool:
    return len(results.labels) > 1 and CONSTANT_NAME in _models_with(results, BEST, TIED)


def _overtaker(results: Results) -> str:
    """The model that leads the second reading, if the best as rated is behind there; or ""."""
    table = results.comparison
    return table["model"][table["behind_pulled"].idxmin()] if table["is_behind_pulled"].iloc[0] else ""


def _leader(results: Results) -> str:
    best = results.comparison.iloc[0]
    label = results.labels[best["model"]]
    if len(results.labels) == 1:
        return f"Only the {label} model was fitted, so there is nothing to compare."
    if best["verdict"] == NO_VERDICT:
        return f"There is no verdict: {best['questions']} distinct question(s) are too few to compare models."
    what = "the ratings" if results.data.has_participants else "the means"
    if results.judges_people:
        what = "people's ratings"
    tied = [model for model in _models_with(results, TIED) if model != best["collapsed_into"]]
    buts = []
    if _constant_keeps_up(results):
        clearly = "" if best["model"] == CONSTANT_NAME else "clearly "
        sentence = f"no model predicts {what} {clearly}better than one constant rating"
    else:
        sentence = f"the {label} model predicts {what} best overall"
        if best["collapsed_into"]:
            buts.append(f"it has collapsed into the simpler {results.labels[best['collapsed_into']]} model")
        if tied:
            buts.append(f"the data cannot tell it from {_labels(results, tied, 'or')}")
    if overtaker := _overtaker(results):
        buts.append(f"{label} loses to {results.labels[overtaker]} {_SECOND_READING}")
    return _start(results, f"{sentence}, but {listed(buts)}." if buts else f"{sentence}.")


def _losers(results: Results) -> str:
    worse = _models_with(results, WORSE)
    needy = _models_with(results, NEEDS_PULL)
    clauses = [f"{_labels(results, worse)} {'is' if len(worse) == 1 else 'are'} worse"] if worse else []
    if needy:
        keep = "keeps" if len(needy) == 1 else "keep"
        clauses.append(f"{_labels(results, needy)} {keep} up only {_SECOND_READING} (“needs pull”)")
    return "; ".join(clauses) + "." if clauses else ""


def _estimate_in_words(results: Results, row: pd.Series) -> str:
    start = f"Under {results.labels[row['model']]}, {parameter_words(row['parameter'])}"
    if row["moot_because"]:
        return f"{start} means nothing here, because {row['moot_because']}."
    declared = results.parameters.set_index(["model", "parameter"]).loc[row["model"], row["parameter"]]
    span = declared["high"] - declared["low"]
    decimals = max(0, 2 - int(np.floor(np.log10(span))))
    value, low, high = (f"{row[name]:.{decimals}f}" for name in ("mean", "range_low", "range_high"))
    start += f" {'averages' if results.judges_people else 'is'} {value} as rated"
    if row["range_high"] - row["range_low"] > MOST_OF_SPAN * span:
        return f"{start}, but the data do not pin it down (range {low} to {high})."
    if pd.isna(row["low_pulled"]):  # the range would be no more than the estimates themselves
        return f"{start}."
    return f"{start}, with a range of {low} to {high} {_SECOND_READING}."


def _estimate(results: Results) -> str:
    """The first parameter of the best model or, if that has none, of the nearest tied model that has one."""
    if _constant_keeps_up(results) or results.estimates.empty:
        return ""
    own = results.own(results.estimates).rename(columns={"estimate": "mean"})
    own = own[own["mean"].notna() | (own["moot_because"] != "")]
    for model in _models_with(results, BEST, TIED):
        if model in set(own["model"]):
            return _estimate_in_words(results, own[own["model"] == model].iloc[0])
    return ""


def _miss(results: Results) -> str:
    """By how much the best model misses the means, if it does. With conditions, where it misses them most."""
    fits = pd.DataFrame({name: part.absolute_fit.iloc[0] for name, part in results.parts.items()}).T.infer_objects()
    missed = fits[misses(fits)]
    if missed.empty:
        return ""
    name = missed["rmse"].idxmax()
    part = results.parts[name]
    low, high = results.data.study.scale
    errors = (high - low) * (part.expected["mean"] - part.expected[missed["model"][name]]).abs()[part.data.resolved]
    worst = errors.round(6).idxmax()
    decimals = _decimals(high - low)
    where = f" in {len(missed)} of {len(fits)} conditions: in condition {name}," if len(fits) > 1 else ""
    subject = "Even the best model" if len(results.labels) > 1 else "The model"
    return (
        f"{subject} misses the mean ratings{where} by {(high - low) * missed['rmse'][name]:.{decimals}f} points "
        f"(RMSE), and most (by {errors[worst]:.{decimals}f}) on "
        f"{results.data.study.task.in_words(part.data.items, worst)}."
    )


def _missed_effect(results: Results) -> str:
    if results.effects.empty or "missed" not in set(results.effects["outcome"]):
        return ""
    row = results.effects[results.effects["outcome"] == "missed"].iloc[0]
    name = row["effect"] if row["effect"].startswith("Markov") else row["effect"].lower()
    where = f" in {row['structure']}" if results.effects["structure"].nunique() > 1 else ""
    size = "too little" if row["predicted"] < row["observed"] else "too much"
    return f"The {results.labels[row['model']]} model predicts {size} {name.replace(', given', ' given')}{where}."


def _caveat(results: Results) -> str:
    miss = _miss(results)
    if not results.data.has_participants:
        limit = "cannot show which model individuals follow."
        return f"{miss[:-1]}; and means {limit}" if miss else f"Means {limit}"
    if results.conditions:
        return miss
    if not results.judges_people:
        return "These are one participant's ratings, so models are judged on held-out questions."
    return miss or _missed_effect(results)


def _some(names: list[str], total: int) -> str:
    """These conditions, by name if they are few."""
    if len(names) == total:
        return "every condition"
    if len(names) > 3:
        return f"{len(names)} of {total} conditions"
    return f"{'condition' if len(names) == 1 else 'conditions'} {listed(names)}"


def _how_many(found: pd.Series) -> str:
    return f" ({found.sum()} of {len(found)} pairs)" if len(found) > 1 else ""


def _ratings_differ(results: Results) -> str:
    """Whether they do, and the means of the item on which the conditions lie furthest apart."""
    pairs = results.rating_contrasts
    task = results.data.study.task
    table = results.data.rated_means.groupby(["condition", *task.item_columns], observed=True)
    table = table[["mean", "n"]].mean().reset_index()  # an item may recur in several experiments
    item = table.groupby(task.item_columns, observed=True).ngroup()
    if item.is_unique:
        return "The conditions share no question, so their ratings are not compared."
    if len(pairs) and not pairs["verdict"].eq(DIFFERS).any():
        count = len(results.conditions)
        tested = "conditions" if len(pairs) == count * (count - 1) / 2 else "those conditions that could be tested"
        return f"There is no clear difference in ratings between {tested}."
    # A mean of one or two answers is no example of a difference.
    is_solid = ~(table["n"] < table["n"].median() / 2)
    by_item = table["mean"].where(is_solid | (not item[is_solid].duplicated().any())).groupby(item)
    rows = table[item == (by_item.max() - by_item.min()).round(9).idxmax()].sort_values("mean")
    low, high = results.data.study.scale
    decimals = _decimals(high - low)
    means = [f"{row.mean:.{decimals}f} in {row.condition}" for row in rows.itertuples()]
    values = listed(means) if len(means) <= _MOST_LISTED else f"from {means[0]} to {means[-1]}"
    words = task.in_words(rows, 0)
    if pairs.empty:
        return f"The conditions lie furthest apart for {words} ({values}), but a test needs several people in each."
    return f"The ratings differ between conditions{_how_many(pairs['verdict'] == DIFFERS)}, most for {words}: {values}."


def _how_to_free(results: Results) -> str:
    fixed = results.own(results.parameters).query("setting != 'free'")
    if fixed.empty or len(results.own(results.estimates)) or not any(p.judges_people for p in results.parts.values()):
        return ""
    line = f'{fixed["parameter"].iloc[0]} = "free"'
    return f"No model has a free parameter to compare: for one, add {line} under [parameters] in the study file."


def _parameter_differs(results: Results) -> str:
    own = results.own(results.contrasts)
    if own.empty:
        return ""
    model, name = own[["model", "parameter"]].iloc[0]
    verdicts = own["verdict"][(own["model"] == model) & (own["parameter"] == name)]
    tested = verdicts[verdicts != NO_VERDICT]
    if tested.eq(DIFFERS).any():
        outcome = f"differs between conditions{_how_many(tested == DIFFERS)}"
    elif tested.eq(AS_RATED_ONLY).any():
        found = _how_many(tested == AS_RATED_ONLY)
        outcome = f"differs as rated{found}, but a difference in how people use the scale could explain that"
    elif tested.eq(NO_EVIDENCE).any():
        outcome = "shows no clear difference between conditions"
    else:
        outcome = "cannot be compared"
    estimates = results.population.set_index(["model", "parameter"]).loc[[(model, name)]]
    moot = estimates[estimates["moot_because"] != ""]
    if len(moot):
        where = _some(moot["condition"].tolist(), len(results.conditions))
        outcome += f"; it means nothing in {where}, where {moot['moot_because'].iloc[0]}"
    return f"Under {results.labels[model]}, {parameter_words(name)} {outcome}."


def _best_everywhere(results: Results) -> str:
    table = results.comparison
    if table["verdict"].eq(NO_VERDICT).any() or len(results.labels) == 1:
        return ""
    total = len(results.conditions)
    keeps_up = table[table["verdict"].isin([BEST, TIED])]
    counts = keeps_up.groupby("model", sort=False).size()
    models = counts.index[counts == total].tolist()
    flat = [name for name, part in results.conditions.items() if _constant_keeps_up(part)]
    buts = []
    if len(flat) == total:
        sentence = "no model clearly beats one constant rating in any condition"
    elif models:
        subject = f"the {_labels(results, models)} {'model is' if len(models) == 1 else 'models are'}"
        sentence = f"{subject} best or tied in every condition"
        collapsed = keeps_up[(keeps_up["model"] == models[0]) & (keeps_up["collapsed_into"] != "")]
        if where := [name for name in collapsed["condition"] if name not in flat]:
            who = "it" if len(models) == 1 else results.labels[models[0]]
            buts.append(f"{who} has collapsed into a simpler model in {_some(where, total)}")
    else:
        sentence = "no one model is best or tied in every condition"
    if 0 < len(flat) < total:
        buts.append(f"nothing clearly beats a constant rating in {_some(flat, total)}")
    if overtaken := [name for name, part in results.conditions.items() if _overtaker(part)]:
        buts.append(f"in {_some(overtaken, total)} the best as rated loses {_SECOND_READING}")
    return _start(results, "; ".join([sentence, *buts]) + ".")


def opening(results: Results) -> list[str]:
    """The report's first sentences."""
    if len(results.conditions) < 2:
        part = next(iter(results.parts.values()))
        sentences = [_leader(part), _losers(part), _estimate(part), _caveat(part)]
    else:
        sentences = [_ratings_differ(results), _how_to_free(results), _best_everywhere(results)]
        sentences += [_parameter_differs(results), _caveat(results)]
    return list(filter(None, sentences))


def summary(results: Results) -> str:
    """The report's opening sentences and any notes, a line each, for what `fit` returned."""
    return "\n".join([*opening(results), *(f"Note: {note}" for note in results.notes)])
