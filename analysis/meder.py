"""Meder, Mayrhofer and Waldmann (2009): their tables and figures, and the tests of their Experiment 2."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr

from analysis import DATA
from analysis.errors import InputError, as_probability, from_text, three_probabilities
from analysis.models.induction import (
    COUNTS,
    DIAGNOSTIC,
    EQUAL_PRIOR,
    FACTORS,
    GENERATIVE,
    PREDICTIVE,
    PREVENTIVE,
    checked_counts,
    checked_structure_prior,
    structure_induction,
    with_factors,
)
from analysis.output.diagrams import graph_panel
from analysis.output.outputs import Table
from analysis.output.plotting import Plot, add_legend, model_style, panels, styled
from analysis.output.tables import UNPRINTED

PUBLISHED = "published means (Meder et al. 2009)"
LEARNING_DATA = "the cases that participants saw (Meder et al. 2009), no judgments"
LABELS = {"naive_bayes": "Observed frequency (naive Bayes)", "three_structures": "Three structures"}
TOP_OF_SCALE = 7
PAPERS_TABLES = [[18, 2, 6, 14], [12, 8, 4, 16], [6, 14, 2, 18]]
"""Those of Figure 2a-b."""
MOST_TABLES = 50
_STRUCTURE_COLOURS = ("#CCCCCC", "#F0D98C", "#9AD4C8")
FIXED_PREDICTIVE = 0.6
"""P(e+|c+) in Figure 2c-d. The text does not give it, so this is our choice."""


def read_cells() -> pd.DataFrame:
    """Tables 1 to 4: a row for each condition and question, with the table's P(e+|c+) and P(c+|e+)."""
    return with_factors(pd.read_csv(DATA / "meder_2009_means.csv"))


def superscripts(text: str) -> str:
    """P(e+|c−) as the paper prints it."""
    return text.replace("+", "⁺").replace("−", "⁻")


def checked_prior(structure_prior: Sequence[float | str]) -> list[float]:
    """P(M0), P(M1) and P(M2), which may be written as fractions such as "1/3"."""
    weights = three_probabilities("structure_prior", structure_prior, "P(M0), P(M1) and P(M2)")
    return checked_structure_prior(weights).tolist()


def checked_tables(tables: Any) -> list[list[int]]:
    """Rows of four counts."""
    counts, _ = checked_counts(from_text(tables))
    if not 0 < len(counts) <= MOST_TABLES:
        raise InputError(f"A figure shows 1 to {MOST_TABLES} tables, not {len(counts):,}. Use structure_induction.")
    return counts.astype(int).tolist()


def prior_settings(prior: Sequence[float]) -> str:
    """What a figure must state about a prior that is not the paper's."""
    if np.allclose(prior, EQUAL_PRIOR):
        return ""
    return f"structure_prior = [{', '.join(f'{weight:.3g}' for weight in prior)}], not the paper's equal weights"


def direction_note(tables: list[list[int]], direction: str) -> str:
    """A warning if a table runs against the direction, since the reasoner can then only doubt the link."""
    n11, n10, n01, n00 = np.transpose(tables)
    raises = np.sign(n11 * n00 - n10 * n01)
    against = np.flatnonzero(raises == (-1 if direction == GENERATIVE else 1)) + 1
    change, other = ("lowers", PREVENTIVE) if direction == GENERATIVE else ("raises", GENERATIVE)
    note = f"In table {', '.join(map(str, against))} the cause {change} the effect, which a {direction} link cannot do."
    return f'{note} To allow for that, set direction = "{other}".' if len(against) else ""


def predictions(cells: pd.DataFrame, prior: Sequence[float] = EQUAL_PRIOR) -> pd.DataFrame:
    """The cells with their ratings on the 0-1 scale, and each model's answer to each cell's question."""
    model, is_diagnostic = structure_induction(cells, prior), cells["question"] == "diagnostic"
    return cells.assign(
        mean=cells["mean"] / TOP_OF_SCALE,
        sem=cells["sem"] / TOP_OF_SCALE,
        naive_bayes=np.where(is_diagnostic, model["naive_diagnostic"], model["naive_predictive"]),
        three_structures=np.where(is_diagnostic, model["diagnostic"], model["predictive"]),
    )


def _laid_out(cells: pd.DataFrame, rows: list[str]) -> pd.DataFrame:
    """A column for each experiment, P(c+|e+) and `question`, with both probabilities falling, as in the paper."""
    table = cells.pivot(index=rows, columns=["experiment", DIAGNOSTIC, "question"], values="text")
    table = table.sort_index(axis=1, ascending=[True, False, False])
    return table.sort_values(rows, ascending=[name != PREDICTIVE for name in rows])


