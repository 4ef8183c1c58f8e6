"""One look for every figure, and the panels that several figures share."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from textwrap import fill, shorten
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.models.interface import Array
from analysis.rivals import NETWORK_MODELS
from analysis.rivals.baselines import CONSTANT_NAME

MODEL_ONLY = "model values only, no people"
PEOPLE, INK, FAINT = "#c4c4c4", "#333333", "#777777"
Labels = Mapping[str, str]
"""Each model's name in figures, by its name in code."""

_MODEL_COLOURS = ("#D55E00", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9")  # Okabe and Ito's palette
_MODEL_COLOURS_AFTER = ("#117733", "#AA4499", "#332288", "#999933", "#882255", "#000000")
_MODEL_LOOKS = list(zip(_MODEL_COLOURS + _MODEL_COLOURS_AFTER, "oDs^vPd><ph*", strict=True))
_TABLE_MODELS = ("naive_bayes", "three_structures", "causal_power", "two_structures", "delta_p", "cheng_power")
_GROUP_COLOURS = ("#332288", "#C99700", "#44AA99", "#AA4499", "#88CCEE", "#882255")
_MARKERS = "oDs^vP"
WIDTH = 7
"""Of a printed page, in inches."""

_NO_DATES = {"png": {"Software": None}, "pdf": {"CreationDate": None, "Creator": None, "Producer": None}}
"""Without dates and versions, the same figure gives the same file."""
_STYLE: Any = {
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
    "figure.constrained_layout.h_pad": 0.08,  # whole pixels: on a half, rounding errors would move an axis
    "figure.constrained_layout.w_pad": 0.08,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a $ in a user's label is text
}


@contextmanager
def _our_style() -> Iterator[None]:
    with mpl.rc_context():
        mpl.rcdefaults()  # so that a user's matplotlibrc stays out
        mpl.rcParams.update(_STYLE)
        yield


styled = _our_style()
"""A decorator for every function that draws or saves a figure."""


def _letters_a_line(figure: Figure) -> int:
    return int(130 * figure.get_figwidth() / WIDTH)


def data_label(source: str, settings: str = "") -> str:
    """The words that go with every figure and table."""
    return f"Data: {source}." + (f" Settings: {settings}." if settings else "")


@dataclass
class Plot:
    """A figure, the numbers that it plots, what kind of data they are, and any unusual settings that made them."""

    figure: Figure
    numbers: pd.DataFrame | None = None
    source: str = MODEL_ONLY
    settings: str = ""
    remark: str = ""
    name: str = ""
    title: str = ""
    caption: str = ""
    """A paper's figure comes with these three."""

    @property
    def label(self) -> str:
        return f"{data_label(self.source, self.settings)} {self.remark}".strip()

    @styled
    def files(self, *suffixes: str, dpi: int = 200) -> list[bytes]:
        """The figure as "png" or "pdf", with its label under it, so that a copy cannot lose that."""
        letters = _letters_a_line(self.figure)
        self.figure.supxlabel(fill(self.label, letters), x=0.01, ha="left", fontsize=6.5, color="#555555")
        if engine := self.figure.get_layout_engine():
            engine.execute(self.figure)
            self.figure.set_layout_engine(None)  # or each file would be drawn twice
        contents = []
        for suffix in suffixes:
            self.figure.savefig(content := io.BytesIO(), format=suffix, dpi=dpi, metadata=_NO_DATES[suffix])
            contents.append(content.getvalue())
        return contents

    def _repr_png_(self) -> bytes:
        return self.files("png", dpi=130)[0]


def readable(name: str) -> str:
    """A name with spaces for its underscores."""
    return name.replace("_", " ")


def model_style(name: str, labels: Labels) -> dict[str, Any]:
    """A model's own colour, marker and label. `labels` names all the models in the figure, a lab's own among them."""
    label = labels[name].lstrip("_")  # or matplotlib would hide it
    if name == CONSTANT_NAME:
        return {"color": FAINT, "marker": "X", "label": label}
    orders = {model: order for models in (NETWORK_MODELS, _TABLE_MODELS) for order, model in enumerate(models)}
    own = sorted(labels.keys() - orders.keys())
    order = orders[name] if name in orders else -1 - own.index(name)  # from the other end of the palette
    colour, marker = _MODEL_LOOKS[order % len(_MODEL_LOOKS)]
    return {"color": colour, "marker": marker, "label": label}


def group_style(order: int) -> dict[str, Any]:
    """A colour and a marker for structures, questions and other groups of items."""
    return {"color": _GROUP_COLOURS[order % len(_MARKERS)], "marker": _MARKERS[order % len(_MARKERS)]}


def panels(count: int, columns: int, height: float, width: float = WIDTH, **options: Any) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes in rows of `columns`, each row `height` inches tall."""
    rows = int(np.ceil(count / columns))
    figure = Figure(figsize=(width, rows * height + 0.7), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, **options)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def add_legend(figure: Figure, axes: Iterable[Any], extra: Sequence[Any] = (), heading: str = "") -> None:
    """Put one legend for these axes above the figure, under its heading."""
    artists = [artist for ax in axes for artist in ax.get_legend_handles_labels()[0]]
    entries = {artist.get_label(): artist for artist in (*artists, *extra)}
    widths = [len(label) + 8 for label in entries] or [1]
    letters = _letters_a_line(figure)
    columns = len(widths) if sum(widths) < letters else max(1, letters // max(widths))
    title = {"title": fill(heading, 90), "title_fontproperties": {"size": 9, "weight": "bold"}}
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns, handletextpad=0.4, **title)


def _keep_out_of_layout(ax: Any) -> None:
    """Marks may overhang the axes, and must not push them aside."""
    for artist in (*ax.lines, *ax.collections):
        artist.set_in_layout(False)


def scatter_panel(ax: Any, table: pd.DataFrame, model: str, groups: str, title: str, hollow: Any = False) -> None:
    """The column `mean`, with its `sem`, against the column `model`, coloured by the column `groups`."""
    ax.plot([0, 1], [0, 1], linestyle="--", color=FAINT, linewidth=0.7)
    for order, (name, rows) in enumerate(table.assign(hollow=hollow).groupby(groups, sort=False)):
        style = group_style(order) | {"linestyle": "none", "clip_on": False, "markersize": 3.6}
        empty, filled = rows[rows["hollow"]], rows[~rows["hollow"]]
        x, y, sem = filled[[model, "mean", "sem"]].to_numpy().T
        ax.vlines(x, (y - sem).clip(0), (y + sem).clip(max=1), color=style["color"], linewidth=0.7, clip_on=False)
        ax.plot(x, y, markeredgewidth=0, label=" " + shorten(readable(str(name)), 40), **style)
        if len(empty):
            ax.plot(empty[model], empty["mean"], markerfacecolor="none", markeredgewidth=0.5, alpha=0.7, **style)
    _keep_out_of_layout(ax)
    x, y = table[[model, "mean"]].to_numpy().T
    summary = f"RMSE = {np.sqrt(np.mean((y - x) ** 2)):.3f}"
    if min(np.ptp(x), np.ptp(y)) > 1e-6:
        summary += f"\nr = {np.corrcoef(x, y)[0, 1]:.3f}"
    ax.text(0.04, 0.97, summary, va="top", fontsize=7, transform=ax.transAxes)
    ax.set(xlim=(0, 1), ylim=(0, 1), title=fill(title, 32), xlabel="Prediction")


def against_people(table: pd.DataFrame, models: Labels, groups: str, hollow: Any = False) -> tuple[Figure, list[Any]]:
    """A scatter panel for each of two models, with the least-squares line and its 95% bootstrap band."""
    import seaborn as sns  # here, because it is slow to load and most figures do without

    figure, axes = panels(2, 2, 3.35)
    for ax, (model, label) in zip(axes, models.items(), strict=True):
        if np.ptp(table[model]) > 1e-9:
            sns.regplot(table, x=model, y="mean", scatter=False, color=INK, seed=0, line_kws={"lw": 0.8}, ax=ax)
        scatter_panel(ax, table, model, groups, label, hollow)
        ax.set_ylabel("Observed mean" if ax is axes[0] else "")
    return figure, axes


def bar_panel(ax: Any, table: pd.DataFrame, models: Labels, label: str, x: Array | None = None) -> None:
    """Grey bars for the column `mean`, with its `sem`, and a dot for each model. Without a `label`, only the dots."""
    x = np.arange(len(table)) if x is None else x
    if label:
        ax.bar(x, table["mean"], 0.82, color=PEOPLE, label=label)
        ax.errorbar(x, table["mean"], table["sem"], fmt="none", color="black", elinewidth=0.8, capsize=2, capthick=0.8)
    dots = {"linestyle": "none", "markersize": 4.5 if len(table) < 10 else 3.2, "markeredgewidth": 0, "clip_on": False}
    for model, shift in zip(models, np.linspace(-0.28, 0.28, len(models)), strict=True):
        ax.plot(x + shift, table[model], **dots, **model_style(model, models))
    _keep_out_of_layout(ax)
    ax.set(ylim=(0, 1), xticks=x)
