"""The one way that figures and tables are saved."""

import base64
import html
import io
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.writing import RecordedFolder, place
from workbench.locations import CAPTIONS, link_to, new_results_folder
from workbench.report import tables
from workbench.report.style import MODEL_ONLY, Plot, readable, styled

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
        # JupyterLab gives a plain image output neither a caption nor alternative text.
        caption, image = html.escape(self.caption), base64.b64encode(self.png).decode()
        picture = f'<img alt="{caption}" width="800" src="data:image/png;base64,{image}">'
        return f'<figure class="tex2jax_ignore mathjax_ignore">{picture}<figcaption>{caption}</figcaption></figure>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/html": self.__html__(), "text/plain": self.caption}


class Text(str):
    """Prose with computed numbers, which a notebook shows as Markdown."""

    def _repr_markdown_(self) -> str:
        return str(self)


class Collection:
    """Figures and tables as files in memory.

    `settings` says how the parameters that made them depart from the usual ones, and `decimals` is what CSV
    files keep: further digits differ between processors.
    """

    def __init__(self, settings: str = "", decimals: int = 6) -> None:
        self.settings, self.decimals = settings, decimals
        self.files: dict[str, bytes] = {}
        self.captions: dict[str, dict[str, str]] = {}

    def _keep(self, name: str, entry: dict[str, str], files: dict[str, bytes]) -> None:
        self.captions[name] = entry
        self.files |= files | {CAPTIONS: (json.dumps(self.captions, indent=1) + "\n").encode()}

    def _caption(self, caption: str, source: str) -> str:
        return f"{caption} Data: {source}." + (f" Settings: {self.settings}." if self.settings else "")

    def _csv(self, table: pd.DataFrame, source: str) -> bytes:
        stated = {"source": source} | ({"settings": self.settings} if self.settings else {})
        return tables.to_csv(table.assign(**stated), self.decimals).encode()

    @styled
    def figure(self, name: str, plot: Plot, caption: str, title: str = "") -> Shown:
        """Save NAME.png, NAME.pdf and, if it plots numbers, NAME.csv."""
        figure, png, pdf = plot.sign(self.settings), io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=200, metadata={"Software": None})
        figure.set_layout_engine("none")  # the layout is solved; solving it again would draw twice
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": None, "Producer": None})
        files = {f"{name}.png": png.getvalue(), f"{name}.pdf": pdf.getvalue()}
        if plot.numbers is not None:
            files[f"{name}.csv"] = self._csv(plot.numbers, plot.source)
        caption = self._caption(caption, plot.source)
        self._keep(name, {"kind": "figure", "title": title or readable(name).capitalize(), "caption": caption}, files)
        return Shown(name, caption, png=png.getvalue())

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        caption: str,
        source: str = MODEL_ONLY,
        title: str = "",
        shown: pd.DataFrame | None = None,
    ) -> Shown:
        """Save NAME.csv and, unless it is too long to typeset, NAME.md and NAME.tex, as `shown` if that is narrower."""
        caption, shown = self._caption(caption, source), table if shown is None else shown
        files, kind = {f"{name}.csv": self._csv(table, source)}, "table"
        if len(shown) > MAX_TYPESET_ROWS:
            kind, page = "long table", f"<p>{html.escape(caption)} Its {len(table):,} rows are in {name}.csv.</p>"
        else:
            shown = shown.loc[:, (shown.notna() & shown.ne("")).any()] if len(shown) else shown
            files[f"{name}.md"] = tables.to_markdown(shown, caption).encode()
            files[f"{name}.tex"] = tables.to_latex(shown, caption).encode()
            page = tables.to_html(shown, caption)
        self._keep(name, {"kind": kind, "title": title or readable(name).capitalize(), "caption": caption}, files)
        return Shown(name, caption, table=page)


class Outputs(Collection):
    """A folder of figures and tables: `folder` if given, and otherwise a new results/NAME.

    It replaces what an earlier run saved there, and refuses to replace anything else.
    """

    def __init__(self, name: str, folder: str | PathLike[str] = "", settings: str = "", decimals: int = 6) -> None:
        super().__init__(settings, decimals)
        self.folder = Path(folder) if folder else new_results_folder(name)
        RecordedFolder(self.folder).check([CAPTIONS])
        if (self.folder / CAPTIONS).exists():
            self.captions = json.loads((self.folder / CAPTIONS).read_bytes())
        if not folder:
            print(f"Figures and tables go to {link_to(self.folder)}")

    def _keep(self, name: str, entry: dict[str, str], files: dict[str, bytes]) -> None:
        super()._keep(name, entry, files)
        place(RecordedFolder(self.folder).changes({name: files, CAPTIONS: {CAPTIONS: self.files[CAPTIONS]}}))
