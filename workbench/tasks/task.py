"""What a kind of study must supply, so that reading, fitting and reporting need not ask which kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from analysis.models.interface import Array, Model, Parameter
from workbench.tasks.declarations import Item, Setting

INSET = 1e-6
"""How far inside its range a fit stops where the bound itself would make something impossible."""
Key = tuple[Any, ...]
"""An item's values for the task's `item_columns`, in their standard spelling."""


class Binding(NamedTuple):
    """One model applied to fixed items."""

    free: list[Parameter]
    """The task's own parameters that are fitted, such as c, m and b."""
    states: int
    """The size of the largest joint distribution that one row of parameters needs."""
    predict: Callable[[int, dict[str, Array], dict[str, Array]], Array]
    """From the number of rows, the task's free values and the model's own, to rows of predictions."""


class Task(ABC):
    name: str
    models: dict[str, Model]
    baseline: str
    """The model that has no psychology in it."""
    item_columns: list[str]
    group_column: str
    """The item column by which figures group items."""
    item_noun: str
    label_key = ""
    """How to read the items' labels."""
    reserved: tuple[str, ...] = ()
    """Names that a model's own parameters may not take."""
    has_taught_values = False
    """Whether the study fixes some of the task's own parameters at what participants were taught."""
    advice = ""
    """What to suggest when no header is found."""

    @abstractmethod
    def needed_columns(self) -> list[str]:
        """The item columns that a table must have, unless it names its items."""

    @abstractmethod
    def check_item(self, item: Item) -> None:
        """Refuse an entry under [items] that this task cannot use."""

    @abstractmethod
    def key(self, item: Item | None, cells: Mapping[str, str]) -> Key:
        """What was asked, from a declared item, a row's cells, or both if they agree."""

    def spells_item(self, text: str) -> bool:
        """Whether a header or a cell says by itself what was asked."""
        return False

    def order(self, key: Key) -> Any:
        return key

    @abstractmethod
    def labels(self, items: pd.DataFrame) -> pd.Series:
        """A short name for each item within its group."""

    @abstractmethod
    def candidates(self, declared: list[Item]) -> list[Key]:
        """The design to plan with: the declared items or, without any, a broad choice."""

    @abstractmethod
    def same_question(self, items: pd.DataFrame) -> Array:
        """A number for each item, shared by repeats and mirror images, which are held out together."""

    def questions(self, items: pd.DataFrame) -> set[str]:
        """The kinds of question among the items, for models that answer only some."""
        return set()

    def settings_for(self, model: Model) -> dict[str, Setting]:
        """What this task's keys in the study file say about a model's own parameters."""
        return {}

    @abstractmethod
    def given(self) -> dict[str, Setting]:
        """The task's own parameters, which all models share."""

    def departures(self) -> list[str]:
        """Those of the task's own parameters that have a usual value and were set to another."""
        return []

    @abstractmethod
    def bind(self, items: pd.DataFrame, model: Model) -> Binding:
        """The model, made ready to predict these items."""

    def check_scale(self, scale: tuple[float, float], items: pd.DataFrame) -> None:  # noqa: B027
        """Refuse a rating scale on which the built-in models cannot answer these items."""

    @abstractmethod
    def description(self) -> str:
        """The design, for a methods paragraph."""

    def effects(self, items: pd.DataFrame, answers: Array, baseline: Array | None = None) -> pd.DataFrame:
        """A column for each group and effect that the items allow, and a row for each row of `answers`."""
        return pd.DataFrame(index=range(len(answers)))

    def structures(self, items: pd.DataFrame) -> pd.Series | None:
        """Each item's structure, if the task has whole structures to hold out."""
        return None

    def tests(self, items: pd.DataFrame, ratings: Array) -> tuple[pd.DataFrame, list[str]]:
        """Classical tests of participants' ratings, and notes on any that cannot be run."""
        return pd.DataFrame(), []

    def label(self, items: pd.DataFrame, row: int) -> str:
        """One item's full name."""
        return f"{items[self.group_column].iloc[row]}: {self.labels(items.iloc[[row]]).iloc[0]}"
