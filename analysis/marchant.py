"""Marchant, Quillien and Chaigneau (2023): their networks, their fit, and their table and figures."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from scipy.optimize import minimize_scalar

from analysis import DATA
from analysis.errors import InputError, as_probability, check_name, three_probabilities
from analysis.models.hypotheses import Hypotheses
from analysis.models.interface import Array
from analysis.models.network import Network
from analysis.models.network_models import NORMATIVE, UNCERTAINTY, uncertainty
from analysis.models.query_set import QuerySet, parse_queries
from analysis.output.diagrams import graph_panel
from analysis.output.outputs import Table
from analysis.output.plotting import (
    INK,
    MODEL_ONLY,
    Plot,
    add_legend,
    against_people,
    bar_panel,
    panels,
    readable,
    styled,
)

TAUGHT = {
    "chain": ("X1 -> Y -> X2", 0.5, 2 / 3, 0.25),
    "common_cause": ("X1 <- Y -> X2", 0.5, 2 / 3, 0.25),
    "common_effect": ("X1 -> Y <- X2", 0.5, 0.5, 0.0),
}
"""Each structure's graph, c, m and b (Table 1)."""
NETWORKS = {name: Network(*taught) for name, taught in TAUGHT.items()}
NULL_BASE_RATE = 0.5
DIGITISED = "means digitised from published figures (Kolvoort et al. 2022, from Marchant et al. 2023)"
LABELS = {model.name: model.label for model in (NORMATIVE, UNCERTAINTY)}

# Figure 3: each panel's title, structure, queried variables and values of Y.
_PANELS = {
    "A": ("Chain, X₁ queried", "chain", ["X1"], [0, 1]),
    "B": ("Chain, X₂ queried", "chain", ["X2"], [0, 1]),
    "C": ("Common cause, X₁ and X₂ pooled", "common_cause", ["X1", "X2"], [0, 1]),
    "D": ("Common effect, X₁ and X₂ pooled", "common_effect", ["X1", "X2"], [1]),
}
_SUBSCRIPTS = {"X1": "X₁", "X2": "X₂", "Y": "Y"}
_OTHER_X = {"absent": 0, "unknown": None, "present": 1}


@dataclass
class Means:
    """A `table` with the columns structure, query, mean and sem, and what kind of data it holds."""

    table: pd.DataFrame
    source: str
    ratings: pd.DataFrame | None = None
    """With raw data: participants by the rows of `table`."""


def read_means() -> Means:
    """The digitised means."""
    return Means(pd.read_csv(DATA / "kolvoort_2022_digitised.csv"), DIGITISED)


def _checked_base_rate(given: Any) -> float:
    """At 0 or 1 the null model would rule out most evidence, and so it would if a state's probability underflowed."""
    rate = as_probability("null_base_rate", given, "a number above 0 and below 1")
    if not 1e-100 <= rate < 1:
        raise InputError(f"null_base_rate must be a number above 0 (at least 1e-100) and below 1, not {given!r}.")
    return rate


def _checked_values(structure: str, given: Any) -> tuple[float, ...]:
    """A structure's c, m and b, at which the normative model can answer all 27 queries."""
    values = three_probabilities(structure, given)
    network = Network(TAUGHT[structure][0], *values)
    try:
        network.predict(network.queries())
    except InputError as error:
        problem = str(error).partition(" Use ")[0]
        raise InputError(f"{structure} = {given}: {problem} Change a 0 to 0.01, or a 1 to 0.99.") from None
    return tuple(values)


