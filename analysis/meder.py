"""Meder, Mayrhofer and Waldmann (2009): their tables and figures, and the tests of their Experiment 2."""

from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr

from analysis.errors import InputError, as_numbers
from analysis.models.induction import COUNTS, EQUAL_PRIOR, checked_counts, checked_structure_prior, structure_induction
from analysis.models.table_models import DIAGNOSTIC, FACTORS, PREDICTIVE, with_factors
from analysis.plotting import (
    Plot,
    add_legend,
    against_people,
    graph_panel,
    group_style,
    model_style,
    panels,
    styled,
)

PUBLISHED = "published means (Meder et al. 2009)"
LEARNING_DATA = "the cases that participants saw (Meder et al. 2009), no judgments"
LABELS = {"naive_bayes": "Naive Bayes", "three_structures": "Three structures"}
TOP_OF_SCALE = 7
PAPERS_TABLES = [[18, 2, 6, 14], [12, 8, 4, 16], [6, 14, 2, 18]]
"""Those of Figure 2a-b."""
MOST_TABLES = 50
FIXED_PREDICTIVE = 0.6
"""P(e+|c+) in Figure 2c-d. The text does not give it, so this is our choice."""


def checked_prior(structure_prior: Sequence[float | str]) -> list[float]:
    """P(M0), P(M1) and P(M2), which may be written as fractions such as "1/3"."""
    weights = as_numbers("structure_prior", structure_prior, 'three numbers or fractions, such as [0.5, "1/4", "1/4"]')
    return checked_structure_prior(weights).tolist()


def checked_tables(tables: Any) -> list[list[int]]:
    """Rows of four counts. Plain papermill passes a list as its text."""
    with suppress(ValueError, SyntaxError):  # then the check below refuses it
        tables = literal_eval(tables) if isinstance(tables, str) else tables
    counts, _ = checked_counts(tables)
    if not 0 < len(counts) <= MOST_TABLES:
        raise InputError(
            f"A figure shows 1 to {MOST_TABLES} tables, not {len(counts):,}. structure_induction takes more."
        )
    return counts.astype(int).tolist()


def _settings(prior: Sequence[float]) -> str:
    if np.allclose(prior, EQUAL_PRIOR):
        return ""
    return f"structure_prior = [{', '.join(f'{weight:.3g}' for weight in prior)}], not the paper's equal weights"


def predictions(cells: pd.DataFrame, prior: Sequence[float] = EQUAL_PRIOR) -> pd.DataFrame:
    """The cells with their ratings on the 0-1 scale, and each model's answer to each cell's question."""
    model, is_diagnostic = structure_induction(cells, prior), cells["question"] == "diagnostic"
    return cells.assign(
        mean=cells["mean"] / TOP_OF_SCALE,
        sem=cells["sem"] / TOP_OF_SCALE,
        naive_bayes=np.where(is_diagnostic, model["naive_diagnostic"], model["naive_predictive"]),
        three_structures=np.where(is_diagnostic, model["diagnostic"], model["predictive"]),
    )


def _laid_out(cells: pd.DataFrame, rows: list[str], suffix: Any = "") -> pd.DataFrame:
    """Each cell's `text`, with a column for each experiment and P(c+|e+), and both probabilities falling."""
    prefix = "Exp. " + cells["experiment"].astype(str) + ", " if cells["experiment"].nunique() > 1 else ""
    cells = cells.assign(column=prefix + cells[DIAGNOSTIC].map(f"{DIAGNOSTIC} = {{:.3g}}".format) + suffix)
    order = cells.sort_values(["experiment", DIAGNOSTIC, "question"], ascending=[True, False, False])["column"]
    table = cells.pivot(index=rows, columns="column", values="text")[order.unique()].rename_axis(columns=None)
    table = table.sort_values(rows, ascending=[name != PREDICTIVE for name in rows])
    return table.rename(index="{:.3g}".format, level=PREDICTIVE)


def learning_table(cells: pd.DataFrame) -> pd.DataFrame:
    """Tables 1 and 3: how often the effect occurred with and without the cause, as fractions."""
    tables = cells.drop_duplicates(["experiment", *COUNTS])
    fractions = []
    for rate, present, absent in ((PREDICTIVE, "n11", "n10"), ("P(e+|c−)", "n01", "n00")):
        cases = tables[present] + tables[absent]
        fractions.append(tables.assign(Rate=rate, text=tables[present].astype(str) + "/" + cases.astype(str)))
    return _laid_out(pd.concat(fractions, ignore_index=True), [PREDICTIVE, "Rate"])


