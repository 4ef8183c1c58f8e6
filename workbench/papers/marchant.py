"""The data, tables and figures that are particular to Marchant, Quillien and Chaigneau (2023)."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from analysis.errors import InputError
from analysis.models.interface import Array
from analysis.models.normative import NORMATIVE
from analysis.models.uncertainty import UNCERTAINTY
from workbench.fitting.results import Results
from workbench.locations import DATA, locate
from workbench.reading.judgments import Judgments
from workbench.reading.reading import read_judgments
from workbench.reading.study import Study, load_study
from workbench.report.fit_plots import against_people, bar_panel, mean_label
from workbench.report.style import INK, Plot, finish, group_style, model_style, panels, readable, steady, styled
from workbench.tasks.declarations import Item

LABELS = {model.name: model.label for model in (NORMATIVE, UNCERTAINTY)}
NULL_BASE_RATE = 0.5
_RANGE = "#777777"
_STATES = {"absent": 0, "unknown": None, "present": 1}
_PANELS = {
    "A": ("Chain, X1 queried", "chain", ["X1"], (0, 1)),
    "B": ("Chain, X2 queried", "chain", ["X2"], (0, 1)),
    "C": ("Common cause, X1 and X2 pooled", "common_cause", ["X1", "X2"], (0, 1)),
    "D": ("Common effect, X1 and X2 pooled", "common_effect", ["X1", "X2"], (1,)),
}


def kolvoort_data(raw_study: str = "", raw_data: str = "", null_base_rate: float = NULL_BASE_RATE) -> Judgments:
    """The digitised means or, given a study file that describes it, a download of the raw data."""
    bundled = load_study(DATA / "kolvoort_2022.toml")
    if raw_data and not raw_study:
        raise InputError("raw_data needs raw_study: a study file with its scale and columns. See docs/raw-data.md.")
    study = load_study(locate(raw_study)) if raw_study else bundled

    def shapes(of: Study) -> dict[str, set[tuple[str, str]]]:
        return {name: set(section.parsed.links) for name, section in of.networks.items() if section.is_taught}

    if shapes(study) != shapes(bundled) or "condition" in study.columns:
        raise InputError(
            f"{raw_study}: copy the three [networks] sections from kolvoort_2022.toml, and name no condition "
            "column. [keep] selects one condition."
        )
    study = study.changed(models=list(LABELS), parameters={"null_base_rate": null_base_rate})
    return read_judgments(study, locate(raw_data) if raw_data else ())


def settings(null_base_rate: float) -> str:
    """How a run departs from the paper; "" if it does not."""
    return (
        ""
        if null_base_rate == NULL_BASE_RATE
        else f"null_base_rate = {null_base_rate:g}, not the paper's {NULL_BASE_RATE}"
    )


def table1(study: Study) -> pd.DataFrame:
    """The taught parameters; structures with the same values share a column."""
    columns: dict[tuple[str, ...], list[str]] = {}
    for name, section in study.networks.items():
        values = tuple(", ".join(dict.fromkeys(f"{v:.2g}" for v in section.settings[kind].values())) for kind in "cmb")
        columns.setdefault(values, []).append(name.replace("_", " "))
    table = {", ".join(names).capitalize(): values for values, names in columns.items()}
    return pd.DataFrame(table, index=pd.Index(list("cmb"), name="Parameter"))


@styled
def figure2(results: Results) -> Plot:
    """The means against each model. Those read from a stack of markers are hollow, with their range."""
    stacks = steady(results.predictions[~results.data.resolved])
    hollow = Line2D([], [], color=_RANGE, marker="o", markerfacecolor="none", markeredgecolor=INK, linewidth=0.6)
    hollow.set_label("read from a stack of markers (with its range)")
    plot = against_people(results, [hollow] if len(stacks) else [])
    for ax, model in zip(plot.figure.axes, LABELS, strict=True) if len(stacks) else ():
        ax.vlines(stacks[model], stacks["low"], stacks["high"], color=_RANGE, linewidth=0.6, zorder=1)
        for end in ("low", "high"):
            ax.plot(stacks[model], stacks[end], "_", color=_RANGE, markersize=7, markeredgewidth=0.6, zorder=1)
    return plot


def figure3_bars(results: Results) -> pd.DataFrame:
    """A row for each bar of Figure 3."""
    data, rows = results.data, []
    position = {key: row for row, key in enumerate(data.items.itertuples(index=False, name=None))}
    for panel, (_, structure, targets, y_states) in _PANELS.items():
        for y, (word, state) in product(y_states, _STATES.items()):
            other = {"X1": f", X2={state}", "X2": f", X1={state}"}
            texts = [f"{target} | Y={y}" + ("" if state is None else other[target]) for target in targets]
            keys = [data.study.task.key(Item(structure=structure, query=text), {}) for text in texts]
            if missing := [key for key in keys if key not in position]:
                raise InputError(f"Figure 3 needs answers to {missing[0][1]!r} in the {structure} network.")
            pooled = [position[key] for key in keys]
            bar = results.predictions.iloc[pooled].filter(["mean", "sem", "low", "high", *LABELS]).mean()
            if data.has_participants:
                bar["sem"] = data.ratings[pooled].mean(axis=1).sem()
            rows.append({"panel": panel, "structure": structure, "y": y, "other": word, **bar})
    return pd.DataFrame(rows)


@styled
def figure3(results: Results) -> Plot:
    bars = figure3_bars(results)
    figure, axes = panels(4, 2, 2.3)
    for ax, (panel, rows) in zip(axes, bars.groupby("panel"), strict=True):
        title, _, targets, y_states = _PANELS[str(panel)]
        x = np.arange(len(rows)) + 0.5 * (np.arange(len(rows)) // 3)
        bar_panel(ax, rows, results.labels, mean_label(results), x)
        asked, other = ("Xi", "Xj") if len(targets) == 2 else (targets[0], "X2" if targets == ["X1"] else "X1")
        ax.set_xticklabels([f"{other} = {value}" for value in "0?1" * len(y_states)])
        under = ax.secondary_xaxis(-0.11)
        under.set_xticks(x[1::3], [f"Y = {y}" for y in y_states], fontsize=8)
        under.tick_params(length=0)
        under.spines[:].set_visible(False)
        ax.set(title=f"{panel}  {title}", ylabel=f"P({asked} = 1)", xlim=(x.mean() - 3.5, x.mean() + 3.5))
    return finish(Plot(figure, bars, results.data.source), axes)


@styled
def rmse_curve(p_h: Array, errors: Array, best: pd.Series, source: str) -> Plot:
    """RMSE over Pr(H), with the range of best values that the reading bounds allow."""
    figure, (ax,) = panels(1, 1, 2.4)
    best, drawn = best.round(3), steady(errors)
    if best["low"] < best["high"]:
        ax.axvspan(best["low"], best["high"], color="#e4e4e4", label="Best Pr(H) within the reading bounds")
    ax.plot(p_h, drawn, color=model_style("uncertainty")["color"])
    for model, position in zip(LABELS, (-1, int(errors.argmin())), strict=True):
        ax.plot(p_h[position], drawn[position], linestyle="none", markersize=6, clip_on=False, **model_style(model))
    ax.set(xlim=(0, 1), ylim=(0, None), xlabel="Pr(H)", ylabel="RMSE")
    return finish(Plot(figure, pd.DataFrame({"p_h": p_h, "rmse": errors}), source), [ax])


@styled
def belief_by_query(study: Study, p_h: float, null_base_rate: float) -> Plot:
    """P(H | evidence) for every query. It depends on the evidence alone, so the figure has a row for each."""
    networks = {name: section.network() for name, section in study.networks.items()}
    beliefs = {
        name: network.belief(network.queries(), p_h, null_base_rate=null_base_rate)
        for name, network in networks.items()
    }
    table = pd.concat(beliefs, names=["structure"]).rename("belief").reset_index()
    table["evidence"] = table["query"].str.partition(" | ")[2].replace("", "none")
    grid = steady(table.pivot_table("belief", "evidence", "structure", sort=False))
    grid = grid.iloc[np.argsort(grid.iloc[:, 0].to_numpy(), kind="stable")]
    figure, axes = panels(len(networks), len(networks), 3.0, sharey=True)
    for order, (ax, name) in enumerate(zip(axes, grid, strict=True)):
        y, style = np.arange(len(grid)), group_style(order)
        ax.axvline(
            round(p_h, 3), color=INK, linestyle="--", linewidth=0.7, label=f"Before any evidence: Pr(H) = {p_h:.2f}"
        )
        ax.hlines(y, round(p_h, 3), grid[name], color=style["color"], linewidth=0.8)
        ax.plot(grid[name], y, linestyle="none", **style)
        ax.set(yticks=y, yticklabels=grid.index, xlim=(0, 1), xlabel="P(H | evidence)", title=readable(name))
    return finish(Plot(figure, table), axes)
