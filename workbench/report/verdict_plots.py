"""Figures for the verdict: the best model beside the data, and the conditions overlaid."""

from textwrap import fill, shorten

import numpy as np
import pandas as pd
from matplotlib import colormaps

from workbench.fitting.results import Results
from workbench.report.fit_plots import heading, mean_label, scatter_panel, short
from analysis.plotting import PEOPLE, Plot, finish, group_style, model_style, panels, readable, steady, styled

_MAX_ITEMS, _MAX_PARAMETERS = 60, 6


@styled
def best_model(results: Results) -> Plot:
    """The best model's expected ratings against the means and, with trials, against how the scale was used."""
    best, data, shares = results.best, results.data, steady(results.response_shares)
    figure, axes = panels(2, 2, 2.8)
    scatter_panel(axes[0], results.expected[data.resolved], best, data.study.task.group_column, results.labels[best])
    axes[0].set(xlabel="Expected rating, 0-1", ylabel=mean_label(results))
    if len(shares):
        width = 0.85 * shares["rating"].diff().iloc[1]
        axes[1].bar(shares["rating"], shares["observed"], width, color=PEOPLE, label="All answers")
        axes[1].plot(shares["rating"], shares[best], markersize=3, linewidth=0.8, **model_style(best, results.labels))
        axes[1].set(xlabel="Rating", ylabel="Share of answers", title="Use of the scale")
    else:
        axes[1].remove()
    return finish(Plot(figure, None, data.source), axes, heading=heading(results))


@styled
def conditions_overlaid(results: Results) -> Plot:
    """Above: each condition's means on the same items. Below: the models' parameters by condition."""
    task, names, means = results.data.study.task, list(results.conditions), steady(results.predictions)
    styles = [group_style(order) for order in range(len(names))]
    if len(names) > 6:
        styles = [{"color": colour, "marker": "o"} for colour in colormaps["viridis"](np.linspace(0, 0.9, len(names)))]
    groups = means[task.group_column].map(readable)
    is_shared = groups.nunique() > 1 and means.groupby("condition")[task.group_column].nunique().max() > 1
    x, labels = pd.factorize((groups + ": " if is_shared else "") + task.labels(means))
    own = steady(results.own(results.estimates))
    estimates = list(own.groupby(["model", "parameter"], sort=False))[:_MAX_PARAMETERS] if len(own) else []
    rows, tall = -(-len(estimates) // 3), 0.9 + 0.13 * len(names)
    figure, (top,) = panels(1, 1, 2.3 + 0.05 * min(labels.str.len().max(), 60) + rows * tall + 0.1 * (len(names) // 4))
    grid = figure.add_gridspec(1 + rows, 3, height_ratios=[2.2, *[tall - 0.6] * rows])
    top.set_subplotspec(grid[0, :])
    for name, style, shift in zip(names, styles, np.linspace(-0.2, 0.2, len(names)), strict=True):
        drawn = (means["condition"] == name).to_numpy() & (x < _MAX_ITEMS)
        marks = {"linestyle": "none", "markersize": 3.5, "elinewidth": 0.7, "label": " " + shorten(name, 40), **style}
        top.errorbar(x[drawn] + shift, means["mean"][drawn], means["sem"][drawn].fillna(0), **marks)
    top.set_xticks(range(len(labels))[:_MAX_ITEMS], short(labels[:_MAX_ITEMS]), rotation=90 if len(labels) > 5 else 0)
    top.set(ylim=(0, 1), ylabel=f"{mean_label(results)} (± SEM)", xlabel=task.label_key)
    for number, ((model, parameter), found) in enumerate(estimates):
        ax = figure.add_subplot(grid[1 + number // 3, number % 3])
        for condition, _, _, value, low, high, *_ in found.itertuples(index=False):
            style = styles[y := names.index(condition)]
            ax.plot([low, high], [y, y], color=style["color"], linewidth=1)
            ax.plot(value, y, **style)
        ax.set_yticks(range(len(names)), [shorten(name, 24) if number % 3 == 0 else "" for name in names])
        ax.set(ylim=(len(names) - 0.5, -0.5), xlabel=f"{parameter} (95% interval)")
        ax.set_title(fill(results.labels[model], 28), fontsize=7.5)
    remark = f"; the first {_MAX_ITEMS} items" if len(labels) > _MAX_ITEMS else ""
    return finish(Plot(figure, None, results.data.source, remark), [top])
