"""What every model declares, so that fitting needs to know nothing else about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError

Array = NDArray[Any]


@dataclass(frozen=True)
class Parameter:
    """A model parameter and its range. One with a `default` stays fixed unless the study frees it."""

    name: str
    low: float = 0.0
    high: float = 1.0
    default: float | None = None
    geometric: bool = False
    """Small values matter most, so searches and simulations space it logarithmically."""
    interpolated: bool = False
    """Predictions have a corner at each whole number."""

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
            raise InputError(
                f"{self.name} must lie between {self.low:g} and {self.high:g}, not {values[~inside][0]:g}."
            )
        return values

    def spread(self, share: Array) -> Array:
        """The values that lie `share` (0 to 1) of the way through the range."""
        if not self.geometric:
            return self.low + share * (self.high - self.low)
        return self.low + np.expm1(share * np.log1p(self.high - self.low))


@dataclass(frozen=True)
class Model:
    """A named way to predict judgments in one `task`, "network" or "table".

    A network model's `predict` takes joint distributions (rows by states) and a `QuerySet`; a 2x2 model's
    takes a `TableSet`. Each parameter follows by name, as a column with a value per row. The result has
    a row per parameter set and a column per item, with NaN where the model has no answer.
    """

    name: str
    task: str
    predict: Callable[..., Array]
    parameters: Sequence[Parameter] = ()
    label: str = ""
    """Its name in figures and sentences."""
    max_variables: int = 16
    costly: bool = False
    """True if each new c, m and b takes so long that a fit should try fewer, and ask mirror images once."""
    questions: Sequence[str] = ()
    """The questions of its task that it answers; by default, all."""
    has_gaps: bool = False
    """True if its definition leaves a few items undefined. A fit then drops those items, not the model."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.isidentifier():
            raise InputError(f"A model's name is letters, digits and underscores, not {self.name!r}.")
        if self.task not in ("network", "table") or not callable(self.predict):
            raise InputError(f'Write Model("{self.name}", task, function, parameters), with task "network" or "table".')
        if not isinstance(self.parameters, list | tuple) or not all(isinstance(p, Parameter) for p in self.parameters):
            raise InputError(f'{self.name}: give its parameters as a list, such as [Parameter("rate", 0, 1)].')
        if len({parameter.name for parameter in self.parameters}) < len(self.parameters):
            raise InputError(f"{self.name}: two parameters have the same name. Rename one.")
        object.__setattr__(self, "parameters", tuple(self.parameters))
        object.__setattr__(self, "questions", tuple(self.questions))
        object.__setattr__(self, "label", self.label or self.name.replace("_", " ").capitalize())

    def answers(self, shape: tuple[int, int], *given: Any, **parameters: Array) -> Array:
        """Call `predict`, and check that it gave probabilities, as rows of parameters by items."""
        answers = np.asarray(self.predict(*given, **parameters), dtype=float)
        if answers.shape not in (shape, (1, shape[1]), shape[1:]):
            raise InputError(
                f"{self.name} must return {shape[0]} row(s) of parameters by {shape[1]} items, not {answers.shape}."
            )
        if np.fmax.reduce(answers, axis=None) > 1 + 1e-9 or np.fmin.reduce(answers, axis=None) < -1e-9:
            raise InputError(f"{self.name} predicts values outside 0 to 1. Narrow its parameters' ranges, or clip.")
        return answers

    def check_size(self, variables: int) -> None:
        if variables > self.max_variables:
            raise InputError(
                f"{self.name} handles at most {self.max_variables} variables; this network has {variables}."
            )


def ratio(part: Array, whole: Array) -> Array:
    """`part / whole`, with NaN for 0/0, which callers turn into an error that names the item."""
    with np.errstate(invalid="ignore"):
        return part / whole