class Fit:
    """The paper's fit: the Pr(H) whose predictions have the least squared error on the means.

    `p_h` may be a number in place of "fit". A structure's name gives it another [c, m, b] than people were taught.

    Examples
    --------
    >>> round(Fit(read_means()).p_h, 2)
    0.59
    >>> Fit(read_means(), p_h=0.8, chain=[0.5, 0.9, 0.1]).settings
    'chain = [0.5, 0.9, 0.1], not what people were taught; p_h = 0.8, not fitted'
    """

    def __init__(self, means: Means, null_base_rate: float = NULL_BASE_RATE, p_h: Any = "fit", **others: Any) -> None:
        self.means = means
        self.source = means.source
        self.observed = means.table["mean"].to_numpy()
        self.rows_of = means.table.groupby("structure").indices
        self.null_base_rate = _checked_base_rate(null_base_rate)
        self.values: dict[str, tuple[float, ...]] = {name: taught[1:] for name, taught in TAUGHT.items()}
        settings = []
        if self.null_base_rate != NULL_BASE_RATE:
            settings.append(f"null_base_rate = {self.null_base_rate:g}, not the paper's {NULL_BASE_RATE}")
        for name, given in others.items():
            check_name("structure", name, TAUGHT)
            taught = self.values[name]
            self.values[name] = values = _checked_values(name, given)
            if values != taught:
                is_rounded = any(values == tuple(round(each, digits) for each in taught) for digits in range(2, 17))
                why = "what people were taught, rounded" if is_rounded else "not what people were taught"
                settings.append(f"{name} = [{', '.join(f'{value:.4g}' for value in values)}], {why}")
        self.networks = {name: Network(TAUGHT[name][0], *values) for name, values in self.values.items()}

        self._queries = {}
        spelled = means.table["query"].to_numpy(object, copy=True)
        for name, rows in self.rows_of.items():
            graph = NETWORKS[name].graph
            queries = parse_queries(graph, spelled[rows])
            self._queries[name] = QuerySet(graph, queries)
            spelled[rows] = [query.text(graph) for query in queries]

        self.is_fitted = str(p_h).strip().lower() == "fit"
        if self.is_fitted:
            self.p_h = self.best_p_h(self.observed)
        else:
            self.p_h = as_probability("p_h", p_h, '"fit", or a number from 0 to 1')
            settings.append(f"p_h = {self.p_h:g}, not fitted")
        self.settings = "; ".join(settings)
        self.p_h_source = f"Pr(H) fitted to {self.source}" if self.is_fitted else MODEL_ONLY
        normative, uncertain = self.predict([1, self.p_h])
        self.predictions = means.table.assign(query=spelled, normative=normative, uncertainty=uncertain)

    def predict(self, p_h: Array | list[float]) -> Array:
        """A row of predictions for each value of Pr(H)."""
        predictions = np.empty((len(p_h), len(self.observed)))
        for name, rows in self.rows_of.items():
            values = np.reshape(p_h, (-1, 1)), np.array([[self.null_base_rate]])
            predictions[:, rows] = uncertainty(self.networks[name].joint, self._queries[name], *values)
        return predictions

    def best_p_h(self, observed: Array) -> float:
        """The least-squares Pr(H) for these means, of which NaN leaves one out."""

        def squared_error(p_h: float) -> float:
            return np.nansum((observed - self.predict([p_h])[0]) ** 2)

        return float(minimize_scalar(squared_error, bounds=(0, 1), method="bounded", options={"xatol": 1e-9}).x)


def cross_validation(fit: Fit) -> pd.DataFrame:
    """For each structure: the Pr(H) that fits the other two, and its error on this one. A given Pr(H) stays."""
    folds = {}
    for name, rows in fit.rows_of.items():
        others = fit.observed.copy()
        others[rows] = np.nan
        p_h = fit.best_p_h(others) if fit.is_fitted else fit.p_h
        errors = (fit.observed - fit.predict([p_h])[0])[rows]
        folds[name] = {"p_h": p_h, "rmse": np.sqrt(np.mean(errors**2))}
    return pd.DataFrame(folds).T.rename_axis("held_out")


def statistics(fit: Fit) -> pd.Series:
    """The paper's headline numbers."""
    table = {"Pr(H)": fit.p_h}
    for model in ("uncertainty", "normative"):
        predictions = fit.predictions[model].to_numpy()
        table[f"RMSE, {model}"] = np.sqrt(np.mean((fit.observed - predictions) ** 2))
        if np.ptp(predictions) > 1e-9:
            table[f"r, {model}"] = np.corrcoef(predictions, fit.observed)[0, 1]
            table[f"slope, {model}"] = np.polyfit(predictions, fit.observed, 1)[0]
    # Footnote 2: BIC with normal errors, in which a fitted Pr(H) is the one extra parameter.
    n = len(fit.observed)
    bic_gap = 2 * n * np.log(table["RMSE, normative"] / table["RMSE, uncertainty"]) - fit.is_fitted * np.log(n)
    table["log10 Bayes factor"] = bic_gap / 2 / np.log(10)
    sizes = [len(rows) for rows in fit.rows_of.values()]
    table["cross-validated RMSE"] = np.sqrt(np.average(cross_validation(fit)["rmse"] ** 2, weights=sizes))
    return pd.Series(table, name="value").rename_axis("statistic")


