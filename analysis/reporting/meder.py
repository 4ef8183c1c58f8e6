"""The tables and figures that are particular to Meder, Mayrhofer and Waldmann (2009)."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.fitting.anova import FACTORS, with_factors
from analysis.models.induction import COUNTS, structure_induction
from analysis.reporting.style import Plot, finish, group_style, model_style, panels, styled
from analysis.studies.judgments import Judgments

PREDICTIVE, DIAGNOSTIC = FACTORS
DESIGN = "the cases that participants saw (Meder et al. 2009), no judgments"


def ratings(data: Judgments, *conditions: str) -> pd.DataFrame:
    """Means and SEMs on the study's own scale, with each table's two conditional probabilities."""
    low, high = data.study.scale
    table = data.means[data.means["condition"].isin(conditions)] if conditions else data.means
    return with_factors(table).assign(mean=low + (high - low) * table["mean"], sem=(high - low) * table["sem"])


def _laid_out(cells: pd.DataFrame, rows: list[str], suffix: Any = "") -> pd.DataFrame:
    """The `text` of each cell, with rows and columns in the paper's order: both probabilities falling."""
    prefix = "Exp. " + cells["condition"].astype(str) + ", " if cells["condition"].nunique() > 1 else ""
    cells = cells.assign(column=prefix + cells[DIAGNOSTIC].map(f"{DIAGNOSTIC} = {{:.3g}}".format) + suffix)
    order = cells.sort_values(["condition", DIAGNOSTIC, "question"], ascending=[True, False, False])["column"]
    table = cells.pivot(index=rows, columns="column", values="text")[order.unique()].rename_axis(columns=None)
    return table.sort_values(rows, ascending=[name != PREDICTIVE for name in rows])


def learning_table(cells: pd.DataFrame) -> pd.DataFrame:
    """Tables 1 and 3: each condition's effect rates with and without the cause, as fractions."""
    tables = cells.drop_duplicates(["condition", *COUNTS])
    fractions = [
        tables.assign(Rate=rate, text=tables[hits].astype(str) + "/" + (tables[hits] + tables[misses]).astype(str))
        for rate, hits, misses in ((PREDICTIVE, "n11", "n10"), ("P(e+|c−)", "n01", "n00"))
    ]
    return _laid_out(pd.concat(fractions, ignore_index=True), [PREDICTIVE, "Rate"]).droplevel(0)


def ratings_table(cells: pd.DataFrame) -> pd.DataFrame:
    """Tables 2 and 4: mean (SEM) for each condition and question."""
    text = [
        f"{mean:.2f}" + ("" if np.isnan(sem) else f" ({sem:.2f})") for mean, sem in cells[["mean", "sem"]].to_numpy()
    ]
    table = _laid_out(cells.assign(text=text), [PREDICTIVE], ", " + cells["question"].str[:4].str.capitalize() + ".")
    return table.rename(index="{:.3g}".format)


def figure2_values(cells: pd.DataFrame, fixed_predictive: float, structure_prior: list[float]) -> pd.DataFrame:
    """The model on Table 1's middle column (panels a, b) and on its row at `fixed_predictive` (c, d)."""
    tables = cells.drop_duplicates(COUNTS).sort_values(FACTORS, ascending=False)[[*COUNTS, *FACTORS]]
    row = tables[np.isclose(tables[PREDICTIVE], fixed_predictive)]
    if row.empty:
        levels = ", ".join(f"{level:g}" for level in tables[PREDICTIVE].unique())
        raise InputError(f"fixed_predictive must be a row of Table 1 ({levels}), not {fixed_predictive}.")
    chosen = [tables[tables[DIAGNOSTIC] == 0.75].assign(panels="a, b"), row.assign(panels="c, d")]
    tables = pd.concat(chosen, ignore_index=True)
    return tables.join(structure_induction(tables, structure_prior))


@styled
def figure2(values: pd.DataFrame) -> Plot:
    figure, axes = panels(4, 2, 2.2)
    x = np.arange(3)
    halves = [("a, b", PREDICTIVE, DIAGNOSTIC, "diagnostic"), ("c, d", DIAGNOSTIC, PREDICTIVE, "predictive")]
    for left, right, (letters, varied, fixed, question) in zip(axes[::2], axes[1::2], halves, strict=True):
        rows = values[values["panels"] == letters]
        for order, hatch in enumerate(("", "////", "....")):
            colour = group_style(order)["color"]
            bars = left.bar(x + 0.27 * (order - 1), rows[f"p_m{order}"], 0.25, color=colour, label=f"M{order}")
            for bar in bars:
                bar.set(hatch=hatch, edgecolor="white", linewidth=0)
            left.bar_label(bars, fmt="%.2f", fontsize=6.5, padding=1)
        right.plot(
            x,
            rows[fixed],
            linestyle="--",
            **model_style("naive_bayes") | {"label": "Empirical (naive Bayes)"},
        )
        right.plot(x, rows[question], **model_style("three_structures") | {"label": "Structure induction"})
        for place, value in zip(x, rows[question], strict=True):
            right.annotate(
                f"{value:.3f}",
                (place, value),
                (0, -12),
                textcoords="offset points",
                ha="center",
                fontsize=6.5,
            )
        for ax, letter, label in ((left, letters[0], "P(M | data)"), (right, letters[-1], fixed)):
            ax.set(
                xticks=x,
                xticklabels=[f"{level:g}" for level in rows[varied]],
                xlim=(-0.5, 2.5),
                ylim=(0, 1.08),
            )
            ax.set(
                xlabel=f"Empirical {varied}",
                ylabel=label,
                title=f"{letter})  Empirical {fixed} = {rows[fixed].iloc[0]:g}",
            )
    return finish(Plot(figure, values), axes)
