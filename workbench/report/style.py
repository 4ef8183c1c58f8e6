"""One look for every figure: print size, a colour-blind safe palette, and one colour and marker per model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from analysis.models.registry import NETWORK_MODELS, TABLE_MODELS

MODEL_ONLY = "model values only, no people"
WIDTH = 7.0
PEOPLE, INK = "#c4c4c4", "#333333"
_MODEL_COLOURS = ("#D55E00", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9")  # Okabe and Ito
_GROUP_COLOURS = ("#332288", "#C99700", "#44AA99", "#AA4499", "#88CCEE", "#882255")
_OWN_COLOURS = ("#000000", "#882255", "#999933", "#332288")
_MARKERS, _OWN_MARKERS = "oDs^vP", "X*hp<"
_BUILT_IN = {
    name: (order, m) for task in (NETWORK_MODELS, TABLE_MODELS) for order, (name, m) in enumerate(task.items())
}
Labels = Mapping[str, str]

RC: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "figure.facecolor": "white",
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a $ in a user's label is text
}
styled = mpl.rc_context(RC)


@dataclass
class Plot:
    """A figure, the numbers that it plots, and what kind of data they are."""

    figure: Figure
    numbers: pd.DataFrame | None = None
    source: str = MODEL_ONLY
    remark: str = ""

    def sign(self, settings: str = "") -> Figure:
        """Say under the figure what its data are, and any unusual settings that made it."""
        text = f"Data: {self.source}{self.remark}." + (f" Settings: {settings}." if settings else "")
        self.figure.supxlabel(fill(text, 135), x=0.01, ha="left", fontsize=6.5, color="#555555")
        return self.figure


def steady(values: Any) -> Any:
    """Rounded far below a pixel, so that a figure's file is the same on any processor."""
    return values.round(4) + 0.0 if isinstance(values, np.ndarray) else values.round(4)


def model_style(name: str, labels: Labels | None = None) -> dict[str, Any]:
    """`labels` names the models that were fitted, a lab's own among them."""
    labels = labels or {}
    if name in _BUILT_IN:
        order, model = _BUILT_IN[name]
        return {"color": _MODEL_COLOURS[order], "marker": _MARKERS[order], "label": labels.get(name, model.label)}
    order = [own for own in labels if own not in _BUILT_IN].index(name)
    colour, marker = _OWN_COLOURS[order % len(_OWN_COLOURS)], _OWN_MARKERS[order % len(_OWN_MARKERS)]
    return {"color": colour, "marker": marker, "label": labels[name].lstrip("_")}  # a leading _ would hide it


def group_style(order: int) -> dict[str, Any]:
    """For structures, questions and other groups of items."""
    return {"color": _GROUP_COLOURS[order % len(_MARKERS)], "marker": _MARKERS[order % len(_MARKERS)]}


def readable(name: str) -> str:
    return name.replace("_", " ")


def panels(count: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """A print-width figure with `count` axes in rows of `columns`, each row `height` inches tall."""
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH, rows * height + 0.7), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, **options)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def finish(plot: Plot, legend_from: Iterable[Any] = (), extra: Sequence[Artist] = (), heading: str = "") -> Plot:
    """Put one legend above the figure, under its heading."""
    handles = {str(h.get_label()): h for ax in legend_from for h in ax.get_legend_handles_labels()[0]}
    handles |= {str(handle.get_label()): handle for handle in extra}
    if handles or heading:
        room = sum(len(label) + 8 for label in handles) < 130
        columns = max(len(handles), 1) if room else max(1, 130 // (max(map(len, handles)) + 8))
        title = {"title": fill(heading, 90), "title_fontproperties": {"size": 9, "weight": "bold"}}
        plot.figure.legend(
            handles.values(), handles, loc="outside upper center", ncols=columns, handletextpad=0.4, **title
        )
    return plot
