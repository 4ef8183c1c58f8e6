"""The integrals of Meder et al.'s structure M1 (a link and a background cause), by deterministic quadrature.

Write p = P(e+|c+) = w_c + w_a - w_c w_a and rho = P(e+|c-) / P(e+|c+). Both range over (0, 1), and the
likelihood (Eq. 3) times the Beta priors on w_c and w_a is proportional to

    p^(A-1) (1-p)^(B-1) rho^(C-1) (1-rho)^(D-1) (1 - rho p)^E.

Eq. 4 becomes P(c+|e+) = w_bc / (w_bc + (1 - w_bc) rho), which does not involve p. So the triple integral is
an outer one over rho of two single ones, over p and over w_bc. Each is a trapezoid rule on the log-odds
scale, centred on its own mode; the outer rule halves its step until the results stop changing.

A preventive cause gives the same form with other exponents, for p = w_a and rho = 1 - w_c.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, expit

from analysis.models.interface import Array, batches

_TOLERANCE = 1e-6  # the change at which the outer rule stops halving its step
_NEGLIGIBLE = 1e-12  # nodes with less than this share of the peak are not refined
_MAX_HALVINGS = 16
_MAX_WIDTH = 1.4  # in log-odds
_OUTER_STEP, _OUTER_REACH = 0.9, 16  # the first outer rule: its step, and its nodes to either side
_NODES_AT_ONCE, _TABLES_AT_ONCE = 400, 1000


class Exponents(NamedTuple):
    """A to E of the module's formula, with a value for each table."""

    a: Array
    b: Array
    c: Array
    d: Array
    e: Array


class LinkAndBackground(NamedTuple):
    """M1's log evidence (without the factor for w_bc) and its posterior means, for each table."""

    log_evidence: Array
    effect_with_cause: Array
    effect_without_cause: Array
    diagnostic: Array
    responsibility: Array
    strength: Array


def _stretch(t: Array) -> tuple[Array, Array]:
    """Distance from the mode, in widths, and its derivative: even steps near the mode, long ones far out."""
    return 0.8 * t + 0.5 * np.sinh(0.4 * t), 0.8 + 0.2 * np.cosh(0.4 * t)


def _inner_rule(step: float, reach: int) -> tuple[Array, Array]:
    offsets, slopes = _stretch(step * np.arange(-reach, reach + 1))
    return offsets, step * slopes


# For a bell; for few cases, which make a posterior skewed and long-tailed; and for other priors, which can add to that.
_RULES = _inner_rule(0.62, 16), _inner_rule(0.38, 34), _inner_rule(0.25, 58)
_BELL_CASES = 4


def _width(curvature: Array) -> Array:
    """A Gaussian's width from its curvature, capped because a plateau has almost none but ends sharply."""
    return 1 / np.sqrt(np.maximum(curvature, _MAX_WIDTH**-2))


def _outer_frame(x: Exponents) -> tuple[Array, Array, Array]:
    """The log-odds of rho at the joint mode, its marginal width, and its width at fixed p."""
    # With pull = E rho p / (1 - rho p), the two conditions for a mode reduce to one quadratic.
    square, linear = x.b + x.d + x.e, x.a * x.d + x.b * x.c + x.b * x.d + x.e * (x.a + x.c)
    pull = (linear - np.sqrt(linear**2 - 4 * square * x.e * x.a * x.c)) / (2 * square)
    not_p, not_rho = x.b / (x.a - pull + x.b), x.d / (x.c - pull + x.d)
    coupling = pull / (not_p + not_rho - not_p * not_rho)
    along_p = x.b * (1 - not_p) + coupling * not_p**2
    along_rho = x.d * (1 - not_rho) + coupling * not_rho**2
    marginal = along_rho - (coupling * not_p * not_rho) ** 2 / along_p
    return np.log((x.c - pull) / x.d), _width(marginal), _width(along_rho)


