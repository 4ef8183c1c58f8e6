"""Models against people, for any study."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from scipy.special import stdtrit

from analysis.fitting import scores
from analysis.fitting.results import Results
from analysis.models.induction import COUNTS
from analysis.models.interface import Array
from analysis.reporting.style import INK, PEOPLE, Plot, finish, group_style, model_style, panels, readable, styled

BARS_PER_PANEL, MAX_BAR_PANELS = 30, 8
_RANGE = "#777777"


def mean_label(results: Results) -> str:
    return "Simulated mean" if results.data.study.source == "simulated" else "Human mean"


def _regression(ax: Any, x: Array, y: Array) -> None:
    """The least-squares line and its 95% confidence band."""
    if len(x) < 3 or np.ptp(x) < 1e-6:
        return
    slope, grid = scores.slope(y, x), np.linspace(x.min(), x.max(), 40)
    variance = ((y - y.mean() - slope * (x - x.mean())) ** 2).sum() / (len(x) - 2)
    margin = stdtrit(len(x) - 2, 0.975) * np.sqrt(variance / len(x) * (1 + (grid - x.mean()) ** 2 / x.var()))
    line = y.mean() + slope * (grid - x.mean())
    ax.fill_between(grid, line - margin, line + margin, color=INK, alpha=0.13, linewidth=0)
    ax.plot(grid, line, color=INK, linewidth=0.8)


def scatter_panel(ax: Any, table: pd.DataFrame, model: str) -> None:
    """Means against one model's predictions. Stacked readings are hollow, with their range as a pale line."""
    x, y = table[model].to_numpy(), table["mean"].to_numpy()
    ax.plot([0, 1], [0, 1], linestyle="--", color="#888888", linewidth=0.7)
    _regression(ax, x, y)
    groups = table.groupby("structure" if "structure" in table else "question", sort=False)
    for order, (name, rows) in enumerate(groups):
        style = group_style(order) | {"linestyle": "none", "clip_on": False, "markersize": 3.6}
        if "reading" in rows and len(stack := rows[rows["reading"] == "stack"]):
            for end in ("low", "high"):
                ax.plot(stack[model], stack[end], "_", color=_RANGE, markersize=7, markeredgewidth=0.6)
            ax.vlines(stack[model], stack["low"], stack["high"], color=_RANGE, linewidth=0.6)
            ax.plot(stack[model], stack["mean"], markerfacecolor="none", markeredgewidth=0.7, **style)
            rows = rows.drop(stack.index)
        ends = (rows["mean"] - rows["sem"]).clip(lower=0), (rows["mean"] + rows["sem"]).clip(upper=1)
        ax.vlines(rows[model], *ends, color=style["color"], linewidth=0.7, clip_on=False)
        label = " " + shorten(readable(str(name)), 40)  # a leading underscore would hide it
        ax.plot(rows[model], rows["mean"], markeredgewidth=0, label=label, **style)
    r = scores.correlation(y, x)
    summary = f"RMSE = {scores.rmse(y, x):.3f}" + ("" if np.isnan(r) else f"\nr = {r:.3f}")
    ax.text(0.04, 0.97, summary, va="top", fontsize=7, transform=ax.transAxes)
    ax.set(xlim=(0, 1), ylim=(0, 1), title=readable(model), xlabel="Prediction")


@styled
def against_people(results: Results) -> Plot:
    """A panel per model, in the style of Marchant et al.'s Figure 2."""
    table, models = results.predictions, list(results.group_fits["model"])
    columns = 2 if len(models) in (1, 2, 4) else 3
    figure, axes = panels(len(models), columns, 3.35 if columns == 2 else 2.35)
    for ax, model in zip(axes, models, strict=True):
        scatter_panel(ax, table, model)
    for ax in axes[::columns]:
        ax.set_ylabel(mean_label(results))
    stacks = "reading" in table and table["reading"].eq("stack").any()
    hollow = Line2D([], [], color=_RANGE, marker="o", markerfacecolor="none", markeredgecolor=INK, linewidth=0.6)
    hollow.set_label("read from a stack of markers (with its range)")
    return finish(Plot(figure, table, results.data.source), axes[:1], [hollow] * int(stacks))


def bar_panel(ax: Any, table: pd.DataFrame, models: Sequence[str], label: str, x: Array | None = None) -> None:
    """Grey bars for the means, with SEM, and a dot for each model."""
    x = np.arange(len(table)) if x is None else x
    ax.bar(x, table["mean"], 0.82, color=PEOPLE, label=label)
    ax.vlines(x, table["mean"] - table["sem"], table["mean"] + table["sem"], color=INK, linewidth=0.9)
    size = 4.5 if len(table) < 10 else 3.2
    for model, shift in zip(models, np.linspace(-0.26, 0.26, len(models)), strict=True):
        ax.plot(
            x + shift,
            table[model],
            linestyle="none",
            markersize=size,
            markeredgewidth=0,
            clip_on=False,
            **model_style(model),
        )
    ax.set(ylim=(0, 1), xticks=x)


