"""Changing several files at once: all of them, or none."""

import errno
import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from analysis.errors import InputError

Changes = dict[Path, bytes | None]
"""New contents by file; None removes the file."""
WAITS = (0.05, 0.2, 0.8)
"""Seconds between tries. On Windows, a virus scanner may hold a new file for a moment."""


def _beside(file: Path, purpose: str) -> Path:
    return file.with_name(f".{file.name}.{os.getpid()}.{purpose}")


def _take_over(file: Path, source: Path) -> None:
    """Move `source` to `file`. If there is no `source`, there is to be no `file`."""
    for wait in (*WAITS, None):
        try:
            if source.exists():
                source.replace(file)
            else:
                file.unlink(missing_ok=True)
            return
        except PermissionError:
            if wait is None:
                raise
            time.sleep(wait)


def _undo(changed: list[Path]) -> list[Path]:
    """Put the old files back, and return those for which that failed."""
    stuck = []
    for file in changed:
        try:
            _take_over(file, _beside(file, "old"))
        except OSError:
            stuck.append(file)
    return stuck


def _failure(file: Path, error: OSError, stuck: list[Path]) -> InputError:
    fix = "Free some space on the disk" if error.errno == errno.ENOSPC else "Close any program that has it open"
    outcome = "No file was changed."
    if stuck:
        names = ", ".join(map(str, stuck))
        outcome = f"These could not be put back, and are new: {names}. Their old contents are beside them, in *.old."
    return InputError(f"Cannot write {file} ({error.strerror or error}). {fix}, and run again. {outcome}")


def place(changes: Mapping[Path, bytes | None]) -> None:
    """Make all of the changes or, if one fails, as on a file that Windows has locked, none."""
    changes = {file: new for file, new in changes.items() if not file.is_file() or file.read_bytes() != new}
    new_folders = {folder for file in changes for folder in file.parents if not folder.exists()}
    changed: list[Path] = []
    stuck: list[Path] = []
    try:
        for file, content in changes.items():
            if content is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                _beside(file, "new").write_bytes(content)
            if file.exists():
                shutil.copy2(file, _beside(file, "old"))
        for file in changes:
            _take_over(file, _beside(file, "new"))
            changed.append(file)
    except BaseException as error:  # Ctrl-C too
        stuck = _undo(changed)
        if isinstance(error, OSError):
            raise _failure(file, error, stuck) from None
        raise
    finally:
        spare = [_beside(file, "new") for file in changes]
        spare += [_beside(file, "old") for file in changes if file not in stuck]
        for leftover in spare:
            with suppress(OSError):
                leftover.unlink()
        emptied = {file.parent for file, content in changes.items() if content is None}
        for folder in sorted(new_folders | emptied, reverse=True):
            with suppress(OSError):  # it is not empty
                folder.rmdir()
