"""Rows of text on their way to becoming judgments, each of which remembers its file and row."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Array
from workbench.reading.receipt import Receipt
from workbench.text import fold


class Cells:
    """A frame of categorical text. Work is done once per distinct value, however many rows hold it."""

    def __init__(self, frame: pd.DataFrame, receipt: Receipt) -> None:
        self.frame, self.receipt = frame, receipt
        self.unit = "Rows"
        self.dropped: list[pd.DataFrame] = []

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def error(self, position: int | np.integer, problem: str) -> InputError:
        row = self.frame.iloc[position]
        column = f", column {row['item']!r}" if self.unit == "Cells" else ""
        return InputError(f"{row['file']}, row {row['row']}{column}: {problem}")

    def distinct(self, columns: list[str], convert: Callable[..., Any]) -> tuple[Array, list[Any]]:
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

    def convert(self, columns: list[str], convert: Callable[..., Any], dtype: type = float) -> Array:
        codes, results = self.distinct(columns, convert)
        return np.array(results, dtype=dtype)[codes]

    def among(self, column: str, folded: Collection[str]) -> Array:
        return self.convert([column], lambda text: fold(text) in folded, bool)

    def drop(self, rows: Array, reason: str) -> None:
        if not rows.any():
            return
        self.receipt.count(f"{self.unit} left out: {reason}", rows.sum())
        self.dropped.append(self.frame.loc[rows, ["file", "participant"]].drop_duplicates().assign(reason=reason))
        self.frame = self.frame[~rows]
