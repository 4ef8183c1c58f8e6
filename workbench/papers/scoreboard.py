"""Every model on every bundled data set that it can answer, by the verdict for means."""

from collections.abc import Mapping
from textwrap import fill

import pandas as pd

from analysis.models.network_models import NETWORK_MODELS
from analysis.models.table_models import TABLE_MODELS
from workbench.fitting.comparison import WORSE
from workbench.fitting.pipeline import fit
from workbench.fitting.results import Results
from analysis import DATA
from analysis.plotting import INK, Plot, model_style, panels, styled
from workbench.report.summary import interval

SOURCE = "group means, published, computed from raw ratings or digitised; data/README.md says which"
Board = Mapping[str, Results]


def network_results() -> dict[str, Results]:
    described, experienced = (fit(DATA / f"rehder_waldmann_2017{part}.toml").conditions for part in ("", "_experience"))
    return {
        "Kolvoort et al. 2022 (digitised)": fit(DATA / "kolvoort_2022_readings.toml"),
        "Kolvoort et al. 2021 (means)": fit(DATA / "kolvoort_2021.toml"),
        "Rehder & Waldmann, fork, described (means)": described["common_cause"],
        "Rehder & Waldmann, collider, described (means)": described["common_effect"],
        "Rehder & Waldmann, with experience (digitised)": experienced["description_experience"],
        "Rehder & Waldmann, experience only (digitised)": experienced["experience_only"],
    }


def table_results() -> dict[str, Results]:
    strength = fit(DATA / "causal_strength.toml").conditions
    return {"Meder et al. 2009 (published)": fit(DATA / "meder_2009.toml")} | {
        f"{study.replace('(', '').replace(')', '')}, strength (published)": results
        for study, results in strength.items()
    }


def scores(board: Board) -> pd.DataFrame:
    """A row for each data set and model."""
    columns = ["model", "verdict", "held_out_rmse", "behind", "low", "high", "free", "questions"]
    table = pd.concat({title: results.comparison[columns] for title, results in board.items()}, names=["data"])
    return table.droplevel(1).set_index("model", append=True)


def readable_scores(board: Board) -> pd.DataFrame:
    table = scores(board).rename(
        index={name: label for r in board.values() for name, label in r.labels.items()}, level="model"
    )
    gaps = [interval(row.behind, row.low, row.high) if row.verdict != "best" else "" for row in table.itertuples()]
    return table[["verdict", "held_out_rmse"]].assign(**{"behind by": gaps})


@styled
def scoreboard(*boards: Board) -> Plot:
    """A panel for each data set: how far each model is behind the best one, with its 95% interval."""
    board = {title: results for part in boards for title, results in part.items()}
    figure, axes = panels(len(board), 3, 1.85, sharex=True)
    for number, (ax, (title, results)) in enumerate(zip(axes, board.items(), strict=True)):
        models = NETWORK_MODELS if results.best in NETWORK_MODELS else TABLE_MODELS
        ax.axvline(0, color=INK, linewidth=0.5)
        for row in results.comparison.round(4).itertuples():
            y, style = list(models).index(row.model), model_style(row.model)
            ax.plot([row.low, row.high], [y, y], color=style["color"], linewidth=1.1)
            ax.plot(
                row.behind,
                y,
                markersize=5,
                markerfacecolor="white" if row.verdict == WORSE else style["color"],
                **style,
            )
        ax.set_yticks(range(len(models)), [model.label * (number % 3 == 0) for model in models.values()])
        ax.set_ylim(len(models) - 0.5, -0.5)
        best = results.comparison.iloc[0]
        ax.set_title(
            f"{fill(title, 29)}\n{best['questions']} questions; best RMSE {best['held_out_rmse']:.3f}", fontsize=7
        )
    axes[-2].set_xlabel(
        "Held-out RMSE behind the best model, with its 95% interval. Filled: best or tied. Hollow: worse."
    )
    return Plot(figure, scores(board), SOURCE)
