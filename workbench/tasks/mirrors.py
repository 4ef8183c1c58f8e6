"""Queries that are mirror images of one another, and the layout of Marchant et al.'s Figure 3, which pools them."""

import networkx as nx
import pandas as pd

from analysis.models.graph import Graph
from analysis.models.query_set import Query

_STATES = {0: "0", None: "?", 1: "1"}
"""Absent, unknown and present, in the order of the bars."""


def shape(graph: Graph, query: Query, is_directed: bool = False) -> str:
    """A fingerprint that mirror-image queries share. Without a do(), only a collider's arrows need a direction."""
    pattern = nx.Graph()
    for name, mask in graph.mask.items():
        roles = [mask & role > 0 for role in (query.target, query.given, query.present, query.done)]
        causes = len(graph.parents[name])
        pattern.add_node(name, label=str([roles, causes if is_directed or query.done or causes > 1 else 0]))
    pattern.add_edges_from((*link, {"label": str(link in graph.inhibitory)}) for link in graph.links)
    return nx.weisfeiler_lehman_graph_hash(pattern, "label", "label", len(graph.variables))


def _bar(graph: Graph, query: Query) -> dict[str, object]:
    """A panel for what is asked, a group for the state of the nearest other variable, and a bar for the rest."""
    target = graph.names(query.target)[0]
    distances = nx.shortest_path_length(nx.Graph([(target, target), *graph.links]), target)
    others = sorted((name for name in graph.variables if name != target), key=lambda name: distances.get(name, 99))
    evidence = query.evidence(graph)
    terms = []
    for name in others:
        term = f"{name} = {_STATES[evidence.get(name)]}"
        terms.append(f"do({term})" if graph.mask[name] & query.done else term)
    rest = [term for term in terms[1:] if len(terms) == 2 or not term.endswith("?")]
    states = [list(_STATES).index(evidence.get(name)) for name in others]
    order = graph.variables.index(target), -query.value, query.done, *states
    panel = f"P({target} = {int(query.value > 0)})"
    if len(terms) < 2:
        return {"panel": panel, "group": "", "label": "".join(terms), "order": order}
    return {"panel": panel, "group": terms[0], "label": ", ".join(rest), "order": order}


def bars(graph: Graph, queries: list[Query], may_pool: bool) -> pd.DataFrame:
    """Each query's `panel`, `group` and `label`, in the order to draw. Mirror images take those of the first."""
    table = pd.DataFrame([_bar(graph, query) for query in queries]).sort_values("order").drop(columns="order")
    if not may_pool:
        return table
    shapes = pd.Series([shape(graph, query, is_directed=True) + str(query.value > 0) for query in queries])
    pooled = table.groupby(shapes).transform("first")
    has_mirrors = pooled.ne(table).any(axis=1).groupby(pooled["panel"]).transform("any")
    pooled.loc[has_mirrors, "panel"] += ", mirror images pooled"
    return pooled
