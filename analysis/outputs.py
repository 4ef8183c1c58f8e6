"""Saving figures and tables, each with a label that says what data and settings made it."""

import base64
import html
import io
import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.layout_engine import ConstrainedLayoutEngine

from analysis import typesetting
from analysis.placing import place
from analysis.plotting import MODEL_ONLY, WIDTH, Plot, data_label, readable, styled
from analysis.writing import CAPTIONS, Folder, link_to, new_results_folder, output_folder

_MAX_SHOWN_ROWS = 500


@dataclass
class Shown:
    """A figure or table: its files, and how a notebook or a report displays it."""

    caption: str
    files: dict[str, bytes] = field(repr=False)
    png: bytes = field(default=b"", repr=False)
    table: str = field(default="", repr=False)
    width: int = 800

    def __html__(self) -> str:
        if not self.png:
            return self.table
        # JupyterLab gives a plain image output neither a caption nor alternative text.
        caption, image = html.escape(self.caption), base64.b64encode(self.png).decode()
        picture = f'<img alt="{caption}" width="{self.width}" src="data:image/png;base64,{image}">'
        return f'<figure class="tex2jax_ignore mathjax_ignore">{picture}<figcaption>{caption}</figcaption></figure>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/html": self.__html__(), "text/plain": self.caption}


class Text(str):
    """Prose with computed numbers, which a notebook shows as Markdown: `Text(f"Pr(H) is **{p_h:.2f}**.")`."""

    def _repr_markdown_(self) -> str:
        return str(self)


def labelled_csv(table: pd.DataFrame, source: str, settings: str, decimals: int) -> bytes:
    """A table whose last columns say what data, and what unusual settings, made it."""
    labels = {"source": source, "settings": settings} if settings else {"source": source}
    return typesetting.to_csv(table.assign(**labels), decimals).encode()


@styled
def drawn(name: str, plot: Plot, caption: str, decimals: int, pdf: bool = True) -> Shown:
    """A figure as NAME.png, with its numbers as NAME.csv. With `pdf` it is for print: sharper, and also NAME.pdf."""
    figure, files = plot.signed(), {}
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)  # or each file would be drawn twice
    # Without dates and versions, the same figure gives the same file.
    formats = {"png": {"Software": None}, "pdf": {"CreationDate": None, "Creator": None, "Producer": None}}
    for suffix in formats if pdf else ["png"]:
        figure.savefig(content := io.BytesIO(), format=suffix, dpi=200 if pdf else 150, metadata=formats[suffix])
        files[f"{name}.{suffix}"] = content.getvalue()
    if plot.numbers is not None:
        files[f"{name}.csv"] = labelled_csv(plot.numbers, plot.source, plot.settings, decimals)
    width = round(800 * figure.get_figwidth() / WIDTH)
    return Shown(f"{caption} {plot.label}", files, png=files[f"{name}.png"], width=width)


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
    >>> list(out.figure("graphs", meder.figure1(), "Three structures.").files)
    ['graphs.png', 'graphs.pdf']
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
        if typeset:
            files[f"{name}.md"] = typesetting.to_markdown(shown, caption).encode()
            files[f"{name}.tex"] = typesetting.to_latex(shown, caption).encode()
        more = f" The first {_MAX_SHOWN_ROWS} rows; all are in {name}.csv." if len(shown) > _MAX_SHOWN_ROWS else ""
        page = typesetting.to_html(shown.head(_MAX_SHOWN_ROWS), caption + more)
        return self._save(name, "table", title, Shown(caption, files, table=page))

    def _save(self, name: str, kind: str, title: str, shown: Shown) -> Shown:
        folder, index = Folder(self.folder), self.folder / CAPTIONS
        with folder.locked():
            folder.check([CAPTIONS])
            captions = json.loads(index.read_bytes()) if index.exists() else {}
            captions[name] = {"kind": kind, "title": title or readable(name).capitalize(), "caption": shown.caption}
            listing = (json.dumps(captions, indent=1) + "\n").encode()
            place(folder.changes({name: shown.files, CAPTIONS: {CAPTIONS: listing}}))
        return shown
