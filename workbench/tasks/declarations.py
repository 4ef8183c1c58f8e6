"""The parts of a study file that belong to a task: networks, items and parameter settings."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from analysis.errors import InputError, check_name
from analysis.models.graph import Graph
from analysis.models.interface import Parameter
from workbench.text import cell_text, fold, number

FREE, SHARED = "free", "shared"
Setting = float | str
Word = Annotated[str, BeforeValidator(lambda given: fold(str(given)))]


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
