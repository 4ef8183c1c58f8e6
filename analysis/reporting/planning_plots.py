"""Figures for planning an experiment. All show simulations."""

from textwrap import fill

import pandas as pd
import seaborn as sns

from analysis.fitting.planning import Recovery
from analysis.reporting.style import Plot, finish, model_style, panels, readable, styled
from analysis.studies.study import SOURCES

SIMULATED = SOURCES["simulated"]
_MAX_PANELS = 24


@styled
def confusion_matrix(recovery: Recovery) -> Plot:
    figure, (ax,) = panels(1, 1, 2.6)
    shares = recovery.confusion.rename(index=readable, columns=lambda name: fill(readable(name), 14))
    sns.heatmap(shares, ax=ax, vmin=0, vmax=1, cmap="Blues", annot=True, fmt=".2f", linewidths=1, cbar=False)
    ax.set(xlabel="Model with the lowest BIC", ylabel="True model", title="Share of simulated experiments")
    ax.tick_params(length=0, rotation=0)
    return finish(Plot(figure, recovery.confusion.reset_index(), SIMULATED))


@styled
def parameter_recovery(recovery: Recovery) -> Plot:
    groups: list[tuple[tuple[str, str], pd.DataFrame]] = list(
        recovery.parameters.groupby(["model", "parameter"], sort=False)
    )
    figure, axes = panels(min(max(len(groups), 1), _MAX_PANELS), 3, 2.1 if groups else 0.3)
    for ax, ((model, parameter), runs) in zip(axes, groups, strict=False):
        ax.plot(runs["true"], runs["estimate"], linestyle="none", markersize=3, alpha=0.8, **model_style(model))
        ax.axline((runs["true"].mean(),) * 2, slope=1, color="#888888", linestyle="--", linewidth=0.7)
        ax.set(xlabel=f"True {parameter}", ylabel="Estimate", title=readable(model))
    if not groups:
        axes[0].set_title("No model has a free parameter.")
        axes[0].set_axis_off()
    return finish(Plot(figure, recovery.parameters, SIMULATED))
