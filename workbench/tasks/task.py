"""What a study file declares about a task, and what each kind of task must supply.

With these, reading, fitting and reporting need not ask which kind of study they have.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Annotated, Any, NamedTuple, Self

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from analysis.errors import InputError, check_name
from analysis.models.graph import Graph
from analysis.models.interface import Array, Model, Parameter
from workbench.text import cell_text, fold, number

FREE, SHARED = "free", "shared"
Setting = float | str
Word = Annotated[str, BeforeValidator(lambda given: fold(str(given)))]
INSET = 1e-6
"""How far inside its range a fit stops where the bound itself would make something impossible."""
Bounds = Mapping[str, tuple[float, float]]
Key = tuple[Any, ...]
"""An item's values for the task's `item_columns`, in their standard spelling."""


def setting(given: Any, parameter: Parameter, words: tuple[str, ...] = (FREE,)) -> Setting:
    """A number, a fraction such as "2/3", or one of `words`."""
    text = fold(cell_text(given))
    if text in words:
        return text
    top, slash, bottom = text.partition("/")
    numerator, denominator = number(top.strip()), number(bottom.strip()) if slash else 1
    if numerator is None or not denominator:
        raise InputError(f'{parameter.name} must be a number, a fraction such as "2/3" or "free", not {given!r}.')
    return float(parameter.checked(numerator / denominator))


class Section(BaseModel):
    """A part of a study file, in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            check_name("key", key, cls.model_fields)
        return given


class NetworkSection(Section):
    """A graph and its taught parameters."""

    graph: str
    c: Any = None
    m: Any = None
    b: Any = None

    @cached_property
    def parsed(self) -> Graph:
        return Graph(self.graph)

    @cached_property
    def settings(self) -> dict[str, dict[str, Setting]]:
        """For each of c, m and b, and each place where it applies: a number, "free" or "shared"."""
        return {
            kind: {
                place: setting(value, Parameter(kind), (FREE, SHARED))
                for place, value in self.parsed.by_place(kind, getattr(self, kind)).items()
            }
            for kind in "cmb"
        }

    @property
    def is_taught(self) -> bool:
        return all(isinstance(value, float) for kind in self.settings.values() for value in kind.values())

    @model_validator(mode="after")
    def _usable(self) -> Self:
        _ = self.settings
        return self


class Item(Section):
    """What a named column, or a name in the item column, asks."""

    structure: str | None = None
    query: str | None = None
    table: tuple[int, int, int, int] | None = None
    question: Word | None = None
    direction: Word | None = None
    reversed: bool = False


class Binding(NamedTuple):
    """One model applied to fixed items."""

    free: list[Parameter]
    """The task's own parameters that are fitted, such as c, m and b."""
    states: int
    """The size of the largest joint distribution that one row of parameters needs."""
    predict: Callable[[int, dict[str, Array], dict[str, Array]], Array]
    """From the number of rows, the task's free values and the model's own, to rows of predictions."""
    links: tuple[str, ...] = ()
    """The free parameters that, if all are 0, leave the network with no links."""


class Task(ABC):
    name: str
    models: dict[str, Model]
    baseline: str
    """The model that has no psychology in it."""
    item_columns: list[str]
    group_column: str
    """The item column by which figures group items."""
    label_key = ""
    """How to read the items' labels."""
    reserved: tuple[str, ...] = ()
    """Names that a model's own parameters may not take."""
    has_taught_values = False
    """Whether the study fixes some of the task's own parameters at what participants were taught."""
    bounds: Bounds
    """What people can be taught, unless a user says otherwise."""
    advice = ""
    """What to suggest when no header is found."""

    usual_values: Mapping[str, float] = MappingProxyType({})
    """A typical person's values of the task's own parameters, where the middle of the range would not do."""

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

    def teachable_values(self, bounds: Bounds) -> list[dict[str, float]]:
        """Each set of the task's own values that a search over designs may try."""
        return [{}]

    def teaching(self, values: dict[str, float] | None) -> dict[str, Any]:
        """The keys of a study file that teach one such set or, with None, that leave those values open."""
        return {}

    @abstractmethod
    def offered_items(self, present: pd.DataFrame, bounds: Bounds, may_add: bool) -> list[Key]:
        """The items that such a search may choose from."""

    @abstractmethod
    def teachable(self, items: pd.DataFrame, bounds: Bounds, sets: Sequence[dict[str, float]] = ({},)) -> Array:
        """Sets of values by items: whether so many `cases` can teach it. An empty set is the study's own values."""

    def is_within(self, items: pd.DataFrame, bounds: Bounds) -> bool:
        """Whether the present design keeps to these bounds, which may be only some."""
        return "cases" not in bounds or bool(self.teachable(items, bounds).all())

    @abstractmethod
    def cases(self, items: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
        """A row for each case to show to people."""

    @abstractmethod
    def as_item(self, key: Key) -> Item:
        """One item, as [items] lists it."""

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

    def in_words(self, items: pd.DataFrame, row: int) -> str:
        """One item, as a sentence names it."""
        return f"“{self.labels(items.iloc[[row]]).iloc[0]}”"

    def layout(self, items: pd.DataFrame) -> pd.DataFrame:
        """Each item's `panel`, `group` and `label` in a figure, in order. Items that share all three are pooled."""
        return pd.DataFrame({"panel": items[self.group_column], "group": "", "label": self.labels(items)})

    def label(self, items: pd.DataFrame, row: int) -> str:
        """One item's full name."""
        return f"{items[self.group_column].iloc[row]}: {self.labels(items.iloc[[row]]).iloc[0]}"
