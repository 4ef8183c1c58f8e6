"""Where the bundled data and notebooks are, and how a user's runs are written."""

import os
from itertools import count
from pathlib import Path

from analysis.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (_PACKAGE / "bundled").is_dir()
ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "bundled"
DATA = ROOT / "data"
NOTEBOOKS = ROOT / "notebooks"
FIGURES = ROOT / "figures"
CAPTIONS, REPORT = "captions.json", "report.html"


def new_results_folder(name: str) -> Path:
    """Create results/NAME, or NAME-2 and so on, so that no run overwrites another.

    results/ is the checkout's when working anywhere inside it, and otherwise the working folder's.
    """
    here = Path.cwd().resolve()
    results = (ROOT if IN_CHECKOUT and here.is_relative_to(ROOT) else here) / "results"
    results.mkdir(exist_ok=True)
    folders = (results / (name if attempt == 1 else f"{name}-{attempt}") for attempt in count(1))
    while True:
        try:
            (folder := next(folders)).mkdir()
        except FileExistsError:
            continue
        return folder


def _earlier_result(file: Path) -> InputError:
    return InputError(f"{file} already exists and will not be overwritten. Choose another output folder, or move it.")


def check_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"The output folder {folder} is a file. Name a folder.")


def check_no_report(folder: Path) -> None:
    check_folder(folder)
    if (folder / REPORT).exists():
        raise _earlier_result(folder / REPORT)


def place(files: dict[Path, bytes], overwrite: bool = True) -> None:
    """Write all of the files or none: each goes beside its place first, and then all are renamed."""
    if not overwrite and (taken := [file for file in files if file.exists()]):
        raise _earlier_result(taken[0])
    drafts = {file: file.with_name(f".{file.name}.{os.getpid()}") for file in files}
    try:
        for file, draft in drafts.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(files[file])
        for file, draft in drafts.items():
            draft.replace(file)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
