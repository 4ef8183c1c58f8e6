"""Second derivations that share no code, and no change of variables, with the package."""

import numpy as np
from scipy.special import betaln, gammaln, logsumexp


def _beta_nodes(a, b):
    """Log-odds nodes and weights of a Beta(a, b): an even grid, wide enough to lose under 1e-11."""
    width = np.sqrt(1 / a + 1 / b)
    step = min(0.6 * width, 0.35)
    z = np.log(a / b) + np.arange(-8 * width - 26 / a, 8 * width + 26 / b, step)
    log_weight = -a * np.logaddexp(0, -z) - b * np.logaddexp(0, z)
    keep = log_weight > log_weight.max() - 26
    weight = np.exp(log_weight[keep] - log_weight.max())
    return 1 / (1 + np.exp(-z[keep])), weight / weight.sum()


def _gauss_nodes(points, weights, count):
    """A Gauss rule for a discrete distribution, by Lanczos iteration."""
    if len(points) <= count:
        return points, weights
    basis = [np.sqrt(weights)]
    centred = points - weights @ points
    for _ in range(count - 1):
        vector = centred * basis[-1]
        for _ in range(2):
            vector -= (np.array(basis) @ vector) @ np.array(basis)
        basis.append(vector / np.linalg.norm(vector))
    values, vectors = np.linalg.eigh(np.array(basis) * centred @ np.array(basis).T)
    return values + weights @ points, vectors[0] ** 2


def _mixture_nodes(points, weights):
    """Few nodes for a sum over many components; the pieces shrink towards the ends, where it bends most."""
    distance = np.minimum(points, points[-1] - points)
    piece = np.log2(1 + distance).astype(int) // 2 * 2 + (points > points[-1] / 2)
    for label in np.unique(piece[weights > 1e-18]):
        chosen = (piece == label) & (weights > 1e-18)
        if (total := weights[chosen].sum()) > 1e-13:
            nodes, shares = _gauss_nodes(points[chosen], weights[chosen] / total, 8)
            yield from zip(nodes, total * shares, strict=True)


def link_and_background(table, prior_bc=(1, 1), prior_c=(1, 1), prior_a=(1, 1)):
    """M1's support and posterior means, by expanding (w_c + (1 - w_c) w_a)^n11 into Beta terms."""
    n11, n10, n01, n00 = table

    def shapes(j):
        return prior_c[0] + j, prior_c[1] + n10 + n11 - j, prior_a[0] + n01 + n11 - j, prior_a[1] + n10 + n00

    j = np.arange(n11 + 1.0)
    a_c, b_c, a_a, b_a = shapes(j)
    terms = gammaln(n11 + 1) - gammaln(j + 1) - gammaln(n11 - j + 1) + betaln(a_c, b_c) + betaln(a_a, b_a)
    weights = np.exp(terms - terms.max())
    weights /= weights.sum()
    no_link = betaln(n11 + n01 + prior_a[0], n10 + n00 + prior_a[1])
    base, base_weight = _beta_nodes(n11 + n10 + prior_bc[0], n01 + n00 + prior_bc[1])
    diagnostic = responsibility = 0
    for node, weight in _mixture_nodes(j, weights):
        strength, strength_weight = _beta_nodes(*shapes(node)[:2])
        background, background_weight = _beta_nodes(*shapes(node)[2:])
        effect = strength[:, None] + (1 - strength[:, None]) * background
        inverse = 1 / (effect[..., None] * base + background[:, None] * (1 - base)) @ (base * base_weight)
        diagnostic += weight * strength_weight @ (effect * inverse) @ background_weight
        responsibility += weight * (strength * strength_weight) @ inverse @ background_weight
    return {
        "support": logsumexp(terms) - betaln(*prior_c) - no_link,
        "predictive": weights @ (1 - b_c / (a_c + b_c) * b_a / (a_a + b_a)),
        "strength": weights @ (a_c / (a_c + b_c)),
        "diagnostic": diagnostic,
        "responsibility": responsibility,
    }
