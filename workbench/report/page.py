"""One self-contained report.html that names no participant, with its figures and tables beside it."""

import base64
import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import jinja2
import pandas as pd

from analysis.errors import InputError
from analysis.output.folders import RECORD, link_to, new_results_folder, output_folder, top_folder
from analysis.output.outputs import Shown, drawn, labelled_csv
from analysis.output.plotting import Plot, data_label
from analysis.output.tables import Layout
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.results import Results
from workbench.folders import BatchFolder
from workbench.paths import checked_path
from workbench.placing import place
from workbench.progress import progress
from workbench.report import figures, tables
from workbench.report.methods import methods
from workbench.report.sentences import opening
from workbench.report.typesetting import laid_out

REPORT, IGNORE = "report.html", ".gitignore"
_MOST_ROWS = 300


@dataclass
class Report:
    """A written report: its folder, and its figures and tables by name."""

    folder: Path
    shown: dict[str, Shown]

    @property
    def figures(self) -> list[Shown]:
        return [shown for shown in self.shown.values() if shown.png]

    def __repr__(self) -> str:
        return f"Report({link_to(self.folder / REPORT)!r})"

    def _repr_html_(self) -> str:
        address = html.escape(link_to(self.folder / REPORT))
        return f'Open the report: <a href="{address}" target="_blank">{address}</a>'


def _receipt(results: Results, with_names: bool) -> pd.DataFrame:
    """What was read, and then what was fitted, where that is less or is split into conditions."""
    data, rows = results.data, []
    read = data.receipt.lines["Answers used" if data.has_participants else "Means used"]
    if len(data.trials) != read:
        rows.append(["Of those, fitted", f"{len(data.trials):,}"])
    if data.has_participants and (results.conditions or rows):
        for name, part in results.parts.items():
            rows.append([f"Participants fitted{' in ' + name if name else ''}", f"{len(part.data.ratings):,}"])
    return pd.DataFrame([*data.receipt.table(with_names).to_numpy(), *rows], columns=["entry", "value"])


def _as_text(caption: str, files: dict[str, bytes], pieces: list[tuple[Layout, str]]) -> Shown:
    """A table that is shown in pieces, each under its own heading."""
    page = "".join(layout.html(heading) for layout, heading in pieces)
    latex = "\n".join(layout.latex(heading, False) for layout, heading in pieces)
    return Shown(caption, files, table=page, latex=latex)


def _in_page(shown: Shown) -> str:
    """A table, or a figure with its picture inside."""
    if not shown.png:
        return shown.table
    caption = html.escape(shown.caption)
    source = "data:image/png;base64," + base64.b64encode(shown.png).decode()
    picture = f'<img alt="{caption}" width="{shown.width}" src="{source}">'
    return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"


def _tables(results: Results, decimals: int) -> dict[str, Shown]:
    data, settings = results.data, unusual_settings(results.data.study, results.labels)
    ratings = data.rated_means[["condition", *data.items, "mean", "sem", "n"]]
    every = {
        "receipt": _receipt(results, with_names=True),
        "left_out": pd.DataFrame(data.receipt.left_out.items(), columns=["participant", "reason"]),
        "ratings": ratings if results.conditions else ratings.drop(columns="condition"),
        **results.tables(),
    }
    shown = {}
    for name, table in every.items():
        if table.empty:
            continue
        caption, pieces = tables.CAPTIONS[name], list[tuple[Layout, str]]()
        if name not in tables.CSV_ONLY:
            public = _receipt(results, with_names=False) if name == "receipt" else table.head(_MOST_ROWS)
            caption += f" The first {_MOST_ROWS} rows; all are in {name}.csv." if len(table) > _MOST_ROWS else ""
            # A column for the condition would push the main ones off a phone's screen.
            is_split = "condition" in public and name != "parameters"
            groups = public.groupby("condition", sort=False, observed=True) if is_split else [("", public)]
            for condition, rows in groups:
                heading = f"Condition: {condition}." if condition else ""
                if name == "comparison":
                    heading += f" Gaps are in {tables.gap_unit(results.parts.get(str(condition), results))}."
                heading = heading if pieces else f"{caption} {data_label(data.source, settings)} {heading}"
                pieces.append((laid_out(tables.narrow(name, rows, results).reset_index(drop=True)), heading.strip()))
        csv = labelled_csv(table, data.source, settings, decimals)
        shown[name] = _as_text(caption, {f"{name}.csv": csv}, pieces)
    if len(results.conditions) > 1:
        caption = f"{tables.VERDICTS_CAPTION} {data_label(data.source, settings)}"
        shown["verdicts"] = _as_text(caption, {}, [(laid_out(tables.verdicts(results)), caption)])
    return shown


