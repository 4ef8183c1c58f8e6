"""Rows of text on their way to becoming judgments, and the receipt for what became of them."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array
from workbench.reading.columns import Column
from workbench.text import fold

WAY_OUT = (
    "To reshape or recode a file, load it with pandas and give fit() the DataFrame; docs/your-own-data.md has a recipe."
)
"""The one answer to every file that the reader does not take."""


@dataclass
class Receipt:
    """The account of one reading of a study's files. Its `lines` name no person and no file."""

    lines: dict[str, int | str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """Participants with no usable answer, and why."""
    files_left_out: dict[str, str] = field(default_factory=dict)

    def count(self, what: str, how_many: int) -> None:
        """Add to a line that is shown only if it is not zero."""
        if how_many:
            self.lines[what] = int(self.lines.get(what, 0)) + int(how_many)

    def close(self) -> None:
        """Count the files and people that were left out."""
        for what, reasons in (("Files", self.files_left_out), ("Participants", self.left_out)):
            for reason, count in Counter(reasons.values()).items():
                self.count(f"{what} left out: {reason}", count)

    def table(self, with_names: bool = False) -> pd.DataFrame:
        """The counts and, if asked, the files left out, whose names may serve as ids."""
        rows = [(entry, f"{value:,}" if isinstance(value, int) else value) for entry, value in self.lines.items()]
        rows += [(f"Left out, {why}", name) for name, why in self.files_left_out.items() if with_names]
        return pd.DataFrame(rows, columns=["entry", "value"])

    def _repr_html_(self) -> str:
        """A notebook may be mailed, so it shows the counts alone."""
        return self.table().to_html(index=False, header=False, border=0)

    def __repr__(self) -> str:
        return self.table().to_string(index=False, header=False)

    def __str__(self) -> str:
        return "\n".join(f"{entry}: {value}" for entry, value in self.table(with_names=True).to_numpy())


class Cells:
    """A frame of categorical text. Work is done once per distinct value, however many rows hold it."""

    def __init__(self, frame: pd.DataFrame, receipt: Receipt) -> None:
        self.frame, self.receipt = frame, receipt
        self.unit = "Rows"
        self.dropped: list[pd.DataFrame] = []

    def __contains__(self, column: Column) -> bool:
        return column in self.frame

    def row(self, position: int | np.integer) -> str:
        """Where in its file a row stood. Messages give this, and never an id, because notebooks get mailed."""
        return f"{self.frame['file'].iloc[position]}, row {self.frame['row'].iloc[position]}"

    def place(self, position: int | np.integer) -> str:
        """The same, with the column of a wide table."""
        column = f", column {self.frame['item'].iloc[position]!r}" if self.unit == "Cells" else ""
        return self.row(position) + column

    def error(self, position: int | np.integer, problem: str) -> InputError:
        return InputError(f"{self.place(position)}: {problem}")

    def distinct(self, columns: Sequence[Column], convert: Callable[..., Any]) -> tuple[Array, list[Any]]:
        """`convert` applied to each distinct combination of `columns` ("" if absent), and each row's code."""
        codes = np.zeros(len(self.frame), dtype=np.int64)
        for name in filter(self.__contains__, columns):
            column = self.frame[name].cat
            codes = pd.factorize(codes * len(column.categories) + column.codes.to_numpy())[0]
        # Codes are numbered in order of first appearance, so each new maximum is a first row.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        texts = [self.frame[name].array[firsts].tolist() if name in self else [""] * len(firsts) for name in columns]
        results = []
        for first, *arguments in zip(firsts, *texts, strict=True):
            try:
                results.append(convert(*arguments))
            except InputError as error:
                raise self.error(first, str(error)) from None
        return codes, results

    def convert(self, columns: Sequence[Column], convert: Callable[..., Any], dtype: type = float) -> Array:
        """For each row, `convert` applied to its cells in these columns."""
        codes, results = self.distinct(columns, convert)
        return np.array(results, dtype=dtype)[codes]

    def among(self, column: Column, folded: Collection[str]) -> Array:
        """For each row, whether its cell in this column is one of these, whatever its letter case."""
        return self.convert([column], lambda text: fold(text) in folded, bool)

    def drop(self, rows: Array, reason: str) -> None:
        """Leave out the marked rows, and count them in the receipt."""
        if not rows.any():
            return
        self.receipt.count(f"{self.unit} left out: {reason}", rows.sum())
        self.dropped.append(self.frame.loc[rows, ["file", "participant"]].drop_duplicates().assign(reason=reason))
        self.frame = self.frame[~rows]
