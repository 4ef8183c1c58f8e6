"""The points in a model's parameters at which it predicts once for everyone.

A point is a share of the way through each parameter's range. Shares run a margin past 0 and 1, and whatever lies
there is at the bound, as many people are. Points are added where people are, and weighted by how densely they lie.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from analysis.models.interface import Array
from workbench.fitting.predictor import Predictor
from workbench.fitting.response import grid_index

MARGIN = 0.06
_FIRST_SIZES = {0: 1, 1: 128, 2: 512}
_KERNELS = 96


def _sobol(dimensions: int, count: int, seed: int) -> Array:
    return qmc.Sobol(dimensions, seed=seed).random(count) if dimensions else np.empty((count, 0))


@dataclass(frozen=True)
class _Kernels:
    """A mixture of normal distributions, with weights that sum to the number of points drawn from it."""

    counts: Array
    means: Array
    roots: Array
    """Cholesky factors of the covariances."""

    def draw(self, seed: int) -> Array:
        uniform = _sobol(self.means.shape[1] + 1, round(self.counts.sum()), seed)
        which = np.searchsorted(self.counts.cumsum() / self.counts.sum(), uniform[:, 0])
        return self.means[which] + np.einsum(
            "pij,pj->pi", self.roots[which], ndtri(uniform[:, 1:].clip(1e-9, 1 - 1e-9))
        )

    def density(self, shares: Array) -> Array:
        total = np.zeros(len(shares))
        heights = self.counts / np.linalg.det(self.roots) / (2 * np.pi) ** (shares.shape[1] / 2)
        for height, mean, whitening in zip(heights, self.means, np.linalg.inv(self.roots), strict=True):
            distances = whitening @ (shares - mean).T
            total += height * np.exp(np.maximum(-0.5 * np.einsum("ip,ip->p", distances, distances), -100))
        return total


@dataclass(frozen=True)
class Points:
    predictor: Predictor
    shares: Array
    density: Array
    """Points drawn per unit of volume, at each point."""
    grid: Array
    """By item and point: the prediction's position in the response model's tables."""
    rank: Array
    """From 0 to 1 within each round, such that those below any power of 1/2 are a fair sample of all."""
    first_size: int
    rounds: tuple[_Kernels, ...] = ()

    @classmethod
    def spread_evenly(cls, predictor: Predictor) -> "Points":
        dimensions = len(predictor.free)
        size = _FIRST_SIZES.get(dimensions, 1024)
        shares = _sobol(dimensions, size, 0) * (1 + 2 * MARGIN) - MARGIN
        density = np.full(size, size / (1 + 2 * MARGIN) ** dimensions)
        return cls(predictor, shares, density, _predicted(predictor, shares), np.arange(size) / size, size)

    @property
    def drawn(self) -> int:
        return self.first_size << len(self.rounds)

    @property
    def resolution(self) -> float:
        """The least spread, as a share, that these points can be trusted to follow."""
        return max(0.01, 0.5 * self.first_size ** (-1 / max(self.shares.shape[1], 1)) / 2 ** len(self.rounds))

    @property
    def values(self) -> Array:
        return self.predictor.spread(self.shares.clip(0, 1))

    def where(self, kept: Array) -> "Points":
        return replace(
            self, shares=self.shares[kept], density=self.density[kept], grid=self.grid[:, kept], rank=self.rank[kept]
        )

    def doubled(self, by_point: Array, weights: Array) -> "Points":
        """As many again, around the population and around the posteriors of up to 96 of its people."""
        people, dimensions = len(by_point), self.shares.shape[1]
        posteriors = by_point[np.unique(np.linspace(0, people - 1, _KERNELS).astype(int))] * weights
        posteriors = np.vstack([weights, posteriors / posteriors.sum(1, keepdims=True)])
        means = posteriors @ self.shares
        products = (self.shares[:, :, None] * self.shares[:, None]).reshape(len(self.shares), -1)
        covariances = (posteriors @ products).reshape(-1, dimensions, dimensions) - means[:, :, None] * means[:, None]
        roots = np.linalg.cholesky(1.2 * covariances + (0.7 * self.resolution) ** 2 * np.eye(dimensions))
        # The population comes twice, once far wider, so that a fit can still move away from where it began.
        means, roots = np.vstack([means[:1], means]), np.concatenate([3 * roots[:1], roots])
        general, each = (0.25 if people <= _KERNELS else 0.4), len(means) - 2
        counts = self.drawn * np.array([0.15, general, *np.full(each, (0.85 - general) / each)])
        kernels = _Kernels(counts, means, roots)
        new = kernels.draw(seed=len(self.rounds) + 1)
        inside = (np.abs(new - 0.5) < 0.5 + MARGIN).all(1)
        new, rank = new[inside], np.flatnonzero(inside) / len(new)
        even = self.first_size / (1 + 2 * MARGIN) ** dimensions
        earlier = np.append(self.density, sum((older.density(new) for older in self.rounds), np.full(len(new), even)))
        shares = np.vstack([self.shares, new])
        return replace(
            self,
            shares=shares,
            density=earlier + kernels.density(shares),
            grid=np.hstack([self.grid, _predicted(self.predictor, new)]),
            rank=np.append(self.rank, rank),
            rounds=(*self.rounds, kernels),
        )


def _predicted(predictor: Predictor, shares: Array) -> Array:
    return np.ascontiguousarray(grid_index(predictor.defined(predictor.spread(shares.clip(0, 1)))).T)
