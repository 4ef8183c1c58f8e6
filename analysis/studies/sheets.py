"""CSV, TSV and Excel files as rows of text under a header."""

import csv
import io
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook
from tqdm import tqdm

from analysis.errors import InputError, suggest
from analysis.studies.exports import extra_header_rows, labelled_columns
from analysis.studies.layout import Kind, Layout, LayoutFinder
from analysis.studies.receipt import Receipt
from analysis.studies.study import Study
from analysis.studies.text import cell_text, check_file, fold, read_text, tidy

MAX_ROWS = 5_000_000
_HEADER_SEARCH_ROWS = 100
_ROWS_AT_ONCE = 500
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_IN_FOLDERS = (".csv", ".tsv", *_WORKBOOKS)

Rows = Iterator[list[str]]
Sheet = tuple[Layout, int, Rows]
"""A layout, the header's row number, and the rows under it."""


def list_files(paths: Sequence[str | PathLike[str]], receipt: Receipt) -> dict[str, Path]:
    """The files to read, folders opened, by a label that holds no more of the path than tells them apart."""
    files = []
    for path in map(Path, paths):
        if not path.is_dir():
            files.append(path)
            continue
        visible = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~$")))
        tables = [entry for entry in visible if entry.suffix.lower() in _IN_FOLDERS and entry.is_file()]
        if not tables:
            raise InputError(f"The folder {path} holds no CSV, TSV or Excel file. Subfolders are not searched.")
        receipt.count("Folder entries skipped: not CSV, TSV or Excel", len(visible) - len(tables))
        files += tables
    resolved = [file.resolve() for file in files]
    for depth in range(1, max(len(file.parts) for file in resolved) + 1):
        labelled = {"/".join(full.parts[-depth:]): file for full, file in zip(resolved, files, strict=True)}
        if len(labelled) == len(files):
            return labelled
    twice = pd.Series(resolved).duplicated().argmax()
    raise InputError(f"{files[twice]} is listed twice. Give each file once.")


def _text_sheet(path: Path, finder: LayoutFinder) -> Sheet:
    text = read_text(path, finder.study.encoding)
    # jsPsych stores whole stimuli, images included, in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="")
    tried = []
    for delimiter in sorted(",;\t|", key=text[:2000].count, reverse=True):
        lines.seek(0)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for row_number, row in enumerate(islice(rows, _HEADER_SEARCH_ROWS), start=1):
            if layout := finder.layout(row):
                # Strict from here on: an unclosed quote would otherwise swallow the rows after it.
                return layout, row_number, csv.reader(lines, rows.dialect, strict=True)
            tried.append(row)
    raise InputError(finder.complaint(tried))


def _workbook_sheet(path: Path, finder: LayoutFinder) -> Sheet:
    check_file(path)
    found, tried = {}, []
    with CalamineWorkbook.from_path(path) as book:
        wanted = finder.study.sheet
        names = [name for name in book.sheet_names if wanted is None or fold(name) == fold(wanted)]
        if wanted and not names:
            raise InputError(f"there is no sheet {wanted!r}. {suggest(wanted, book.sheet_names)}")
        for name in names:
            cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            rows = ([cell_text(cell) for cell in row] for row in cells)
            for row_number, row in enumerate(islice(rows, _HEADER_SEARCH_ROWS), start=1):
                if layout := finder.layout(row):
                    found[name] = layout, row_number, rows
                    break
                tried.append(row)
    if len(found) > 1:
        raise InputError(f'the sheets {", ".join(found)} all hold judgments. Choose one with sheet = "NAME".')
    if not found:
        raise InputError(finder.complaint(tried))
    return found.popitem()[1]


