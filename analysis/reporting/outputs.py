"""The one way that figures and tables are saved."""

import base64
import html
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.locations import CAPTIONS, new_results_folder
from analysis.reporting import tables
from analysis.reporting.style import MODEL_ONLY, Plot, styled

MAX_TYPESET_ROWS = 2_000


@dataclass
class Shown:
    """A saved figure or table, as a notebook or a report displays it."""

    name: str
    caption: str
    png: bytes = b""
    table: str = ""

    def __html__(self) -> str:
        if not self.png:
            return self.table
        caption, image = html.escape(self.caption), base64.b64encode(self.png).decode()
        picture = f'<img alt="{caption}" src="data:image/png;base64,{image}">'
        return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        if self.png:
            return {"image/png": base64.b64encode(self.png).decode(), "text/plain": self.caption}, {
                "image/png": {"width": 800}
            }
        return {"text/html": self.table, "text/plain": self.caption}, {}


class Text(str):
    """Prose with computed numbers, which a notebook shows as Markdown."""

    def _repr_markdown_(self) -> str:
        return str(self)


class Outputs:
    """A folder of figures and tables: `folder` if given, and otherwise a new results/NAME."""

    def __init__(self, name: str, folder: str | PathLike[str] = "") -> None:
        self.folder = Path(folder) if folder else new_results_folder(name)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._captions: dict[str, dict[str, str]] = {}
        if not folder:
            print(f"Figures and tables go to {self.folder}")

    def _write(self, file: str, text: str) -> None:
        (self.folder / file).write_text(text, encoding="utf-8", newline="\n")

    def _record(self, name: str, kind: str, caption: str, source: str) -> str:
        caption = f"{caption} Data: {source}."
        self._captions[name] = {"kind": kind, "caption": caption}
        self._write(CAPTIONS, json.dumps(self._captions, indent=1) + "\n")
        return caption

    @styled
    def figure(self, name: str, plot: Plot, caption: str) -> Shown:
        """Save NAME.png, NAME.pdf and, if it plots numbers, NAME.csv."""
        png = self.folder / f"{name}.png"
        plot.figure.savefig(png, dpi=200, metadata={"Software": None})
        plot.figure.set_layout_engine("none")  # the layout is solved; solving it again would draw twice
        plot.figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None, "Creator": None, "Producer": None})
        if plot.numbers is not None:
            self._write(f"{name}.csv", tables.to_csv(plot.numbers.assign(source=plot.source)))
        return Shown(name, self._record(name, "figure", caption, plot.source), png=png.read_bytes())

    def table(self, name: str, table: pd.DataFrame, caption: str, source: str = MODEL_ONLY) -> Shown:
        """Save NAME.csv and, unless it is too long to typeset, NAME.md and NAME.tex."""
        table = table.reset_index() if any(table.index.names) else table
        caption = self._record(name, "table" if len(table) <= MAX_TYPESET_ROWS else "long table", caption, source)
        self._write(f"{name}.csv", tables.to_csv(table.assign(source=source)))
        if len(table) > MAX_TYPESET_ROWS:
            return Shown(
                name,
                caption,
                table=f"<p>{html.escape(caption)} Its {len(table):,} rows are in {name}.csv.</p>",
            )
        table = table.loc[:, (table.notna() & table.ne("")).any()] if len(table) else table
        self._write(f"{name}.md", tables.to_markdown(table, caption))
        self._write(f"{name}.tex", tables.to_latex(table, caption))
        return Shown(name, caption, table=tables.to_html(table, caption))
