"""Kolvoort et al.'s raw ratings, read for the notebooks on Marchant et al. (docs/raw-data.md)."""

from analysis.errors import InputError
from analysis.marchant import NETWORKS, Means
from workbench.paths import locate
from workbench.reading.trials import read_judgments


def read_raw(raw_study: str, raw_data: str) -> Means:
    """The means of the ratings that a study file describes. Prints the receipt."""
    if not raw_study:
        raise InputError("raw_data needs raw_study: a study file with its scale and columns. See docs/raw-data.md.")
    data = read_judgments(locate(raw_study), locate(raw_data) if raw_data else ())
    declared = {name: (section.graph, section.settings) for name, section in data.study.networks.items()}
    taught = {name: (net.graph.text, {"c": net.c, "m": net.m, "b": net.b}) for name, net in NETWORKS.items()}
    if declared != taught or "condition" in data.study.columns:
        raise InputError(
            f"{raw_study}: copy the three [networks] sections from kolvoort_2022.toml, and name no condition "
            "column. [keep] selects one condition."
        )
    print(repr(data.receipt))
    ratings = data.ratings if data.has_participants else None
    return Means(data.means.drop(columns="condition"), data.source, ratings)
