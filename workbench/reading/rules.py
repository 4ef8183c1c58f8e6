"""Conditions on a column's values, as [keep] and [require] state them."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, FiniteFloat, model_validator

from analysis.errors import InputError
from workbench.tasks.declarations import Section
from workbench.text import MISSING, cell_text, fold, number

Texts = Annotated[
    list[str],
    BeforeValidator(lambda given: [cell_text(v) for v in (given if isinstance(given, list) else [given])]),
]


class Rule(Section):
    """Listed values or a range, in all rows or only those `where` other columns have listed values."""

    values: Texts | None = None
    at_least: FiniteFloat | None = None
    at_most: FiniteFloat | None = None
    where: dict[str, Texts] = {}

    @model_validator(mode="before")
    @classmethod
    def _bare_values(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Rule) else {"values": given}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if (self.values is None) == (self.at_least is None and self.at_most is None):
            raise InputError("give values, or a range such as { at_least = 3 }. A column name with a dot needs quotes.")
        return self

    def in_range(self, text: str) -> bool:
        if fold(text) in MISSING:
            return False
        value = number(text.removesuffix("%"), max(self.at_least or 0, self.at_most or 0) >= 1000)
        if value is None:
            raise InputError(f"{text[:40]!r} is not a number, so it cannot be {self}.")
        return (self.at_least is None or value >= self.at_least) and (self.at_most is None or value <= self.at_most)

    def __str__(self) -> str:
        """Without the listed values, which may be ids."""
        limits = {"at least": self.at_least, "at most": self.at_most}
        return " and ".join(f"{words} {limit:g}" for words, limit in limits.items() if limit is not None) or "listed"
