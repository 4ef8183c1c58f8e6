"""The tables and figures that are particular to Meder, Mayrhofer and Waldmann (2009)."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from matplotlib import colormaps

from analysis.errors import InputError, check_whole
from analysis.models.induction import EQUAL_PRIOR, structure_induction
from analysis.models.tables import COUNTS
from workbench.reading.judgments import Judgments
from workbench.report.style import Plot, finish, group_style, model_style, panels, steady, styled
from workbench.tasks.factorial import DIAGNOSTIC, FACTORS, PREDICTIVE, laid_out, ratings_table, with_factors
from workbench.tasks.table import TableTask

DESIGN = "the cases that participants saw (Meder et al. 2009), no judgments"
FIXED_PREDICTIVE = 0.6


def checked_prior(structure_prior: Sequence[float | str]) -> list[float]:
    """P(M0), P(M1) and P(M2), which may be written as fractions."""
    return TableTask(structure_prior=structure_prior).structure_weights()


def settings(prior: Sequence[float]) -> str:
    """How a run departs from the paper; "" if it does not."""
    weights = ", ".join(f"{weight:.3g}" for weight in prior)
    return "" if np.allclose(prior, EQUAL_PRIOR) else f"structure_prior = [{weights}], not the paper's equal weights"


def ratings(data: Judgments, *experiments: str) -> pd.DataFrame:
    """Means and SEMs on the paper's scale, with each table's two conditional probabilities."""
    cells = with_factors(data.rated_means)
    return cells[cells["condition"].isin(experiments)] if experiments else cells


def _side_by_side(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    prefix = "Exp. {}, " if len(tables) > 1 else ""
    return pd.concat([table.add_prefix(prefix.format(experiment)) for experiment, table in tables.items()], axis=1)


def learning_table(cells: pd.DataFrame) -> pd.DataFrame:
    """Tables 1 and 3: for each level of P(e+|c+), the effect's rates with and without the cause, as fractions."""
    tables = cells.drop_duplicates(["condition", *COUNTS])
    fractions = pd.concat(
        tables.assign(Rate=rate, text=tables[hits].astype(str) + "/" + (tables[hits] + tables[misses]).astype(str))
        for rate, hits, misses in ((PREDICTIVE, "n11", "n10"), ("P(e+|c−)", "n01", "n00"))
    )
    groups = fractions.reset_index(drop=True).groupby("condition", observed=True)
    return _side_by_side({experiment: laid_out(rows, [PREDICTIVE, "Rate"]) for experiment, rows in groups})


def results_table(cells: pd.DataFrame) -> pd.DataFrame:
    """Tables 2 and 4: mean (SEM) for each condition and question."""
    return _side_by_side(
        {experiment: ratings_table(rows) for experiment, rows in cells.groupby("condition", observed=True)}
    )


def figure2_values(cells: pd.DataFrame, fixed_predictive: float, structure_prior: Sequence[float]) -> pd.DataFrame:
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
        rows = steady(values[values["panels"] == letters])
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


@styled
def departure_map(cases_each: int, tested: pd.DataFrame) -> Plot:
    """Where structure induction leaves naive Bayes; circles mark the `tested` tables of that size."""
    check_whole("cases_each", cases_each, 2, 300)
    grid = product(range(cases_each + 1), repeat=2)
    table = pd.DataFrame([(a, cases_each - a, c, cases_each - c) for a, c in grid], columns=COUNTS)
    model = structure_induction(table)
    table = table.assign(**{q: steady(model[q] - model[f"naive_{q}"]) for q in ("diagnostic", "predictive")})
    n11, n10, n01, n00 = tested[COUNTS].drop_duplicates().to_numpy().T
    same_size = (n11 + n10 == cases_each) & (n01 + n00 == cases_each)
    figure, axes = panels(2, 2, 3.0)
    limit, rates = table[["diagnostic", "predictive"]].abs().max(axis=None), np.linspace(0, 1, cases_each + 1)
    colours = colormaps["RdBu_r"].with_extremes(bad="#777777")
    for ax, question in zip(axes, ("diagnostic", "predictive"), strict=True):
        values = table.pivot(index="n01", columns="n11", values=question)
        mesh = ax.pcolormesh(rates, rates, values, cmap=colours, vmin=-limit, vmax=limit, rasterized=True)
        if same_size.any():
            points = n11[same_size] / cases_each, n01[same_size] / cases_each
            ax.plot(*points, "o", markerfacecolor="none", color="black", label="Tables that Meder et al. tested")
        ax.set(
            xlabel="Empirical P(e+|c+)",
            ylabel="Empirical P(e+|c−)",
            title=question.capitalize(),
            box_aspect=1,
        )
    figure.colorbar(mesh, ax=axes, label="Structure induction − naive Bayes", shrink=0.85)
    return finish(Plot(figure, table), axes)
