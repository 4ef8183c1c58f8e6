"""Marchant, Quillien and Chaigneau (2023): their networks, their fit, and their table and figures."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from scipy.optimize import minimize_scalar

from analysis import DATA
from analysis.errors import InputError, as_numbers, check_name
from analysis.models.interface import Array, Parameter
from analysis.models.network import Network
from analysis.models.network_models import NORMATIVE, UNCERTAINTY, uncertainty
from analysis.models.query_set import QuerySet, parse_queries
from analysis.plotting import (
    FAINT,
    INK,
    MODEL_ONLY,
    Plot,
    add_legend,
    against_people,
    bar_panel,
    graph_panel,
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
    "A": ("Chain, X1 queried", "chain", ["X1"], [0, 1]),
    "B": ("Chain, X2 queried", "chain", ["X2"], [0, 1]),
    "C": ("Common cause, X1 and X2 pooled", "common_cause", ["X1", "X2"], [0, 1]),
    "D": ("Common effect, X1 and X2 pooled", "common_effect", ["X1", "X2"], [1]),
}
_OTHER_X = {"absent": 0, "unknown": None, "present": 1}


@dataclass
class Means:
    """A `table` with the columns structure, query, mean and sem, and what kind of data it holds."""

    table: pd.DataFrame
    source: str
    ratings: pd.DataFrame | None = None
    """With raw data: participants by the rows of `table`."""
    receipt: str = ""


def read_means(raw_study: str = "", raw_data: str = "") -> Means:
    """The digitised means or, given a study file that describes them, Kolvoort's raw data (docs/raw-data.md)."""
    if not raw_study and not raw_data:
        return Means(pd.read_csv(DATA / "kolvoort_2022_digitised.csv"), DIGITISED)
    if not raw_study:
        raise InputError("raw_data needs raw_study: a study file with its scale and columns. See docs/raw-data.md.")
    from workbench.paths import locate
    from workbench.reading.trials import read_judgments

    data = read_judgments(locate(raw_study), locate(raw_data) if raw_data else ())
    declared = {name: (section.graph, section.settings) for name, section in data.study.networks.items()}
    taught = {name: (net.graph.text, {"c": net.c, "m": net.m, "b": net.b}) for name, net in NETWORKS.items()}
    if declared != taught or "condition" in data.study.columns:
        raise InputError(
            f"{raw_study}: copy the three [networks] sections from kolvoort_2022.toml, and name no condition "
            "column. [keep] selects one condition."
        )
    ratings = data.ratings if data.has_participants else None
    return Means(data.means.drop(columns="condition"), data.source, ratings, repr(data.receipt))


def checked_base_rate(null_base_rate: float) -> float:
    """At 0 or 1, the null model would make most queries' evidence impossible."""
    if not isinstance(null_base_rate, float | int) or not 0 < null_base_rate < 1:
        raise InputError(f"null_base_rate must be a number above 0 and below 1, not {null_base_rate!r}.")
    return null_base_rate


def checked_values(structure: str, given: Any) -> tuple[float, ...]:
    """A structure's c, m and b, at which the normative model can answer all 27 queries."""
    example = '[c, m, b]: three numbers from 0 to 1, such as [0.5, "2/3", 0.25]'
    values = as_numbers(structure, given, example)
    if len(values) != 3 or not 0 <= min(values) <= max(values) <= 1:
        raise InputError(f"{structure} must be {example}, not {given!r}.")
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
        self.null_base_rate = checked_base_rate(null_base_rate)
        self.values: dict[str, tuple[float, ...]] = {name: taught[1:] for name, taught in TAUGHT.items()}
        settings = []
        if null_base_rate != NULL_BASE_RATE:
            settings.append(f"null_base_rate = {null_base_rate:g}, not the paper's {NULL_BASE_RATE}")
        for name, given in others.items():
            check_name("structure", name, TAUGHT)
            if (values := checked_values(name, given)) != self.values[name]:
                self.values[name] = values
                settings.append(f"{name} = [{', '.join(f'{v:.4g}' for v in values)}], not what people were taught")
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
            self.p_h = self.best_p_h(np.full(len(self.observed), True))
        else:
            number = as_numbers("p_h", [p_h], '"fit", or a number from 0 to 1')[0]
            self.p_h = float(Parameter("p_h").checked(number))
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

    def best_p_h(self, used: Array) -> float:
        """The least-squares Pr(H) for the means that are marked as `used`."""

        def squared_error(p_h: float) -> float:
            return np.sum((self.observed - self.predict([p_h])[0])[used] ** 2)

        return float(minimize_scalar(squared_error, bounds=(0, 1), method="bounded", options={"xatol": 1e-9}).x)


def cross_validation(fit: Fit) -> pd.DataFrame:
    """For each structure: the Pr(H) that fits the other two, and its error on this one."""
    folds = {}
    for name in fit.rows_of:
        held_out = fit.means.table["structure"].eq(name).to_numpy()
        p_h = fit.best_p_h(~held_out)
        errors = (fit.observed - fit.predict([p_h])[0])[held_out]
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


def better_fitted(fit: Fit, ratings: pd.DataFrame) -> int:
    """How many participants the uncertainty model fits better than the normative one: the paper's 40 of 43."""
    errors = {model: ((ratings - fit.predictions[model]) ** 2).mean(axis=1) for model in LABELS}
    return int((errors["uncertainty"] < errors["normative"]).sum())


