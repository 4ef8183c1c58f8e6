"""Saving figures and tables, each with a label that says what data and settings made it."""

import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from analysis.output.diagrams import table_figure
from analysis.output.folders import CAPTIONS, Folder, as_json, link_to, new_results_folder, output_folder
from analysis.output.plotting import MODEL_ONLY, WIDTH, Plot, data_label, readable
from analysis.output.tables import Layout, html_text, latex_text, to_csv, with_row_labels

_MAX_SHOWN_ROWS = 500


@dataclass
class Table:
    """One of a paper's tables: its `numbers` for the CSV file, and its `printed` form."""

    name: str
    number: str
    caption: str
    numbers: pd.DataFrame
    printed: pd.DataFrame
    source: str
    settings: str = ""


@dataclass
class Shown:
    """A figure or table: its files, and how a notebook displays it. Exports to PDF take the PNG and the LaTeX."""

    caption: str
    files: dict[str, bytes] = field(repr=False)
    png: bytes = field(default=b"", repr=False)
    table: str = field(default="", repr=False)
    latex: str = field(default="", repr=False)
    width: int = 800

    def _ipython_display_(self) -> None:
        from IPython.display import display  # here, because only a notebook needs it

        if self.png:
            sizes = {"image/png": {"width": self.width, "alt": self.caption}}
            display({"image/png": self.png}, metadata=sizes, raw=True)
        page = self.table or f'<p class="tex2jax_ignore mathjax_ignore">{html_text(self.caption)}</p>'
        latex = f"\n\n{self.latex or latex_text(self.caption)}\n\n"
        display({"text/html": page, "text/latex": latex, "text/plain": self.caption}, raw=True)


class Text(str):
    """Prose with computed numbers, which a notebook shows as Markdown: `Text(f"Pr(H) is **{p_h:.2f}**.")`."""

    def _repr_markdown_(self) -> str:
        return str(self)


def labelled_csv(table: pd.DataFrame, source: str, settings: str, decimals: int) -> bytes:
    """A table whose last columns say what data, and what unusual settings, made it."""
    labelled = with_row_labels(table).copy()
    for name, text in ({"source": source, "settings": settings} if settings else {"source": source}).items():
        while name in labelled:  # the table's own column stays
            name = f"data_{name}"
        labelled[name] = text
    return to_csv(labelled, decimals).encode()


def drawn(name: str, plot: Plot, caption: str, decimals: int, pdf: bool = True) -> Shown:
    """A figure as NAME.png, with its numbers as NAME.csv. With `pdf` it is for print: sharper, and also NAME.pdf."""
    contents = plot.files("png", "pdf") if pdf else plot.files("png", dpi=150)
    files = dict(zip([f"{name}.png", f"{name}.pdf"], contents, strict=False))
    if plot.numbers is not None:
        files[f"{name}.csv"] = labelled_csv(plot.numbers, plot.source, plot.settings, decimals)
    width = round(800 * plot.figure.get_figwidth() / WIDTH)
    return Shown(f"{caption} {plot.label}", files, png=contents[0], width=width)


class Outputs:
    """A folder of figures and tables. It replaces what an earlier run saved there, and nothing else.

    Parameters
    ----------
    name, folder
        Where to save: in `folder` if it is given, and otherwise in a new folder results/NAME.
    decimals
        How many decimals the CSV files keep. Further digits differ between processors.

    Examples
    --------
    >>> from tempfile import mkdtemp
    >>> out = Outputs("example", mkdtemp())
    >>> out.table("answers", pd.DataFrame({"p_h": [0.59]}), "An estimate.").caption
    'An estimate. Data: model values only, no people.'
    >>> from analysis import meder
    >>> list(out.save(meder.figure1()).files)
    ['meder_figure1.png', 'meder_figure1.pdf']
    """

    def __init__(self, name: str, folder: str | os.PathLike[str] = "", decimals: int = 6) -> None:
        self._name = name
        self._decimals = decimals
        if chosen := output_folder(folder):
            Folder(chosen).check([CAPTIONS])
            self.folder = chosen

    @cached_property
    def folder(self) -> Path:
        """Made only when there is something to save, so that a failed run leaves no empty folder."""
        folder = new_results_folder(self._name)
        print(f"Figures and tables go to {link_to(folder)}")
        return folder

    def save(self, item: Plot | Table) -> Shown:
        """Save a paper's figure or table, which knows its name and caption, and return it for display."""
        if isinstance(item, Plot):
            return self.figure(item.name, item, item.caption, item.title)
        layout = Layout(item.printed)
        heading = f"{item.number}. {item.caption}"
        picture = Plot(table_figure(layout, heading), item.numbers, item.source, item.settings)
        shown = drawn(item.name, picture, heading, self._decimals)
        shown.files[f"{item.name}.md"] = layout.markdown(shown.caption).encode()
        shown.files[f"{item.name}.tex"] = layout.latex(f"{item.caption} {picture.label}").encode()  # LaTeX numbers it
        as_text = Shown(
            shown.caption, shown.files, table=layout.html(shown.caption), latex=layout.latex(shown.caption, False)
        )
        return self._save(item.name, "table", heading.rstrip("."), as_text)

    def figure(self, name: str, plot: Plot, caption: str, title: str = "") -> Shown:
        """Save a `Plot` as NAME.png, NAME.pdf and NAME.csv, and return it for display. `title` is for the gallery."""
        return self._save(name, "figure", title, drawn(name, plot, caption, self._decimals))

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        caption: str,
        source: str = MODEL_ONLY,
        title: str = "",
        *,
        settings: str = "",
        shown: pd.DataFrame | None = None,
        typeset: bool = False,
    ) -> Shown:
        """Save a DataFrame as NAME.csv, and return it for display.

        `source` says what kind of data it holds, and `settings` which parameters were unusual. `shown` is a
        narrower form to display in its place. With `typeset`, NAME.md and NAME.tex are saved too.
        """
        caption = f"{caption} {data_label(source, settings)}"
        shown = table if shown is None else shown
        files = {f"{name}.csv": labelled_csv(table, source, settings, self._decimals)}
        layout = Layout(shown.head(_MAX_SHOWN_ROWS))
        if typeset:
            files[f"{name}.md"] = Layout(shown).markdown(caption).encode()
            files[f"{name}.tex"] = Layout(shown).latex(caption).encode()
        more = f" The first {_MAX_SHOWN_ROWS} rows; all are in {name}.csv." if len(shown) > _MAX_SHOWN_ROWS else ""
        as_text = Shown(caption, files, table=layout.html(caption + more), latex=layout.latex(caption + more, False))
        return self._save(name, "table", title, as_text)

    def _save(self, name: str, kind: str, title: str, shown: Shown) -> Shown:
        folder, index = Folder(self.folder), self.folder / CAPTIONS
        folder.check([CAPTIONS, *shown.files])
        captions = json.loads(index.read_bytes()) if index.exists() else {}
        captions[name] = {"kind": kind, "title": title or readable(name).capitalize(), "caption": shown.caption}
        folder.write(name, shown.files)
        folder.write(CAPTIONS, {CAPTIONS: as_json(captions)})
        return shown
