"""From sources to one frame of the cells that the study reads."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from analysis.errors import InputError
from workbench.progress import progress
from workbench.reading.cells import Receipt
from workbench.reading.columns import Column
from workbench.reading.complaints import EMPTY, complaint
from workbench.reading.layout import QUOTES, Kind, LayoutFinder
from workbench.reading.sources import JOINED, SUBFOLDERS, Sheet, Source, StrayQuote, sheets_of
from workbench.reading.workbooks import Rows
from workbench.text import fold, number, tidy

MAX_ROWS = 5_000_000
_HEADER_SEARCH_ROWS = 100
_ROWS_AT_ONCE = 500
_QUALTRICS_HEADINGS = {"responseid", "startdate", "recordeddate", "distributionchannel", "v1"}
Numbered = Iterator[tuple[int, list[str]]]


class _NoHeader(InputError):
    pass


def _with_legacy_names(rows: Rows, declared: Collection[str]) -> Rows:
    """Old Qualtrics exports head their first columns V1, V2 and so on. Use their names from the next row."""
    for row in rows:
        if row and row[0] == "V1":
            labels = next(rows, [])
            if labels and fold(labels[0]) == "responseid":
                renamed = [re.fullmatch(r"V\d+", cell) and fold(cell) not in declared for cell in row]
                row = [labels[i] if renamed[i] and i < len(labels) else cell for i, cell in enumerate(row)]
            yield row
            row = labels
        yield row


def _is_extra_header(header: list[str], row: list[str], depth: int, read: Collection[int]) -> bool:
    """Whether the first or second row under a header holds import ids, or the questions' wording in any language."""
    return any("ImportId" in cell for cell in row) or (
        depth == 1
        and row != header
        and not _QUALTRICS_HEADINGS.isdisjoint(map(fold, header))
        and all(position < len(row) and row[position].strip() for position in read)
        and not any(cell.startswith("R_") or number(cell.strip().removesuffix("%")) is not None for cell in row)
    )


def _under_header(source: Source, finder: LayoutFinder, receipt: Receipt) -> tuple[Sheet, list[str], Numbered]:
    """The one sheet of the source that has a header, that header, and the rows under it."""
    found, tried, stray = [], [], None
    declared = set(map(fold, finder.declared.values()))
    for sheet in sheets_of(source, finder.study.encoding, finder.study.sheet, finder.holds_answers, receipt):
        rows = enumerate(_with_legacy_names(sheet.rows, declared), start=1)
        try:
            for _, row in islice(rows, _HEADER_SEARCH_ROWS):
                if finder.layout(row):
                    found.append((sheet, row, rows))
                    break
                tried.append(row)
        except StrayQuote as error:
            stray = stray or (None if tried else error)
        if found and sheet.separator:
            break
    if len(found) > 1:
        names = ", ".join(sheet.name for sheet, _, _ in found)
        raise InputError(f'the sheets {names} all hold judgments. Choose one with sheet = "NAME".')
    if not found:
        # Answers without their id are no dropout's, and must not be left out as if they were.
        first = next(filter(any, tried), [])
        raise stray or (InputError if finder.heads_answers(first) else _NoHeader)(complaint(finder, tried))
    return found[0]