def _table(number: int, caption: str, numbers: pd.DataFrame, printed: pd.DataFrame, source: str) -> Table:
    """Give two laid-out forms their headers: on one line for the CSV file, and spanning for print."""
    is_first = number <= 2  # then there is one experiment, and no heading for it
    flat, spanning = [], []
    for experiment, level, question in numbers.columns:
        on_one_line = [f"Exp. {experiment}", f"{DIAGNOSTIC} = {level:.3g}", question]
        stacked = [f"Experiment {experiment}", superscripts(DIAGNOSTIC), str(round(level, 2)), question]
        flat.append(", ".join(filter(None, on_one_line[1:] if is_first else on_one_line)))
        spanning.append(tuple(filter(None, stacked[1:] if is_first else stacked)))
    numbers = numbers.set_axis(flat, axis=1).rename(index="{:.3g}".format, level=PREDICTIVE)
    printed = printed.set_axis(pd.MultiIndex.from_tuples(spanning), axis=1)
    where = "Experiment 1" if is_first else "Experiments 2 and 3"
    return Table(f"meder_table{number}", f"Table {number}", caption.format(where), numbers, printed, source)


def _learning_table(number: int, cells: pd.DataFrame) -> Table:
    """How often the effect occurred with and without the cause, as fractions."""
    tables = cells.drop_duplicates(["experiment", *COUNTS]).assign(question="")
    fractions = []
    for rate, present, absent in ((PREDICTIVE, "n11", "n10"), ("P(e+|c−)", "n01", "n00")):
        cases = tables[present] + tables[absent]
        fractions.append(tables.assign(Rate=rate, text=tables[present].astype(str) + "/" + cases.astype(str)))
    numbers = _laid_out(pd.concat(fractions), [PREDICTIVE, "Rate"])
    printed = numbers.rename(index=superscripts, level="Rate").rename_axis([UNPRINTED, ""])
    return _table(number, "Learning data in {}.", numbers, printed, LEARNING_DATA)


def _ratings_table(number: int, cells: pd.DataFrame) -> Table:
    """The mean and SEM for each condition and question. In print, each SEM stands under its mean."""
    cells = cells.assign(question=cells["question"].map({"predictive": "Pred.", "diagnostic": "Diag."}))
    means = cells["mean"].map("{:.2f}".format)
    sems = cells["sem"].map("({:.2f})".format)
    numbers = _laid_out(cells.assign(text=means + " " + sems), [PREDICTIVE])
    lines = [cells.assign(line=0, text=means), cells.assign(line=1, text=sems.str.replace("(0", "("))]
    printed = _laid_out(pd.concat(lines), [PREDICTIVE, "line"])
    labels = [(level, "" if line else f"{level:.3g}") for level, line in printed.index]
    printed.index = pd.MultiIndex.from_tuples(labels, names=[UNPRINTED, superscripts(PREDICTIVE)])
    caption = "Mean predictive and diagnostic ratings (SEM) in {}, from 0 to 7."
    return _table(number, caption, numbers, printed, PUBLISHED)


def table(number: int, cells: pd.DataFrame) -> Table:
    """The paper's Table 1, 2, 3 or 4."""
    chosen = cells[cells["experiment"] == 1] if number <= 2 else cells[cells["experiment"] > 1]
    return _learning_table(number, chosen) if number in (1, 3) else _ratings_table(number, chosen)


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
    places = {"C": (-0.6, 1), "A": (0.6, 1), "E": (0, 0)}
    link, background = {("C", "E"): "$w_c$"}, {("A", "E"): "$w_a$"}
    structures = {
        "M₀  No link": (background, "P(e⁺|c⁺) = $w_a$\nP(e⁺|c⁻) = $w_a$"),
        "M₁  Link and background": (link | background, "P(e⁺|c⁺) = $w_c + w_a - w_c w_a$\nP(e⁺|c⁻) = $w_a$"),
        "M₂  Link alone": (link, "P(e⁺|c⁺) = $w_c$\nP(e⁺|c⁻) = 0"),
    }
    figure, axes = panels(3, 3, 2.0)
    for ax, (title, (links, footer)) in zip(axes, structures.items(), strict=True):
        graph_panel(ax, places, {"C": "Cause C\n$w_{bc}$", "A": "Background A\nalways present", "E": "Effect E"}, links)
        ax.text(0, -0.55, footer, ha="center", va="center")
        ax.set(xlim=(-1.2, 1.2), ylim=(-0.8, 1.35), title=title)
        for text in ax.texts:
            text.set_parse_math(True)
    title = "Figure 1. The three causal structures"
    return Plot(figure, name="meder_figure1", title=title, caption=f"{title} over cause C, effect E and background A.")


