"""Marchant, Quillien and Chaigneau (2023): their networks, their fit, and their table and figures."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from scipy.optimize import minimize_scalar

from analysis.errors import InputError
from analysis.models.interface import Array
from analysis.models.network import Network
from analysis.models.network_models import NORMATIVE, UNCERTAINTY, uncertainty
from analysis.models.query_set import QuerySet, parse_queries
from analysis.plotting import (
    FAINT,
    INK,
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


def raw_means(raw_study: str, raw_data: str) -> Means:
    """Kolvoort's raw data, read by the workbench with a study file that describes them (docs/raw-data.md)."""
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
    print(repr(data.receipt))
    return Means(data.means.drop(columns="condition"), data.source, data.ratings if data.has_participants else None)


def checked_base_rate(null_base_rate: float) -> float:
    """At 0 or 1, the null model would make most queries' evidence impossible."""
    if not isinstance(null_base_rate, float | int) or not 0 < null_base_rate < 1:
        raise InputError(f"null_base_rate must be a number above 0 and below 1, not {null_base_rate!r}.")
    return null_base_rate


class Fit:
    """The paper's fit: the Pr(H) whose predictions have the least squared error on the means.

    Examples
    --------
    >>> from analysis import DATA
    >>> means = Means(pd.read_csv(DATA / "kolvoort_2022_digitised.csv"), DIGITISED)
    >>> round(Fit(means).p_h, 2)
    0.59
    """

    def __init__(self, means: Means, null_base_rate: float = NULL_BASE_RATE) -> None:
        self.means, self.source, self.null_base_rate = means, means.source, checked_base_rate(null_base_rate)
        self.settings = ""
        if null_base_rate != NULL_BASE_RATE:
            self.settings = f"null_base_rate = {null_base_rate:g}, not the paper's {NULL_BASE_RATE}"
        self.observed = means.table["mean"].to_numpy()
        self.rows_of = means.table.groupby("structure").indices
        self._queries, spelled = {}, means.table["query"].to_numpy(object, copy=True)
        for name, rows in self.rows_of.items():
            graph = NETWORKS[name].graph
            queries = parse_queries(graph, spelled[rows])
            self._queries[name], spelled[rows] = QuerySet(graph, queries), [query.text(graph) for query in queries]
        self.p_h = self.best_p_h(np.full(len(self.observed), True))
        normative, uncertain = self.predict([1, self.p_h])
        self.predictions = means.table.assign(query=spelled, normative=normative, uncertainty=uncertain)

    def predict(self, p_h: Array | list[float]) -> Array:
        """A row of predictions for each value of Pr(H)."""
        predictions = np.empty((len(p_h), len(self.observed)))
        for name, rows in self.rows_of.items():
            values = np.reshape(p_h, (-1, 1)), np.array([[self.null_base_rate]])
            predictions[:, rows] = uncertainty(NETWORKS[name].joint, self._queries[name], *values)
        return predictions

    def best_p_h(self, used: Array) -> float:
        """The least-squares Pr(H) for the means that are marked as `used`."""

        def squared_error(p_h: float) -> float:
            return np.sum((self.observed - self.predict([p_h])[0])[used] ** 2)

        return float(minimize_scalar(squared_error, bounds=(0, 1), method="bounded", options={"xatol": 1e-9}).x)


def _statistics(fit: Fit) -> Callable[[Array], pd.DataFrame]:
    """A function that refits many rows of means at once, and gives the paper's statistics for each."""
    step = 0.001
    sweep = fit.predict(np.arange(0, 1 + step / 2, step))

    def refit(means: Array, used: Array) -> Array:
        """The lowest point of a parabola through the three best values of the sweep."""
        errors = (sweep**2) @ used - 2 * (means * used) @ sweep.T
        best = errors.argmin(axis=1).clip(1, len(sweep) - 2)
        left, middle, right = (errors[np.arange(len(means)), best + side] for side in (-1, 0, 1))
        return (step * (best + (left - right) / (2 * (left - 2 * middle + right)))).clip(0, 1)

    def statistics(means: Array) -> pd.DataFrame:
        count = means.shape[1]
        p_h, held_out = refit(means, np.ones(count)), np.empty_like(means)
        for rows in fit.rows_of.values():
            held_out[:, rows] = fit.predict(refit(means, ~np.isin(np.arange(count), rows)))[:, rows]
        table = {"Pr(H)": p_h}
        for model, predictions in (("uncertainty", fit.predict(p_h)), ("normative", sweep[-1:])):
            x, y = (values - values.mean(axis=1, keepdims=True) for values in (predictions, means))
            table[f"RMSE, {model}"] = np.sqrt(np.mean((means - predictions) ** 2, axis=1))
            table[f"r, {model}"] = np.mean(x * y, axis=1) / (x.std(axis=1) * y.std(axis=1))
            table[f"slope, {model}"] = np.mean(x * y, axis=1) / x.var(axis=1)
        # Footnote 2: BIC with normal errors, in which Pr(H) is the one extra parameter.
        bic_gap = 2 * count * np.log(table["RMSE, normative"] / table["RMSE, uncertainty"]) - np.log(count)
        table["log10 Bayes factor"] = bic_gap / 2 / np.log(10)
        table["cross-validated RMSE"] = np.sqrt(np.mean((means - held_out) ** 2, axis=1))
        return pd.DataFrame(table)

    return statistics


