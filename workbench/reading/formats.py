"""Text files, JSON, workbooks and DataFrames, all as rows of text."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
from bs4 import UnicodeDammit

from analysis.errors import InputError, suggest
from workbench.locations import not_found
from workbench.reading.workbooks import WORKBOOKS, Rows, worksheets
from workbench.text import cell_text, fold

MAX_MEGABYTES = 500
Source: TypeAlias = Path | pd.DataFrame
_WAY_OUT = "Export it as CSV, or load it with {} and give fit() the DataFrame."
_UNPACK = "Unpack it, and give the files inside."
_OTHER_FORMATS = [
    # The format, its suffixes, how its files begin, and the way out.
    ("a zip archive", ".zip", (b"PK\x03\x04",), _UNPACK),
    ("an R data file", ".rds .rda .rdata", (b"RDX",), "Save it from R with write.csv()."),
    ("a compressed archive", ".gz .tar .7z .rar .bz2 .xz", (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!"), _UNPACK),
    ("an SPSS file", ".sav .zsav .por", (b"$FL2", b"$FL3"), _WAY_OUT.format("pandas.read_spss")),
    ("a Stata file", ".dta", (b"<stata_dta>",), _WAY_OUT.format("pandas.read_stata")),
    ("a SAS file", ".sas7bdat .xpt", (), _WAY_OUT.format("pandas.read_sas")),
    ("a MATLAB file", ".mat", (b"MATLAB 5", b"MATLAB 7"), _WAY_OUT.format("scipy.io.loadmat")),
    ("a Parquet file", ".parquet", (b"PAR1\x15",), _WAY_OUT.format("pandas.read_parquet")),
    ("a Feather file", ".feather .arrow", (b"ARROW1",), _WAY_OUT.format("pandas.read_feather")),
    ("an SQLite database", ".sqlite .db", (b"SQLite format",), _WAY_OUT.format("pandas.read_sql")),
    ("a pickle", ".psydat .pkl .pickle", (), "Give the CSV file that was saved with it."),
    ("a Qualtrics survey definition", ".qsf", (), "Export the responses as CSV."),
    ("an XML or HTML page", ".xml .html .htm", (b"<?xml", b"<!DOCTYPE", b"<html"), "Export the responses as CSV."),
    ("a PDF file", ".pdf", (b"%PDF-",), "Export the responses as CSV."),
    ("a binary Office file", ".xlsb .doc", (b"\xd0\xcf\x11\xe0",), "Save it as .xlsx or CSV."),
]


class Sheet(NamedTuple):
    """One way to read a source: a worksheet, or text split at one separator."""

    rows: Rows
    name: str = ""
    separator: str = ""


def _check_file(path: Path) -> None:
    if not path.exists():
        raise not_found(path)
    if not path.is_file():
        raise InputError(f"{path} is a folder. Name the file itself.")
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise InputError(f"{path.name} is past the limit of {MAX_MEGABYTES} MB. Export only the columns you need.")


def read_text(path: Path, encoding: str | None = None) -> str:
    _check_file(path)
    decoded = UnicodeDammit(path.read_bytes(), [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    # Files that were joined keep each one's byte-order mark.
    return (decoded.unicode_markup or "").replace("\ufeff", "")


def _refuse_other_formats(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(32)
    by_suffix = [entry for entry in _OTHER_FORMATS if path.suffix.lower() in entry[1].split()]
    for name, _, _, way_out in by_suffix or [entry for entry in _OTHER_FORMATS if start.startswith(entry[2])]:
        raise InputError(f"it is {name}, which cannot be read directly. {way_out}")


def _json_documents(text: str) -> Iterator[Any]:
    """JATOS writes one document after another."""
    decoder, visible, position = json.JSONDecoder(), re.compile(r"\S"), 0
    while start := visible.search(text, position):
        try:
            document, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not valid JSON ({error}). If it was cut short, download it again.") from None
        yield document


def _trials(document: Any) -> list[dict[str, Any]] | None:
    """A list of trials, bare or inside an object whose other fields then go with each; None for a lone trial."""
    if isinstance(document, list):
        nested = [_trials(entry) or [entry] for entry in document]
        return [trial for trials in nested for trial in trials if isinstance(trial, dict)]
    fields = document if isinstance(document, dict) and "trial_type" not in document else {}
    lists = [key for key, value in fields.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    shared = {key: value for key, value in fields.items() if key not in lists}
    return [shared | trial for key in lists for trial in _trials(fields[key]) or ()] or None


def _json_rows(text: str) -> Rows:
    """A header and rows for each list of trials, as if each had been saved as CSV and the files joined."""
    for are_lone, documents in groupby(_json_documents(text), lambda document: _trials(document) is None):
        for group in [list(documents)] if are_lone else documents:
            trials = _trials(group) or []
            yield (header := list(dict.fromkeys(key for trial in trials for key in trial)))
            for trial in trials:
                values = (trial.get(key, "") for key in header)
                yield [json.dumps(value) if isinstance(value, list | dict) else cell_text(value) for value in values]


def _frame_rows(frame: pd.DataFrame) -> Rows:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    yield [cell_text(name) for name in frame.columns]
    cells = frame.astype(object).where(frame.notna(), "")
    yield from ([cell_text(value) for value in row] for row in cells.itertuples(index=False, name=None))


def _delimited_rows(text: str, separator: str) -> Rows:
    lines, number = io.StringIO(text, newline=""), 0
    try:
        # Strict, since an unclosed quote would otherwise swallow the rows after it.
        for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1):  # noqa: B007
            yield row
    except csv.Error as error:
        raise StrayQuote(f"row {number + 1} has a stray or unclosed quote ({error}).") from None


class StrayQuote(InputError):
    """Above the header, this may only mean that the separator is another."""


def sheets_of(source: Source, encoding: str | None, wanted: str | None) -> Iterator[Sheet]:
    """The ways in which the source might hold a table, the likeliest first."""
    if isinstance(source, pd.DataFrame):
        yield Sheet(_frame_rows(source))
        return
    _check_file(source)
    if source.suffix.lower() in WORKBOOKS:
        found = worksheets(source)
        names = [name for name in found if wanted is None or fold(name) == fold(wanted)]
        if wanted and not names:
            raise InputError(f"there is no sheet {wanted!r}. {suggest(wanted, found)}")
        yield from (Sheet(found[name], name) for name in names)
        return
    _refuse_other_formats(source)
    text = read_text(source, encoding)
    if re.match(r'\s*(\[\s*)*(\{\s*"|\])', text):
        yield Sheet(_json_rows(text))
        return
    # jsPsych stores whole stimuli, images included, in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for separator in sorted(",;\t|", key=text[:2000].count, reverse=True):
        yield Sheet(_delimited_rows(text, separator), separator=separator)
