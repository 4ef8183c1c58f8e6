"""Tables as CSV, Markdown, LaTeX and HTML. Whatever a cell holds, it stays text."""

import html
import re
from typing import Any

import pandas as pd

from analysis.reporting.markdown import markdown_text

_DECIMALS = {"bic": 1, "delta_bic": 1, "F": 2, "chain_length": 2, "beta": 2, "n": 0}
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
        "\n": " ",
    }
)


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if column == "p" and value < 0.001:
        return "< 0.001"
    decimals = 4 if "rmse" in column.lower() else _DECIMALS.get(column, 3)
    return f"{value:z.{decimals}f}"


def _rows(table: pd.DataFrame) -> list[list[str]]:
    """The header and the rounded cells."""
    header = [str(name) for name in table]
    return [
        header,
        *([_cell(*cell) for cell in zip(header, row, strict=True)] for row in table.itertuples(False)),
    ]


def _numeric(table: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]


def to_csv(table: pd.DataFrame) -> str:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    safe = table.rename(columns=lambda name: re.sub(_FORMULA, "'", str(name)))
    for name, numeric in zip(safe, _numeric(table), strict=True):
        if not numeric:
            safe[name] = safe[name].map(
                {text: re.sub(_FORMULA, "'", str(text)) for text in safe[name].dropna().unique()}
            )
        elif name != "p" and safe[name].dtype == float:
            safe[name] = safe[name].round(10) + 0.0
    return safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def to_markdown(table: pd.DataFrame, caption: str) -> str:
    header, *body = ([markdown_text(cell) for cell in row] for row in _rows(table))
    rule = ["--:" if numeric else "---" for numeric in _numeric(table)]
    return "".join([f"{markdown_text(caption)}\n\n", *(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))])


def to_latex(table: pd.DataFrame, caption: str) -> str:
    """Needs the booktabs package, and longtable for long tables."""
    rows = _rows(table)
    header, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows)
    widths = [max(map(len, column)) for column in zip(*rows[1:], strict=True)] or [0] * table.shape[1]
    kinds = zip(_numeric(table), widths, strict=True)
    columns = "".join("r" if numeric else r"p{0.3\linewidth}" if width > 40 else "l" for numeric, width in kinds)
    title = rf"\caption{{{caption.translate(_LATEX)}}}"
    if len(body) > _LONG_TABLE_ROWS:
        top = [
            rf"\begin{{longtable}}{{{columns}}}",
            title + r" \\",
            r"\toprule",
            header,
            r"\midrule",
            r"\endhead",
        ]
        return "\n".join([*top, *body, r"\bottomrule", r"\end{longtable}", ""])
    top = [
        r"\begin{table}",
        r"\centering",
        title,
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
    ]
    return "\n".join([*top, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def to_html(table: pd.DataFrame, caption: str) -> str:
    sides = [f' style="text-align:{"right" if numeric else "left"}"' for numeric in _numeric(table)]

    def line(tag: str, row: list[str]) -> str:
        cells = (f"<{tag}{side}>{html.escape(cell)}</{tag}>" for side, cell in zip(sides, row, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    header, *body = _rows(table)
    return (
        f'<div class="table tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p>\n<table>\n'
        f"<thead>{line('th', header)}</thead>\n<tbody>{''.join(line('td', row) for row in body)}</tbody></table></div>"
    )
