"""2x2 tables and their priors, as users give them."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.models.interface import Array, Parameter

COUNTS = ["n11", "n10", "n01", "n00"]
GENERATIVE, PREVENTIVE = DIRECTIONS = ("generative", "preventive")
MAX_CASES = 10_000_000
MAX_TABLES = 5_000_000
BETA_SHAPES = (0.5, 100.0)


def checked_counts(tables: Any) -> tuple[Array, pd.DataFrame]:
    """The counts as floats, and the tables as a DataFrame."""
    if not isinstance(tables, pd.DataFrame):
        try:
            tables = pd.DataFrame(tables if isinstance(tables, dict) else np.atleast_2d(tables))
            tables = tables if isinstance(tables.columns[0], str) else tables.set_axis(COUNTS, axis=1)
        except (ValueError, IndexError):
            raise InputError(f"Give tables as a DataFrame, or as rows of {', '.join(COUNTS)}.") from None
    names = tables.columns.tolist()
    if wrong := [name for name in COUNTS if names.count(name) != 1]:
        raise InputError(f"The tables need one column each for {', '.join(COUNTS)}; check {', '.join(wrong)}.")
    if len(tables) > MAX_TABLES:
        raise InputError(f"{len(tables):,} tables is past the limit of {MAX_TABLES:,}. Ask in several calls.")
    columns = [pd.to_numeric(tables[name].to_numpy(), errors="coerce") for name in COUNTS]
    counts = np.array(columns, dtype=float).T
    whole = (counts >= 0) & (counts == np.floor(counts))
    if not whole.all():
        row, column = np.argwhere(~whole)[0]
        raise InputError(
            f"Table {tables.index[row]}: {COUNTS[column]} is {tables[COUNTS[column]].iloc[row]}, "
            "but a count must be a whole number, 0 or more."
        )
    if (large := counts.sum(1) > MAX_CASES).any():
        raise InputError(f"Table {tables.index[large.argmax()]} is past the limit of {MAX_CASES:,} cases.")
    return counts, tables


def is_preventive(direction: Any, tables: int) -> Array:
    """For each table, whether its direction is preventive, from one direction or one for each."""
    directions = np.atleast_1d(np.asarray(direction, dtype=object))
    if directions.shape not in ((1,), (tables,)):
        raise InputError(f"Give one direction, or one for each of the {tables:,} tables.")
    for wrong in set(directions.tolist()) - set(DIRECTIONS):
        raise InputError(f"unknown direction {wrong!r}. {suggest(str(wrong), DIRECTIONS)}")
    return np.full(tables, directions == PREVENTIVE)


def checked_structure_prior(prior: Any) -> Array:
    weights = Parameter("Each value of structure_prior").checked(prior)
    if weights.shape != (3,) or abs(weights.sum() - 1) > 1e-6:
        raise InputError(f"structure_prior is P(M0), P(M1), P(M2): three numbers that sum to 1, not {prior}.")
    return weights


def checked_beta_priors(**priors: Any) -> Array:
    """The shapes of each named Beta prior, as a row."""
    rows = [Parameter(f"Each shape of {name}", *BETA_SHAPES).checked(prior) for name, prior in priors.items()]
    for (name, prior), shapes in zip(priors.items(), rows, strict=True):
        if shapes.shape != (2,):
            raise InputError(f"{name} is the two shapes of a Beta distribution, such as (1, 1), not {prior}.")
    return np.array(rows)
