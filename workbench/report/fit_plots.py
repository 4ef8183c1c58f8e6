"""Least-squares fits against the means, for any study."""

from collections.abc import Sequence
from textwrap import fill, shorten
from typing import Any

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench import scores
from workbench.fitting.results import Results
from analysis.plotting import (
    INK,
    PEOPLE,
    Labels,
    Plot,
    finish,
    group_style,
    model_style,
    panels,
    readable,
    steady,
    styled,
)
from workbench.scores import t_critical

BARS_PER_PANEL, MAX_BAR_PANELS = 30, 8


def mean_label(results: Results) -> str:
    return "Simulated mean" if results.data.study.source == "simulated" else "Observed mean"


def heading(results: Results) -> str:
    """The condition that these results belong to, if they are one condition's."""
    names = results.data.trials["condition"].unique()
    return f"Condition: {names[0]}" if len(names) == 1 and names[0] else ""


def unclipped_marks(ax: Any) -> None:
    """Marks may overhang the axes. An empty or undefined run of them must not count in the layout."""
    for artist in (*ax.lines, *ax.collections):
        artist.set_in_layout(False)


def _regression(ax: Any, x: Array, y: Array) -> None:
    """The least-squares line and its 95% confidence band."""
    if len(x) < 5 or np.ptp(x) < 1e-6:
        return
    slope, grid = scores.slope(y, x), np.linspace(x.min(), x.max(), 40)
    variance = ((y - y.mean() - slope * (x - x.mean())) ** 2).sum() / (len(x) - 2)
    margin = t_critical(len(x) - 1) * np.sqrt(variance / len(x) * (1 + (grid - x.mean()) ** 2 / x.var()))
    line = y.mean() + slope * (grid - x.mean())
    ax.fill_between(grid, steady(line - margin), steady(line + margin), color=INK, alpha=0.13, linewidth=0)
    ax.plot(grid, steady(line), color=INK, linewidth=0.8)


def scatter_panel(
    ax: Any, table: pd.DataFrame, model: str, groups: str, title: str, hollow: Array | None = None
) -> None:
    """Means against one model's predictions, coloured by the column `groups`."""
    x, y = table[model].to_numpy(), table["mean"].to_numpy()
    ax.plot([0, 1], [0, 1], linestyle="--", color="#888888", linewidth=0.7)
    _regression(ax, steady(x), steady(y))
    marked = steady(table).assign(hollow=False if hollow is None else hollow)
    for order, (name, rows) in enumerate(marked.groupby(groups, sort=False)):
        style = group_style(order) | {"linestyle": "none", "clip_on": False, "markersize": 3.6}
        faint, rows = rows[rows["hollow"]], rows[~rows["hollow"]]
        ax.plot(faint[model], faint["mean"], markerfacecolor="none", markeredgewidth=0.7, **style)
        ends = (rows["mean"] - rows["sem"]).clip(lower=0), (rows["mean"] + rows["sem"]).clip(upper=1)
        ax.vlines(rows[model], *ends, color=style["color"], linewidth=0.7, clip_on=False)
        label = " " + shorten(readable(str(name)), 40)  # a leading underscore would hide it
        ax.plot(rows[model], rows["mean"], markeredgewidth=0, label=label, **style)
    unclipped_marks(ax)
    r = scores.correlation(y, x)
    summary = f"RMSE = {scores.rmse(y, x):.3f}" + ("" if np.isnan(r) else f"\nr = {r:.3f}")
    ax.text(0.04, 0.97, summary, va="top", fontsize=7, transform=ax.transAxes)
    ax.set(xlim=(0, 1), ylim=(0, 1), title=fill(title, 32), xlabel="Prediction")


@styled
def against_people(results: Results, extra_legend: Sequence[Any] = ()) -> Plot:
    """A panel per model. Means that were not measured on their own are hollow."""
    table, data = results.predictions, results.data
    columns = 2 if len(results.labels) in (1, 2, 4) else 3
    figure, axes = panels(len(results.labels), columns, 3.35 if columns == 2 else 2.35)
    for ax, (model, label) in zip(axes, results.labels.items(), strict=True):
        scatter_panel(ax, table, model, data.study.task.group_column, label, ~data.resolved)
    for ax in axes[::columns]:
        ax.set_ylabel(mean_label(results))
    return finish(Plot(figure, table, data.source), axes[:1], extra_legend, heading(results))


def bar_panel(ax: Any, table: pd.DataFrame, models: Labels, label: str, x: Array | None = None) -> None:
    """Grey bars for the means, with SEM, and a dot for each model."""
    x, table = np.arange(len(table)) if x is None else x, steady(table)
    if label:
        ax.bar(x, table["mean"], 0.82, color=PEOPLE, label=label)
        ax.vlines(x, table["mean"] - table["sem"], table["mean"] + table["sem"], color=INK, linewidth=0.9)
    dots = {"linestyle": "none", "markersize": 4.5 if len(table) < 10 else 3.2, "markeredgewidth": 0, "clip_on": False}
    for model, shift in zip(models, np.linspace(-0.26, 0.26, len(models)), strict=True):
        ax.plot(x + shift, table[model], **dots, **model_style(model, models))
    unclipped_marks(ax)
    ax.set(ylim=(0, 1), xticks=x)


