"""The same work done with other tools, each as its documentation shows. The tests use these too."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import integrate, optimize

from analysis import Network
from analysis.models.interface import Array

Question = tuple[str, dict[str, int]]
AGRUM_ENGINES = ("LazyPropagation", "ShaferShenoyInference", "VariableElimination")


def question(text: str) -> Question:
    """ "A | B=1" as ("A", {"B": 1}). Peers are not timed on this."""
    target, _, evidence = text.partition(" | ")
    return target, {term[:-2]: int(term[-1]) for term in evidence.split(", ") if term}


def conditional_tables(network: Network, null_base_rate: float = 0.5) -> dict[str, tuple[list[str], Array]]:
    """Each variable's parents, with H last, and P(variable | parents). Peers are not timed on this either."""
    tables = {}
    for name, parents in network.graph.parents.items():
        present = np.full((2,) * (len(parents) + 1), null_base_rate)
        for states in product((0, 1), repeat=len(parents)):
            active = [parent for parent, on in zip(parents, states, strict=True) if on]
            fails, spared = (
                math.prod(1 - network.m.get(f"{p} {arrow} {name}", 0) for p in active) for arrow in ("->", "-|")
            )
            present[(*states, 1)] = (1 - (1 - network.b[name]) * fails) * spared if parents else network.c[name]
        tables[name] = [*parents, "H"], np.stack([1 - present, present], axis=-1)
    return tables


def agrum_answers(
    tables: dict[str, Any], questions: Sequence[Question], p_h: Sequence[float], inference: str = AGRUM_ENGINES[0]
) -> Array:
    """pyAgrum, with one network and one engine for each value of Pr(H)."""
    import pyagrum as gum  # here, because Windows on Arm has no build of it

    net = gum.BayesNet()
    for name in ("H", *tables):
        net.add(name, 2)
    for name, (parents, table) in tables.items():
        for parent in reversed(parents):
            net.addArc(parent, name)
        net.cpt(name).fillWith(table.ravel().tolist())
    answers = np.empty((len(p_h), len(questions)))
    for row, trust in enumerate(p_h):
        net.cpt("H").fillWith([1 - trust, trust])
        engine, current = getattr(gum, inference)(net), None
        engine.setNumberOfThreads(1)  # threads only cost time on tables this small
        for column, (target, evidence) in enumerate(questions):
            if evidence != current:
                engine.setEvidence(current := evidence)
            answers[row, column] = engine.posterior(target)[1]
    return answers


def pgmpy_answers(tables: dict[str, Any], questions: Sequence[Question], p_h: float) -> Array:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    net = DiscreteBayesianNetwork([(parent, name) for name, (parents, _) in tables.items() for parent in parents])
    net.add_cpds(TabularCPD("H", 2, [[1 - p_h], [p_h]]))
    for name, (parents, table) in tables.items():
        net.add_cpds(TabularCPD(name, 2, table.reshape(-1, 2).T, parents, [2] * len(parents)))
    engine = VariableElimination(net)
    return np.array([[engine.query([t], evidence, show_progress=False).values[1] for t, evidence in questions]])


def _averaged(base_rate: float, evidence: Sequence[float], m1_diagnostic: float) -> float:
    return float(np.dot(evidence, [base_rate, m1_diagnostic, 1]) / sum(evidence))


def _simple_evidence(n11: int, n10: int, n01: int, n00: int) -> tuple[float, float]:
    def beta(successes: int, failures: int) -> float:
        return 1 / ((successes + failures + 1) * math.comb(successes + failures, successes))

    return beta(n11 + n01, n10 + n00), 0 if n01 else beta(n11, n10)


def monte_carlo_diagnostic(table: Sequence[int], samples: Array) -> float:
    """The authors' method: weight prior samples of (w_bc, w_c, w_a) by their likelihood.

    To be fair to it, the samples are drawn beforehand, and M0 and M2 use their closed forms.
    """
    n11, n10, n01, n00 = table
    base, strength, background = samples
    effect = strength + background - strength * background
    of_cause = base ** (n11 + n10) * (1 - base) ** (n01 + n00)
    weight = of_cause * effect**n11 * (1 - effect) ** n10 * background**n01 * (1 - background) ** n00
    diagnostic = base * effect / (base * effect + (1 - base) * background)
    m0, m2 = _simple_evidence(*table)
    evidence = [m0, weight.mean() / of_cause.mean(), m2]
    return _averaged((n11 + n10 + 1) / (sum(table) + 2), evidence, weight @ diagnostic / weight.sum())


def cubature_diagnostic(table: Sequence[int]) -> float:
    """SciPy's adaptive cubature over M1's three parameters, to a relative tolerance of 1e-6."""
    n11, n10, n01, n00 = table
    scale = (sum(table) + 1) * math.comb(sum(table), n11 + n10)

    def integrands(points: Array) -> Array:
        base, strength, background = points.T
        effect = strength + background - strength * background
        weight = scale * base ** (n11 + n10) * (1 - base) ** (n01 + n00)
        weight *= effect**n11 * (1 - effect) ** n10 * background**n01 * (1 - background) ** n00
        return np.column_stack([weight, weight * base * effect / (base * effect + (1 - base) * background)])

    m1, weighted = integrate.cubature(integrands, [0, 0, 0], [1, 1, 1], rtol=1e-6).estimate
    m0, m2 = _simple_evidence(*table)
    return _averaged((n11 + n10 + 1) / (sum(table) + 2), [m0, m1, m2], weighted / m1)


def scipy_collider_fits(questions: Sequence[Question], ratings: Array, starts: int = 16) -> Array:
    """Each participant's least RMSE over p_h, c, m and b on X1 -> Y <- X2, by SciPy's least_squares."""
    states = dict(zip(("X1", "X2", "Y"), np.array(list(product((0, 1), repeat=3))).T, strict=True))
    conditions = np.array(
        [np.all([states["Y"] >= 0, *(states[n] == v for n, v in e.items())], 0) for _, e in questions]
    )
    hits = (conditions * np.array([states[target] for target, _ in questions])).astype(float)
    conditions, causes = conditions.astype(float), states["X1"] + states["X2"]

    def residuals(values: Array, answers: Array) -> Array:
        p_h, c, m, b = values
        absent = (1 - b) * (1 - m) ** causes
        joint = p_h * c**causes * (1 - c) ** (2 - causes) * np.where(states["Y"], 1 - absent, absent) + (1 - p_h) / 8
        return hits @ joint / (conditions @ joint) - answers

    bounds = [0, 1e-6, 1e-6, 1e-6], [1, 1 - 1e-6, 1 - 1e-6, 1 - 1e-6]
    points = np.random.default_rng(0).uniform(0.05, 0.95, (starts, 4))
    costs = [min(optimize.least_squares(residuals, x, bounds=bounds, args=(y,)).cost for x in points) for y in ratings]
    return np.sqrt(2 * np.array(costs) / len(questions))