def reading_bounds(fit: Fit) -> pd.DataFrame:
    """Each statistic's `value`, and the `low` and `high` that a search finds with every mean within its bounds.

    Raw data have no reading bounds, so there all three are equal.
    """
    statistics = _statistics(fit)
    value = statistics(fit.observed[None]).iloc[0]
    table = pd.DataFrame({"value": value, "low": value, "high": value}).rename_axis("statistic")
    if "low" not in fit.means.table:
        return table
    low, high = fit.means.table[["low", "high"]].to_numpy().T
    levels, one_at_a_time = np.array([low, (low + high) / 2, high]), np.eye(len(low), dtype=bool)
    for name, (side, sign) in product(table.index, (("low", -1), ("high", 1))):
        means = fit.observed
        for _ in range(3):
            # Try each reading at its three levels, the others held still, and move it to the top of that parabola.
            trials = np.where(one_at_a_time, levels[:, None], means).reshape(-1, len(low))
            left, middle, right = sign * statistics(trials)[name].to_numpy().reshape(3, -1)
            peak = (right - left) / (2 * np.maximum(2 * middle - left - right, 1e-15))
            means = levels[1] + peak.clip(-1, 1) * (high - low) / 2
            found = statistics(means[None])[name].iloc[0]
            if sign * found > sign * table.loc[name, side]:
                table.loc[name, side] = found
    return table


def _query(target: str, y: int, other: int | None) -> str:
    """A query about one X, given Y and perhaps the other X, in the standard spelling."""
    if other is None:
        return f"{target} | Y={y}"
    return f"X1 | Y={y}, X2={other}" if target == "X1" else f"X2 | X1={other}, Y={y}"


def largest_asymmetry(structure: str, p_h: float, distance: float) -> pd.Series:
    """The most that the Markov violation at Y=1 can exceed that at Y=0, with c, m and b near those taught.

    The result also holds the c, m and b, each within `distance` of its taught value, that give it.
    """
    graph, taught = NETWORKS[structure].graph, TAUGHT[structure][1:]
    offsets = np.array(list(product(np.linspace(-distance, distance, 11), repeat=3)))
    values = (taught + offsets).clip(1e-6, 1 - 1e-6)
    c, m, b = (graph.by_place(kind, column) for kind, column in zip("cmb", values.T, strict=True))
    texts = [_query(*case) for case in product(("X1", "X2"), (0, 1), (0, 1))]
    queries, joint = QuerySet(graph, parse_queries(graph, texts)), graph.joint(c, m, b, len(values))
    answers = uncertainty(joint, queries, np.array(p_h), np.array([[NULL_BASE_RATE]])).reshape(-1, 2, 2, 2)
    violations = (answers[..., 1] - answers[..., 0]).mean(axis=1)  # by parameter values and Y
    asymmetry = violations[:, 1] - violations[:, 0]
    best = asymmetry.round(9).argmax()
    return pd.Series([asymmetry[best], *values[best]], ["largest", "c", "m", "b"])


def table1() -> pd.DataFrame:
    """The taught parameters. The chain and the common cause share theirs."""
    columns = {"Chain, common cause": TAUGHT["chain"], "Common effect": TAUGHT["common_effect"]}
    table = {name: [f"{value:.2g}" for value in taught[1:]] for name, taught in columns.items()}
    return pd.DataFrame(table, index=pd.Index(["c", "m", "b"], name="Parameter"))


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
    for ax, letter, (name, network) in zip(axes, "ABC", NETWORKS.items(), strict=True):
        notes = {root: f"c = {c:.2g}" for root, c in network.c.items()}
        notes |= {effect: f"b = {b:.2g}" for effect, b in network.b.items()}
        links = {pair: f"m = {network.m[link]:.2g}" for pair, link in network.graph.links.items()}
        graph_panel(ax, layouts[name], notes, links, footer)
        ax.set_title(f"{letter}  {readable(name).capitalize()}")
    return Plot(figure, None, f"Pr(H) fitted to {fit.source}", fit.settings)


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
