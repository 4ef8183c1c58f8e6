"""How well predictions match judgments. Rows are data sets, columns are items, and NaN is no answer."""

import numpy as np

from analysis.models.interface import Array

SIGMA_FLOOR = 0.001
"""Keeps the BIC of a perfect fit finite. It is below the rounding error of a 0-100 scale."""


def rmse(targets: Array, predictions: Array) -> Array:
    """The root mean squared error."""
    return np.sqrt(np.nanmean((targets - predictions) ** 2, axis=-1))


def correlation(targets: Array, predictions: Array) -> Array:
    """Pearson's r; NaN if the judgments or the predictions are all alike."""
    paired = np.where(np.isnan(targets), np.nan, predictions)
    y, x = (values - np.nanmean(values, axis=-1, keepdims=True) for values in (targets, paired))
    covariance, y_variance, x_variance = (np.nanmean(product, axis=-1) for product in (x * y, y * y, x * x))
    varies = np.minimum(y_variance, x_variance) > 1e-16
    return covariance / np.sqrt(np.where(varies, y_variance * x_variance, np.nan))


def bic(error: Array, answers: Array | int, free: Array | int) -> Array:
    """-2 ln L + k ln n from the RMSE, with normal errors whose sigma counts in k (Marchant et al., footnote 2)."""
    sigma = np.maximum(error, SIGMA_FLOOR)
    return answers * (np.log(2 * np.pi * sigma**2) + (error / sigma) ** 2) + (free + 1) * np.log(answers)