def ratings_table(cells: pd.DataFrame) -> pd.DataFrame:
    """Tables 2 and 4: mean (SEM) for each condition and question."""
    texts = cells["mean"].map("{:.2f}".format) + cells["sem"].map(" ({:.2f})".format).where(cells["sem"].notna(), "")
    question = cells["question"].replace({"diagnostic": "diag.", "predictive": "pred."}).str.capitalize()
    return _laid_out(cells.assign(text=texts), [PREDICTIVE], ", " + question)


def experiment2_tests(cells: pd.DataFrame, rounding: float = 0.005) -> pd.DataFrame:
    """The tests of Experiment 2, which is between subjects, from its cells' `mean`, `sem` and `n`.

    With equal groups, a contrast's t is sum(w mean) / sqrt(sum(w^2 sem^2)), and F is its square. `low` and
    `high` are the extremes when each mean and SEM may be off by `rounding`.
    """
    # Weights on the cells, in the order (.4, .8), (.4, 1), (.8, .8), (.8, 1) of P(e+|c+) and P(c+|e+).
    f_tests = {PREDICTIVE: [-1, -1, 1, 1], DIAGNOSTIC: [-1, 1, -1, 1], "interaction": [1, -1, -1, 1]}
    t_tests = {f"{PREDICTIVE} at {DIAGNOSTIC} = 0.8": [-1, 0, 1, 0], f"{PREDICTIVE} at {DIAGNOSTIC} = 1": [0, -1, 0, 1]}
    errors = rounding * np.array([[0] * 8, *product((-1, 1), repeat=8)])  # the first row is the table as printed
    rows = []
    for question, four in cells[cells["experiment"] == 2].sort_values(FACTORS).groupby("question"):
        mean, sem = four["mean"].to_numpy() + errors[:, :4], four["sem"].to_numpy() + errors[:, 4:]
        for term, weights in (f_tests | t_tests).items():
            t = mean @ weights / np.sqrt(sem**2 @ np.square(weights))
            df = np.count_nonzero(weights) * (four["n"].iloc[0] - 1)
            if term in f_tests:
                lowest = 0 if t.min() < 0 < t.max() else np.min(t**2)
                rows.append([question, term, f"F(1, {df})", t[0] ** 2, lowest, np.max(t**2), fdtrc(1, df, t[0] ** 2)])
            else:
                rows.append([question, term, f"t({df}), one-tailed", t[0], t.min(), t.max(), stdtr(df, -t[0])])
    return pd.DataFrame(rows, columns=["question", "term", "statistic", "value", "low", "high", "p"])


@styled
def figure1() -> Plot:
    """The three structures over cause C, effect E and background A."""
    places = {"C": (-0.5, 0.85), "A": (0.5, 0.85), "E": (0.0, 0.15)}
    link, background = {("C", "E"): "$w_c$"}, {("A", "E"): "$w_a$"}
    structures = {
        "M0  No link": (background, "P(e+|c+) = P(e+|c−) = $w_a$"),
        "M1  Link and background": (link | background, "P(e+|c+) = $w_c + w_a - w_c w_a$\nP(e+|c−) = $w_a$"),
        "M2  Link alone": (link, "P(e+|c+) = $w_c$\nP(e+|c−) = 0"),
    }
    figure, axes = panels(3, 3, 2.1)
    for ax, (title, (links, footer)) in zip(axes, structures.items(), strict=True):
        graph_panel(ax, places, {"C": "$w_{bc}$", "A": "always present"}, links, footer)
        ax.set_title(title)
    return Plot(figure)


def figure2_values(
    cells: pd.DataFrame, fixed_predictive: float = FIXED_PREDICTIVE, prior: Sequence[float] = EQUAL_PRIOR
) -> pd.DataFrame:
    """The model on Table 1's middle column (panels a, b) and on its row at `fixed_predictive` (c, d)."""
    tables = cells[cells["experiment"] == 1].drop_duplicates(COUNTS).sort_values(FACTORS, ascending=False)
    column, row = tables[tables[DIAGNOSTIC] == 0.75], tables[tables[PREDICTIVE] == fixed_predictive]
    if column.empty:
        raise InputError("These are not Experiment 1's cells. Give tables of your own as `tables`.")
    if row.empty:
        levels = ", ".join(f"{level:g}" for level in tables[PREDICTIVE].unique())
        raise InputError(f"fixed_predictive must be a row of Table 1 ({levels}), not {fixed_predictive!r}.")
    chosen = pd.concat([column.assign(panels="a, b"), row.assign(panels="c, d")], ignore_index=True)
    return chosen[[*COUNTS, *FACTORS, "panels"]].join(structure_induction(chosen, prior))


