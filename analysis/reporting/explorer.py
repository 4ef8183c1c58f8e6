"""Sliders that move the models' predictions against the human means."""

import io
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import numpy as np

from analysis.errors import InputError
from analysis.fitting import scores
from analysis.models.induction import COUNTS, structure_induction
from analysis.models.network import Network
from analysis.reporting.fit_plots import bar_panel, scatter_panel
from analysis.reporting.style import Plot, finish, group_style, panels, readable, styled
from analysis.studies.judgments import Judgments


@styled
def network_view(data: Judgments, structure: str, p_h: float, c: float, m: float, b: float) -> Plot:
    """One structure's means, with the normative and the uncertain reasoner at these values."""
    structure = data.study.network_named(structure)
    table = data.means[data.means["structure"] == structure][["structure", "query", "mean", "sem"]]
    network = Network(data.study.networks[structure].graph, c, m, b)
    for model, trust in (("normative", 1), ("uncertainty", p_h)):
        table[model] = network.predict(table["query"], trust).to_numpy()
    figure, (bars, scatter) = panels(2, 2, 2.8, width_ratios=[2, 1])
    bar_panel(bars, table, ["normative", "uncertainty"], "Human mean")
    bars.set_xticklabels(table["query"], rotation=90)
    bars.set(
        ylabel="Probability",
        title=f"{readable(structure)}: Pr(H) = {p_h:.2f}, c = {c:.2f}, m = {m:.2f}, b = {b:.2f}",
    )
    scatter_panel(scatter, table, "uncertainty")
    scatter.set_ylabel("Human mean")
    return finish(Plot(figure, table, data.source), [bars])


@styled
def table_view(data: Judgments, n11: int, n10: int, n01: int, n00: int) -> Plot:
    """One table's structure posterior and answers, beside people's for the nearest table that they rated."""
    counts = np.array([n11, n10, n01, n00])
    values = structure_induction(counts).iloc[0]
    distance = scores.rmse(data.means[COUNTS].to_numpy(float), counts)
    nearest = data.means[COUNTS].iloc[distance.argmin()]
    rated = data.means[data.means[COUNTS].eq(nearest).all(axis=1)]
    table = rated[["question", "mean", "sem"]].assign(
        naive_bayes=values["naive_" + rated["question"]].to_numpy(),
        three_structures=values[rated["question"]].to_numpy(),
    )
    figure, (left, right) = panels(2, 2, 2.2)
    posterior = left.bar(["M0", "M1", "M2"], values[:3], color=[group_style(order)["color"] for order in range(3)])
    left.bar_label(posterior, fmt="%.2f", fontsize=7)
    left.set(ylim=(0, 1.08), ylabel="P(M | data)", title=f"n11, n10, n01, n00 = {', '.join(map(str, counts))}")
    which = "this table" if distance.min() == 0 else f"the nearest tested table ({', '.join(map(str, nearest))})"
    bar_panel(right, table, ["naive_bayes", "three_structures"], f"Human mean for {which}")
    right.set(xticklabels=table["question"], ylabel="Probability")
    return finish(Plot(figure, table, data.source), [right])


def _live(view: Callable[..., Plot], data: Judgments, controls: dict[str, Any]) -> widgets.VBox:
    picture, message = widgets.Image(format="png", layout={"max_width": "800px"}), widgets.Label()

    @styled
    def redraw(_: object = None) -> None:
        try:
            plot = view(data, **{name: control.value for name, control in controls.items()})
        except InputError as error:
            message.value, picture.layout.visibility = str(error), "hidden"
            return
        plot.figure.savefig(png := io.BytesIO(), format="png", dpi=130)
        picture.value, message.value, picture.layout.visibility = png.getvalue(), "", "visible"

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    return widgets.VBox([widgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"}), message, picture])


def taught(data: Judgments, structure: str) -> dict[str, float]:
    """The structure's c, m and b."""
    settings = data.study.networks[data.study.network_named(structure)].settings
    return {kind: float(next(iter(places.values()))) for kind, places in settings.items()}


def network_explorer(data: Judgments, structure: str, p_h: float) -> widgets.VBox:
    """Sliders for Pr(H), c, m and b. Choosing a structure resets c, m and b to those taught."""
    sliders = {
        name: widgets.FloatSlider(value, max=1, step=0.01, description=name, continuous_update=False)
        for name, value in ({"p_h": p_h} | taught(data, structure)).items()
    }
    sliders["p_h"].description = "Pr(H)"
    chosen = data.study.network_named(structure)
    choice = widgets.Dropdown(options=list(data.study.networks), value=chosen, description="Structure")

    def reset(_: object) -> None:
        for kind, value in taught(data, choice.value).items():
            sliders[kind].value = value

    choice.observe(reset, "value")
    return _live(network_view, data, {"structure": choice, **sliders})


def table_explorer(data: Judgments, **counts: int) -> widgets.VBox:
    """Sliders for the four counts."""
    sliders = {
        name: widgets.IntSlider(count, max=max(60, count), description=name, continuous_update=False)
        for name, count in counts.items()
    }
    return _live(table_view, data, sliders)
