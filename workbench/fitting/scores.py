"""How well predictions match judgments. Rows are data sets, columns are items, and NaN is no answer."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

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


def scatter(means: pd.DataFrame) -> float:
    """The typical SD between people's ratings of one item, from each mean's `sem` and `n`."""
    return (means["sem"] * np.sqrt(means["n"])).fillna(0).median()


def _mean_above_0(z: Array) -> Array:
    """The mean of max(z + standard normal noise, 0)."""
    return z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def mean_on_the_scale(aim: Array, sd: Array | float) -> Array:
    """The mean rating of someone who aims here with normal noise, which the two ends of the scale cut off."""
    return sd * (_mean_above_0(aim / sd) - _mean_above_0((aim - 1) / sd))