def doubt_about_links(fit: Fit, correlation: float) -> Hypotheses:
    """Eq. 3 for a chain whose links each hold with probability Pr(H). At a correlation of 1 it is the paper's model."""
    c, m, b = fit.values["chain"]
    p, q = fit.p_h, fit.null_base_rate
    networks = [
        Network("X1 -> Y -> X2", c, m, b),
        Network("X1 -> Y, X2", {"X1": c, "X2": q}, m, b),
        Network("X1, Y -> X2", q, m, b),
        Network("X1, Y, X2", q),
    ]
    only_one = (1 - correlation) * p * (1 - p)
    return Hypotheses(networks, np.clip([p - only_one, only_one, only_one, 1 - p - only_one], 0, 1))


def better_fitted(fit: Fit, ratings: pd.DataFrame) -> int:
    """How many participants the uncertainty model fits better than the normative one: the paper's 40 of 43."""
    errors = {model: ((ratings - fit.predictions[model]) ** 2).mean(axis=1) for model in LABELS}
    return int((errors["uncertainty"] < errors["normative"]).sum())


def _query(target: str, y: int, other: int | None) -> str:
    """A query about one X, given Y and perhaps the other X, in the standard spelling."""
    if other is None:
        return f"{target} | Y={y}"
    return f"X1 | Y={y}, X2={other}" if target == "X1" else f"X2 | X1={other}, Y={y}"


def _printed(value: float) -> str:
    return "0.67" if value == 2 / 3 else f"{value:.4g}"


def table1(fit: Fit) -> Table:
    """The networks' parameters. In the paper, the chain and the common cause share theirs."""
    columns = {readable(name).capitalize(): values for name, values in fit.values.items()}
    if columns["Chain"] == columns["Common cause"]:
        columns = {"Chain, common cause": columns["Chain"], "Common effect": columns["Common effect"]}
    numbers = pd.DataFrame(columns, pd.Index(["c", "m", "b"], name="Parameter")).map(_printed)
    printed = pd.concat({"Structure": numbers.replace(r"^0\.", ".", regex=True)}, axis=1)
    caption = "The networks' base rate c, link strength m and background rate b."
    return Table("marchant_table1", "Table 1", caption, numbers, printed, MODEL_ONLY, fit.settings)


@styled
def figure1(fit: Fit) -> Plot:
    """The three graphs, with the null model and Pr(H)."""
    layouts: dict[str, dict[str, tuple[float, float]]] = {
        "chain": {"X1": (-1.15, 0.5), "Y": (0, 0.5), "X2": (1.15, 0.5)},
        "common_cause": {"Y": (0, 1), "X1": (-0.85, 0), "X2": (0.85, 0)},
        "common_effect": {"Y": (0, 0), "X1": (-0.7, 1), "X2": (0.7, 1)},
    }
    figure, axes = panels(3, 3, 1.9, width_ratios=[1.55, 1.25, 1.1])
    for ax, letter, (name, network) in zip(axes, "ABC", fit.networks.items(), strict=True):
        names = {root: f"{_SUBSCRIPTS[root]}\nc = {_printed(c)}" for root, c in network.c.items()}
        names |= {effect: f"{_SUBSCRIPTS[effect]}\nb = {_printed(b)}" for effect, b in network.b.items()}
        links = {pair: f"m = {_printed(network.m[link])}" for pair, link in network.graph.links.items()}
        graph_panel(ax, layouts[name], names, links)
        half_width = 0.4 + layouts[name]["X2"][0]
        ax.set(xlim=(-half_width, half_width), ylim=(-0.35, 1.3), title=f"{letter}  {readable(name).capitalize()}")
    rate = f"{fit.null_base_rate:g}"
    beliefs = f"Pr(H) = {fit.p_h:.2f}, Pr(H*) = {1 - fit.p_h:.2f}"
    null = f"The null model H* has no links: $q_c$ = {rate}, $q_m$ = 0, $q_b$ = {rate}.  {beliefs}."
    figure.suptitle(null, fontsize=8, parse_math=True)
    title = "Figure 1. The three networks"
    caption = f"{title}, the null model and {'the fitted ' if fit.is_fitted else ''}Pr(H)."
    return Plot(figure, None, fit.p_h_source, fit.settings, name="marchant_figure1", title=title, caption=caption)


