"""Figures for planning an experiment. All show simulations."""

from collections.abc import Mapping
from textwrap import fill

import pandas as pd
import seaborn as sns

from workbench.fitting.comparison import BEST, WORSE
from workbench.fitting.planning import Recovery
from workbench.reading.study import SOURCES
from analysis.plotting import Labels, Plot, finish, group_style, model_style, panels, styled

SIMULATED = SOURCES["simulated"]
_MAX_PANELS = 24


@styled
def confusion_matrix(recovery: Recovery, labels: Labels) -> Plot:
    """How often each model is called best, and how often worse, under each true model."""
    figure, axes = panels(2, 2, 2.9, sharey=True)
    shares = {verdict: recovery.shares(verdict) for verdict in (BEST, WORSE)}
    for ax, (verdict, table), colours in zip(axes, shares.items(), ("Blues", "Oranges"), strict=True):
        named = table.rename(index=lambda name: fill(labels[name], 20), columns=lambda name: fill(labels[name], 20))
        sns.heatmap(named, ax=ax, vmin=0, vmax=1, cmap=colours, annot=True, fmt=".2f", linewidths=1, cbar=False)
        ax.set(xlabel="Fitted model", ylabel="True model" * (verdict == BEST), title=f"Share called {verdict}")
        ax.tick_params(length=0)
    return finish(Plot(figure, pd.concat(shares, names=["verdict"]), SIMULATED))


@styled
def parameter_recovery(recovery: Recovery, labels: Labels) -> Plot:
    groups: list[tuple[tuple[str, str], pd.DataFrame]] = list(
        recovery.parameters.round(3).groupby(["model", "parameter"], sort=False)
    )
    figure, axes = panels(min(max(len(groups), 1), _MAX_PANELS), 3, 2.1 if groups else 0.3)
    for ax, ((model, parameter), runs) in zip(axes, groups, strict=False):
        ax.plot(runs["true"], runs["estimate"], linestyle="none", markersize=3, alpha=0.8, **model_style(model, labels))
        ax.axline((runs["true"].min(),) * 2, slope=1, color="#888888", linestyle="--", linewidth=0.7)
        ax.set(xlabel=f"True mean {parameter}", ylabel="Estimate", title=fill(labels[model], 30))
    if not groups:
        axes[0].set_title("No model has a free parameter.")
        axes[0].set_axis_off()
    return finish(Plot(figure, recovery.parameters, SIMULATED))


@styled
def power_curves(curves: Mapping[str, pd.DataFrame]) -> Plot:
    """A panel for each question, with power over the number of participants and its 95% band."""
    figure, axes = panels(len(curves), 2, 2.3, sharey=True)
    for order, (ax, (question, curve)) in enumerate(zip(axes, curves.items(), strict=True)):
        style, curve = group_style(order), curve.round(3)
        ax.fill_between(
            curve["participants"], curve["low"], curve["high"], color=style["color"], alpha=0.15, linewidth=0
        )
        ax.plot(curve["participants"], curve["power"], clip_on=False, **style)
        ax.axhline(0.8, color="#888888", linestyle="--", linewidth=0.7)
        ax.set(
            ylim=(0, 1), xticks=curve["participants"], xlabel="Participants in a condition", title=fill(question, 48)
        )
    axes[0].set_ylabel("Power")
    return finish(Plot(figure, pd.concat(curves, names=["question"]).droplevel(1), SIMULATED))