def figure2_tables(cells: pd.DataFrame, fixed_predictive: Any = FIXED_PREDICTIVE) -> pd.DataFrame:
    """Table 1's middle column (panels a, b) and its row at `fixed_predictive` (c, d)."""
    tables = cells[cells["experiment"] == 1].drop_duplicates(COUNTS).sort_values(FACTORS, ascending=False)
    levels = f"a row of Table 1 ({', '.join(f'{level:g}' for level in tables[PREDICTIVE].unique())})"
    row = tables[tables[PREDICTIVE] == as_probability("fixed_predictive", fixed_predictive, levels)]
    if row.empty:
        raise InputError(f"fixed_predictive must be {levels}, not {fixed_predictive!r}.")
    column = tables[tables[DIAGNOSTIC] == 0.75]
    chosen = pd.concat([column.assign(panels="a, b"), row.assign(panels="c, d")], ignore_index=True)
    return chosen[[*COUNTS, *FACTORS, "panels"]]


def _posterior_panel(ax: Any, rows: pd.DataFrame) -> None:
    """Each table's bar is shared out among the structures."""
    bottom = np.zeros(len(rows))
    for order, name in enumerate(("M₀ no link", "M₁ link and background", "M₂ link alone")):
        shares = rows[f"p_m{order}"].to_numpy()
        bars = ax.bar(range(len(rows)), shares, 0.6, bottom, color=_STRUCTURE_COLOURS[order], label=name)
        labels = [f"{share:.2f}" if share > 0.04 and len(rows) <= 16 else "" for share in shares]
        ax.bar_label(bars, labels, label_type="center", fontsize=6.5)
        bottom = bottom + shares
    ax.set(ylabel="P(M | data)", ylim=(0, 1))


def _estimate_panel(ax: Any, observed: pd.Series, estimates: pd.Series) -> None:
    ax.plot(range(len(observed)), observed, "--", clip_on=False, **model_style("naive_bayes", LABELS))
    ax.plot(range(len(estimates)), estimates, clip_on=False, **model_style("three_structures", LABELS))
    for x, value in enumerate(estimates if len(estimates) <= 16 else []):
        shift = (0, -12 if value > 0.25 else 6)
        ax.annotate(f"{value:.3f}", (x, value), shift, textcoords="offset points", ha="center", fontsize=6.5)
    ax.set(ylabel=superscripts(str(observed.name)), ylim=(0, 1))


def _papers_panels(values: pd.DataFrame) -> Any:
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
            ax.set_title(superscripts(f"{letter})  Observed {fixed} = {rows[fixed].iloc[0]:g}"))
            ax.set(xlim=(-0.5, 2.5), xlabel=superscripts(f"Observed {varied}"))
    return figure


def _own_panels(values: pd.DataFrame) -> Any:
    figure, axes = panels(3, 1, 1.7, sharex=True)
    _posterior_panel(axes[0], values)
    _estimate_panel(axes[1], values[DIAGNOSTIC], values["diagnostic"])
    _estimate_panel(axes[2], values[PREDICTIVE], values["predictive"])
    for ax, title in zip(axes, ("a)  Structures", "b)  Diagnosis", "c)  Prediction"), strict=True):
        ax.set_title(title, pad=9)
    names = values[COUNTS].astype(str).agg(", ".join, axis=1)
    axes[2].set_xticks(range(len(values)), names, rotation=90 if len("".join(names)) > 90 else 0)
    axes[2].set(xlabel=", ".join(COUNTS), xlim=(-0.5, len(values) - 0.5))
    return figure


@styled
def figure2(
    cells: pd.DataFrame, fixed_predictive: Any, prior: Any, tables: Any = PAPERS_TABLES, direction: str = GENERATIVE
) -> Plot:
    """The structures' posteriors and the model's estimates, for tables of Experiment 1 or for others."""
    prior, tables = checked_prior(prior), checked_tables(tables)
    values = figure2_tables(cells, fixed_predictive)
    level = values[PREDICTIVE].iloc[-1]
    remark = superscripts(f"In c and d, {PREDICTIVE} = {level:g} is our choice.")
    is_papers = tables == PAPERS_TABLES
    if not is_papers:
        values = with_factors(pd.DataFrame(tables, columns=COUNTS))
        remark = "" if level == FIXED_PREDICTIVE else "fixed_predictive is not used: it is for the paper's tables."
    values = values.join(structure_induction(values, prior, direction=direction))
    figure = _papers_panels(values) if is_papers else _own_panels(values)
    add_legend(figure, figure.axes)
    changes = ["" if is_papers else "tables other than the paper's", prior_settings(prior)]
    changes.append("" if direction == GENERATIVE else f"direction = {direction}")
    settings = "; ".join(filter(None, changes))
    remark = f"{remark} {direction_note(tables, direction)}".strip()
    title = "Figure 2. Structure posteriors and estimates"
    caption = f"{title} for {'tables of Experiment 1' if is_papers else 'your tables'}."
    return Plot(figure, values, settings=settings, remark=remark, name="meder_figure2", title=title, caption=caption)
