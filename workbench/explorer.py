"""Sliders that move the models' predictions against the human means."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd

from analysis.errors import check_name
from analysis.marchant import LABELS, NETWORKS, NULL_BASE_RATE, TAUGHT
from analysis.meder import direction_note
from analysis.models.induction import COUNTS, DIRECTIONS, structure_induction
from analysis.models.interface import Parameter
from analysis.models.network_models import uncertainty
from analysis.models.query_set import QuerySet, parse_queries
from analysis.output.plotting import (
    MODEL_ONLY,
    Plot,
    add_legend,
    bar_panel,
    group_style,
    panels,
    readable,
    scatter_panel,
    styled,
)
from workbench.reading.judgments import Judgments
from workbench.tasks.table import TableTask
from workbench.tasks.table_models import CHENG_POWER, DELTA_P, NAIVE_BAYES, QUESTIONS, TABLE_MODELS, THREE_STRUCTURES

_MEANINGS = {
    "p_h": "Pr(H), trust",
    "c": "c, base rate",
    "m": "m, link strength",
    "b": "b, background",
    "n11": "Cause and effect",
    "n10": "Cause alone",
    "n01": "Effect alone",
    "n00": "Neither",
}
_WHOLE_LABEL = {"style": {"description_width": "10em"}, "layout": {"width": "26em"}, "continuous_update": False}


@styled
def network_view(data: Judgments, structure: str, p_h: float, c: float, m: float, b: float) -> Plot:
    """One structure's means, with the normative and the uncertain reasoner at these values."""
    table = data.means[data.means["structure"] == structure][["structure", "query", "mean", "sem"]]
    graph = NETWORKS[structure].graph
    joint = graph.joint(graph.by_place("c", c), graph.by_place("m", m), graph.by_place("b", b))
    asked = QuerySet(graph, parse_queries(graph, table["query"]))
    for model, trust in zip(LABELS, (1, p_h), strict=True):
        table[model] = uncertainty(joint, asked, Parameter("p_h").checked(trust), np.array([[NULL_BASE_RATE]]))[0]
    figure, (bars, scatter) = panels(2, 2, 2.8, width_ratios=[2, 1])
    bar_panel(bars, table, LABELS, "Human mean")
    bars.set_xticklabels(table["query"], rotation=90)
    bars.set(
        ylabel="Probability", title=f"{readable(structure)}: Pr(H) = {p_h:.2f}, c = {c:.2f}, m = {m:.2f}, b = {b:.2f}"
    )
    if len(defined := table.dropna(subset="uncertainty")):
        scatter_panel(scatter, defined, "uncertainty", "structure", LABELS["uncertainty"])
    scatter.set_ylabel("Human mean")
    add_legend(figure, [bars])
    has_gaps = table[list(LABELS)].isna().any(axis=None)
    return Plot(
        figure, table, data.source, remark="Marks are left out where the evidence is impossible." if has_gaps else ""
    )


def _rated(data_sets: Sequence[Judgments], counts: np.ndarray, direction: str) -> pd.DataFrame:
    """For each question, people's mean for the table nearest in size among those with the same proportions."""
    means = pd.concat([data.means.assign(source=data.source) for data in data_sets], ignore_index=True)
    cases = means[COUNTS].sum(axis=1)
    is_alike = (means[COUNTS] * counts.sum() == np.outer(cases, counts)).all(axis=1) & counts.any()
    alike = means.assign(cases=cases, apart=(cases - counts.sum()).abs())[is_alike & (means["direction"] == direction)]
    return alike.sort_values("apart", kind="stable").drop_duplicates("question").set_index("question")


@styled
def table_view(data_sets: Sequence[Judgments], direction: str, n11: int, n10: int, n01: int, n00: int) -> Plot:
    """One table's structure posterior and answers, beside people's if they rated a table with its proportions."""
    counts = np.array([n11, n10, n01, n00])
    posterior = structure_induction(counts, direction=direction).iloc[0, :3]
    items = pd.DataFrame([(*counts, question, direction) for question in QUESTIONS], columns=TableTask.item_columns)
    rated, task = _rated(data_sets, counts, direction), data_sets[0].study.task
    table = items.join(rated[["mean", "sem"]], on="question")
    for model in (NAIVE_BAYES, THREE_STRUCTURES, DELTA_P, CHENG_POWER):
        usual = {parameter.name: np.array([[parameter.default]]) for parameter in model.parameters}
        answers = task.bind(items, model).predict(1, {}, usual).ravel()
        table[model.name] = np.where(items["question"].isin(model.questions or QUESTIONS), answers, np.nan)
    figure, (left, right) = panels(2, 2, 2.2, width_ratios=[2, 3])
    bars = left.bar(
        ["M0\nno link", "M1\nlink and\nbackground", "M2\nlink alone"],
        posterior,
        color=[group_style(order)["color"] for order in range(3)],
    )
    left.bar_label(bars, fmt="%.2f", fontsize=7)
    left.set(ylim=(0, 1.08), ylabel="P(M | data)", title=f"{', '.join(map(str, counts))}; {direction}")
    cases = " or ".join(map(str, rated["cases"].unique()))
    labels = {name: model.label for name, model in TABLE_MODELS.items() if name in table}
    bar_panel(right, table, labels, f"Human mean: these proportions, {cases} cases" if len(rated) else "")
    right.set(xticklabels=QUESTIONS, ylabel="Answer", xlim=(-0.6, 3.6))
    add_legend(figure, [right])
    source = "; ".join(rated["source"].unique()) or MODEL_ONLY
    return Plot(figure, table, source, remark=direction_note([counts.tolist()], direction))


class Sliders(widgets.VBox):
    """Controls above a picture that follows them."""

    def __init__(self, view: Callable[..., Plot], data: Any, controls: dict[str, Any]) -> None:
        picture = widgets.Image(format="png", layout={"width": "100%", "max_width": "800px"})

        def redraw(_: object = None) -> None:
            plot = view(data, **{name: control.value for name, control in controls.items()})
            (picture.value,) = plot.files("png", dpi=130)

        for control in controls.values():
            control.observe(redraw, "value")
        redraw()
        super().__init__([widgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"}), picture])


def taught(structure: str) -> dict[str, float]:
    """The c, m and b that were taught for one of Kolvoort et al.'s structures."""
    check_name("structure", structure, TAUGHT)
    return dict(zip("cmb", TAUGHT[structure][1:], strict=True))


def network_explorer(data: Judgments, structure: str, p_h: float) -> Sliders:
    """Sliders for Pr(H), c, m and b. Choosing a structure resets c, m and b to those taught."""
    sliders = {
        name: widgets.FloatSlider(value, max=1, step=0.01, description=_MEANINGS[name], **_WHOLE_LABEL)
        for name, value in ({"p_h": p_h} | taught(structure)).items()
    }
    choice = widgets.Dropdown(options=list(TAUGHT), value=structure, description="Structure")

    def reset(_: object) -> None:
        for kind, value in taught(choice.value).items():
            sliders[kind].value = value

    choice.observe(reset, "value")
    return Sliders(network_view, data, {"structure": choice, **sliders})


def table_explorer(data_sets: Sequence[Judgments], direction: str, **counts: int) -> Sliders:
    """Sliders for the four counts."""
    sliders = {
        name: widgets.IntSlider(count, max=max(60, count), description=_MEANINGS[name], **_WHOLE_LABEL)
        for name, count in counts.items()
    }
    choice = widgets.Dropdown(options=DIRECTIONS, value=direction, description="Direction")
    return Sliders(table_view, data_sets, {"direction": choice, **sliders})
