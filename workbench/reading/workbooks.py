"""Worksheets as their users see them: 65% is not 0.65, and an error is not a blank."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from analysis.errors import InputError
from workbench.text import cell_text, number

Rows = Iterator[list[str]]
NO_VALUE = "=formula"
MAX_UNPACKED_MEGABYTES = 1000
_MAX_COLUMNS = 16_384
_SIGNS_OF_A_PASSWORD = ("EncryptedPackage".encode("utf-16-le"), b"encrypted-package")
_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*]|_.')
_ODF = {name: f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text")}


def _shown(value: Any, number_format: str | None) -> str:
    is_percent = "%" in (number_format or "") and "%" in _LITERAL.sub("", number_format or "")
    if is_percent and isinstance(value, str) and number(value.strip()) is not None:
        return f"{value} as text in a percent cell"  # it could mean either, so it must not pass for a number
    return f"{value * 100:.12g}%" if is_percent and type(value) in (int, float) else cell_text(value)


def _opened(path: Path) -> ZipFile:
    archive = ZipFile(io.BytesIO(path.read_bytes()))
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
        raise InputError(f"it unpacks past the limit of {MAX_UNPACKED_MEGABYTES:,} MB. Save it as CSV.")
    return archive


def _excel(path: Path) -> dict[str, Rows]:
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import EMPTY_CELL
    from openpyxl.utils.escape import unescape

    with _opened(path) as archive:
        # XlsxWriter saves 0 for a formula, and leaves this request for whoever opens the workbook.
        parts = [archive.read(name) for name in archive.namelist() if name.endswith(".xml")]
        is_uncalculated = any(b'fullCalcOnLoad="1"' in part for part in parts)
        has_formulas = any(b"</f>" in part or b":f>" in part or b"<f " in part for part in parts)
        del parts

    def sheets(values: bool) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=values)
        if not book.worksheets:
            raise ValueError("no sheet can be read, as in the format Strict Open XML")
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # or every row would be as wide as the furthest cell
        return {sheet.title: sheet for sheet in book.worksheets}

    @cache
    def formulas(name: str) -> set[str]:
        return {cell.coordinate for row in sheets(False)[name].rows for cell in row if cell.data_type == "f"}

    def text(cell: Any, name: str) -> str:
        lacks_value = cell.data_type == "n" and (cell.value is None or (cell.value == 0 and is_uncalculated))
        if lacks_value and has_formulas and cell.coordinate in formulas(name):
            return NO_VALUE
        return "" if cell.value is None else unescape(_shown(cell.value, cell.number_format))

    def rows(name: str, sheet: Any) -> Rows:
        for row in sheet.rows:
            yield ["" if cell is EMPTY_CELL else text(cell, name) for cell in row]

    return {name: rows(name, sheet) for name, sheet in sheets(True).items()}


def _old_excel(path: Path) -> dict[str, Rows]:
    import xlrd

    book = xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True, ragged_rows=True)

    def text(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_DATE:
            return str(xlrd.xldate_as_datetime(cell.value, book.datemode))
        value = bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
        return _shown(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    return {sheet.name: (list(map(text, row)) for row in sheet.get_rows()) for sheet in book.sheets()}


def _open_document(path: Path) -> dict[str, Rows]:
    table, office = _ODF["table"], _ODF["office"]

    def text(cell: ElementTree.Element) -> str:
        shown = " ".join("".join(line.itertext()) for line in cell.findall(_ODF["text"] + "p"))
        kind = cell.get(office + "value-type")
        if kind in ("float", "percentage", "currency") and not shown.startswith(("#", "Err:")):
            return _shown(float(cell.attrib[office + "value"]), "%" if kind == "percentage" else "")
        return shown or (NO_VALUE if table + "formula" in cell.attrib and not len(cell) and not kind else "")

    def rows(sheet: ElementTree.Element) -> Rows:
        for row in sheet.iter(table + "table-row"):
            cells: list[str] = []
            for cell in row:
                cells += [text(cell)] * min(
                    int(cell.get(table + "number-columns-repeated", 1)), _MAX_COLUMNS - len(cells)
                )
            yield from repeat(cells if any(cells) else [], min(int(row.get(table + "number-rows-repeated", 1)), 2**20))

    with _opened(path) as archive:
        sheets = ElementTree.fromstring(archive.read("content.xml")).iter(table + "table")
    return {sheet.attrib[table + "name"]: rows(sheet) for sheet in sheets}


WORKBOOKS: dict[str, Callable[[Path], dict[str, Rows]]] = {
    ".xlsx": _excel,
    ".xlsm": _excel,
    ".xls": _old_excel,
    ".ods": _open_document,
}


def worksheets(path: Path) -> dict[str, Rows]:
    """Each sheet's rows, by its name."""

    @contextmanager
    def guarded() -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each library has many kinds for a damaged file
            if "encrypted" in str(error) or any(sign in path.read_bytes() for sign in _SIGNS_OF_A_PASSWORD):
                raise InputError("it is protected by a password. Open it, and save a copy without one.") from None
            raise InputError(f"it cannot be opened as a workbook ({error}). Save it as a plain .xlsx or CSV.") from None

    def read(rows: Rows) -> Rows:
        with guarded():
            yield from rows

    with guarded():
        return {name: read(rows) for name, rows in WORKBOOKS[path.suffix.lower()](path).items()}
