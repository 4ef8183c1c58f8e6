"""One self-contained report.html that names no participant, with its figures and tables beside it."""

import html
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import jinja2
import pandas as pd

from analysis.writing import check_free, place
from workbench.fitting.parameters import unusual_settings
from workbench.fitting.results import Results
from workbench.locations import REPORT, link_to, new_results_folder
from workbench.progress import progress
from workbench.report import fit_plots, verdict_plots, views
from workbench.report.contents import FIGURES, TABLES, check_report_folder
from workbench.report.methods import methods
from workbench.report.outputs import Collection, Shown
from workbench.report.summary import paragraphs

MAX_DRAWN_CONDITIONS = 8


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


def _flag_counts(results: Results) -> pd.DataFrame:
    fits = results.participant_fits
    flagged = fits.assign(at_bound=fits["at_bound"].ne(""), unidentified=fits["unidentified"].ne(""))
    groups = flagged.groupby([name for name in ("condition", "model") if name in fits], sort=False)
    return groups.agg(
        participants=("rmse", "size"),
        mean_rmse=("rmse", "mean"),
        median_rmse=("rmse", "median"),
        at_bound=("at_bound", "sum"),
        unidentified=("unidentified", "sum"),
    )


def _tables(results: Results, out: Collection) -> list[Shown]:
    data, receipt = results.data, results.data.receipt
    tables = {"receipt": (receipt.table(with_names=True), receipt.table())}
    if receipt.left_out:
        left_out = pd.DataFrame(receipt.left_out.items(), columns=["participant", "reason"])
        tables["left_out"] = left_out, left_out
    tables |= {name: (table, views.narrow(name, results)) for name, table in results.tables().items() if len(table)}
    if data.has_participants:
        tables["participant_summary"] = (_flag_counts(results),) * 2
    else:
        tables["participant_fits"] = (pd.DataFrame(columns=["participant", "model", "rmse", "bic"]),) * 2
    return [out.table(name, table, TABLES[name], data.source, shown=shown) for name, (table, shown) in tables.items()]


def _condition_pages(results: Results, out: Collection, suffix: str, is_drawn: bool) -> dict[str, Shown]:
    """One condition's figures, and its means by the design's factors."""
    plots = {
        "best_model": verdict_plots.best_model,
        "models_against_means": fit_plots.against_people,
        "item_means": fit_plots.item_bars,
        **({"effect_sizes": fit_plots.effect_sizes} if len(results.effects) else {}),
        **({"individual_fits": fit_plots.individual_fits} if len(results.participant_fits) else {}),
    }
    data, start = results.data, f"{fit_plots.heading(results)}. " if suffix else ""
    shown = {
        name: out.figure(name + suffix, plot(results), start + FIGURES[name])
        for name, plot in plots.items()
        if is_drawn
    }
    if len(cells := data.study.task.cross_table(data.rated_means)):
        shown["ratings"] = out.table("ratings" + suffix, cells, start + TABLES["ratings"], data.source)
    return shown


def write_report(results: Results, output: str | PathLike[str] = "", decimals: int = 8) -> Report:
    """Write report.html, figures and tables to `output`, or to a new folder under results/.

    Nothing is overwritten: a folder that already holds one of the files is refused.
    """
    check_report_folder(output)
    out = Collection(unusual_settings(results.data.study, results.labels), decimals)
    shown = {table.name: table for table in _tables(results, out)}
    if len(results.conditions) > 1:
        shown["conditions"] = out.figure(
            "conditions", verdict_plots.conditions_overlaid(results), FIGURES["conditions"]
        )
    is_drawn, parts = len(results.parts) <= MAX_DRAWN_CONDITIONS, []
    with progress("Drawing", len(results.parts)) as bar:
        for number, part in enumerate(results.parts.values(), start=1):
            parts.append(_condition_pages(part, out, f"_{number}" if results.conditions else "", is_drawn))
            bar.update()
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = pages.get_template("report.html.jinja").render(
        results=results,
        shown=shown,
        parts=parts,
        is_drawn=is_drawn,
        paragraphs=paragraphs(results),
        methods=methods(results),
    )
    files = out.files | {REPORT: (page + "\n").encode()}
    folder = Path(output) if output else new_results_folder("fit")
    check_free(folder, files)
    place({folder / name: content for name, content in files.items()})
    return Report(folder, shown | {entry.name: entry for part in parts for entry in part.values()})
