"""Markov violations, explaining away and conservatism, measured alike for people and for models."""

from collections import defaultdict
from functools import cache

import networkx as nx
import numpy as np

from analysis.models.graph import Graph
from analysis.models.interface import Array
from analysis.models.query_set import Query

MARKOV, EXPLAINING_AWAY, CONSERVATISM = "Markov violation", "Explaining away", "Conservatism"
PRESENT, ABSENT, ASYMMETRY = f"{MARKOV}, given present", f"{MARKOV}, given absent", "Markov asymmetry"


def _contrasts(graph: Graph, queries: list[Query]) -> dict[str, list[tuple[int, int]]]:
    """For each effect, the pairs of queries whose difference measures it. They differ in one observed value."""
    mask = graph.mask
    dag = nx.DiGraph([(mask[cause], mask[effect]) for cause, effect in graph.links])
    dag.add_nodes_from(mask.values())
    generative = nx.restricted_view(dag, [], [(mask[cause], mask[effect]) for cause, effect in graph.inhibitory])
    skeleton, generative_skeleton = dag.to_undirected(), generative.to_undirected()
    separated = cache(lambda a, b, rest: nx.is_d_separator(dag, a, b, {m for m in dag if m & rest}))
    # Across an inhibitor a violation runs the other way, and would cancel the rest.
    has_sign = cache(lambda a, b: nx.has_path(generative_skeleton, a, b) or not nx.has_path(skeleton, a, b))
    observed = {position: query for position, query in enumerate(queries) if not query.done}
    matching = defaultdict(list)
    for position, query in observed.items():
        matching[query.target, query.given, query.present].append(position)
    pairs = defaultdict(list)
    for with_other, (target, _, given, present, _) in observed.items():
        for other in (m for m in dag if m & present):
            for without_other in matching.get((target, given, present ^ other), ()):
                if not separated(target, other, given ^ other):
                    if any(effect & present for effect in set(generative[target]) & set(generative[other])):
                        pairs[EXPLAINING_AWAY].append((without_other, with_other))
                elif has_sign(target, other):
                    pairs[MARKOV].append((with_other, without_other))
                    if given != other and present in (given, other):
                        pairs[PRESENT if present == given else ABSENT].append((with_other, without_other))
    return {effect: pairs[effect] for effect in (MARKOV, PRESENT, ABSENT, EXPLAINING_AWAY) if effect in pairs}


def measure_effects(graph: Graph, queries: list[Query], answers: Array, normative: Array | None) -> dict[str, Array]:
    """The size of each effect that the queries allow, in each row of `answers`.

    Markov violation: the mean of P(T | s, Z=1) - P(T | s, Z=0) where the graph says that s screens Z off from
    T; also for s all present, s all absent, and the first minus the second (the asymmetry).
    Explaining away: the mean of P(T | s, Z=0) - P(T | s, Z=1), where s has a common effect of T and Z present.
    Conservatism: 1 minus the slope of the answers on the `normative` predictions.
    """
    presence, sizes = np.where([query.value > 0 for query in queries], answers, 1 - answers), {}
    for effect, pairs in _contrasts(graph, queries).items():
        first, second = np.array(pairs).T
        sizes[effect] = (presence[:, first] - presence[:, second]).mean(1)
    if PRESENT in sizes and ABSENT in sizes:
        sizes[ASYMMETRY] = sizes[PRESENT] - sizes[ABSENT]
    if normative is not None and np.ptp(normative) > 1e-6:
        centred = normative - normative.mean()
        sizes[CONSERVATISM] = 1 - answers @ centred / (centred @ centred)
    return sizes