def _load(sheet: Sheet, columns: dict[str, list[str]], loaded: int) -> tuple[range, bool]:
    """Add the named columns to `columns`. Returns the rows' numbers, and whether Qualtrics wrote them."""
    layout, header_row, rows = sheet
    width = max(i for i, cell in enumerate(layout.header) if cell.strip()) + 1
    positions = layout.positions
    first = following = header_row + 1
    batch: list[list[str]] = []
    try:
        batch.extend(islice(rows, 10))
        filled = [i for i, row in enumerate(batch) if any(row)]
        if extra := extra_header_rows([batch[i] for i in filled]):
            first = following = first + filled[extra - 1] + 1
            positions = labelled_columns(batch[filled[0]]) | positions
            del batch[: filled[extra - 1] + 1]
        for key in positions:
            columns[key] += [""] * (loaded - len(columns[key]))
        batch.extend(islice(rows, _ROWS_AT_ONCE))
        while batch:
            if set(map(len, batch)) != {width}:
                for offset, row in enumerate(batch):
                    if len(row) > len(layout.header) and "".join(row[width:]).strip():
                        raise InputError(
                            f"row {following + offset} has more cells than the header. A cell that holds the "
                            "separator, such as a query or a decimal comma, needs quotes around it."
                        )
                    row += [""] * (width - len(row))
            if layout.header in batch:  # files pasted together repeat it
                batch = [[""] * width if row == layout.header else row for row in batch]
            for key, position in positions.items():
                columns[key] += [sys.intern(row[position]) for row in batch]
            following += len(batch)
            batch = []
            batch.extend(islice(rows, _ROWS_AT_ONCE))  # in place, so that an error can count the rows before it
            if loaded + following - first > MAX_ROWS:
                raise InputError(f"the data pass the limit of {MAX_ROWS:,} rows. Fit each condition on its own.")
    except csv.Error as error:
        raise InputError(f"row {following + len(batch)} has a stray or unclosed quote ({error}).") from None
    return range(first, following), extra > 0 or "export:responseid" in positions


def as_categories(cells: Sequence[str]) -> pd.Categorical:
    """Tidied text, stored once for each distinct value."""
    codes, raw = pd.factorize(np.array(cells, dtype=object))
    merged, tidied = pd.factorize(np.array([tidy(cell) for cell in raw], dtype=object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(tidied, dtype=object))


def load_cells(files: dict[str, Path], study: Study) -> tuple[pd.DataFrame, Kind]:
    """The named columns of all files as text, beside each row's `file`, `row` and `qualtrics` flag."""
    finder = LayoutFinder(study)
    columns: dict[str, list[str]] = defaultdict(list)
    kinds: dict[Kind, str] = {}
    numbers, from_qualtrics, loaded = [], [], 0
    for label, path in tqdm(files.items(), "Reading", unit="file", delay=2, leave=False):
        try:
            sheet = (_workbook_sheet if path.suffix.lower() in _WORKBOOKS else _text_sheet)(path, finder)
            rows, qualtrics = _load(sheet, columns, loaded)
        except CalamineError as error:
            raise InputError(f"{label} cannot be opened as a workbook ({error}). Save it again, or as CSV.") from None
        except InputError as error:
            raise InputError(str(error) if path.name in str(error) else f"{label}: {error}") from None
        kinds.setdefault(sheet[0].kind, label)
        numbers.append(rows)
        from_qualtrics.append(qualtrics)
        loaded += len(rows)
    if len(kinds) > 1:
        shapes = " but ".join(f"{label} is {kind}" for kind, label in kinds.items())
        raise InputError(f"The files differ in layout: {shapes}. Fit them apart, or export them alike.")
    sizes = list(map(len, numbers))
    cells = pd.DataFrame({key: as_categories(text + [""] * (loaded - len(text))) for key, text in columns.items()})
    return cells.assign(
        file=pd.Categorical.from_codes(np.repeat(np.arange(len(files)), sizes), list(files)),
        row=np.fromiter(chain.from_iterable(numbers), np.int32, loaded),
        qualtrics=np.repeat(from_qualtrics, sizes),
    ), next(iter(kinds))