def _posterior_panel(ax: Any, rows: pd.DataFrame) -> None:
    for order, hatch in enumerate(("", "////", "....")):
        style = {"color": group_style(order)["color"], "hatch": hatch, "edgecolor": "white", "linewidth": 0}
        bars = ax.bar(np.arange(len(rows)) + 0.27 * (order - 1), rows[f"p_m{order}"], 0.25, label=f"M{order}", **style)
        if len(rows) <= 8:
            ax.bar_label(bars, fmt="%.2f", fontsize=6.5, padding=1)
    ax.set_ylabel("P(M | data)")


def _estimate_panel(ax: Any, empirical: pd.Series, estimates: pd.Series) -> None:
    ax.plot(range(len(empirical)), empirical, "--", **model_style("naive_bayes") | {"label": "Empirical (naive Bayes)"})
    ax.plot(range(len(estimates)), estimates, **model_style("three_structures") | {"label": "Structure induction"})
    for x, value in enumerate(estimates if len(estimates) <= 16 else []):
        ax.annotate(f"{value:.3f}", (x, value), (0, -12), textcoords="offset points", ha="center", fontsize=6.5)
    ax.set_ylabel(empirical.name)


def _figure2_for(tables: list[list[int]], prior: Sequence[float]) -> Plot:
    """The posteriors, diagnoses and predictions for any tables."""
    rows = with_factors(pd.DataFrame(tables, columns=COUNTS))
    rows = rows.join(structure_induction(rows, prior))
    figure, axes = panels(3, 1, 1.7, sharex=True)
    _posterior_panel(axes[0], rows)
    _estimate_panel(axes[1], rows[DIAGNOSTIC], rows["diagnostic"])
    _estimate_panel(axes[2], rows[PREDICTIVE], rows["predictive"])
    for ax, title in zip(axes, ("a)  Structures", "b)  Diagnosis", "c)  Prediction"), strict=True):
        ax.set(title=title, xlim=(-0.5, len(rows) - 0.5), ylim=(-0.12, 1.12))
    names = [", ".join(map(str, table)) for table in tables]
    axes[2].set_xticks(range(len(rows)), names, rotation=90 if len("".join(names)) > 90 else 0)
    axes[2].set_xlabel(", ".join(COUNTS))
    add_legend(figure, axes)
    return Plot(figure, rows, settings="; ".join(filter(None, ["tables other than the paper's", _settings(prior)])))


@styled
def figure2(cells: pd.DataFrame, fixed_predictive: float, prior: Sequence[float], tables: Any = PAPERS_TABLES) -> Plot:
    """The structures' posteriors (a, c) and the model's estimates (b, d), for tables of Experiment 1 or for others."""
    prior = checked_prior(prior)
    tables = checked_tables(tables)
    if tables != PAPERS_TABLES:
        return _figure2_for(tables, prior)
    values = figure2_values(cells, fixed_predictive, prior)
    figure, (a, b, c, d) = panels(4, 2, 2.2)
    halves = [
        ("a, b", a, b, PREDICTIVE, DIAGNOSTIC, "diagnostic"),
        ("c, d", c, d, DIAGNOSTIC, PREDICTIVE, "predictive"),
    ]
    for letters, left, right, varied, fixed, question in halves:
        rows = values[values["panels"] == letters]
        _posterior_panel(left, rows)
        _estimate_panel(right, rows[fixed], rows[question])
        for ax, letter in zip((left, right), letters.split(", "), strict=True):
            ax.set_xticks(range(3), [f"{level:g}" for level in rows[varied]])
            ax.set_title(f"{letter})  Empirical {fixed} = {rows[fixed].iloc[0]:g}")
            ax.set(xlim=(-0.5, 2.5), ylim=(0, 1.08), xlabel=f"Empirical {varied}")
    add_legend(figure, [a, b])
    remark = f"In c and d, {PREDICTIVE} = {fixed_predictive:g} is our choice."
    return Plot(figure, values, settings=_settings(prior), remark=remark)


@styled
def model_against_people(cells: pd.DataFrame, prior: Sequence[float]) -> Plot:
    """Every condition's mean rating against naive Bayes and against structure induction."""
    prior = checked_prior(prior)
    table = predictions(cells, prior)
    figure, axes = against_people(table, LABELS, "question")
    add_legend(figure, axes[:1])
    return Plot(figure, table, PUBLISHED, _settings(prior))
