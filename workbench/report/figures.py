"""A report's figures."""

from collections.abc import Mapping
from textwrap import fill, shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from analysis.plotting import (
    INK,
    PEOPLE,
    Labels,
    Plot,
    add_legend,
    bar_panel,
    group_style,
    model_style,
    panels,
    readable,
    scatter_panel,
    styled,
)
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.results import Results
from workbench.fitting.verdict import BEST, TIED

CAPTIONS = {
    "gaps": "How far each model is behind the best one. A model is behind if its interval is clear of 0 and the gap "
    "is large enough to matter.",
    "conditions": "Each condition's item means (± SEM).",
    "models_against_means": "Item means (± SEM) against the least-squares fits. Dashed: identity.",
    "item_means": "Each item's mean (± SEM), and the least-squares predictions.",
    "effect_sizes": "Effects in the data, and in each least-squares fit.",
    "individual_fits": "Each participant's own least-squares estimates, where their answers identify them.",
}
GAP_KEY = "Filled: as rated. Hollow: with a pull to the middle."
MAX_PANELS, BARS_PER_PANEL = 8, 30


def _plot(figure: Any, results: Results, remark: str = "", numbers: pd.DataFrame | None = None) -> Plot:
    return Plot(figure, numbers, results.data.source, unusual_settings(results.data.study, results.labels), remark)


def _first(shown: int, total: int, what: str) -> str:
    return f"The first {shown} of {total} {what}." if shown < total else ""


def _mean_label(results: Results) -> str:
    return "Simulated mean" if results.data.study.source == "simulated" else "Observed mean"


def _heading(results: Results) -> str:
    name = results.data.trials["condition"].iloc[0]
    return f"Condition: {name}" if name else ""


def _short(labels: Any) -> list[str]:
    return [label if len(label) <= 60 else label[:59] + "…" for label in labels]


def gap_panel(ax: Any, comparison: pd.DataFrame, labels: Labels) -> None:
    """A row for each model in `labels`: its gap as rated (filled) and with a pull (hollow), with their intervals."""
    table = comparison.set_index("model").reindex(labels)
    y, colours = np.arange(len(table)), [model_style(model, labels)["color"] for model in table.index]
    ax.axvline(0, color=INK, linewidth=0.5)
    for suffix, shift, faces in (("", -0.17, colours), ("_pulled", 0.17, "white")):
        ax.hlines(y + shift, table["low" + suffix], table["high" + suffix], colours, linewidth=0.7 if suffix else 1.3)
        ax.scatter(table["behind" + suffix], y + shift, 16, facecolors=faces, edgecolors=colours, zorder=3)
    names = [shorten(label, 40) for label in labels.values()]
    ax.set(yticks=y, yticklabels=names, ylim=(len(y) - 0.5, -0.5))
    for row, verdict in enumerate(table["verdict"].fillna("")):
        weight = "bold" if verdict in (BEST, TIED) else "normal"
        ax.text(1.02, row, verdict, transform=ax.get_yaxis_transform(), va="center", fontsize=7, weight=weight)


@styled
def gaps(results: Results) -> Plot:
    """The verdict, with a panel for each condition."""
    parts = list(results.parts.items())[:MAX_PANELS]
    figure, axes = panels(len(parts), 1, 0.25 + 0.24 * len(results.labels))
    for ax, (name, part) in zip(axes, parts, strict=True):
        gap_panel(ax, part.comparison, {model: part.labels[model] for model in part.comparison["model"]})
        unit = "log likelihood of held-out people" if part.judges_people else "RMSE on held-out questions"
        count = f" (n = {len(part.data.ratings):,})" if part.data.has_participants else ""
        ax.set(title=shorten(name, 60) + count if name else "", xlabel=f"Behind the best model, in {unit}")
    remark = f"{GAP_KEY} {_first(len(parts), len(results.parts), 'conditions')}"
    return _plot(figure, results, remark)


@styled
def conditions(results: Results) -> Plot:
    """Each condition's means, on the same items."""
    task, names, means = results.data.study.task, list(results.conditions), results.predictions
    styles = [group_style(order) for order in range(len(names))]
    if len(names) > 6:
        styles = [{"color": colour, "marker": "o"} for colour in colormaps["viridis"](np.linspace(0, 0.9, len(names)))]
    labels = task.labels(means)
    if means.groupby("condition")[task.group_column].nunique().max() > 1:
        labels = means[task.group_column].map(readable) + ": " + labels
    (x, items), most = pd.factorize(labels), 2 * BARS_PER_PANEL
    figure, (ax,) = panels(1, 1, 2 + 0.05 * min(items.str.len().max(), 60) + 0.03 * len(names))
    for name, style, shift in zip(names, styles, np.linspace(-0.2, 0.2, len(names)), strict=True):
        drawn = (means["condition"] == name).to_numpy() & (x < most)
        marks = {"linestyle": "none", "markersize": 3.5, "elinewidth": 0.7, "label": " " + shorten(name, 40), **style}
        ax.errorbar(x[drawn] + shift, means["mean"][drawn], means["sem"][drawn].fillna(0), **marks)
    ax.set_xticks(range(len(items))[:most], _short(items[:most]), rotation=90 if len(items) > 5 else 0)
    ax.set(ylim=(0, 1), ylabel=f"{_mean_label(results)}, 0-1", xlabel=task.label_key)
    add_legend(figure, [ax])
    return _plot(figure, results, _first(most, len(items), "items"))


