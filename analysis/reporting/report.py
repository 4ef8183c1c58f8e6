"""One self-contained report.html, with its figures and tables beside it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2
import pandas as pd

from analysis.fitting.anova import is_factorial
from analysis.fitting.results import Results
from analysis.locations import REPORT, check_no_report, new_results_folder, place
from analysis.reporting import fit_plots, meder
from analysis.reporting.methods import headline, methods
from analysis.reporting.outputs import Outputs, Shown

_CAPTIONS = {
    "group_fits": "Fits to the item means. cv_rmse is the error on held-out items, and cv_structure_rmse on held-out "
    "structures. Distrust an estimate that is listed under at_bound or unidentified.",
    "intervals": "95% bootstrap intervals over participants for the group fits. They are unreliable at a bound.",
    "structure_folds": "Estimates without each structure, and the error on that structure.",
    "best_models": "How many participants each model fits best, by BIC. Models joined by = are tied.",
    "at_group_estimates": "Participants whom each model fits better or worse than the baseline (by RMSE), with "
    "both held at the group's estimates.",
    "effects": "Effects in the means (observed, with a 95% interval if resampled) and in each model's group fit. "
    "'Given present' and 'given absent' are the states of the variables that should screen off.",
    "anova": "Two-way ANOVAs of the ratings. Within-subject tests assume sphericity, and leave out participants "
    "with incomplete ratings.",
    "predictions": "Item means on the 0-1 scale, and each model's predictions at the group's estimates.",
    "participant_fits": "Fits to each participant.",
}


@dataclass
class Report:
    """A written report: its folder, and its figures and tables by name."""

    folder: Path
    shown: dict[str, Shown]

    @property
    def figures(self) -> list[Shown]:
        return [shown for shown in self.shown.values() if shown.png]

    def __repr__(self) -> str:
        return f"Report({str(self.folder / REPORT)!r})"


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


def _tables(results: Results, out: Outputs) -> list[Shown]:
    data = results.data
    tables = [("receipt", data.receipt.table(), "What was read, and what became of it.")]
    if data.receipt.left_out:
        left_out = pd.DataFrame(data.receipt.left_out.items(), columns=["participant", "reason"])
        tables.append(("left_out", left_out, "Participants with no usable answer."))
    tables += [(name, table, _CAPTIONS[name]) for name, table in results.tables().items() if len(table)]
    if data.has_participants:
        caption = "The individual fits in brief, with how many have an estimate at a bound or not identified."
        tables.append(("participant_summary", _flag_counts(results), caption))
    else:
        empty = pd.DataFrame(columns=["participant", "model", "rmse", "bic"])
        tables.append(("participant_fits", empty, "Condition means have no participants to fit."))
    return [out.table(*table, data.source) for table in tables]


def _figures(results: Results, out: Outputs, suffix: str) -> list[Shown]:
    plots = {
        "models_against_means": (
            fit_plots.against_people(results),
            "Item means (± SEM) against the group fits. Dashed: identity. Solid: regression (95% band).",
        ),
        "item_means": (fit_plots.item_bars(results), "Each item's mean (± SEM) and the models' predictions."),
    }
    if len(results.effects):
        plots["effect_sizes"] = (
            fit_plots.effect_sizes(results),
            "Effects in the data and in each model's group fit.",
        )
    if len(results.participant_fits):
        caption = "The spread of individual fits. Estimates that a participant's answers do not identify are left out."
        plots["individual_fits"] = fit_plots.individual_fits(results), caption
    shown = [out.figure(name + suffix, *plot) for name, plot in plots.items()]
    if not results.data.study.networks and is_factorial(cells := meder.ratings(results.data)):
        caption = "Mean ratings (SEM) on the study's scale, laid out as Meder et al.'s Tables 2 and 4."
        shown.append(out.table("ratings" + suffix, meder.ratings_table(cells), caption, results.data.source))
    return shown


def write_report(results: Results, output: str | PathLike[str] = "") -> Report:
    """Write report.html, figures and tables to `output`, or to a new folder under results/.

    Nothing is overwritten: a folder that already holds one of the files is refused.
    """
    if output:
        check_no_report(Path(output))
    with TemporaryDirectory() as staging:
        out = Outputs("", staging)
        tables = {shown.name: shown for shown in _tables(results, out)}
        parts = [
            (name, headline(part), _figures(part, out, f"_{number}" if results.conditions else ""))
            for number, (name, part) in enumerate(results.parts.items(), start=1)
        ]
        pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
        page = pages.get_template("report.html.jinja").render(
            results=results, tables=tables, parts=parts, methods=methods(results)
        )
        (out.folder / REPORT).write_text(page + "\n", encoding="utf-8", newline="\n")
        folder = Path(output) if output else new_results_folder("fit")
        place({folder / file.name: file.read_bytes() for file in out.folder.iterdir()}, overwrite=False)
    return Report(folder, tables | {shown.name: shown for _, _, figures in parts for shown in figures})