def _query(target: str, y: int, other: int | None) -> str:
    """A query about one X, given Y and perhaps the other X, in the standard spelling."""
    if other is None:
        return f"{target} | Y={y}"
    return f"X1 | Y={y}, X2={other}" if target == "X1" else f"X2 | X1={other}, Y={y}"


def asymmetry(network: Network, p_h: float) -> float:
    """How far the Markov violation at Y=1 exceeds that at Y=0, averaged over X1 and X2."""
    queries = [_query(target, y, other) for target, y, other in product(("X1", "X2"), (0, 1), (0, 1))]
    answers = network.predict(queries, p_h).to_numpy().reshape(2, 2, 2).mean(axis=0)  # by Y and the other X
    violations = answers[:, 1] - answers[:, 0]
    return violations[1] - violations[0]


def _printed(value: float) -> str:
    return "0.67" if value == 2 / 3 else f"{value:.4g}"


def table1(fit: Fit) -> pd.DataFrame:
    """The networks' parameters. In the paper, the chain and the common cause share theirs."""
    columns = {readable(name).capitalize(): values for name, values in fit.values.items()}
    if columns["Chain"] == columns["Common cause"]:
        columns = {"Chain, common cause": columns["Chain"], "Common effect": columns["Common effect"]}
    return pd.DataFrame(columns, pd.Index(["c", "m", "b"], name="Parameter")).map(_printed)


@styled
def figure1(fit: Fit) -> Plot:
    """The three graphs, with the null model and the fitted Pr(H)."""
    layouts = {
        "chain": {"X1": (-0.72, 0.5), "Y": (0, 0.5), "X2": (0.72, 0.5)},
        "common_cause": {"Y": (0, 0.85), "X1": (-0.5, 0.15), "X2": (0.5, 0.15)},
        "common_effect": {"Y": (0, 0.15), "X1": (-0.5, 0.85), "X2": (0.5, 0.85)},
    }
    q, p_h = fit.null_base_rate, fit.p_h
    footer = f"Null model H*\n$q_c$ = {q:g}, $q_m$ = 0, $q_b$ = {q:g}\nPr(H) = {p_h:.2f}, Pr(H*) = {1 - p_h:.2f}"
    figure, axes = panels(3, 3, 2.1)
    for ax, letter, (name, network) in zip(axes, "ABC", fit.networks.items(), strict=True):
        notes = {root: f"c = {_printed(c)}" for root, c in network.c.items()}
        notes |= {effect: f"b = {_printed(b)}" for effect, b in network.b.items()}
        links = {pair: f"m = {_printed(network.m[link])}" for pair, link in network.graph.links.items()}
        graph_panel(ax, layouts[name], notes, links, footer)
        ax.set_title(f"{letter}  {readable(name).capitalize()}")
    return Plot(figure, None, fit.p_h_source, fit.settings)


@styled
def figure2(fit: Fit) -> Plot:
    """The means against each model. Those read from a stack of markers are hollow, with their range."""
    table = fit.predictions.drop(columns="reading_id", errors="ignore")
    table = table.sort_values(["structure", "query"], ignore_index=True)
    if "n" not in table:
        table.insert(4, "n", np.nan)
    is_stacked = table["reading"].eq("stack") if "reading" in table else pd.Series(False, table.index)
    figure, axes = against_people(table, LABELS, "structure", is_stacked)
    extra = []
    if is_stacked.any():
        stacks = table[is_stacked]
        for ax, model in zip(axes, LABELS, strict=True):
            spans = stacks["mean"] - stacks["low"], stacks["high"] - stacks["mean"]
            thin = {"elinewidth": 0.6, "capthick": 0.6, "capsize": 3.5, "zorder": 1}
            ax.errorbar(stacks[model], stacks["mean"], spans, fmt="none", ecolor=FAINT, **thin)
        label = "read from a stack of markers (with its range)"
        extra = [Line2D([], [], color=FAINT, marker="o", mfc="none", mec=INK, linewidth=0.6, label=label)]
    add_legend(figure, axes[:1], extra)
    return Plot(figure, table, fit.source, fit.settings)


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
    for ax, (panel, (title, _, targets, y_values)) in zip(axes, _PANELS.items(), strict=True):
        x = np.array([0, 1, 2, 3.5, 4.5, 5.5])[: 3 * len(y_values)]
        bar_panel(ax, bars[bars["panel"] == panel], LABELS, "Observed mean", x)
        asked = targets[0] if len(targets) == 1 else "Xi"
        other = {"X1": "X2", "X2": "X1", "Xi": "Xj"}[asked]
        ax.set_xticklabels([f"{other} = {value}" for value in "0?1" * len(y_values)])
        under = ax.secondary_xaxis(-0.11)
        under.set_xticks(x[1::3], [f"Y = {y}" for y in y_values], fontsize=8)
        under.tick_params(length=0)
        under.spines[:].set_visible(False)
        ax.set(title=f"{panel}  {title}", ylabel=f"P({asked} = 1)", xlim=(x.mean() - 3.5, x.mean() + 3.5))
    add_legend(figure, axes)
    return Plot(figure, bars, fit.source, fit.settings)
