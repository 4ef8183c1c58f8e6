"""Figures for the two contests: why and where the models differ."""

import numpy as np
import pandas as pd
from matplotlib import colormaps

from analysis.fitting import scores
from analysis.fitting.predictor import Predictor
from analysis.fitting.results import Results, check_whole
from analysis.fitting.sensitivity import departures
from analysis.models.induction import COUNTS
from analysis.models.table_models import THREE_STRUCTURES
from analysis.reporting.style import INK, Plot, finish, group_style, model_style, panels, readable, styled
from analysis.studies.judgments import Judgments
from analysis.studies.study import Study


@styled
def held_out_errors(contests: dict[str, Results]) -> Plot:
    """Each model's fitted and held-out RMSE in each data set."""
    figure, axes = panels(len(contests), len(contests), 1.7, sharey=True, sharex=True)
    for ax, (title, results) in zip(axes, contests.items(), strict=True):
        fits = results.group
        y, colours = np.arange(len(fits)), [model_style(model)["color"] for model in fits.index]
        ax.bar_label(ax.barh(y, fits["cv_rmse"], 0.7, color=colours), fmt="%.3f", fontsize=6.5, padding=2)
        ax.plot(fits["rmse"], y, "|", color="black", markersize=8, label="RMSE of the fit to all items")
        ax.set(yticks=y, yticklabels=map(readable, fits.index), title=title, xlabel="Held-out RMSE", xmargin=0.22)
    axes[0].invert_yaxis()
    source = "; ".join(dict.fromkeys(results.data.source for results in contests.values()))
    numbers = pd.concat({title: r.group[["rmse", "cv_rmse"]] for title, r in contests.items()}, names=["data"])
    return finish(Plot(figure, numbers.reset_index(), source), axes)


@styled
def belief_by_query(study: Study, p_h: float) -> Plot:
    """P(H | evidence) for every query. It depends on the evidence alone, so the figure has a row for each."""
    networks = {name: section.network() for name, section in study.networks.items()}
    beliefs = {name: network.belief(network.queries(), p_h) for name, network in networks.items()}
    table = pd.concat(beliefs, names=["structure"]).rename("belief").reset_index()
    table["evidence"] = table["query"].str.partition(" | ")[2].replace("", "none")
    grid = table.pivot_table("belief", "evidence", "structure", sort=False)
    grid = grid.iloc[np.argsort(grid.iloc[:, 0].round(9).to_numpy(), kind="stable")]
    figure, axes = panels(len(networks), len(networks), 3.0, sharey=True)
    for order, (ax, name) in enumerate(zip(axes, grid, strict=True)):
        y, style = np.arange(len(grid)), group_style(order)
        ax.axvline(p_h, color=INK, linestyle="--", linewidth=0.7, label=f"Before any evidence: Pr(H) = {p_h:.2f}")
        ax.hlines(y, p_h, grid[name], color=style["color"], linewidth=0.8)
        ax.plot(grid[name], y, linestyle="none", **style)
        ax.set(yticks=y, yticklabels=grid.index, xlim=(0, 1), xlabel="P(H | evidence)", title=readable(name))
    return finish(Plot(figure, table), axes)


@styled
def structure_prior_map(subsets: dict[str, Judgments]) -> Plot:
    """The RMSE of structure induction over all structure priors, with the named models marked."""
    figure, axes = panels(len(subsets), len(subsets), 3.0)
    levels = np.linspace(0, 0.975, 40)
    grid = np.stack(np.meshgrid(levels, levels), axis=-1).reshape(-1, 2)
    named = {"causal_power": (0, 0), "two_structures": (0.5, 0), "three_structures": (1 / 3, 0.5)}
    tables = []
    for ax, (title, data) in zip(axes, subsets.items(), strict=True):
        predictor = Predictor(data.study.changed(structure_prior="free"), data.items, THREE_STRUCTURES)
        errors = scores.rmse(data.means["mean"].to_numpy(), predictor(grid))
        surface = ax.contourf(levels, levels, errors.reshape(len(levels), -1), 10, cmap="Greys", alpha=0.8)
        figure.colorbar(surface, ax=ax, label="RMSE", shrink=0.75)
        for model, point in named.items():
            ax.plot(
                *point,
                linestyle="none",
                markersize=7,
                markeredgecolor="white",
                clip_on=False,
                zorder=3,
                **model_style(model),
            )
        ax.set(xlabel="Prior P(M0)", ylabel="Prior P(M2), given a link", title=title, box_aspect=1)
        tables.append(pd.DataFrame(grid, columns=predictor.names).assign(items=title, rmse=errors))
    source = next(iter(subsets.values())).source
    return finish(Plot(figure, pd.concat(tables), source), axes)


@styled
def departure_map(cases_each: int, tested: pd.DataFrame) -> Plot:
    """Where structure induction leaves naive Bayes; circles mark the `tested` tables of that size."""
    check_whole("cases_each", cases_each, 2, 300)
    table = departures(cases_each)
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
