"""Tables as CSV, Markdown, LaTeX and HTML. Whatever a cell holds, it stays text."""

import html
import re
from collections.abc import Mapping
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import pandas as pd

UNPRINTED = "_group"
"""As the name of an outer row label: it parts the rows into groups, and is not shown."""
_LONG_TABLE_ROWS, _LONG_CELL = 25, 40
_FORMULA = re.compile(r"^(?=\s*[=+\-@])(?![+-]?\d*\.?\d+$)")
_LATEX = str.maketrans(
    {special: "\\" + special for special in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "\n": " "}
    | {"±": r"$\pm$", "−": "$-$", "×": r"$\times$", "Δ": r"$\Delta$", "β": r"$\beta$"}
    | {"⁺": "$^+$", "⁻": "$^-$", "₀": "$_0$", "₁": "$_1$", "₂": "$_2$"}
)


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*\[\]|$~]|(?<!\w)_|_(?!\w))", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def latex_text(text: str) -> str:
    return text.translate(_LATEX)


def html_text(text: str) -> str:
    return html.escape(text).replace("⁺", "<sup>+</sup>").replace("⁻", "<sup>−</sup>")


def _cell(column: str, value: Any, decimals: Mapping[str, int]) -> str:
    """A value as a table shows it. A p value is never 0, and an RMSE has the papers' four decimals."""
    if not isinstance(value, float) or np.isnan(value):
        return "" if pd.isna(value) else str(value)
    if column == "p" and 0 <= value < 0.001:
        return "< 0.001"
    # Rounded twice, so that an exact half such as .6875 goes the same way on every processor.
    return f"{round(value, 9):z.{4 if 'rmse' in column.lower() else decimals.get(column, 3)}f}"


