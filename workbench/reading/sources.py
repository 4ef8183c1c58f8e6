"""Which files and DataFrames to read, and each of them as rows of text."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
from bs4 import UnicodeDammit

from analysis.errors import InputError, suggest
from workbench.paths import checked_path, is_hidden, matches, not_found
from workbench.reading.cells import WAY_OUT, Receipt
from workbench.reading.workbooks import WORKBOOKS, Rows, worksheets
from workbench.text import cell_text, fold

MAX_MEGABYTES = 500
Source: TypeAlias = Path | pd.DataFrame
Files: TypeAlias = str | PathLike[str] | pd.DataFrame | Sequence[str | PathLike[str] | pd.DataFrame]
SUBFOLDERS = "Subfolders not searched"
GUESSED = "Files that are not UTF-8, read as Windows-1252"
JOINED = (
    "runs on into a header, as when files without a last line end are joined. Break the line there, or give the "
    "files one by one."
)
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", *WORKBOOKS)
_OTHER_FORMATS = {
    "a zip archive. Unpack it, and give the files inside": (".zip",),
    "an SPSS file. Export it as CSV": (".sav", ".zsav"),
    "an R data file. Save it with write.csv()": (".rds", ".rda", ".rdata"),
}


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
    try:
        path.open("rb").close()
    except PermissionError:
        raise InputError(
            f"{path.name} is locked, or you may not read it. Close any program that has it open, such as Excel."
        ) from None


def read_text(path: Path, encoding: str | None = None, receipt: Receipt | None = None) -> str:
    """A file's text. Without an `encoding`: by its byte-order mark, or else as UTF-8, or else as Windows-1252."""
    _check_file(path)
    decoded = UnicodeDammit(path.read_bytes(), [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    if receipt and not encoding and not (decoded.original_encoding or "utf").startswith("utf"):
        receipt.count(GUESSED, 1)
    # Files that were joined keep each one's byte-order mark.
    return (decoded.unicode_markup or "").replace("\ufeff", "")


def _json_documents(text: str) -> Iterator[Any]:
    """JATOS writes one document after another."""
    decoder, visible, position = json.JSONDecoder(), re.compile(r"\S"), 0
    while start := visible.search(text, position):
        try:
            document, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not valid JSON ({error}). If it was cut short, download it again.") from None
        yield document


def _trials(document: Any, is_trial: Callable[[tuple[str, ...]], bool]) -> list[dict[str, Any]] | None:
    """A list of trials, bare or inside an object whose other fields then go with each; None for a lone trial."""
    if isinstance(document, list):
        nested = [_trials(entry, is_trial) or [entry] for entry in document]
        return [trial for trials in nested for trial in trials if isinstance(trial, dict)]
    if not isinstance(document, dict):
        return None
    lists = [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if not lists or is_trial(tuple(key for key in document if key not in lists)):
        return None
    trials = [trial for key in lists for trial in _trials(document[key], is_trial) or ()]
    for key, value in document.items():
        if key not in lists:
            # If the trials use the same name, neither wins: the two become columns with one heading.
            while any(trial.get(key, value) != value for trial in trials):
                key += " "
            trials = [trial | {key: value} for trial in trials]
    return trials or None


def _json_rows(text: str, holds_answers: Callable[[list[str]], bool]) -> Rows:
    """A header and rows for each list of trials, as if each had been saved as CSV and the files joined."""

    @cache
    def is_trial(keys: tuple[str, ...]) -> bool:
        """A record with answers of its own is one row, whatever lists it holds, such as chat messages."""
        return "trial_type" in keys or holds_answers(list(keys))

    for are_lone, documents in groupby(_json_documents(text), lambda document: _trials(document, is_trial) is None):
        for group in [list(documents)] if are_lone else documents:
            trials = _trials(group, is_trial) or []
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
    # Strict, since an unclosed quote would otherwise swallow the rows after it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):  # noqa: B007
            yield row
    except csv.Error as error:
        lines = text.splitlines()
        if number and lines[0].strip(separator) and lines[reader.line_num - 1].endswith(lines[0]):
            raise InputError(f"row {number + 1} {JOINED}") from None
        raise StrayQuote(
            f"row {number + 1} has a stray or unclosed quote ({error}), or its cells are separated by spaces, as by "
            f"R's write.table(). Mend the quote, or save the file with commas. {WAY_OUT}"
        ) from None


class StrayQuote(InputError):
    """Above the header, this may only mean that the separator is another."""


def sheets_of(
    source: Source,
    encoding: str | None,
    wanted: str | None,
    holds_answers: Callable[[list[str]], bool],
    receipt: Receipt,
) -> Iterator[Sheet]:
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
    for problem, suffixes in _OTHER_FORMATS.items():
        if source.suffix.lower() in suffixes:
            raise InputError(f"it is {problem}. {WAY_OUT}")
    text = read_text(source, encoding, receipt)
    if "\0" in text[:100]:
        raise InputError(
            f"it is not text. Unpack it if it is a zip archive, export it as CSV, or set `encoding`. {WAY_OUT}"
        )
    if re.match(r'\s*(\[\s*)*(\{\s*"|\])', text):
        yield Sheet(_json_rows(text, holds_answers))
        return
    # jsPsych stores whole stimuli, images included, in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for separator in sorted(",;\t|", key=text[:2000].count, reverse=True):
        yield Sheet(_delimited_rows(text, separator), separator=separator)


def _files_in(folder: Path, receipt: Receipt) -> list[Path]:
    visible = sorted(entry for entry in folder.iterdir() if not is_hidden(entry))
    files = [entry for entry in visible if entry.is_file()]
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
    if not tables:
        raise InputError(
            f"The folder {folder} holds no CSV, TSV, JSON or Excel file. For other suffixes, or for subfolders, "
            "give a pattern such as data/*.txt or data/*/*.csv."
        )
    receipt.count("Files skipped: not CSV, TSV, JSON or Excel", len(files) - len(tables))
    receipt.count(SUBFOLDERS, len(visible) - len(files))
    return tables


def list_sources(given: Sequence[Any], receipt: Receipt) -> dict[str, Source]:
    """The sources, by a label that holds no more of a path than tells the files apart."""
    frames = [entry for entry in given if isinstance(entry, pd.DataFrame)]
    sources = {f"DataFrame {number}": frame for number, frame in enumerate(frames, start=1)}
    files = []
    for named in (checked_path("Each data file", entry) for entry in given if not isinstance(entry, pd.DataFrame)):
        for path in matches(named) or [named]:
            files += _files_in(path, receipt) if path.is_dir() else [path]
    resolved = [file.resolve() for file in files]
    for depth in range(1, max((len(file.parts) for file in resolved), default=1) + 1):
        labelled = {"/".join(full.parts[-depth:]): file for full, file in zip(resolved, files, strict=True)}
        if len(labelled) == len(files):
            return sources | labelled
    twice = pd.Series(resolved).duplicated().argmax()
    raise InputError(f"{files[twice]} is listed twice. Give each file once.")
