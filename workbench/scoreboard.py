"""Every model on every bundled data set that it can answer, by the verdict for means."""

from collections.abc import Mapping

import pandas as pd

from analysis import DATA
from analysis.output.outputs import Outputs, Shown
from analysis.output.plotting import Plot, panels, styled
from analysis.rivals import NETWORK_MODELS
from workbench.fitting.pipeline import fit
from workbench.fitting.results import Results
from workbench.fitting.verdict import NEEDS_PULL, TIED, WORSE
from workbench.report.figures import gap_panel
from workbench.report.tables import narrow
from workbench.report.words import interval
from workbench.tasks.table_models import TABLE_MODELS

SOURCE = "group means, published, computed from raw ratings or digitised; data/README.md says which"
DECIMALS = 3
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


def save_scores(out: Outputs, name: str, board: Board, caption: str, source: str, title: str = "") -> Shown:
    """Save every column of `scores`, and show the main ones. Later decimals differ between processors."""
    return out.table(name, scores(board).round(DECIMALS), caption, source, title, shown=readable_scores(board))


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
    has_networks = bool(next(iter(board.values())).data.study.networks)
    # The data sets on networks have the same models, so two panels can share one column of names.
    figure, axes = panels(len(board), 2, 2.1, sharey=True) if has_networks else panels(len(board), 1, 2.0, 5.5)
    for ax, (title, results) in zip(axes, board.items(), strict=True):
        best = results.comparison.iloc[0]
        models = NETWORK_MODELS if has_networks else TABLE_MODELS
        gap_panel(ax, results.comparison, {name: results.labels[name] for name in models if name in results.labels})
        ax.set_title(f"{title}\n{best['questions']} questions; best RMSE {best['held_out_rmse']:.3f}", size=7.5)
    for ax in axes[-2:] if has_networks else axes[-1:]:
        ax.set_xlabel("Held-out RMSE behind the best")
    return Plot(
        figure, scores(board).round(DECIMALS), SOURCE, remark="Filled: as rated. Hollow: with a pull to the middle."
    )
