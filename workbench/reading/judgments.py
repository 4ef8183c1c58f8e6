"""The trials that every fit starts from, and the means that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError, check_name
from analysis.models.interface import Array
from workbench.reading.cells import Receipt
from workbench.reading.study import ABOUT_MODELS, SOURCES, Study

MAX_ANSWER_GRID = 20_000_000
SIMULATED_ID = "simulated-"
"""How the planner's ids start, so that its people are known for what they are in any file."""


@dataclass(frozen=True)
class Judgments:
    """A study's answers as probabilities.

    `trials` has a row per answer: its `condition`, `participant`, `item` number, `judgment` on the 0-1 scale,
    and the item's own columns. A file of means gives a row per mean, with `sem` and `n` and no `participant`.
    """

    study: Study
    trials: pd.DataFrame
    receipt: Receipt

    @property
    def has_participants(self) -> bool:
        return "participant" in self.trials

    @property
    def has_group(self) -> bool:
        """Whether these are the ratings of several people, so that people can be held out."""
        return self.has_participants and self.trials["participant"].nunique() > 1

    @cached_property
    def is_simulated(self) -> bool:
        ids = self.trials["participant"].unique() if self.has_participants else ()
        return self.study.source == "simulated" or any(name.startswith(SIMULATED_ID) for name in ids)

    @property
    def source(self) -> str:
        """What kind of data these are, for every figure and table to show."""
        if self.is_simulated and self.study.source != "simulated":
            return SOURCES["simulated"]  # and the study's credit is for other data
        kind = SOURCES[self.study.source or ("raw" if self.has_participants else "means")]
        return f"{kind} ({self.study.credit})" if self.study.credit else kind

    @cached_property
    def item_of_trial(self) -> Array:
        """For each trial, its row in `items`."""
        return pd.factorize(self.trials["item"], sort=True)[0]

    @cached_property
    def items(self) -> pd.DataFrame:
        """What was asked: a row for each column of `ratings`."""
        firsts = self.trials.drop_duplicates("item").sort_values("item")
        return firsts[self.study.task.item_columns].reset_index(drop=True)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The trials, with each person's repeated answers averaged."""
        keys = ["condition", "participant", "item"]
        if not self.has_participants or not self.trials.duplicated(keys).any():
            return self.trials
        averages = self.trials.groupby(keys, observed=True)["judgment"].transform("mean")
        return self.trials.assign(judgment=averages).drop_duplicates(keys)

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """Participants by items, with NaN for no answer."""
        if self.trials["condition"].nunique() > 1:
            raise InputError("These judgments hold several conditions. Take one from by_condition().")
        codes, people = pd.factorize(self.table["participant"], sort=True)
        if len(people) * len(self.items) > MAX_ANSWER_GRID:
            raise InputError(
                f"{len(people):,} participants by {len(self.items):,} items is past the limit of "
                f"{MAX_ANSWER_GRID:,}. Name a condition column, so that groups are fitted apart."
            )
        grid = np.full((len(people), len(self.items)), np.nan)
        grid[codes, pd.factorize(self.table["item"], sort=True)[0]] = self.table["judgment"]
        return pd.DataFrame(grid, pd.Index(people.astype(str), name="participant"), copy=False)

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row per condition and item, with `mean`, `sem` and `n`."""
        if not self.has_participants:
            ordered = self.trials.sort_values(["condition", "item"]).drop(columns="item")
            return ordered.rename(columns={"judgment": "mean"}).reset_index(drop=True)
        groups = self.table.groupby(["condition", "item"], observed=True)
        summary = groups["judgment"].agg(mean="mean", sem="sem", n="size")
        return groups[self.study.task.item_columns].first().join(summary).reset_index().drop(columns="item")

    @property
    def rated_means(self) -> pd.DataFrame:
        """`means` on the study's own scale."""
        low, high = self.study.scale
        return self.means.assign(mean=low + (high - low) * self.means["mean"], sem=(high - low) * self.means["sem"])

    @property
    def resolved(self) -> Array:
        """Whether each mean was measured on its own. Digitised values may have been read only as a group."""
        return self.means["resolved"].to_numpy() if "resolved" in self.means else np.ones(len(self.means), bool)

    def furthest_apart(self) -> pd.DataFrame:
        """Each condition's `mean` and `sem` for each item, with the item's `rank` by how far the conditions differ."""
        columns = self.study.task.item_columns
        # An item may recur in several experiments.
        table = self.means.groupby(["condition", *columns], observed=True)[["mean", "sem", "n"]].mean().reset_index()
        table["item"] = table.groupby(columns, observed=True).ngroup()
        # A mean of far fewer answers than usual is no example of a difference.
        is_thin = table["n"] < table["n"].median() / 2
        if table["item"][~is_thin].duplicated().any():
            table = table[~is_thin]
        by_item = table.groupby("item")["mean"]
        gaps = (by_item.max() - by_item.min()).round(9)
        return table.assign(rank=table["item"].map(gaps.rank(ascending=False, method="first") - 1))

    def by_condition(self) -> dict[str, "Judgments"]:
        """Each condition's judgments, by its name. Without conditions, that name is empty."""
        groups = self.trials.groupby("condition", observed=True)
        if len(groups) == 1:
            return {self.trials["condition"].iloc[0]: self}
        return {str(name): replace(self, trials=rows) for name, rows in groups}

    def where(self, **values: Any) -> "Judgments":
        """The judgments whose columns have these values.

        Examples
        --------
        >>> from analysis import DATA, read_judgments
        >>> len(read_judgments(DATA / "meder_2009.toml").where(question="diagnostic").means)
        17
        """
        trials = self.trials
        for column, value in values.items():
            check_name("column", column, trials.columns)
            check_name(column, str(value), trials[column].astype(str).unique())
            trials = trials[trials[column].astype(str) == str(value)]
        return replace(self, trials=trials)

    def only(self, kept: Array) -> "Judgments":
        """Only the answers to the `items` that are marked."""
        return self if kept.all() else replace(self, trials=self.trials[kept[self.item_of_trial]])

    def changed(self, **keys: Any) -> "Judgments":
        """The same answers under a study whose models, parameters or taught values differ."""
        for key in sorted(keys.keys() - ABOUT_MODELS - {"title", "credit"}):
            check_name("key", key, Study.model_fields)
            raise InputError(
                f"{key} changes how files are read, and these have been read already. Read them again: "
                f"read_judgments(data.study.changed({key}=...), files)."
            )
        return replace(self, study=self.study.changed(**keys))