@styled
def models_against_means(results: Results) -> Plot:
    """A panel for each model. Means that were not measured on their own are hollow."""
    data = results.data
    figure, axes = panels(len(results.labels), 3, 2.35)
    for ax, (model, label) in zip(axes, results.labels.items(), strict=True):
        scatter_panel(ax, results.predictions, model, data.study.task.group_column, label, ~data.resolved)
        ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    for ax in axes[::3]:
        ax.set_ylabel(_mean_label(results))
    add_legend(figure, axes[:1], heading=_heading(results))
    return _plot(figure, results)


@styled
def item_means(results: Results) -> Plot:
    """Every item's mean and predictions."""
    table, task = results.predictions, results.data.study.task
    labels, groups = task.labels(table), table.groupby(task.group_column, sort=False)
    parts = [(name, rows[i : i + BARS_PER_PANEL]) for name, rows in groups for i in range(0, len(rows), BARS_PER_PANEL)]
    parts = parts[:MAX_PANELS]
    figure, axes = panels(len(parts), 1, 1.8 + 0.055 * min(labels.str.len().max(), 60))
    for ax, (name, rows) in zip(axes, parts, strict=True):
        bar_panel(ax, rows, results.labels, _mean_label(results))
        ax.set_xticklabels(_short(labels[rows.index]), rotation=90)
        ax.set(title=shorten(readable(str(name)), 80), xlabel=task.label_key, ylabel="Rating, 0-1")
        ax.set_xlim(-0.7, max(len(rows), 6) - 0.3)
    add_legend(figure, axes, heading=_heading(results))
    return _plot(figure, results, _first(sum(len(rows) for _, rows in parts), len(table), "items"))


@styled
def effect_sizes(results: Results) -> Plot:
    """Each effect in the data (grey) and in each fitted model."""
    models, groups = results.labels, list(results.effects.groupby("structure", sort=False))[:MAX_PANELS]
    sizes = [len(rows) for _, rows in groups]
    figure, axes = panels(len(groups), 1, 0.4 * np.mean(sizes) + 0.5, sharex=True, height_ratios=sizes)
    for ax, (structure, rows) in zip(axes, groups, strict=True):
        y = np.arange(len(rows))
        ax.barh(y, rows["observed"], 0.85, color=PEOPLE, label=_mean_label(results))
        if rows["low"].count():
            ax.hlines(y + 0.4, rows["low"], rows["high"], color=INK, linewidth=0.9, label="95% interval")
        for model, shift in zip(models, np.linspace(-0.33, 0.27, len(models)), strict=True):
            ax.plot(rows[model], y + shift, ls="none", markersize=3.6, markeredgewidth=0, **model_style(model, models))
        ax.axvline(0, color=INK, linewidth=0.5, zorder=1)
        ax.use_sticky_edges = False
        ax.set(yticks=y, yticklabels=rows["effect"], ylim=(len(y) - 0.5, -0.5), title=shorten(readable(structure), 80))
    axes[-1].set_xlabel("Size (difference in probability; for conservatism, 1 − slope)")
    add_legend(figure, axes, heading=_heading(results))
    return _plot(figure, results)


def _individual_estimates(results: Results) -> Mapping[str, pd.Series]:
    """The identified estimates of each parameter of the top-scoring model that has any."""
    for model in results.comparison["model"][results.comparison["model"] != "constant"]:
        fits = results.participant_fits[results.participant_fits["model"] == model]
        names = results.population["parameter"][results.population["model"] == model]
        flags = ", " + fits["unidentified"] + ", "
        if len(names):
            return {
                f"{results.labels[model]}: {name}": fits[name][~flags.str.contains(f", {name}, ", regex=False)]
                for name in names
            }
    return {}


@styled
def individual_fits(results: Results) -> Plot | None:
    """A histogram of participants' own estimates, for each parameter of the top-scoring model that has any."""
    estimates = list(_individual_estimates(results).items())[:MAX_PANELS]
    if not estimates:
        return None
    figure, axes = panels(len(estimates), min(len(estimates), 4), 1.3)
    for ax, (name, values) in zip(axes, estimates, strict=True):
        span = np.floor(min([0, *values])), np.ceil(max([1, *values]))
        ax.stairs(*np.histogram(values.round(3), 16, span), color=PEOPLE, fill=True)
        ax.set_xlabel(fill(name, 26))
        ax.locator_params(nbins=3)
        ax.locator_params(axis="y", integer=True)
    axes[0].set(ylabel="Participants", title=shorten(_heading(results), 60))
    return _plot(figure, results)