def short(labels: pd.Series) -> list[str]:
    return [label if len(label) <= 60 else label[:59] + "…" for label in labels]


@styled
def item_bars(results: Results) -> Plot:
    """Every item's mean and predictions."""
    table, task = results.predictions, results.data.study.task
    labels, groups = task.labels(table), table.groupby(task.group_column, sort=False)
    parts = [(name, rows[i : i + BARS_PER_PANEL]) for name, rows in groups for i in range(0, len(rows), BARS_PER_PANEL)]
    figure, axes = panels(min(len(parts), MAX_BAR_PANELS), 1, 1.8 + 0.055 * min(labels.str.len().max(), 60))
    for ax, (name, rows) in zip(axes, parts, strict=False):
        bar_panel(ax, rows, results.labels, mean_label(results))
        ax.set_xticklabels(short(labels[rows.index]), rotation=90)
        ax.set(title=shorten(readable(str(name)), 80), xlabel=task.label_key, ylabel="Rating, 0-1")
        ax.set_xlim(-0.7, max(len(rows), 6) - 0.3)
    shown = sum(len(rows) for _, rows in parts[:MAX_BAR_PANELS])
    remark = f"; the first {shown} of {len(table)} items" if shown < len(table) else ""
    return finish(Plot(figure, table, results.data.source, remark), axes, heading=heading(results))


@styled
def individual_fits(results: Results) -> Plot:
    """Each model's errors over participants, and the spread of each model's own parameters."""
    fits, group, labels = results.participant_fits, results.group, results.labels
    by_model = dict(list(fits.round(3).groupby("model", sort=False)))
    estimated = results.group_fits.loc[:, "model":"rmse"].columns[1:-1]
    # The five models' c, m and b would fill the page, so those shown are the best model's.
    spreads = [
        (model, name)
        for model, rows in by_model.items()
        for name in estimated
        if rows[name].nunique() > 1 and (group[name].count() < len(group) or model == results.best)
    ][:11]
    figure, axes = panels(1 + len(spreads), 3 if spreads else 1, 1.9)
    for model, rows in by_model.items():
        errors = np.quantile(rows["rmse"], shares := np.linspace(0, 1, 101))
        axes[0].plot(errors, shares, markevery=20, markersize=3, **model_style(model, labels))
    axes[0].set(xlabel="RMSE", ylabel="Share at or below", title="Error of individual fits", ylim=(0, 1.03))
    for ax, (model, name) in zip(axes[1:], spreads, strict=True):
        rows = by_model[model]
        values = rows[name][[name not in flags.split(", ") for flags in rows["unidentified"]]].dropna()
        span = min(0, np.floor(rows[name].min())), max(1, np.ceil(rows[name].max()))
        ax.hist(values, 16, range=span, color=model_style(model, labels)["color"], rwidth=0.9)
        ax.axvline(round(group.loc[model, name], 2), color=INK, linestyle="--", linewidth=0.9, label="Group estimate")
        ax.set(xlabel=shorten(name, 40), ylabel="Participants", title=fill(labels[model], 30))
        ax.locator_params(axis="y", integer=True)
    numbers = fits[["participant", "model", *estimated, "rmse"]]
    return finish(Plot(figure, numbers, results.data.source), axes, heading=heading(results))


@styled
def effect_sizes(results: Results) -> Plot:
    """Each effect in the data (grey) and in each fitted model."""
    table, models = results.effects, results.labels
    groups = list(steady(table).groupby([name for name in ("condition", "structure") if name in table], sort=False))
    groups = groups[:MAX_BAR_PANELS]
    sizes = [len(rows) for _, rows in groups]
    figure, axes = panels(
        len(groups), 1, (0.4 * sum(sizes) + 0.4) / len(groups) + 0.3, sharex=True, height_ratios=sizes
    )
    dots = {"linestyle": "none", "markersize": 3.6, "markeredgewidth": 0}
    for ax, (key, rows) in zip(axes, groups, strict=True):
        y = np.arange(len(rows))
        ax.barh(y, rows["observed"] + 0.0, 0.85, color=PEOPLE, label=mean_label(results))
        if "low" in rows:
            ax.hlines(y + 0.4, rows["low"], rows["high"], color=INK, linewidth=0.9, label="95% interval")
        for model, shift in zip(models, np.linspace(-0.33, 0.27, len(models)), strict=True):
            ax.plot(rows[model], y + shift, **dots, **model_style(model, models))
        ax.axvline(0, color=INK, linewidth=0.5, zorder=1)
        ax.use_sticky_edges = False
        ax.set(yticks=y, yticklabels=rows["effect"], ylim=(len(rows) - 0.5, -0.5))
        ax.set_title(shorten(", ".join(dict.fromkeys(map(readable, key))), 80))
    axes[-1].set_xlabel("Size (difference in probability; for conservatism, 1 − slope)")
    return finish(Plot(figure, table, results.data.source), axes, heading=heading(results))
