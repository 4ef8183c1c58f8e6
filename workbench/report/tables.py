"""Tables as CSV, Markdown, LaTeX and HTML. Whatever a cell holds, it stays text."""

import html
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.report.markdown import markdown_text

_DECIMALS = {"bic": 1, "delta_bic": 1, "F": 2, "chain_length": 2, "beta": 2, "n": 0, "rating": 1}
_LONG_TABLE_ROWS = 25
_FORMULA = r"^(?=\s*[=+\-@])(?![+-]?\d*\.?\d+$)"
_LATEX = str.maketrans(
    {
        **{special: f"\\{special}" for special in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "−": "$-$",
        "×": r"$\times$",
        "Δ": r"$\Delta$",
        "β": r"$\beta$",
        "\n": " ",
    }
)


def _rounded(values: Any, decimals: int) -> Any:
    """In two steps, so that a value on the edge, such as .0625, falls the same way on every processor."""
    return np.round(np.round(values, decimals + 4), decimals) + 0.0


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if column == "p" and value < 0.001:
        return "< 0.001"
    decimals = 4 if "rmse" in column.lower() else _DECIMALS.get(column, 3)
    return f"{_rounded(value, decimals):.{decimals}f}"


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index() if any(table.index.names) else table


def _numeric(table: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]


def _texts(table: pd.DataFrame, escape: Callable[[str], str], rule: str = "") -> pd.DataFrame:
    """The rounded and escaped cells. In a MultiIndex, rows form groups, and each is named once, after a `rule`."""
    flat = _flat(table)
    cells = [[escape(_cell(str(name), value)) for value in values] for name, values in flat.items()]
    if table.index.nlevels > 1:
        cells[0] = [name if is_first else "" for name, is_first in zip(cells[0], _starts_group(table), strict=True)]
    cells[0][1:] = [
        rule * is_first + name for name, is_first in zip(cells[0][1:], _starts_group(table)[1:].tolist(), strict=True)
    ]
    return pd.DataFrame(zip(*cells, strict=True), columns=[escape(str(name)) for name in flat], dtype=object)


def _starts_group(table: pd.DataFrame) -> Array:
    names = pd.Series(table.index.get_level_values(0))
    return names.ne(names.shift()).to_numpy() & (table.index.nlevels > 1)


def to_csv(table: pd.DataFrame, decimals: int = 6) -> str:
    """With an apostrophe before any text that a spreadsheet would run as a formula.

    A number keeps `decimals` decimals, less one for each power of ten that it reaches.
    """
    safe = _flat(table).rename(columns=lambda name: re.sub(_FORMULA, "'", str(name)))
    for name, numeric in zip(safe, _numeric(safe), strict=True):
        if not numeric:
            safe[name] = safe[name].map(
                {text: re.sub(_FORMULA, "'", str(text)) for text in safe[name].dropna().unique()}
            )
        elif name == "p":
            safe[name] = safe[name].map(lambda p: float(f"{p:.{decimals}g}"))
        elif safe[name].dtype == float:
            unit = 10.0 ** np.floor(np.log10(safe[name].abs().clip(1, 10**decimals) + 1e-9))
            safe[name] = _rounded(safe[name] / unit, decimals) * unit
    return safe.to_csv(index=False, float_format="%.12g", lineterminator="\n")


def to_markdown(table: pd.DataFrame, caption: str) -> str:
    texts = _texts(table, markdown_text)
    rule = ["--:" if numeric else "---" for numeric in _numeric(_flat(table))]
    rows = [texts.columns, rule, *texts.to_numpy()]
    return "".join([f"{markdown_text(caption)}\n\n", *(f"| {' | '.join(row)} |\n" for row in rows)])


def to_latex(table: pd.DataFrame, caption: str) -> str:
    """Needs the booktabs package, and longtable for long tables."""
    texts = _texts(table, lambda text: text.translate(_LATEX), r"\addlinespace ")
    wide = [max(map(len, column), default=0) > 40 for column in texts.to_numpy().T]
    kinds = zip(_numeric(_flat(table)), wide, strict=True)
    # A header of several parts, as in a table of conditions, is stacked to save width.
    stacked = {name: r"\shortstack[l]{" + name.replace(", ", r",\\") + "}" for name in texts if ", " in name}
    texts = texts.rename(columns=stacked)
    is_long = len(texts) > _LONG_TABLE_ROWS
    return texts.style.hide().to_latex(
        column_format="".join("r" if numeric else r"p{0.25\linewidth}" if long else "l" for numeric, long in kinds),
        caption=caption.translate(_LATEX),
        hrules=True,
        environment="longtable" if is_long else "table",
        position_float=None if is_long else "centering",
    )


def to_html(table: pd.DataFrame, caption: str) -> str:
    texts = _texts(table, html.escape)
    sides = ["right" if numeric else "left" for numeric in _numeric(_flat(table))]
    # Notebooks keep no style sheet, so each cell carries its own side.
    aligned = [f'<div style="text-align:{side}">{{}}</div>'.format for side in sides]
    headers = [align(name.replace("_", " ")) for align, name in zip(aligned, texts, strict=True)]
    body = texts.set_axis(headers, axis=1).to_html(index=False, escape=False, border=0, formatters=aligned)
    body = re.sub(r"\n +", "", body)
    return f'<div class="table tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p>{body}</div>'
