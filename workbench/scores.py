"""How well predictions match judgments. Rows are data sets, columns are items, and NaN is no answer."""

import numpy as np
from scipy.special import stdtrit

from analysis.models.interface import Array

SIGMA_FLOOR = 0.001
"""Keeps the BIC of a perfect fit finite. It is below the rounding error of a 0-100 scale."""
BIC_TIE = 0.01


def rmse(targets: Array, predictions: Array) -> Array:
    return np.sqrt(np.nanmean((targets - predictions) ** 2, axis=-1))


def _moments(targets: Array, predictions: Array) -> tuple[Array, Array, Array]:
    """The covariance and both variances; a variance is NaN if its side does not vary."""
    paired = np.where(np.isnan(targets), np.nan, predictions)
    y, x = (values - np.nanmean(values, axis=-1, keepdims=True) for values in (targets, paired))
    covariance, y_variance, x_variance = (np.nanmean(product, axis=-1) for product in (x * y, y * y, x * x))
    return (
        covariance,
        np.where(y_variance > 1e-16, y_variance, np.nan),
        np.where(x_variance > 1e-16, x_variance, np.nan),
    )


def correlation(targets: Array, predictions: Array) -> Array:
    """Pearson's r; NaN if the judgments or the predictions are all alike."""
    covariance, y_variance, x_variance = _moments(targets, predictions)
    return covariance / np.sqrt(y_variance * x_variance)


def slope(targets: Array, predictions: Array) -> Array:
    """The slope of the least-squares line of judgments on predictions; NaN if the predictions are all alike."""
    covariance, _, x_variance = _moments(targets, predictions)
    return covariance / x_variance


def bic(error: Array, answers: Array | int, free: Array | int) -> Array:
    """-2 ln L + k ln n from the RMSE, with normal errors whose sigma counts in k (Marchant et al., footnote 2)."""
    sigma = np.maximum(error, SIGMA_FLOOR)
    return answers * (np.log(2 * np.pi * sigma**2) + (error / sigma) ** 2) + (free + 1) * np.log(answers)


def winners(bics: Array, names: list[str]) -> Array:
    """For each row of BICs, the name of the lowest; models that tie are joined with " = "."""
    patterns, which = np.unique(bics <= bics.min(1, keepdims=True) + BIC_TIE, axis=0, return_inverse=True)
    return np.array([" = ".join(np.array(names)[pattern]) for pattern in patterns], dtype=object)[which.ravel()]


def t_critical(units: int) -> float:
    """Standard errors to either side in a 95% interval over this many people or questions."""
    return float(stdtrit(units - 1, 0.975)) if units > 1 else np.nan
