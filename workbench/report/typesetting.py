"""A fit's tables for reading, with models under their labels and columns in words."""

import pandas as pd

from analysis.output.tables import Layout
from analysis.rivals import NETWORK_MODELS
from workbench.tasks.table_models import TABLE_MODELS

_DECIMALS = {"bic": 1, "delta bic": 1, "F": 2, "chain_length": 2, "beta": 2, "n": 0}
_MODELS = NETWORK_MODELS | TABLE_MODELS
_MODEL_LABELS = {name: model.label for name, model in _MODELS.items()}
_SYMBOLS = {parameter.name for model in _MODELS.values() for parameter in model.parameters}
_MODEL_COLUMNS = ("model", "true_model", "against", "collapsed_into")


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each model under its label, and spaces in its columns' names."""
    labels = _MODEL_LABELS | table.attrs.get("labels", {})
    if "labels" in table.attrs and table.index.names == [None] and pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index(drop=True)  # the rows of a fit's tables are only numbered

    def heading(name: object) -> object:
        if not isinstance(name, str) or name in _SYMBOLS:
            return name
        return labels.get(name, name.replace("_", " "))

    for name in _MODEL_COLUMNS:
        if name in table.index.names:
            table = table.rename(index=labels, level=name)
    table = table.replace({name: labels for name in _MODEL_COLUMNS if name in table})
    return table.rename(columns=heading).rename_axis([heading(name) for name in table.index.names])


def laid_out(table: pd.DataFrame) -> Layout:
    """The same, with each column's own number of decimals."""
    return Layout(in_words(table), _DECIMALS)


def to_markdown(table: pd.DataFrame, caption: str = "") -> str:
    """The text of a Markdown table, from a DataFrame and the caption to go above it.

    Examples
    --------
    >>> to_markdown(pd.DataFrame({"query": ["A | B=1"], "mean": [0.75]})).split("\\n")[-2]
    '| A \\\\| B=1 | 0.750 |'
    """
    return laid_out(table).markdown(caption)


def to_latex(table: pd.DataFrame, caption: str = "") -> str:
    """The text of a LaTeX table, from a DataFrame and its caption. It needs the booktabs and longtable packages.

    Examples
    --------
    >>> "p\\\\_h & 0.590" in to_latex(pd.DataFrame({"parameter": ["p_h"], "mean": [0.59]}), "Estimates.")
    True
    """
    return laid_out(table).latex(caption)
