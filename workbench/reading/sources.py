"""Which files and DataFrames to read, and what to call each."""

import glob
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from analysis.errors import InputError
from workbench.reading.formats import Source
from workbench.reading.receipt import Receipt
from workbench.reading.workbooks import WORKBOOKS

Given: TypeAlias = str | PathLike[str] | pd.DataFrame
Files: TypeAlias = Given | Sequence[Given]
_IN_FOLDERS = (".csv", ".tsv", ".json", ".jsonl", *WORKBOOKS)


def _expanded(path: Path, receipt: Receipt) -> list[Path]:
    """A folder's data files, a pattern's matches, or the file itself."""
    if not path.exists() and "*" in path.name:
        return sorted(path.parent.glob(glob.escape(path.name).replace("[*]", "*"))) or [path]
    if not path.is_dir():
        return [path]
    visible = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~$")))
    tables = [entry for entry in visible if entry.suffix.lower() in _IN_FOLDERS and entry.is_file()]
    if not tables:
        raise InputError(
            f"The folder {path} holds no CSV, TSV, JSON or Excel file. Subfolders are not searched. For other "
            "suffixes, name the files, or give a pattern such as data/*.txt."
        )
    receipt.count("Folder entries skipped: not CSV, TSV, JSON or Excel", len(visible) - len(tables))
    return tables


def list_sources(given: Sequence[Given], receipt: Receipt) -> dict[str, Source]:
    """The sources, by a label that holds no more of a path than tells the files apart."""
    frames = [entry for entry in given if isinstance(entry, pd.DataFrame)]
    sources = {f"DataFrame {number}": frame for number, frame in enumerate(frames, start=1)}
    files = [file for entry in given if not isinstance(entry, pd.DataFrame) for file in _expanded(Path(entry), receipt)]
    resolved = [file.resolve() for file in files]
    for depth in range(1, max((len(file.parts) for file in resolved), default=1) + 1):
        labelled = {"/".join(full.parts[-depth:]): file for full, file in zip(resolved, files, strict=True)}
        if len(labelled) == len(files):
            return sources | labelled
    twice = pd.Series(resolved).duplicated().argmax()
    raise InputError(f"{files[twice]} is listed twice. Give each file once.")
