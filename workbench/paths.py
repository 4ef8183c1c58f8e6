"""Finding the files that users name."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from analysis.errors import InputError, suggest
from analysis.output.folders import notebook_start, user_path


def checked_path(what: str, name: Any) -> Path:
    """`name` as a path, or an error that says what it was given for."""
    if not isinstance(name, str | os.PathLike) or name == "":
        raise InputError(f"{what} must be one path in quotes, not {name!r}.")
    return user_path(name)


def is_hidden(path: Path) -> bool:
    """Whether a file is no data: a system's own, or the ~$ file that Excel keeps beside an open workbook."""
    return path.name.startswith((".", "~$"))


def matches(path: Path) -> list[Path]:
    """The path itself if it exists, or what it matches as a pattern. * is any name, and ** any depth of folders."""
    if path.exists():
        return [path]
    pattern = glob.escape(str(path)).replace("[*]", "*")
    found = [Path(name) for name in glob.glob(pattern, recursive=True)]  # noqa: PTH207
    # With **, a folder's files are matched themselves.
    return sorted({each for each in found if not is_hidden(each) and (each.is_file() or "**" not in path.parts)})


def not_found(path: Path, starts: Sequence[Path] = (Path(),)) -> InputError:
    """Say where the search for `path` got furthest, and offer the nearest name there."""
    ends = []
    for start in starts:
        file = (start / path).absolute()
        folder = next(folder for folder in file.parents if folder.is_dir())
        missing = file.relative_to(folder).parts
        hint = suggest(missing[0], sorted(entry.name for entry in folder.glob("[!.]*")))
        message = f"{path}: there is no {missing[0]!r} in {folder}. {hint}"
        ends.append((len(missing), not hint.startswith("Did you mean"), message))
    return InputError(min(ends, key=lambda end: end[:2])[2])


def _located(name: Any) -> Path:
    path = checked_path("A file's name", name)
    starts = [notebook_start(), Path()]
    for start in starts[1:] if path.parts[:1] == ("..",) else starts:
        if matches(start / path):
            return start / path
    raise not_found(path, starts)


def locate(names: Any, suffix: str = "") -> Any:
    """Find a path that is typed into a notebook. It starts at JupyterLab's top folder, or else at the notebook's own.

    Parameters
    ----------
    names
        One path, or a list. Entries that are not text, such as DataFrames, pass through.
    suffix
        Only names that end like this are paths, as among a list of models.

    Examples
    --------
    >>> locate(["uncertainty"], ".py")
    ['uncertainty']
    """
    if isinstance(names, list | tuple):
        return [locate(name, suffix) for name in names]
    return _located(names) if isinstance(names, str) and names.endswith(suffix) else names
