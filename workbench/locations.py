"""Where the bundled data and notebooks are, where a user's files are, and where their runs go."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from analysis.errors import InputError, suggest

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (_PACKAGE / "bundled").is_dir()
ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "bundled"
DATA = ROOT / "data"
NOTEBOOKS = ROOT / "notebooks"
FIGURES = ROOT / "figures"
CAPTIONS, REPORT = "captions.json", "report.html"


def _top() -> Path:
    """The checkout when working anywhere inside it, and otherwise the working folder."""
    here = Path.cwd().resolve()
    return ROOT if IN_CHECKOUT and here.is_relative_to(ROOT) else here


def results_folder() -> Path:
    return _top() / "results"


def new_results_folder(name: str) -> Path:
    """Create results/NAME, or NAME-2 and so on, so that no run overwrites another."""
    (results := results_folder()).mkdir(exist_ok=True)
    folders = (results / (name if attempt == 1 else f"{name}-{attempt}") for attempt in count(1))
    while True:
        try:
            (folder := next(folders)).mkdir()
        except FileExistsError:
            continue
        return folder


def not_found(path: Path, *starts: Path) -> InputError:
    """Say where the search for `path` ended, and offer the nearest name there."""
    wanted = [(start / path).absolute() for start in starts or [Path()]]
    ends = [(next(folder for folder in file.parents if folder.is_dir()), file) for file in wanted]
    folder, file = min(ends, key=lambda end: len(end[1].relative_to(end[0]).parts))
    name = file.relative_to(folder).parts[0]
    others = sorted(entry.name for entry in folder.glob("[!.]*"))
    return InputError(f"{path}: there is no {name!r} in {folder}. {suggest(name, others)}")


def locate(name: str | os.PathLike[str]) -> Path:
    """A path typed into a notebook: from the notebook's folder or, as Copy Path gives it, from JupyterLab's."""
    starts = [Path(), Path(os.environ.get("JUPYTER_SERVER_ROOT", ".")), _top()]
    for start in starts:
        if (start / name).exists() or ("*" in Path(name).name and (start / name).parent.is_dir()):
            return start / name
    raise not_found(Path(name), *starts)


def located(names: str | Sequence[Any], suffix: str = "") -> list[Any]:
    """A notebook's list, with each name that has this suffix located."""
    entries = [names] if isinstance(names, str) else names
    return [locate(name) if isinstance(name, str) and name.endswith(suffix) else name for name in entries]


def link_to(path: Path) -> str:
    """A relative address, which works in JupyterLab and gives away no folder above the two."""
    path = path.resolve()
    return quote(Path(os.path.relpath(path)).as_posix()) if path.drive == Path.cwd().drive else path.as_uri()