class _Columns:
    """The cells read so far. A part is the rows under one header; joined files have several."""

    def __init__(self, finder: LayoutFinder, receipt: Receipt) -> None:
        self.finder, self.receipt = finder, receipt
        self.cells: dict[Column, list[str]] = defaultdict(list)
        self.rows: list[int] = []
        self.checksums: list[int] = []
        """Of each whole row that has no id. With its times, it tells a second save from a second person."""
        self.parts: list[tuple[str, bool, int]] = []
        """Each part's file, whether it has Qualtrics' row of labels, and its number of rows."""
        self.kinds: dict[Kind, str] = {}
        self.id_heading: str | None = None

    def add_file(self, label: str, sheet: Sheet, header: list[str], rows: Numbered) -> None:
        names: set[str] = set()
        while header:
            names |= {cell for cell in header if cell.strip()}
            header = self._add_part(label, sheet, header, names, rows)

    def _add_part(self, label: str, sheet: Sheet, header: list[str], names: set[str], rows: Numbered) -> list[str]:
        """Add rows up to the next header, which shares some of the file's `names`, and return that."""
        layout = self.finder.layout(header)
        self.receipt.count("Joined files left out: they lack a needed column", layout is None)
        positions = layout.positions if layout else {}
        if "participant" in positions:
            self.id_heading = header[positions["participant"]]
        width = max(positions.values(), default=0) + 1
        batch: list[list[str]] = []
        before, seen, labelled, following = len(self.rows), 0, False, []
        for row_number, row in rows:
            if not any(row):
                continue
            if (seen := seen + 1) <= 2 and _is_extra_header(header, row, seen, positions.values()):
                del self.rows[before:], self.checksums[before:], batch[:]
                self.receipt.count("Qualtrics' label rows skipped", 1)
                labelled = True
                continue
            if len(row) > len(header) and names.isdisjoint(row[: len(header) - 1]) and names & set(row[len(header) :]):
                raise InputError(f"row {row_number} {JOINED}")
            if not names.isdisjoint(row) and self._is_header(row, header, names):
                following = row
                break
            if len(row) > len(header) and sheet.separator:
                raise InputError(
                    f"row {row_number} has more cells than the header, so its answers may be shifted. {QUOTES} R's "
                    "row names, or a separator that ends each row, need a heading of their own."
                )
            if layout:
                self.rows.append(row_number)
                self.checksums.append(0 if "participant" in positions else hash(tuple(filter(None, row))))
                batch.append(row if len(row) >= width else row + [""] * (width - len(row)))
                if len(batch) == _ROWS_AT_ONCE:
                    self._store(positions, batch)
        if layout:
            self._store(positions, batch)
            self.kinds.setdefault(layout.kind, label)
            self.parts.append((label, labelled, len(self.rows) - before))
        return following

    def _is_header(self, row: list[str], header: list[str], names: set[str]) -> bool:
        """A later header has no new number in it, and repeats the heading of the ids or most of the headings."""
        shared = names.intersection(row)
        if len(shared) < 2 or any(number(cell.strip()) is not None for cell in set(row) - shared):
            return False
        return self.id_heading in shared or 2 * len(shared) > len(set(header) - {""})

    def _store(self, positions: dict[Column, int], batch: list[list[str]]) -> None:
        if len(self.rows) > MAX_ROWS:
            raise InputError(f"the data pass the limit of {MAX_ROWS:,} rows. Fit each condition on its own.")
        for key, position in positions.items():
            self.cells[key] += [""] * (len(self.rows) - len(batch) - len(self.cells[key]))
            self.cells[key] += [sys.intern(row[position]) for row in batch]
        batch.clear()

    def frame(self) -> pd.DataFrame:
        total, (labels, labelled, sizes) = len(self.rows), zip(*self.parts, strict=True)
        cells = pd.DataFrame(
            {key: as_categories(text + [""] * (total - len(text))) for key, text in self.cells.items()}
        )
        return cells.assign(
            file=pd.Categorical(pd.Series(labels, dtype=object)).repeat(sizes),
            part=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
            row=np.array(self.rows, np.int32),
            checksum=np.array(self.checksums, np.int64),
            labelled=np.repeat(labelled, sizes),
        )[(cells != "").any(axis=1)]


def as_categories(cells: Sequence[str]) -> pd.Categorical:
    """Tidied text, stored once for each distinct value."""
    codes, raw = pd.factorize(np.array(cells, dtype=object))
    merged, tidied = pd.factorize(np.array([tidy(cell) for cell in raw], dtype=object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(tidied, dtype=object))


def load_cells(sources: dict[str, Source], finder: LayoutFinder, receipt: Receipt) -> tuple[pd.DataFrame, Kind]:
    """The columns that the study reads, as text, beside each row's `file`, `part`, `row`, `checksum` and `labelled`."""
    columns, complaints = _Columns(finder, receipt), {}
    for label, source in progress("Reading", sources.items()):
        try:
            columns.add_file(label, *_under_header(source, finder, receipt))
        except _NoHeader as error:
            complaints[label] = str(error)
        except InputError as error:
            raise InputError(str(error) if label in str(error) else f"{label}: {error}") from None
    if 2 * len(complaints) > len(sources):
        commonest = Counter(complaints.values()).most_common(1)[0][0]
        label = next(label for label, text in complaints.items() if text == commonest)
        message = f"{label}: {commonest}"
        if len(sources) > 1:
            message = f"{len(complaints)} of the {len(sources)} files hold no answers that can be read. {message}"
        if len(sources) > 1 or SUBFOLDERS in receipt.lines:
            message += " To choose files, or to reach subfolders, give a pattern such as data/*/*.txt."
        raise InputError(message)
    if len(columns.kinds) > 1:
        shapes = " but ".join(f"{label} is {kind}" for kind, label in columns.kinds.items())
        raise InputError(f"The files differ in layout: {shapes}. Fit them apart, or export them alike.")
    for label, text in complaints.items():
        receipt.files_left_out[label] = "empty" if text == EMPTY else "a needed column is missing"
    return columns.frame(), next(iter(columns.kinds))
