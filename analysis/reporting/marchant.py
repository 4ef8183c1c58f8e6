"""The data, tables and figures that are particular to Marchant, Quillien and Chaigneau (2023)."""

from itertools import product

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.fitting import scores
from analysis.fitting.predictor import Predictor
from analysis.fitting.results import Results
from analysis.locations import DATA
from analysis.models.uncertainty import UNCERTAINTY
from analysis.reporting.fit_plots import bar_panel, mean_label
from analysis.reporting.style import Plot, finish, model_style, panels, styled
from analysis.studies.items import item_key
from analysis.studies.judgments import Judgments
from analysis.studies.reading import read_judgments
from analysis.studies.study import Item, Study, load_study

MODELS = ["normative", "uncertainty"]
_STATES = {"absent": 0, "unknown": None, "present": 1}
_PANELS = {
    "A": ("Chain, X1 queried", "chain", ["X1"], (0, 1)),
    "B": ("Chain, X2 queried", "chain", ["X2"], (0, 1)),
    "C": ("Common cause, X1 and X2 pooled", "common_cause", ["X1", "X2"], (0, 1)),
    "D": ("Common effect, X1 and X2 pooled", "common_effect", ["X1", "X2"], (1,)),
}


def kolvoort_data(raw_study: str = "", raw_data: str = "", null_base_rate: float = 0.5) -> Judgments:
    """The digitised means or, given a study file that describes it, a download of the raw data."""
    bundled = load_study(DATA / "kolvoort_2022.toml")
    if raw_data and not raw_study:
        raise InputError("raw_data needs raw_study: a study file with its scale and columns. See docs/raw-data.md.")
    study = load_study(raw_study) if raw_study else bundled

    def shapes(of: Study) -> dict[str, set[tuple[str, str]]]:
        return {name: set(section.parsed.links) for name, section in of.networks.items() if section.is_taught}

    if shapes(study) != shapes(bundled) or "condition" in study.columns:
        raise InputError(
            f"{raw_study}: copy the three [networks] sections from kolvoort_2022.toml, and name no condition "
            "column. [keep] selects one condition."
        )
    return read_judgments(study.changed(models=MODELS, parameters={"null_base_rate": null_base_rate}), raw_data or ())


def table1(study: Study) -> pd.DataFrame:
    """The taught parameters; structures with the same values share a column."""
    columns: dict[tuple[str, ...], list[str]] = {}
    for name, section in study.networks.items():
        values = tuple(", ".join(dict.fromkeys(f"{v:.2g}" for v in section.settings[kind].values())) for kind in "cmb")
        columns.setdefault(values, []).append(name.replace("_", " "))
    table = {", ".join(names).capitalize(): values for values, names in columns.items()}
    return pd.DataFrame(table, index=pd.Index(list("cmb"), name="Parameter"))


def figure3_bars(results: Results) -> pd.DataFrame:
    """A row for each bar of Figure 3."""
    data, rows = results.data, []
    position = {key: row for row, key in enumerate(data.items.itertuples(index=False, name=None))}
    for panel, (_, structure, targets, y_states) in _PANELS.items():
        for y, (word, state) in product(y_states, _STATES.items()):
            other = {"X1": f", X2={state}", "X2": f", X1={state}"}
            texts = [f"{target} | Y={y}" + ("" if state is None else other[target]) for target in targets]
            keys = [item_key(data.study, Item(structure=structure, query=text)) for text in texts]
            if missing := [key for key in keys if key not in position]:
                raise InputError(f"Figure 3 needs answers to {missing[0][1]!r} in the {structure} network.")
            pooled = [position[key] for key in keys]
            bar = results.predictions.iloc[pooled].filter(["mean", "sem", "low", "high", *MODELS]).mean()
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
        bar_panel(ax, rows, MODELS, mean_label(results), x)
        asked, other = ("Xi", "Xj") if len(targets) == 2 else (targets[0], "X2" if targets == ["X1"] else "X1")
        ax.set_xticklabels([f"{other} = {value}" for value in "0?1" * len(y_states)])
        under = ax.secondary_xaxis(-0.11)
        under.set_xticks(x[1::3], [f"Y = {y}" for y in y_states], fontsize=8)
        under.tick_params(length=0)
        under.spines[:].set_visible(False)
        ax.set(title=f"{panel}  {title}", ylabel=f"P({asked} = 1)", xlim=(x.mean() - 3.5, x.mean() + 3.5))
    return finish(Plot(figure, bars, results.data.source), axes)


@styled
def rmse_curve(results: Results, bounds: pd.DataFrame) -> Plot:
    """RMSE over Pr(H), with the range of best values that the reading bounds allow."""
    data, p_h = results.data, np.linspace(0, 1, 101)
    errors = scores.rmse(data.means["mean"].to_numpy(), Predictor(data.study, data.items, UNCERTAINTY)(p_h[:, None]))
    figure, (ax,) = panels(1, 1, 2.4)
    best, fits = bounds.loc["Pr(H)"], results.group
    if best["low"] < best["high"]:
        ax.axvspan(best["low"], best["high"], color="#e4e4e4", label="Best Pr(H) within the reading bounds")
    ax.plot(p_h, errors, color=model_style("uncertainty")["color"])
    for model, x in zip(MODELS, (1, best["value"]), strict=True):
        ax.plot(x, fits.loc[model, "rmse"], linestyle="none", markersize=6, clip_on=False, **model_style(model))
    ax.set(xlim=(0, 1), ylim=(0, None), xlabel="Pr(H)", ylabel="RMSE")
    return finish(Plot(figure, pd.DataFrame({"p_h": p_h, "rmse": errors}), data.source), [ax])
