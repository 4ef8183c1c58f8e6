"""The tidy table that every fit starts from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array
from analysis.studies.receipt import Receipt
from analysis.studies.study import SOURCES, Study

MAX_ANSWER_GRID = 20_000_000


@dataclass(frozen=True)
class Judgments:
    """A study's answers as probabilities.

    `table` has a row per condition, participant and item, with the `judgment` on the 0-1 scale and the item's
    own columns. Condition means have no `participant`; they have `sem` and `n` instead.
    """

    study: Study
    table: pd.DataFrame
    receipt: Receipt

    @property
    def has_participants(self) -> bool:
        return "participant" in self.table

    @property
    def source(self) -> str:
        """What kind of data these are, for every figure and table to show."""
        kind = SOURCES[self.study.source or ("raw" if self.has_participants else "means")]
        return f"{kind} ({self.study.credit})" if self.study.credit else kind

    @cached_property
    def _items(self) -> tuple[Array, Array]:
        _, first, codes = np.unique(self.table["item"], return_index=True, return_inverse=True)
        return first, codes

    @cached_property
    def items(self) -> pd.DataFrame:
        """What was asked: a row for each column of `ratings`."""
        return self.table.iloc[self._items[0]][self.study.item_columns].reset_index(drop=True)

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """Participants by items, with NaN for no answer."""
        if self.table["condition"].nunique() > 1:
            raise InputError("These judgments hold several conditions. Take one from by_condition().")
        codes, people = pd.factorize(self.table["participant"], sort=True)
        if len(people) * len(self.items) > MAX_ANSWER_GRID:
            raise InputError(
                f"{len(people):,} participants by {len(self.items):,} items is past the limit of "
                f"{MAX_ANSWER_GRID:,}. Name a condition column, so that groups are fitted apart."
            )
        grid = np.full((len(people), len(self.items)), np.nan)
        grid[codes, self._items[1]] = self.table["judgment"]
        return pd.DataFrame(grid, pd.Index(people.astype(str), name="participant"), copy=False)

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row per condition and item, with `mean`, `sem` and `n`."""
        if not self.has_participants:
            ordered = self.table.sort_values(["condition", "item"]).drop(columns="item")
            return ordered.rename(columns={"judgment": "mean"}).reset_index(drop=True)
        groups = self.table.groupby(["condition", "item"], observed=True)
        summary = groups["judgment"].agg(mean="mean", sem="sem", n="size")
        return groups[self.study.item_columns].first().join(summary).reset_index().drop(columns="item")

    def by_condition(self) -> dict[str, "Judgments"]:
        groups = self.table.groupby("condition", observed=True)
        if len(groups) == 1:
            return {self.table["condition"].iloc[0]: self}
        return {str(name): replace(self, table=rows) for name, rows in groups}

    def where(self, **values: Any) -> "Judgments":
        """Only the rows with these values, such as question="diagnostic"."""
        return replace(self, table=self.table[self.table[list(values)].eq(pd.Series(values)).all(axis=1)])

    def changed(self, **keys: Any) -> "Judgments":
        """The same answers under a study whose models, parameters or taught values differ."""
        return replace(self, study=self.study.changed(**keys))
