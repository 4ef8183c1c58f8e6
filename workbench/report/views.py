"""Narrow forms of the wide result tables, for pages and phones. The CSV files keep every column."""

import pandas as pd

from workbench.fitting.results import Results
from workbench.report.summary import interval


def _labelled(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Models by their labels, and rows grouped by condition."""
    table = table.assign(model=table["model"].map(results.labels))
    return table.set_index(["condition", "model"]) if "condition" in table else table


def comparison(results: Results) -> pd.DataFrame:
    table, has_people = results.comparison, results.data.has_participants
    decimals = 1 if has_people else 3
    gaps = [interval(r.behind, r.low, r.high, decimals) if r.verdict != "best" else "" for r in table.itertuples()]
    score = [interval(value if has_people else -value, pd.NA, pd.NA, decimals) for value in table["score"]]
    narrow = table.filter(["condition", "model", "verdict"])
    narrow["held-out log likelihood" if has_people else "held-out RMSE"] = score
    return _labelled(narrow.assign(**{"behind by": gaps, "free": table["free"]}), results)


def fits(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Least-squares fits, with the parameters in one column and the flags in another."""
    names = table.loc[:, "model":"rmse"].columns[1:-1].drop("held_out", errors="ignore")
    estimates = [
        ", ".join(f"{name} = {value:.3g}" for name, value in row.dropna().round(3).items())
        for _, row in table[names].iterrows()
    ]
    narrow = table.filter(["condition", "model", "held_out"]).assign(estimates=estimates)
    narrow = narrow.join(table.filter(["rmse", "r", "delta_bic", "cv_rmse", "cv_structure_rmse"]))
    if "at_bound" in table:
        flags = table[["at_bound", "unidentified"]].to_numpy()
        narrow["flags"] = [
            "; ".join(
                f"{names} {what}" for names, what in zip(row, ("at a bound", "not identified"), strict=True) if names
            )
            for row in flags
        ]
    return _labelled(narrow, results)


def narrow(name: str, results: Results) -> pd.DataFrame:
    """One of the results' tables, as it is best read."""
    table = getattr(results, name)
    if name == "comparison":
        return comparison(results)
    if name in ("group_fits", "structure_folds"):
        return fits(table, results)
    return _labelled(table, results) if "model" in table and name not in ("parameters", "participant_fits") else table
