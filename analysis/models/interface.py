"""What every model declares, and the few sums that several models share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError

Array = NDArray[Any]
_STRETCH = 100
"""A geometric range that includes 0 has no logarithm, so its last step is made this many times as long as its first."""


@dataclass(frozen=True)
class Parameter:
    """A model parameter and its range.

    Parameters
    ----------
    name
        The name under which the model's function receives it.
    low, high
        Its range.
    default
        A value at which it stays fixed, unless the study frees it. Without one, it is fitted.
    geometric
        True if ratios matter more than differences, so that fits space its values logarithmically.

    Examples
    --------
    >>> float(Parameter("rate", 0.001, 0.1, geometric=True).spread(0.5).round(6))
    0.01
    """

    name: str
    low: float = 0.0
    high: float = 1.0
    default: float | None = None
    geometric: bool = False

    def __post_init__(self) -> None:
        if not -np.inf < self.low < self.high < np.inf:
            raise InputError(f"Parameter {self.name!r} needs a finite range with low below high.")
        if self.default is not None:
            self.checked(self.default)

    def checked(self, value: Any) -> Array:
        """`value` as an array of floats, or an error that names the parameter and its range."""
        try:
            values = np.asarray(value, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"{self.name} must be a number, not {value!r}.") from None
        inside = (values >= self.low) & (values <= self.high)
        if not inside.all():
            wrong = values[~inside][0]
            raise InputError(f"{self.name} must lie between {self.low:g} and {self.high:g}, not {wrong:g}.")
        return values

    def spread(self, position: Any) -> Array:
        """The value at each `position` in the range, from 0 at its low end to 1 at its high end."""
        position = np.asarray(position)
        if self.geometric:
            stretch = self.high / self.low if self.low > 0 else _STRETCH
            position = (stretch**position - 1) / (stretch - 1)
        return self.low + position * (self.high - self.low)


@dataclass(frozen=True)
class Model:
    """A named way to predict judgments. docs/own-models.md shows how to write one.

    Parameters
    ----------
    name, label
        Its name in study files and tables, and its name in figures and sentences.
    task
        "network" or "table".
    predict
        A function of joint distributions and a `QuerySet` (networks), or of a `TableSet` (2x2 tables). Each
        parameter follows by name, as a column of values. It returns a row of probabilities for each row of
        those columns, with NaN where the model has no answer.
    parameters
        A list of `Parameter` values.
    max_variables
        The largest network that it can take.
    costly
        True if it is slow, so that fits try fewer values.
    questions
        The 2x2 questions that it answers; by default, all.
    has_gaps
        True if it is undefined for a few items. A fit that asks for it by name then drops those items.
    source
        Whom a methods paragraph cites for it, such as "Cheng, 1997".
    sketch
        For a costly model, a faster `predict` that is right to three decimals. Fits use it to survey many values.

    Examples
    --------
    >>> def guess(tables, level):
    ...     return level * np.ones(tables.size)
    >>> Model("just_guess", "table", guess, [Parameter("level")]).label
    'Just guess'
    """

    name: str
    task: str
    predict: Callable[..., Array]
    parameters: Sequence[Parameter] = ()
    label: str = ""
    max_variables: int = 16
    costly: bool = False
    questions: Sequence[str] = ()
    has_gaps: bool = False
    source: str = ""
    sketch: Callable[..., Array] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.isidentifier():
            raise InputError(f"A model's name is letters, digits and underscores, not {self.name!r}.")
        if self.task not in ("network", "table") or not callable(self.predict):
            raise InputError(f'Write Model("{self.name}", task, function, parameters), with task "network" or "table".')
        if not isinstance(self.parameters, list | tuple) or not all(isinstance(p, Parameter) for p in self.parameters):
            raise InputError(f'{self.name}: give its parameters as a list, such as [Parameter("rate", 0, 1)].')
        if len({parameter.name for parameter in self.parameters}) < len(self.parameters):
            raise InputError(f"{self.name}: two parameters have the same name. Rename one.")
        # The class is frozen, so that a model can be compared and hashed.
        object.__setattr__(self, "parameters", tuple(self.parameters))
        object.__setattr__(self, "questions", tuple(self.questions))
        object.__setattr__(self, "label", self.label or self.name.replace("_", " ").capitalize())

    def answers(self, shape: tuple[int, int], /, *given: Any, **parameters: Array) -> Array:
        """Call `predict`, and check that it gave probabilities, as rows of parameters by items."""
        answers = np.asarray(self.predict(*given, **parameters), dtype=float)
        rows, items = shape
        if answers.shape not in ((rows, items), (1, items), (items,)):
            raise InputError(
                f"{self.name} must return {rows} row(s) of parameters by {items} items, not {answers.shape}."
            )
        if (answers > 1 + 1e-9).any() or (answers < -1e-9).any():
            raise InputError(f"{self.name} predicts values outside 0 to 1. Narrow its parameters' ranges, or clip.")
        return answers

    def check_rows(self, among_others: Array, alone: Array) -> None:
        """Refuse a model whose answers for one row of parameters depend on the other rows."""
        if not np.allclose(among_others, alone, rtol=0, atol=1e-6, equal_nan=True):
            raise InputError(
                f"{self.name} ignores the rows of its parameters. Each comes as a column of values, and needs a row "
                "of answers for each value. Use the whole column, not its first value or its mean."
            )

    def check_size(self, variables: int) -> None:
        """Refuse a network that is too large for this model."""
        if variables > self.max_variables:
            raise InputError(
                f"{self.name} handles at most {self.max_variables} variables; this network has {variables}."
            )


def ratio(part: Array, whole: Array) -> Array:
    """`part / whole`, with NaN for 0/0, which callers turn into an error that names the item."""
    with np.errstate(invalid="ignore"):
        return part / whole


def batches(total: int, size: int) -> Iterator[slice]:
    """Slices that cover `total` rows, `size` at a time, so that memory stays flat however large the job."""
    size = max(size, 1)
    return (slice(first, min(first + size, total)) for first in range(0, total, size))