def _over_p(x: Exponents, log_odds: Array, rule: tuple[Array, Array]) -> tuple[Array, ...]:
    """At each log-odds of rho: the log density with p integrated out, E[p], E[w_c / p] and E[w_c]."""
    offsets, steps = rule
    rho, not_rho = expit(log_odds), expit(-log_odds)
    # In the odds u of p the integrand is u^A (1 + u)^-(A+B+E) (1 + (1 - rho) u)^E.
    total = x.a + x.b + x.e
    linear = x.a * not_rho - x.b - x.e * rho
    stable = np.abs(linear) + np.sqrt(linear**2 + 4 * x.a * x.b * not_rho)
    mode = np.where(linear > 0, stable / (2 * x.b * not_rho), 2 * x.a / stable)
    width = _width(total * mode / (1 + mode) ** 2 - x.e * not_rho * mode / (1 + not_rho * mode) ** 2)
    shift = width[:, None] * offsets
    odds = mode[:, None] * np.exp(shift)
    whole, rest = 1 + odds, 1 + not_rho[:, None] * odds
    log_density = x.a[:, None] * shift - total[:, None] * np.log(whole) + x.e[:, None] * np.log(rest)
    peak = log_density[:, len(offsets) // 2]
    # The floor keeps exp away from subnormal numbers, which are many times slower.
    density = np.exp(np.maximum(log_density - peak[:, None], -100))
    mass = density @ steps
    log_mass = peak + x.a * np.log(mode) + np.log(mass * width) + x.c * np.log(rho) + x.d * np.log(not_rho)
    weighted = density * odds
    strength = not_rho * ((weighted / rest) @ steps) / mass
    return log_mass, (weighted / whole) @ steps / mass, not_rho + rho * strength, strength


def _base_rate_rule(present: Array, absent: Array, rule: tuple[Array, Array]) -> tuple[Array, Array]:
    """Odds of w_bc, and their weights times those odds, for a Beta(present, absent) posterior."""
    offsets, steps = rule
    shift = _width(present * absent / (present + absent))[:, None] * offsets
    odds = (present / absent)[:, None] * np.exp(shift)
    log_density = present[:, None] * shift - (present + absent)[:, None] * np.log1p(odds)
    weights = steps * np.exp(np.maximum(log_density - log_density[:, [len(offsets) // 2]], -100))
    return odds, odds * weights / weights.sum(1, keepdims=True)


def link_and_background(counts: Array, priors: Array, preventive: Array) -> LinkAndBackground:
    """Integrate M1 for tables (n11, n10, n01, n00), given Beta shapes for w_bc, w_c and w_a."""
    n11, n10, n01, n00 = counts.T
    fewest = np.where(preventive, np.minimum(n00, n11 + n10), np.minimum(n10, n01 + n00))
    rules = np.where(np.minimum(fewest, n11 + n01) >= _BELL_CASES, 0, 1) if (priors == 1).all() else 2
    results = np.empty((len(LinkAndBackground._fields), len(counts)))
    for rule, prevents in product(range(len(_RULES)), (False, True)):
        rows = np.flatnonzero((rules == rule) & (preventive == prevents))
        for part in batches(len(rows), _TABLES_AT_ONCE):
            results[:, rows[part]] = _integrate(counts[rows[part]], priors, _RULES[rule], prevents)
    return LinkAndBackground(*results)


def _integrate(counts: Array, priors: Array, rule: tuple[Array, Array], preventive: bool) -> Array:
    """The fields of `LinkAndBackground`, for tables that share a direction and an inner rule."""
    n11, n10, n01, n00 = counts.T
    (a_bc, b_bc), (a_c, b_c), (a_a, b_a) = priors
    if preventive:
        shapes = np.array([n11 + n01 + a_a, n00 + b_a, n11 + b_c, 0 * n11 + a_c, n10])
    else:
        shapes = np.array([n11 + n01 + a_a + a_c, n10 + b_c, n01 + a_a, 0 * n11 + a_c, n00 + b_a - a_c - b_c])
    centre, width, narrowest = _outer_frame(Exponents(*shapes))
    base_odds, base_weights = _base_rate_rule(n11 + n10 + a_bc, n01 + n00 + b_bc, rule)

    def integrands(table: Array, t: Array) -> Array:
        """At outer nodes `t` of these tables: the log mass, then the quantities whose means we want."""
        offset, slope = _stretch(t)
        log_odds = centre[table] + width[table] * offset
        log_mass, p, caused, strength = _over_p(Exponents(*shapes[:, table]), log_odds, rule)
        log_mass += np.log(slope)
        rho = expit(log_odds)
        without_over_with = 1 / rho if preventive else rho
        diagnostic = (base_weights[table] / (base_odds[table] + without_over_with[:, None])) @ np.ones(len(rule[0]))
        if preventive:
            return np.array([log_mass, rho * p, p, diagnostic, 0 * p, 1 - rho])
        return np.array([log_mass, p, rho * p, diagnostic, caused * diagnostic, strength])

    tables, step = len(counts), _OUTER_STEP
    # Nodes are whole multiples of `step`; every table has its own run of them, from `first` to `last`.
    table, multiple = np.divmod(np.arange(tables * (2 * _OUTER_REACH + 1)), 2 * _OUTER_REACH + 1)
    multiple -= _OUTER_REACH
    sums = np.zeros((len(LinkAndBackground._fields), tables))
    results = np.empty_like(sums)
    for halvings in range(_MAX_HALVINGS):
        parts = batches(len(table), _NODES_AT_ONCE)
        values = np.concatenate([integrands(table[part], step * multiple[part]) for part in parts], axis=1)
        if not halvings:
            peak = values[0].reshape(tables, -1).max(1)
        mass = np.exp(values[0] - peak[table])
        values[0] = 1
        added = np.array([np.bincount(table, row, tables) for row in values * mass])
        change = np.abs(added - sums).max(0) / (added[0] + sums[0])
        sums += added
        if not halvings:
            matters = (mass > _NEGLIGIBLE).reshape(tables, -1)
            first, last = matters.argmax(1) - _OUTER_REACH - 1, _OUTER_REACH + 1 - matters[:, ::-1].argmax(1)
            active = np.arange(tables)
        results[:, active] = step * sums[:, active]
        # A sharp edge can hide between nodes, so the step must also resolve the narrowest feature.
        active = active[(change[active] > _TOLERANCE) | (step * width[active] > narrowest[active])]
        if not len(active):
            log_evidence = peak + np.log(results[0] * width) - betaln(a_c, b_c) - betaln(a_a, b_a)
            return np.vstack([log_evidence, results[1:] / results[0]])
        # The next nodes lie midway between the present ones, for the tables that are still changing.
        gaps = (last - first)[active] * 2**halvings
        table = np.repeat(active, gaps)
        gap = np.arange(len(table)) - np.repeat(np.cumsum(gaps) - gaps, gaps)
        multiple, step = 2 * (first[table] * 2**halvings + gap) + 1, step / 2
    raise ArithmeticError(f"The integral for table {counts[active[0]].tolist()} did not converge.")