@styled
def item_bars(results: Results) -> Plot:
    """Every item's mean and predictions, in the style of Marchant et al.'s Figure 3."""
    table, models = results.predictions, list(results.group_fits["model"])
    is_network = "query" in table
    labels = table["query"] if is_network else table[COUNTS].astype(str).agg(", ".join, axis=1)
    groups = table.groupby("structure" if is_network else "question", sort=False)
    parts = [(name, rows[i : i + BARS_PER_PANEL]) for name, rows in groups for i in range(0, len(rows), BARS_PER_PANEL)]
    longest = min(labels.str.len().max(), 60)
    figure, axes = panels(min(len(parts), MAX_BAR_PANELS), 1, 1.8 + 0.055 * longest)
    for ax, (name, rows) in zip(axes, parts, strict=False):
        bar_panel(ax, rows, models, mean_label(results))
        ax.set_xticklabels(
            [label if len(label) <= 60 else label[:59] + "…" for label in labels[rows.index]], rotation=90
        )
        title = shorten(readable(str(name)), 80) + ("" if is_network else " (n11, n10, n01, n00)")
        ax.set(title=title, ylabel="Probability", xlim=(-0.7, max(len(rows), 6) - 0.3))
    shown = sum(len(rows) for _, rows in parts[:MAX_BAR_PANELS])
    remark = f"; the first {shown} of {len(table)} items" if shown < len(table) else ""
    return finish(Plot(figure, table, results.data.source), axes, remark=remark)


@styled
def individual_fits(results: Results) -> Plot:
    """Each model's errors over participants, and the spread of each model's own parameters."""
    fits, group = results.participant_fits, results.group
    by_model = dict(list(fits.groupby("model", sort=False)))
    estimated = results.group_fits.loc[:, "model":"rmse"].columns[1:-1]
    # The five models' c, m and b would fill the page, so those shown are the best group model's.
    spreads = [
        (model, name)
        for model, rows in by_model.items()
        for name in estimated
        if rows[name].nunique() > 1 and (group[name].count() < len(group) or model == group["bic"].idxmin())
    ][:11]
    figure, axes = panels(1 + len(spreads), 3 if spreads else 1, 1.9)
    for model, rows in by_model.items():
        errors = np.quantile(rows["rmse"], shares := np.linspace(0, 1, 101))
        axes[0].plot(errors, shares, markevery=20, markersize=3, **model_style(model))
    axes[0].set(xlabel="RMSE", ylabel="Share at or below", title="Error of individual fits", ylim=(0, 1.03))
    for ax, (model, name) in zip(axes[1:], spreads, strict=True):
        rows = by_model[model]
        values = rows[name][[name not in flags.split(", ") for flags in rows["unidentified"]]].dropna()
        ax.hist(values, 16, (0, max(1, np.ceil(rows[name].max()))), color=model_style(model)["color"], rwidth=0.9)
        ax.axvline(group.loc[model, name], color=INK, linestyle="--", linewidth=0.9, label="Group estimate")
        ax.set(xlabel=shorten(name, 40), ylabel="Participants", title=readable(model))
        ax.locator_params(axis="y", integer=True)
    numbers = fits[["participant", "model", *estimated, "rmse"]]
    return finish(Plot(figure, numbers, results.data.source), axes)


@styled
def effect_sizes(results: Results) -> Plot:
    """Each effect in the data (grey) and in each fitted model."""
    table, models = results.effects, results.group_fits["model"].unique()
    groups = list(table.groupby([name for name in ("condition", "structure") if name in table], sort=False))
    groups = groups[:MAX_BAR_PANELS]
    sizes = [len(rows) for _, rows in groups]
    figure, axes = panels(
        len(groups), 1, (0.4 * sum(sizes) + 0.4) / len(groups) + 0.3, sharex=True, height_ratios=sizes
    )
    for ax, (key, rows) in zip(axes, groups, strict=True):
        y = np.arange(len(rows))
        ax.barh(y, rows["observed"], 0.85, color=PEOPLE, label=mean_label(results))
        if "low" in rows:
            ax.hlines(y + 0.4, rows["low"], rows["high"], color=INK, linewidth=0.9, label="95% interval")
        for model, shift in zip(models, np.linspace(-0.33, 0.27, len(models)), strict=True):
            ax.plot(rows[model], y + shift, linestyle="none", markersize=3.6, markeredgewidth=0, **model_style(model))
        ax.axvline(0, color=INK, linewidth=0.5, zorder=1)
        ax.use_sticky_edges = False
        ax.set(
            yticks=y,
            yticklabels=rows["effect"],
            ylim=(len(rows) - 0.5, -0.5),
            title=shorten(readable(key[-1]), 80),
        )
    axes[-1].set_xlabel("Size (difference in probability; for conservatism, 1 − slope)")
    return finish(Plot(figure, table, results.data.source), axes)
