"""What every model declares, so that fitting needs to know nothing else about it."""

from collections.abc import Callable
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
    """A named way to predict judgments.

    A network model's `predict` takes joint distributions (rows by states) and a `QuerySet`; a 2x2 model's
    takes a `TableSet`. Each parameter follows by name, as a column with a value per row. The result has
    a row per parameter set and a column per item, with NaN where the model has no answer.
    """

    name: str
    label: str
    predict: Callable[..., Array]
    parameters: tuple[Parameter, ...] = ()
    max_variables: int = 16
    costly: bool = False
    """True if each new c, m and b takes so long that a search should try fewer of them."""

    def check_size(self, variables: int) -> None:
        if variables > self.max_variables:
            raise InputError(
                f"{self.name} handles at most {self.max_variables} variables; this network has {variables}."
            )


def ratio(part: Array, whole: Array) -> Array:
    """`part / whole`, with NaN for 0/0, which callers turn into an error that names the item."""
    with np.errstate(invalid="ignore"):
        return part / whole
