"""Figure 1 of each paper: the causal graphs."""

from typing import Any

from matplotlib.patches import Circle, FancyArrowPatch

from workbench.reading.study import Study
from workbench.report.style import INK, Plot, panels, readable, styled

Point = tuple[float, float]
_RADIUS = 0.15
_THREE_NODE_LAYOUTS: dict[str, dict[str, Point]] = {
    "chain": {"X1": (-0.72, 0.5), "Y": (0, 0.5), "X2": (0.72, 0.5)},
    "common_cause": {"Y": (0, 0.85), "X1": (-0.5, 0.15), "X2": (0.5, 0.15)},
    "common_effect": {"Y": (0, 0.15), "X1": (-0.5, 0.85), "X2": (0.5, 0.85)},
}


def draw_graph(
    ax: Any, places: dict[str, Point], notes: dict[str, str], links: dict[tuple[str, str], str], footer: str
) -> None:
    """Nodes at `places`, with a note beside each node and link."""
    text = {"ha": "center", "va": "center", "parse_math": True}
    for name, (x, y) in places.items():
        ax.add_patch(Circle((x, y), _RADIUS, facecolor="white", edgecolor=INK, linewidth=0.9))
        ax.text(x, y, name, **text)
        ax.text(x, y + (0.26 if y > 0.6 else -0.26), notes.get(name, ""), **text)
    for (cause, effect), note in links.items():
        start, end = complex(*places[cause]), complex(*places[effect])
        rim = _RADIUS * (end - start) / abs(end - start)
        tail, head, middle = start + rim, end - rim, (start + end) / 2
        arrow = FancyArrowPatch((tail.real, tail.imag), (head.real, head.imag), arrowstyle="-|>", mutation_scale=9)
        ax.add_patch(arrow).set(color=INK, linewidth=0.9)
        if rim.imag:
            ax.text(middle.real * 1.35, middle.imag, note, **text | {"ha": "left" if middle.real > 0 else "right"})
        else:
            ax.text(middle.real, middle.imag + 0.22, note, **text)
    ax.text(0, -0.44, footer, color="#555555", fontsize=7, **text)
    ax.set(xlim=(-1, 1), ylim=(-0.65, 1.25), aspect="equal")
    ax.set_axis_off()


@styled
def marchant_graphs(study: Study, p_h: float, null_base_rate: float) -> Plot:
    figure, axes = panels(3, 3, 2.1)
    null = f"Null model H*\n$q_c$ = {null_base_rate:g}, $q_m$ = 0, $q_b$ = {null_base_rate:g}"
    for ax, letter, (name, places) in zip(axes, "ABC", _THREE_NODE_LAYOUTS.items(), strict=True):
        network = study.networks[name].network()
        notes = {node: f"{kind} = {value:.2g}" for kind in "cb" for node, value in getattr(network, kind).items()}
        links = {link: f"m = {network.m[' -> '.join(link)]:.2g}" for link in network.graph.links}
        draw_graph(ax, places, notes, links, f"{null}\nPr(H) = {p_h:.2f}, Pr(H*) = {1 - p_h:.2f}")
        ax.set_title(f"{letter}  {readable(name).capitalize()}")
    return Plot(figure)


@styled
def meder_graphs() -> Plot:
    figure, axes = panels(3, 3, 2.1)
    places = {"C": (-0.5, 0.85), "A": (0.5, 0.85), "E": (0.0, 0.15)}
    link, background = {("C", "E"): "$w_c$"}, {("A", "E"): "$w_a$"}
    structures = {
        "M0  No link": (background, "P(e+|c+) = P(e+|c−) = $w_a$"),
        "M1  Link and background": (link | background, "P(e+|c+) = $w_c + w_a - w_c w_a$\nP(e+|c−) = $w_a$"),
        "M2  Link alone": (link, "P(e+|c+) = $w_c$\nP(e+|c−) = 0"),
    }
    for ax, (title, (links, footer)) in zip(axes, structures.items(), strict=True):
        draw_graph(ax, places, {"C": "$w_{bc}$", "A": "always present"}, links, footer)
        ax.set_title(title)
    return Plot(figure)
