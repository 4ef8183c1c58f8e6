"""A report's tables: their captions, and narrow forms that fit a phone. The CSV files keep every column."""

import pandas as pd

from workbench.fitting.results import Results
from workbench.fitting.verdict import BEST, NEEDS_PULL, NO_VERDICT, TIED, WORSE
from workbench.report.words import interval

VERDICTS_CAPTION = "Each model's verdict in each condition."
CAPTIONS = {
    "receipt": "What was read, and what became of it.",
    "left_out": "Participants with no usable answer.",
    "parameters": "Each parameter's setting and range.",
    "comparison": "How far each model is behind the best one, as rated and in the second reading.",
    "population": "Each parameter's mean over people as rated, with a 95% interval that allows only for chance, and "
    "its SD between people. Quote the range: it also allows for how people use the scale.",
    "weighted_fits": "Parameters fitted to the weighted means, with 95% intervals over questions; none at a bound.",
    "rating_contrasts": "Differences in mean rating (0-1), taken as each row reads, on the items that both share, "
    "and how many items differ singly. Intervals allow for the number of tests.",
    "contrasts": "Differences in each parameter, taken as each row reads. Intervals allow for the number of pairs. "
    "'As rated only' means that a difference in how people use the scale could explain it.",
    "absolute_fit": "How near each model's expected ratings come to the item means. The ceiling is what sampling "
    "error would leave to the true model, and p is the chance of so large an error if the model is true. The miss is "
    "the error beyond what sampling and the ends of the scale explain.",
    "effects": "Each effect in the means, with its 95% interval, and as the top-scoring model predicts it. 'Given "
    "present' and 'given absent' are the states of the variables that should screen off.",
    "expected": "Item means on the 0-1 scale, and the mean rating that each model expects.",
    "group_fits": "Least-squares fits to the item means. Distrust a flagged estimate.",
    "intervals": "95% bootstrap intervals over participants for the least-squares estimates; unreliable at a bound.",
    "structure_folds": "Estimates without each structure, and the error on that structure.",
    "at_group_estimates": "Participants whom each model fits better or worse than the baseline, with both held at "
    "the group's estimates.",
    "anova": "Two-way ANOVAs of the ratings. Within-subject tests assume sphericity, and leave out participants "
    "with incomplete ratings.",
    "predictions": "Item means on the 0-1 scale, and each model's predictions at its least-squares estimates.",
    "participant_fits": "Least-squares fits to each participant.",
    "ratings": "Mean ratings on the study's own scale.",
}
CSV_ONLY = ("left_out", "expected", "predictions", "participant_fits")
"""Too long or wide for a page, or holding ids."""


def _intervals(table: pd.DataFrame, name: str, decimals: int = 2, suffix: str = "") -> list[str]:
    rows = table[[name + suffix, "low" + suffix, "high" + suffix]].to_numpy(float)
    return [interval(value, low, high, decimals) for value, low, high in rows]


def _both_readings(table: pd.DataFrame, name: str, decimals: int = 2) -> dict[str, list[str]]:
    return {
        "as rated": _intervals(table, name, decimals),
        "second reading": _intervals(table, name, decimals, "_pulled"),
    }


def _rated_and_range(table: pd.DataFrame, name: str) -> dict[str, object]:
    ranges = table["range_low"].map("{:.2f}".format) + table["range_high"].map(" to {:.2f}".format)
    reasons = ("none: " + table["moot_because"]).where(table["moot_because"] != "", "")
    return {"as rated": _intervals(table, name), "range": ranges.where(table["range_low"].notna(), reasons)}


def gap_unit(results: Results) -> str:
    """What one condition's gaps between models are measured in."""
    return "log likelihood" if results.judges_people else "RMSE"


def verdicts(results: Results) -> pd.DataFrame:
    """For each condition, the models with each verdict. The best comes first, where a phone shows it."""
    table = results.comparison.assign(model=results.comparison["model"].map(results.labels))
    models = table.groupby(["condition", "verdict"])["model"].agg(", ".join).unstack()
    order = [verdict for verdict in (BEST, TIED, NEEDS_PULL, WORSE, NO_VERDICT) if verdict in models]
    return models.loc[list(results.conditions), order]


def _estimates(table: pd.DataFrame) -> list[str]:
    """A table of least-squares fits' parameters, as one column."""
    names = table.loc[:, "model":"rmse"].columns[1:-1].drop("held_out", errors="ignore")
    return [
        ", ".join(f"{name} = {value:.3g}" for name, value in row.dropna().round(3).items())
        for _, row in table[names].iterrows()
    ]


def _flags(table: pd.DataFrame) -> pd.Series:
    at_bound = (table["at_bound"] + " at a bound. ").where(table["at_bound"] != "", "")
    is_open = (table["unidentified"] + " not identified. ").where(table["unidentified"] != "", "")
    return at_bound + is_open + table["converged"].map({True: "", False: "Did not converge."})


def narrow(name: str, table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """One of the results' tables with few columns, the main ones first, and its rows grouped."""
    if "model" in table and name != "parameters":
        table = table.assign(model=table["model"].map(results.labels))
    if "first" in table:
        table = table.assign(conditions=table["second"] + " − " + table["first"])
    match name:
        case "comparison":
            gaps = _both_readings(table, "behind", 3 if "held_out_rmse" in table else 1)
            shown = table[["model", "verdict"]].assign(**gaps)
            shown.loc[table["behind"] == 0, "as rated"] = "0"
            shown.loc[table["behind_pulled"] == 0, "second reading"] = "0"
        case "population":
            shown = table[["model", "parameter"]].assign(**_rated_and_range(table, "mean"), sd=table["sd"])
        case "weighted_fits":
            shown = table[["model", "parameter"]].assign(**_rated_and_range(table, "estimate"))
        case "contrasts":
            shown = table[["conditions", "verdict"]].assign(**_both_readings(table, "difference"))
            shown.insert(0, "parameter", table["model"] + ": " + table["parameter"])
        case "rating_contrasts":
            shown = table[["conditions", "verdict"]].assign(difference=_intervals(table, "difference"))
            shown["items"] = table["items_differing"].astype(str) + " of " + table["items"].astype(str)
        case "effects":
            shown = table[["structure", "effect", "outcome"]].assign(observed=_intervals(table, "observed"))
            shown["predicted"] = table["predicted"].round(2).map("{:z.2f}".format)
        case "group_fits":
            shown = table[["model", "rmse", "r"]].assign(estimates=_estimates(table), flags=_flags(table))
        case "structure_folds":
            shown = table[["model", "held_out", "rmse"]].assign(estimates=_estimates(table))
        case "anova":
            tests = [f"F({row.df1}, {row.df2}) = {row.F:.2f}, {row.design}" for row in table.itertuples()]
            shown = table[["question", "term", "p"]].assign(test=tests)
        case "ratings":
            task = results.data.study.task
            shown = table[[task.group_column]].assign(item=task.labels(table)).join(table[["mean", "sem", "n"]])
        case "parameters":
            shown = table[["model", "parameter", "setting", "low", "high"]].drop_duplicates()
        case _:
            shown = table.drop(columns="condition", errors="ignore")
    return shown.loc[:, (shown.notna() & shown.ne("")).any()]
