"""Pictures that are not charts: causal graphs, and tables as a journal prints them."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np

from analysis.models.network import Network
from analysis.output.plotting import INK, WIDTH, Plot, panels, styled
from analysis.output.tables import Layout

_CENTRED = {"ha": "center", "va": "center"}


def graph_panel(
    ax: Any,
    places: Mapping[str, Any],
    names: Mapping[str, str],
    links: Mapping[tuple[str, str], str],
    inhibitory: Any = (),
) -> None:
    """Nodes with their `names` at their (x, y) `places`, and an arrow with a note for each link."""
    boxes = {}
    for node, place in places.items():
        outline = {"boxstyle": "round,pad=0.6,rounding_size=1", "fc": "white", "ec": INK, "lw": 0.9}
        boxes[node] = ax.text(*place, names[node], bbox=outline, **_CENTRED).get_bbox_patch()
    for (cause, effect), note in links.items():
        start, end = np.array(places[cause]), np.array(places[effect])
        across, down = end - start
        # A link that passes other rows bends round them, on the nearer side.
        middle = (start[0] + end[0]) / 2
        side = -1 if middle < 0 else 1
        passed = [side * (x - middle) + 0.9 for x, y in places.values() if end[1] < y < start[1]]
        bend = 2 * side * max(passed) / down if passed else 0
        arrow = {"arrowstyle": "|-|,widthA=0,widthB=0.4" if (cause, effect) in inhibitory else "-|>", "color": INK}
        arrow |= {"patchA": boxes[cause], "patchB": boxes[effect], "connectionstyle": f"arc3,rad={bend}"}
        ax.annotate("", end, start, arrowprops=arrow | {"linewidth": 0.9})
        # Not quite halfway, where two links that cross would meet.
        on_line = start + (0.42 if down else 0.5) * (end - start)
        on_arc = on_line + bend / 2 * np.array([down, -across])
        beside = on_arc + np.array([0, 0 if down else 0.3])  # a level link has its note above it
        ax.text(*beside, note, fontsize=7, bbox={"fc": "white", "ec": "none", "pad": 1}, **_CENTRED)
    ax.set(aspect="equal")
    ax.set_axis_off()


@styled
def network_diagram(network: Network) -> Plot:
    """Each variable one row below the lowest of its causes."""
    graph = network.graph
    depth: dict[str, int] = {}
    for name in graph.mask:  # causes come first
        depth[name] = 1 + max((depth[cause] for cause in graph.parents[name]), default=-1)
    names = {root: f"{fill(root, 16)}\nc = {c:.3g}" for root, c in network.c.items()}
    names |= {effect: f"{fill(effect, 16)}\nb = {b:.3g}" for effect, b in network.b.items()}
    places: dict[str, tuple[float, float]] = {}
    for level in set(depth.values()):
        row = [name for name in graph.variables if depth[name] == level]
        places |= {name: (1.3 * (order - (len(row) - 1) / 2), -level) for order, name in enumerate(row)}
    rows = max(depth.values()) + 1
    half_width = max(x for x, _ in places.values()) + 1.5
    figure, (ax,) = panels(1, 1, rows, 2 * half_width)
    links = {pair: f"m = {network.m[link]:.3g}" for pair, link in graph.links.items()}
    graph_panel(ax, places, names, links, graph.inhibitory)
    ax.set(xlim=(-half_width, half_width), ylim=(0.5 - rows, 0.5))
    return Plot(figure)


@styled
def table_figure(layout: Layout, caption: str) -> Any:
    """A matplotlib figure of a short table, with columns of one width."""
    columns = len(layout.sides)
    width = min(WIDTH, 0.72 * columns + 2)
    figure, (ax,) = panels(1, 1, 0.2 * (len(layout.header) + len(layout.rows)) + 0.25, width)
    y = 0.0
    for line in layout.header:
        for text, first, span in line:
            ax.text(first + span / 2, y + 0.5, text, **_CENTRED)
            if text and line is not layout.header[-1]:
                ax.hlines(y + 1, first + 0.08, first + span - 0.08, INK, linewidth=0.4)
        y += 1.1
    under_header = y
    for number, row in enumerate(layout.rows):
        y += 0.4 * (number in layout.group_starts)
        for column, text in enumerate(row):
            ax.text(column + 0.5, y + 0.65, text, **_CENTRED)
        y += 1
    ax.hlines([-0.1, under_header, y + 0.2], 0, columns, INK, linewidths=[1, 0.6, 1])
    ax.set(xlim=(0, columns), ylim=(y + 0.3, -0.2), title=fill(caption, round(15 * width)))
    ax.set_axis_off()
    return figure
