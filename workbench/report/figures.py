"""A report's figures."""

from collections.abc import Mapping
from textwrap import fill, shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from analysis.output.plotting import (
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
from analysis.rivals.baselines import CONSTANT_NAME
from workbench.fitting.influence import influence_on_means
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.results import Results
from workbench.fitting.verdict import BEST, TIED
from workbench.report.tables import gap_unit

CAPTIONS = {
    "gaps": "How far each model is behind the best one. A model is behind if its interval is clear of 0 and the gap "
    "is large enough to matter. Away from 0, the axis is logarithmic.",
    "conditions": "Each condition's item means (± SEM), with the items that differ most at the top.",
    "models_against_means": "Item means (± SEM) against the least-squares fits. Dashed: identity.",
    "item_means": "Item means (± SEM), and the least-squares predictions.",
    "effect_sizes": "Effects in the data, and in each least-squares fit.",
    "individual_fits": "Each participant's own least-squares estimates, where their answers identify them.",
}
GAP_KEY = "Filled: as rated. Hollow: in the second reading."
MAX_PANELS, BARS_PER_PANEL, MOST_BARS = 8, 30, 72
MOST_ITEMS, GAP_PANELS = 12, 3
"""In one figure of conditions, so that it fits on a page."""
PHONE_WIDTH = 3.6
"""In inches. At this width, a figure's text is about 10 pixels high on a phone."""
_BAR = ["panel", "group", "label"]


def _plot(figure: Any, results: Results, remark: str = "", numbers: pd.DataFrame | None = None) -> Plot:
    return Plot(figure, numbers, results.data.source, unusual_settings(results.data.study, results.labels), remark)


def _first(shown: int, total: int, what: str) -> str:
    return f"The first {shown} of {total} {what}." if shown < total else ""


def _mean_label(results: Results) -> str:
    return "Simulated mean" if results.data.is_simulated else "Observed mean"


def _heading(results: Results) -> str:
    name = results.data.trials["condition"].iloc[0]
    return f"Condition: {name}" if name else ""


def _short(labels: Any) -> list[str]:
    return [label if len(label) <= 60 else label[:59] + "…" for label in labels]


def gap_panel(ax: Any, comparison: pd.DataFrame, labels: Labels) -> None:
    """A row for each model in `labels`: its gap as rated (filled) and in the second reading (hollow)."""
    table = comparison.set_index("model").reindex(labels)
    y = np.arange(len(table))
    colours = [model_style(model, labels)["color"] for model in table.index]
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
def gaps(results: Results, first: int = 0) -> Plot:
    """The verdict, with a panel for each of a few conditions from the `first` on."""
    parts = list(results.parts.items())[first : first + GAP_PANELS]
    figure, axes = panels(len(parts), 1, 0.5 + 0.27 * len(results.labels), PHONE_WIDTH)
    for ax, (name, part) in zip(axes, parts, strict=True):
        # Or one hopeless model would squash the gaps of all the others.
        ax.set_xscale("symlog", linthresh=10 if part.judges_people else 0.01)
        ax.xaxis.set_major_formatter(lambda value, _: f"{value:g}".replace("-", "−"))
        labels = {model: part.labels[model] for model in part.comparison["model"]}
        gap_panel(ax, part.comparison, labels)
        ax.set_yticklabels([fill(shorten(label, 40), 17) for label in labels.values()], linespacing=0.9)
        count = f" (n = {len(part.data.ratings):,})" if part.data.has_participants else ""
        ax.set(title=shorten(name, 24) + count if name else "", xlabel=f"Behind the best, in\n{gap_unit(part)}")
    total = len(results.parts)
    which = f" Conditions {first + 1} to {first + len(parts)} of {total}." if len(parts) < total else ""
    return _plot(figure, results, GAP_KEY + which)


def _pooled(results: Results, layout: pd.DataFrame) -> pd.DataFrame:
    """A row for each bar of the `layout`, which has one for each of this condition's items."""
    table = results.predictions[["mean", "sem", *results.labels]].join(layout).groupby(_BAR)
    pooled = table.mean()
    if results.judges_people:
        influence = influence_on_means(results.data.ratings.to_numpy())
        for bar, columns in table.indices.items():
            pooled.loc[bar, "sem"] = np.linalg.norm(influence[:, columns].mean(axis=1))
    return pooled


def _bar_axes(layout: pd.DataFrame, results: Results) -> tuple[Any, list[tuple[Any, pd.DataFrame]], str]:
    """A figure with labelled panels; each one's axes, and its bars with their `x`; and a remark on any left out."""
    bars = layout.drop_duplicates()
    parts = []
    for _, rows in bars.groupby("panel", sort=False):
        parts += [rows[start : start + BARS_PER_PANEL] for start in range(0, len(rows), BARS_PER_PANEL)]
    parts = parts[:MAX_PANELS]
    most = max(map(len, parts))
    longest = min(bars["label"].str.len().max(), 60)
    is_upright = most * longest > 100
    figure, axes = panels(len(parts), 1, 1.8 + 0.055 * longest * is_upright)
    placed = []
    for ax, rows in zip(axes, parts, strict=True):
        rows = rows.assign(x=np.arange(len(rows)) + 0.6 * pd.factorize(rows["group"])[0])
        ax.set_xticks(rows["x"], _short(rows["label"]), rotation=90 * is_upright)
        for group, x in rows.groupby("group")["x"].mean().items():
            ax.text(x, 1.02, group, transform=ax.get_xaxis_transform(), ha="center", va="bottom", fontsize=7.5)
        ax.set_title(shorten(readable(rows["panel"].iloc[0]), 80), pad=16)
        ax.set(xlabel=results.data.study.task.label_key, ylabel="Rating, 0-1", ylim=(0, 1))
        ax.set_xlim(-0.7, max(rows["x"].max(), most - 1, 3) + 0.7)
        placed.append((ax, rows))
    return figure, placed, _first(sum(map(len, parts)), len(bars), "items")


def _worst_fitted(results: Results) -> pd.DataFrame:
    """A layout of one panel, for a study with more items than anyone could read bars for."""
    model, items = results.comparison["model"].iloc[0], results.data.items
    errors = (results.predictions["mean"] - results.predictions[model]).abs().round(9)
    worst = errors.nlargest(BARS_PER_PANEL // 2).index
    title = f"The {len(worst)} of {len(items)} items that {results.labels[model]} misses most"
    labels = [results.data.study.task.label(items, row) for row in worst]
    return pd.DataFrame({"panel": title, "group": "", "label": labels}, worst)


@styled
def item_means(results: Results) -> Plot:
    """The means and the predictions. A network's are laid out as in Marchant et al.'s Figure 3."""
    layout = results.data.study.task.layout(results.data.items)
    if len(layout.drop_duplicates()) > MOST_BARS:
        layout = _worst_fitted(results)
    figure, placed, remark = _bar_axes(layout, results)
    pooled = _pooled(results, layout)
    for ax, rows in placed:
        bar_panel(ax, rows.join(pooled, on=_BAR), results.labels, _mean_label(results), rows["x"].to_numpy())
    add_legend(figure, figure.axes, heading=_heading(results))
    return _plot(figure, results, remark)


@styled
def conditions(results: Results) -> Plot:
    """Each condition's means, for the items on which they lie furthest apart."""
    task, count = results.data.study.task, len(results.conditions)
    styles = [group_style(order) for order in range(count)]
    if count > 6:
        styles = [{"color": colour, "marker": "o"} for colour in colormaps["viridis"](np.linspace(0, 0.9, count))]
    means = results.data.furthest_apart()
    shown = means[means["rank"] < MOST_ITEMS]
    items = shown.drop_duplicates("rank").sort_values("rank")
    figure, (ax,) = panels(1, 1, 0.6 + 0.05 * count + 0.32 * len(items), PHONE_WIDTH)
    for name, style, shift in zip(results.conditions, styles, np.linspace(-1, 1, count), strict=True):
        y, mean, sem = shown[shown["condition"] == name][["rank", "mean", "sem"]].to_numpy(float).T
        y = y + shift * min(0.06 * count, 0.35)
        ax.hlines(y, mean - sem, mean + sem, color=style["color"], linewidth=0.7)
        ax.plot(mean, y, label=" " + shorten(name, 40), linestyle="none", markersize=3.2, clip_on=False, **style)
    labels = task.labels(items)
    if means[task.group_column].nunique() > 1:
        labels = items[task.group_column] + ": " + labels
    ax.set_yticks(items["rank"], [fill(label, 22) for label in _short(labels)], linespacing=0.9)
    ax.hlines(items["rank"] + 0.5, 0, 1, color=PEOPLE, linewidth=0.4)
    ax.set(xlim=(0, 1), ylim=(len(items) - 0.5, -0.5), xlabel="Mean rating, 0-1", ylabel=task.label_key)
    add_legend(figure, [ax])
    total = means["rank"].nunique()
    return _plot(figure, results, f"The {len(items)} of {total} items that differ most." if len(items) < total else "")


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
    for model in results.comparison["model"][results.comparison["model"] != CONSTANT_NAME]:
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