@styled
def figure2(fit: Fit) -> Plot:
    """The means against each model. Those read from markers that overlap are hollow."""
    table = fit.predictions.drop(columns="reading_id", errors="ignore")
    table = table.sort_values(["structure", "query"], ignore_index=True)
    if "n" not in table:
        table.insert(4, "n", np.nan)
    is_rough = table["reading"].eq("stack") if "reading" in table else pd.Series(False, table.index)
    figure, axes = against_people(table, LABELS, "structure", is_rough)
    hollow = Line2D([], [], linestyle="none", marker="o", mfc="none", mec=INK, mew=0.5, label="approximate")
    add_legend(figure, axes[:1], [hollow] if is_rough.any() else [])
    title = "Figure 2. Mean judgments against predictions"
    caption = (
        f"{title}, with SEM bars where known. Dashed: identity. Solid: least squares, with its 95% bootstrap band."
    )
    if is_rough.any():
        caption += " Hollow points overlap in the published figure, so they are approximate; the CSV has their ranges."
    return Plot(figure, table, fit.source, fit.settings, name="marchant_figure2", title=title, caption=caption)


def figure3_bars(fit: Fit) -> pd.DataFrame:
    """A row for each bar of Figure 3, with people's mean and both models' predictions."""
    table, ratings, bars = fit.predictions, fit.means.ratings, []
    for panel, (_, structure, targets, y_values) in _PANELS.items():
        for y, (word, other) in product(y_values, _OTHER_X.items()):
            queries = [_query(target, y, other) for target in targets]
            pooled = (table["structure"].eq(structure) & table["query"].isin(queries)).to_numpy()
            if pooled.sum() < len(queries):
                raise InputError(f"Figure 3 needs answers to {' and '.join(queries)} in the {structure} network.")
            bar = table[pooled].filter(["mean", "sem", "low", "high", *LABELS]).mean()
            if ratings is not None:
                bar["sem"] = ratings.loc[:, pooled].mean(axis=1).sem()
            bars.append({"panel": panel, "structure": structure, "y": y, "other": word, **bar})
    return pd.DataFrame(bars)


@styled
def figure3(fit: Fit) -> Plot:
    """The inferences that show Markov violations (A to C) and explaining away (D)."""
    bars = figure3_bars(fit)
    figure, axes = panels(4, 2, 2.3)
    for ax, (panel, (title, _, _, y_values)) in zip(axes, _PANELS.items(), strict=True):
        x = np.array([0, 1, 2, 3.5, 4.5, 5.5])[: 3 * len(y_values)]
        bar_panel(ax, bars[bars["panel"] == panel], LABELS, "Observed mean", x)
        asked, other = {"A": ("X₁", "X₂"), "B": ("X₂", "X₁")}.get(panel, ("Xᵢ", "Xⱼ"))
        ax.set_xticklabels([f"{other} = {value}" for value in "0?1" * len(y_values)])
        for y, middle in zip(y_values, x[1::3], strict=True):
            ax.text(middle, -0.2, f"Y = {y}", ha="center", transform=ax.get_xaxis_transform())
        ax.set(ylabel=f"P({asked} = 1)", xlim=(x.mean() - 3.5, x.mean() + 3.5))
        ax.set_title(f"{panel}  {title}", pad=12)
    add_legend(figure, axes)
    title = "Figure 3. Markov violations and explaining away"
    caption = f"{title}. Means ± SEM. Within each Y, the other X is absent (0), unknown (?) or present (1)."
    return Plot(figure, bars, fit.source, fit.settings, name="marchant_figure3", title=title, caption=caption)
