"""Every model on every bundled data set that it can answer, by the verdict for means."""

from collections.abc import Mapping
from textwrap import fill

import pandas as pd

from analysis import DATA
from analysis.models.network_models import NETWORK_MODELS
from analysis.models.table_models import TABLE_MODELS
from analysis.plotting import Plot, panels, styled
from workbench.fitting.pipeline import fit
from workbench.fitting.results import Results
from workbench.fitting.verdict import NEEDS_PULL, TIED, WORSE
from workbench.report.figures import gap_panel
from workbench.report.tables import narrow
from workbench.report.words import interval

SOURCE = "group means, published, computed from raw ratings or digitised; data/README.md says which"
Board = Mapping[str, Results]
"""Each data set's results, by its title."""


def network_results() -> Board:
    """The fits to the six data sets on networks."""
    described = fit(DATA / "rehder_waldmann_2017.toml").conditions
    experienced = fit(DATA / "rehder_waldmann_2017_experience.toml").conditions
    return {
        "Kolvoort et al. 2022 (digitised)": fit(DATA / "kolvoort_2022_readings.toml"),
        "Kolvoort et al. 2021 (means)": fit(DATA / "kolvoort_2021.toml"),
        "Rehder & Waldmann, fork, described (means)": described["common_cause"],
        "Rehder & Waldmann, collider, described (means)": described["common_effect"],
        "Rehder & Waldmann, with experience (digitised)": experienced["description_experience"],
        "Rehder & Waldmann, experience only (digitised)": experienced["experience_only"],
    }


def table_results() -> Board:
    """The fits to the three data sets on 2x2 tables. Cheng's power is asked for, at the cost of two tables."""
    board = {"Meder et al. 2009 (published)": fit(DATA / "meder_2009.toml")}
    models = [name for name in TABLE_MODELS if name != "naive_bayes"]
    for study, results in fit(DATA / "causal_strength.toml", models=models).conditions.items():
        board[f"{study.replace('(', '').replace(')', '')}, strength (published)"] = results
    return board


def scores(board: Board) -> pd.DataFrame:
    """A row for each data set and model."""
    table = pd.concat({title: results.comparison for title, results in board.items()}, names=["data"])
    return table.drop(columns=["score", "se", "se_pulled"]).droplevel(1).set_index("model", append=True)


def readable_scores(board: Board) -> pd.DataFrame:
    """The same, with only the verdict and the gaps."""
    tables = {title: narrow("comparison", results.comparison, results) for title, results in board.items()}
    return pd.concat(tables, names=["data"]).droplevel(1).set_index("model", append=True)


def outcome(results: Results) -> str:
    """A comparison of two models, in a sentence."""
    first, second = results.comparison.itertuples()
    gaps = f"{interval(second.behind, second.low, second.high)} in held-out RMSE"
    meaning = {TIED: "which counts as a tie", NEEDS_PULL: "but not clearly once both may pull to the middle"}
    meaning[WORSE] = "and also once both may pull to the middle"
    return f"{results.labels[first.model]} leads {results.labels[second.model]} by {gaps}, {meaning[second.verdict]}."


@styled
def scoreboard(board: Board) -> Plot:
    """A panel for each data set: how far each model is behind the best one, in both readings."""
    figure, axes = panels(len(board), 2, 1.95)
    for ax, (title, results) in zip(axes, board.items(), strict=True):
        best = results.comparison.iloc[0]
        models = NETWORK_MODELS if results.data.study.networks else TABLE_MODELS
        gap_panel(ax, results.comparison, {name: results.labels[name] for name in models if name in results.labels})
        ax.set_title(f"{fill(title, 32)}\n{best['questions']} questions; best RMSE {best['held_out_rmse']:.3f}", size=7)
        ax.set_xlabel("Held-out RMSE behind the best", size=7)
    return Plot(figure, scores(board), SOURCE, remark="Filled: as rated. Hollow: with a pull to the middle.")
