"""The outcome in a few plain sentences."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from workbench.fitting.comparison import TIED, WORSE
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.results import Results
from analysis.plotting import readable

_MAX_CONTRASTS, _MAX_MISSES = 6, 3


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def interval(value: float, low: float, high: float, decimals: int = 3) -> str:
    ends = "" if pd.isna(low) else f" [{low:z.{decimals}f}, {high:z.{decimals}f}]"
    return f"{value:z.{decimals}f}{ends}".replace("-", "−")


def _decimals(value: float) -> int:
    return 2 if abs(value) < 10 else 1


def verdict(results: Results) -> str:
    """Which models are best or tied, and by how much."""
    table, labels, has_people = results.comparison, results.labels, results.data.has_participants
    best, decimals = table.iloc[0], 1 if has_people else 3
    if len(table) == 1:
        return f"Only {labels[best['model']]} was fitted, so there is nothing to compare."

    def gaps(kind: str) -> list[str]:
        rows = table[table["verdict"] == kind].itertuples()
        return [f"{labels[r.model]} (behind by {interval(r.behind, r.low, r.high, decimals)})" for r in rows]

    predicted = "held-out people" if has_people else f"held-out means (RMSE {-best['score']:.3f})"
    sentences = [f"{labels[best['model']]} scores best on {predicted}"]
    sentences[0] += f", but the data cannot tell it from {listed(gaps(TIED))}." if gaps(TIED) else "."
    if worse := gaps(WORSE):
        sentences.append(f"{listed(worse)} {'is' if len(worse) == 1 else 'are'} worse.")
    simpler = table[(table["verdict"] == TIED) & (table["free"] < best["free"])].sort_values("free", kind="stable")
    if len(simpler):
        sentences.append(
            f"{labels[simpler['model'].iloc[0]]} ties with fewer parameters, so the data give no evidence for more."
        )
    return " ".join(sentences)


def key_parameters(results: Results) -> str:
    """Those of the best model or, if it has none of its own, of the nearest tied model that has."""
    own = results.own(results.estimates)
    for model in results.comparison["model"][results.comparison["verdict"] != WORSE]:
        rows = own[own["model"] == model]
        found = [
            f"{name} = {interval(value, low, high, _decimals(value))}"
            for _, name, value, low, high, *_ in rows.itertuples(index=False)
            if pd.notna(value)
        ]
        if found:
            return f"Under {results.labels[model]}, {'on average ' * results.data.has_participants}{listed(found)}."
    return ""


def shortcomings(results: Results) -> str:
    """What the best model fails to explain."""
    fit, checks, label = results.absolute_fit.iloc[0], results.effect_checks, results.labels[results.best]
    text = f"{label} misses the item means by {fit['rmse']:.3f} (RMSE)"
    is_known = pd.notna(fit["ceiling_rmse"])
    text += (
        f", where sampling error alone would give {fit['ceiling_rmse']:.3f}."
        if is_known
        else "; their sampling error is unknown."
    )

    def miss(row: Any) -> str:
        where = f" in {readable(row.structure)}" if checks["structure"].nunique() > 1 else ""
        sizes = (
            f"observed {interval(row.observed, row.low, row.high)}, predicted {interval(row.predicted, pd.NA, pd.NA)}"
        )
        return f"“{row.effect}”{where} ({sizes})"

    for outcome, words in (("missed", "fails to explain"), ("borderline", "just misses")):
        if len(checks) and len(rows := checks[checks["outcome"] == outcome]):
            more = [f"{len(rows) - _MAX_MISSES} more"] * (len(rows) > _MAX_MISSES)
            text += f" It {words} {listed([*map(miss, rows.head(_MAX_MISSES).itertuples()), *more])}."
            break
    else:
        if len(checks) and (matched := checks["outcome"].eq("matched").sum()):
            text += f" It is within the interval of all {matched} effect(s) that could be checked."
    if len(shares := results.response_shares):
        row = shares.loc[(shares["observed"] - shares[results.best]).abs().round(6).idxmax()]
        if abs(row["observed"] - row[results.best]) > max(
            0.03, 3 * (row["observed"] / len(results.data.trials)) ** 0.5
        ):
            expected, rating, observed = row[[results.best, "rating", "observed"]]
            text += f" It expects {expected:.0%} of ratings at {rating:g}, where there are {observed:.0%}."
    return text


def headline(results: Results) -> str:
    """The outcome of one condition."""
    return " ".join(filter(None, [verdict(results), key_parameters(results), shortcomings(results)]))


def differences(results: Results) -> str:
    """Whether the parameters of the model that does best over all conditions differ between them."""
    if not results.data.has_participants or len(results.conditions) < 2:
        return ""
    if not len(own := results.own(results.contrasts)):
        return "No model has a free parameter of its own to compare between conditions. [parameters] can free one."
    rows = own[own["model"] == (model := own["model"].iloc[0])]
    clear = ((rows["low"] > 0) | (rows["high"] < 0)).sum()
    label = results.labels[model]
    text = f"Under {label}, {clear} of {len(rows)} intervals on a difference between conditions exclude 0"
    if len(rows) > _MAX_CONTRASTS:
        return f"{text}; chance alone would give about {0.05 * len(rows):.0f}."
    each = [
        f"{r.parameter} in {r.second} minus {r.first} is " + interval(r.difference, r.low, r.high, 2)
        for r in rows.itertuples()
    ]
    return f"{text}: {'; '.join(each)}."


def reading_guide(results: Results) -> str:
    if results.data.has_participants:
        return "Gaps are in log likelihood, and brackets hold 95% intervals over people."
    return (
        "Gaps are in RMSE, and brackets hold 95% intervals. This verdict is about the means: "
        "they cannot show which model individuals follow."
    )


def paragraphs(results: Results) -> list[tuple[str, str]]:
    """Each condition's name and outcome, then what holds for all."""
    settings = unusual_settings(results.data.study, results.labels)
    general = [differences(results), f"Settings: {settings}." if settings else "", reading_guide(results)]
    return [
        *((name, headline(part)) for name, part in results.parts.items()),
        *(("", text) for text in general if text),
    ]


def summary(results: Results) -> str:
    lines = [f"Condition {name}: {text}" if name else text for name, text in paragraphs(results)]
    return "\n".join([*lines, *results.notes])
