"""Markov violations, explaining away and conservatism, measured alike for people and for models."""

from collections import defaultdict
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd

from analysis.fitting import scores
from analysis.models.graph import Graph
from analysis.models.interface import Array
from analysis.models.queries import Query, parse_queries
from analysis.studies.study import Study

MARKOV, EXPLAINING_AWAY, CONSERVATISM = "Markov violation", "Explaining away", "Conservatism"
PRESENT, ABSENT, ASYMMETRY = f"{MARKOV}, given present", f"{MARKOV}, given absent", "Markov asymmetry"


def _contrasts(graph: Graph, queries: list[Query]) -> dict[str, list[tuple[int, int]]]:
    """For each effect, the pairs of queries whose difference measures it. They differ in one given value."""
    mask = {name: 1 << bit for name, bit in graph.bit.items()}
    dag = nx.DiGraph([(mask[cause], mask[effect]) for cause, effect in graph.links])
    dag.add_nodes_from(mask.values())
    separated = cache(lambda a, b, rest: nx.is_d_separator(dag, a, b, {m for m in dag if m & rest}))
    matching = defaultdict(list)
    for position, query in enumerate(queries):
        matching[query.target, query.given, query.present].append(position)
    pairs = defaultdict(list)
    for with_other, (target, _, given, present) in enumerate(queries):
        for other in (m for m in dag if m & present):
            for without_other in matching.get((target, given, present ^ other), ()):
                if separated(target, other, given ^ other):
                    pairs[MARKOV].append((with_other, without_other))
                    if given != other and present in (given, other):
                        pairs[PRESENT if present == given else ABSENT].append((with_other, without_other))
                elif any(effect & present for effect in set(dag[target]) & set(dag[other])):
                    pairs[EXPLAINING_AWAY].append((without_other, with_other))
    return {effect: pairs[effect] for effect in (MARKOV, PRESENT, ABSENT, EXPLAINING_AWAY) if effect in pairs}


def measure_effects(study: Study, items: pd.DataFrame, answers: Array, normative: Array | None = None) -> pd.DataFrame:
    """A column per structure and effect that the items allow, and a row for each row of `answers`.

    Markov violation: the mean of P(T | s, Z=1) - P(T | s, Z=0) where the graph says that s screens Z off from
    T; also for s all present, s all absent, and the first minus the second (the asymmetry).
    Explaining away: the mean of P(T | s, Z=0) - P(T | s, Z=1), where s has a common effect of T and Z present.
    Conservatism: 1 minus the slope of the answers on the `normative` predictions.
    """
    sizes = {}
    for structure, columns in items.reset_index().groupby("structure", sort=False).indices.items():
        graph = study.networks[structure].parsed
        queries = parse_queries(graph, items["query"].iloc[columns])
        own = answers[:, columns]
        presence = np.where([query.value > 0 for query in queries], own, 1 - own)
        for effect, pairs in _contrasts(graph, queries).items():
            first, second = np.array(pairs).T
            sizes[structure, effect] = (presence[:, first] - presence[:, second]).mean(1)
        if (structure, PRESENT) in sizes and (structure, ABSENT) in sizes:
            sizes[structure, ASYMMETRY] = sizes[structure, PRESENT] - sizes[structure, ABSENT]
        if normative is not None and np.ptp(normative[columns]) > 1e-6:
            seen = ~np.isnan(own).all(1)
            sizes[structure, CONSERVATISM] = np.full(len(own), np.nan)
            sizes[structure, CONSERVATISM][seen] = 1 - scores.slope(own[seen], normative[columns])
    columns = pd.MultiIndex.from_tuples(sizes, names=["structure", "effect"])
    return pd.DataFrame(np.reshape(list(sizes.values()), (len(sizes), len(answers))).T, columns=columns)