def with_row_labels(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its row labels as its first columns, unless they only number the rows."""
    if table.index.names == [None] and set(table.index) == set(range(len(table))):
        return table
    names = ["" if name is None else name for name in table.index.names]
    return table.reset_index(names=names, col_level=table.columns.nlevels - 1, allow_duplicates=True)


def to_csv(table: pd.DataFrame, decimals: int = 6) -> str:
    """With an apostrophe before any text that a spreadsheet would run as a formula.

    A number keeps `decimals` decimals, less one for each power of ten that it reaches.
    """
    safe = with_row_labels(table).rename(columns=lambda name: _FORMULA.sub("'", str(name)))
    for position, (name, column) in enumerate(safe.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(position, column.map({x: _FORMULA.sub("'", str(x)) for x in column.dropna().unique()}))
        elif name == "p":
            safe.isetitem(position, column.map(lambda p: float(f"{p:.{decimals}g}")))
        elif column.dtype == float:
            unit = 10.0 ** np.floor(np.log10(np.abs(column.to_numpy()).clip(1, 10**decimals) + 1e-9))
            safe.isetitem(position, np.round(column.to_numpy() / unit, decimals) * unit + 0.0)  # and no -0
    return safe.to_csv(index=False, float_format="%.12g", lineterminator="\n")


class Layout:
    """A DataFrame as it is printed. A MultiIndex of columns gives spanning headers, and one of rows gives groups."""

    def __init__(self, table: pd.DataFrame, decimals: Mapping[str, int] | None = None) -> None:
        """`decimals` names the columns that do not have three."""
        is_named = table.index.names[0] != UNPRINTED
        flat = with_row_labels(table if is_named else table.droplevel(0))
        columns = [[_cell(str(name), value, decimals or {}) for value in values] for name, values in flat.items()]
        self.rows = [list(row) for row in zip(*columns, strict=True)]
        self.widths = [max(map(len, column), default=0) for column in columns]

        self.header: list[list[tuple[str, int, int]]] = []
        """For each of its lines, each heading's text, first column and number of columns."""
        paths = [name if isinstance(name, tuple) else (name,) for name in flat]
        for level in range(1, flat.columns.nlevels):
            runs = [(path[-1], len(list(run))) for path, run in groupby(path[:level] for path in paths)]
            firsts = accumulate((span for _, span in runs), initial=0)
            self.header.append([(str(text), first, span) for (text, span), first in zip(runs, firsts, strict=False)])
        self.header.append([(str(path[-1]), column, 1) for column, path in enumerate(paths)])

        self.sides = []
        for path, (_, values) in zip(paths, flat.items(), strict=True):
            is_numeric = pd.api.types.is_numeric_dtype(values)
            self.sides.append("right" if is_numeric else "center" if any(path[:-1]) else "left")

        groups = table.index.get_level_values(0) if table.index.nlevels > 1 else []
        self.group_starts = [row for row in range(1, len(groups)) if groups[row] != groups[row - 1]]
        if is_named:
            for row in set(range(1, len(groups))) - set(self.group_starts):
                self.rows[row][0] = ""  # a group is named once

    def markdown(self, caption: str) -> str:
        """Markdown has one line of header and no spans, so each heading stands over the first of its columns."""
        header = [[cell for text, _, span in line for cell in [text] + [""] * (span - 1)] for line in self.header]
        lines = [[markdown_text(cell) for cell in row] for row in header + self.rows]
        lines.insert(1, [{"left": "---", "center": ":-:", "right": "--:"}[side] for side in self.sides])
        return f"{markdown_text(caption)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def html(self, caption: str) -> str:
        """Notebooks keep no style sheet, so each cell carries its own alignment and rule."""
        head = body = ""
        for line in self.header:
            head += "<tr>"
            for text, first, span in line:
                is_last = line is self.header[-1]
                rule = ";border-bottom:1px solid" if text or is_last else ""
                style = f"text-align:{self.sides[first] if is_last else 'center'}{rule}"
                head += f'<th colspan="{span}" style="{style}">{html_text(text)}</th>'
            head += "</tr>"
        for row in self.rows:
            cells = zip(self.sides, map(html_text, row), strict=True)
            body += "<tr>" + "".join(f'<td style="text-align:{side}">{text}</td>' for side, text in cells) + "</tr>"
        return (
            f'<div class="table tex2jax_ignore mathjax_ignore"><p>{html_text(caption)}</p><table style="border-top:'
            f'2px solid;border-bottom:2px solid"><thead>{head}</thead><tbody>{body}</tbody></table></div>'
        )

    def latex(self, caption: str, numbered: bool = True) -> str:
        """For the packages booktabs and longtable. If not `numbered`, it is for a notebook's export."""
        lines = [r"\toprule"]
        for line in self.header[:-1]:
            lines.append(" & ".join(rf"\multicolumn{{{n}}}{{c}}{{{latex_text(text)}}}" for text, _, n in line) + r" \\")
            lines.append("".join(rf"\cmidrule(lr){{{first + 1}-{first + n}}}" for text, first, n in line if text))
        lines += [" & ".join(latex_text(text) for text, _, _ in self.header[-1]) + r" \\", r"\midrule"]
        is_long = len(self.rows) > _LONG_TABLE_ROWS
        lines += [r"\endhead"] if is_long else []
        for number, row in enumerate(self.rows):
            lines += [r"\addlinespace"] if number in self.group_starts else []
            lines.append(" & ".join(map(latex_text, row)) + r" \\")
        body = "\n".join([*lines, r"\bottomrule"])
        wide = [width > _LONG_CELL for width in self.widths]
        sides = "".join(
            r"p{0.25\linewidth}" if wraps else side[0] for wraps, side in zip(wide, self.sides, strict=True)
        )
        words = latex_text(caption)
        if is_long:
            heading = rf"\caption{'' if numbered else '*'}{{{words}}} \\"
            return f"\\begin{{longtable}}{{{sides}}}\n{heading}\n{body}\n\\end{{longtable}}\n"
        tabular = f"\\begin{{tabular}}{{{sides}}}\n{body}\n\\end{{tabular}}"
        if not numbered:  # nbconvert loads adjustbox
            return (
                f"\\parbox{{\\linewidth}}{{{words}\\par\\smallskip\\adjustbox{{max width=\\linewidth}}{{{tabular}}}}}\n"
            )
        return f"\\begin{{table}}\n\\centering\n\\caption{{{words}}}\\smallskip\n{tabular}\n\\end{{table}}\n"
