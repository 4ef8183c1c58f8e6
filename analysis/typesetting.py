"""Tables as CSV, Markdown, LaTeX and HTML. Whatever a cell holds, it stays text."""

import html
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from analysis.models.network_models import NETWORK_MODELS
from analysis.models.table_models import TABLE_MODELS

_DECIMALS = {"bic": 1, "delta_bic": 1, "F": 2, "chain_length": 2, "beta": 2, "n": 0}
_MODELS = NETWORK_MODELS | TABLE_MODELS
_MODEL_LABELS = {name: model.label for name, model in _MODELS.items()}
_SYMBOLS = {parameter.name for model in _MODELS.values() for parameter in model.parameters}
_LONG_TABLE_ROWS, _LONG_CELL = 25, 40
_FORMULA = re.compile(r"^(?=\s*[=+\-@])(?![+-]?\d*\.?\d+$)")
_LATEX = str.maketrans(
    {special: "\\" + special for special in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "\n": " "}
    | {"±": r"$\pm$", "−": "$-$", "×": r"$\times$", "Δ": r"$\Delta$", "β": r"$\beta$"}
)


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*\[\]|$~]|(?<!\w)_|_(?!\w))", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if column == "p" and 0 <= value < 0.001:
        return "< 0.001"
    decimals = 4 if "rmse" in column.lower() else _DECIMALS.get(column, 3)
    return f"{value:z.{decimals}f}"


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index() if any(table.index.names) else table


def _in_words(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each model under its label, not its name in code."""
    labels = _MODEL_LABELS | table.attrs.get("labels", {})
    flat = _flat(table)
    flat = flat.replace({column: labels for column in ("model", "against", "collapsed_into") if column in flat})
    return flat.rename(columns=lambda name: labels.get(name, name))


def _texts(table: pd.DataFrame, escape: Callable[[str], str]) -> tuple[list[str], list[list[str]], list[bool]]:
    """The header, the rows, and which columns hold numbers. A group of rows in a MultiIndex is named once."""
    flat = _in_words(table)
    columns = [[escape(_cell(str(name), value)) for value in values] for name, values in flat.items()]
    if table.index.nlevels > 1:
        columns[0] = ["" if name == above else name for above, name in zip(["", *columns[0]], columns[0], strict=False)]
    rows = [list(row) for row in zip(*columns, strict=True)]
    header = [escape(str(name).replace("_", " ") if name not in _SYMBOLS else name) for name in flat]
    return header, rows, list(map(pd.api.types.is_numeric_dtype, flat.dtypes))


def to_csv(table: pd.DataFrame, decimals: int = 6) -> str:
    """With an apostrophe before any text that a spreadsheet would run as a formula.

    A number keeps `decimals` decimals, less one for each power of ten that it reaches.
    """
    safe = _flat(table).rename(columns=lambda name: _FORMULA.sub("'", str(name)))
    for name, column in safe.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.map({text: _FORMULA.sub("'", str(text)) for text in column.dropna().unique()})
        elif name == "p":
            safe[name] = column.map(lambda p: float(f"{p:.{decimals}g}"))
        elif column.dtype == float:
            unit = 10.0 ** np.floor(np.log10(np.abs(column.to_numpy()).clip(1, 10**decimals) + 1e-9))
            safe[name] = np.round(column.to_numpy() / unit, decimals) * unit + 0.0  # and no -0
    return safe.to_csv(index=False, float_format="%.12g", lineterminator="\n")


def to_markdown(table: pd.DataFrame, caption: str = "") -> str:
    """The text of a Markdown table, from a DataFrame and the caption to go above it.

    Examples
    --------
    >>> to_markdown(pd.DataFrame({"query": ["A | B=1"], "mean": [0.75]})).split("\\n")[-2]
    '| A \\\\| B=1 | 0.750 |'
    """
    header, rows, is_numeric = _texts(table, markdown_text)
    rule = ["--:" if numeric else "---" for numeric in is_numeric]
    return f"{markdown_text(caption)}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def to_latex(table: pd.DataFrame, caption: str = "") -> str:
    """The text of a LaTeX table, from a DataFrame and its caption. It needs the booktabs and longtable packages.

    Examples
    --------
    >>> "p\\\\_h & 0.590" in to_latex(pd.DataFrame({"parameter": ["p_h"], "mean": [0.59]}), "Estimates.")
    True
    """
    header, rows, is_numeric = _texts(table, lambda text: text.translate(_LATEX))
    # A header of several parts, as in a table of conditions, is stacked to save width.
    header = [r"\shortstack[l]{" + name.replace(", ", r",\\") + "}" if ", " in name else name for name in header]
    column_format = ""
    for position, numeric in enumerate(is_numeric):
        is_wide = any(len(row[position]) > _LONG_CELL for row in rows)
        column_format += "r" if numeric else r"p{0.25\linewidth}" if is_wide else "l"
    for row in rows[1:] if table.index.nlevels > 1 else ():
        row[0] = row[0] and rf"\addlinespace {row[0]}"  # before each new group
    is_long = len(rows) > _LONG_TABLE_ROWS
    styler = pd.DataFrame(rows, columns=header).style.hide()
    return styler.to_latex(
        column_format=column_format,
        caption=caption.translate(_LATEX),
        hrules=True,
        environment="longtable" if is_long else "table",
        position_float=None if is_long else "centering",
    )


def to_html(table: pd.DataFrame, caption: str) -> str:
    """A table under its caption. Notebooks keep no style sheet, so each cell carries its own alignment."""
    header, rows, is_numeric = _texts(table, html.escape)

    def line(tag: str, cells: list[str]) -> str:
        sides = ("right" if numeric else "left" for numeric in is_numeric)
        parts = (f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in zip(sides, cells, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    head = line("th", header)
    body = "".join(line("td", row) for row in rows)
    return (
        f'<div class="table tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p>'
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table></div>"
    )