def _figures(results: Results, decimals: int, pdf: bool) -> dict[str, Shown]:
    wanted: list[Callable[[Results], Plot | None]] = [figures.gaps]
    if len(results.conditions) > 1:
        wanted.append(figures.conditions)
    else:
        results = next(iter(results.parts.values()))
        wanted += [figures.item_means, figures.models_against_means]
        if len(results.effects):
            wanted.append(figures.effect_sizes)
        if len(results.population) and results.population["sd"].count():
            wanted.append(figures.individual_fits)
    shown = {}
    for draw in progress("Drawing", wanted):
        name = draw.__name__
        if plot := draw(results):
            shown[name] = drawn(name, plot, figures.CAPTIONS[name], decimals, pdf)
    if len(results.conditions) > figures.GAP_PANELS:
        shown["gaps_2"] = drawn("gaps_2", figures.gaps(results, figures.GAP_PANELS), "More conditions.", decimals, pdf)
    return shown


def _ignore_list(file: Path, names: Iterable[str]) -> bytes:
    """A .gitignore for these files, since the tables hold ids. One that is already there keeps its own lines."""
    start = file.read_bytes() if file.exists() else f"/{IGNORE}".encode()
    lines = [f"/{name}".encode() for name in names]
    return b"\n".join([start.rstrip(b"\n"), *(line for line in lines if line not in start.splitlines()), b""])


def write_report(
    results: Results,
    output: str | PathLike[str] | None = "",
    decimals: int = 8,
    pdf: bool = False,
    replace: bool = False,
) -> Report:
    """Write report.html, its figures, and a CSV file for each table. By default nothing is overwritten.

    Parameters
    ----------
    results
        What `fit` returned.
    output
        The folder. By default, a new one under results/.
    decimals
        How many decimals the CSV files keep.
    pdf
        True saves each figure as PDF too, for a manuscript.
    replace
        True replaces a report that was written there with `replace`, unless someone has changed its files.

    Returns
    -------
    The report, with its `folder`, and its figures and tables by name in `shown`.

    Examples
    --------
    >>> from tempfile import mkdtemp
    >>> from analysis import DATA, fit
    >>> report = write_report(fit(DATA / "meder_2009.toml"), mkdtemp())
    >>> (report.folder / "report.html").exists()
    True
    """
    if not isinstance(results, Results):
        raise InputError("There are no results to report. Give what fit() returned.")
    shown = _tables(results, decimals) | _figures(results, decimals, pdf)
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = pages.get_template("report.html.jinja").render(
        results=results,
        shown={name: _in_page(each) for name, each in shown.items()},
        opening=opening(results),
        methods=methods(results),
    )
    files = {name: content for entry in shown.values() for name, content in entry.files.items()}
    files[REPORT] = (page + "\n").encode()
    folder = BatchFolder(checked_path("output", output) if output else new_results_folder("fit"))
    with folder.locked():
        folder.check(files, may_replace=replace)
        changes = folder.changes({REPORT: files}) if replace else {folder.path / name: files[name] for name in files}
        place(changes | {folder.path / IGNORE: _ignore_list(folder.path / IGNORE, [*files, RECORD])})
    return Report(folder.path, shown)


def check_report_folder(output: Path | None, replace: bool = False) -> None:
    """Refuse, before any fitting, a folder that cannot be written or that already holds a report's files."""
    names = [REPORT, *(f"{name}.csv" for name in tables.CAPTIONS)] if output else []
    if output and not replace and (output / REPORT).exists():
        raise InputError(
            f"{output / REPORT} already exists. A report will not be overwritten, so each needs a folder of its own. "
            "Choose another, or name none to get a new one under results/."
        )
    BatchFolder(output or top_folder() / "results").check(names, may_replace=replace)


def report_folder(output_dir: str) -> Path | None:
    """The folder that a notebook's `output_dir` names, after a check that a report can go there. None if it is "".

    Examples
    --------
    >>> report_folder("") is None
    True
    """
    folder = output_folder(output_dir)
    check_report_folder(folder, replace=True)
    return folder
