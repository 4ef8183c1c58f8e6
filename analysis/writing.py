"""Writing without loss: all files or none, and never over a file that we did not write."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile

from analysis.errors import InputError

RECORD = ".causal-reasoning.json"
Changes = dict[Path, bytes | None]
"""New contents by file; None removes the file."""


def check_free(folder: Path, names: Iterable[str], ours: Iterable[str] = ()) -> None:
    """Refuse a folder that cannot be written, or in which something other than `ours` has one of the names."""
    files = [folder / name for name in sorted(set(names))]
    replaceable = {folder / name for name in ours}
    for file in files:
        if os.path.lexists(file) and (file not in replaceable or file.is_dir() or file.is_symlink()):
            raise InputError(
                f"{file} already exists and will not be overwritten. Move it, or choose another output folder."
            )
    for wanted in {folder, *(file.parent for file in files)}:
        nearest = next(path for path in (wanted, *wanted.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, but a folder is needed there. Choose another output folder.")
        try:
            TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise InputError(f"Cannot write in {nearest} ({error.strerror}). Choose another output folder.") from None


class RecordedFolder:
    """A folder that is written again and again, with a record of the files that each writer put there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.written: dict[str, list[str]] = {}
        if (path / RECORD).is_file():
            try:
                record = json.loads((path / RECORD).read_bytes())["written"]
                self.written = {writer: list(filter(self._inside, names)) for writer, names in record.items()}
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(f"{path / RECORD} is damaged. Restore it, or choose another output folder.") from None

    def _inside(self, name: str) -> bool:
        return (self.path / name).parent.resolve().is_relative_to(self.path.resolve())

    @property
    def ours(self) -> set[str]:
        return {name for names in self.written.values() for name in names}

    def check(self, names: Iterable[str]) -> None:
        check_free(self.path, names, self.ours)

    def changes(self, files: Mapping[str, Mapping[str, bytes]]) -> Changes:
        """What to place so that each named writer has these files, and none of those that it had before."""
        contents = {name: content for own in files.values() for name, content in own.items()}
        self.check(contents)
        written = self.written | {writer: sorted(own) for writer, own in files.items()}
        outdated = self.ours.difference(*written.values())
        record = {"written": {writer: names for writer, names in sorted(written.items()) if names}}
        return {
            **{self.path / name: None for name in sorted(outdated) if (self.path / name).is_file()},
            **{self.path / name: content for name, content in contents.items()},
            self.path / RECORD: (json.dumps(record, indent=1) + "\n").encode(),
        }


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def place(changes: Mapping[Path, bytes | None]) -> None:
    """Make all of the changes or, if one fails, as on a file that Windows has locked, none."""
    changes = {file: new for file, new in changes.items() if not file.is_file() or file.read_bytes() != new}

    def beside(file: Path, purpose: str) -> Path:
        return file.with_name(f".{file.name}.{os.getpid()}.{purpose}")

    with ExitStack() as undo, ExitStack() as tidy:
        try:
            for file, content in changes.items():
                for folder in reversed([folder for folder in file.parents if not folder.exists()]):
                    folder.mkdir()
                    undo.callback(_remove_if_empty, folder)
                if content is not None:
                    tidy.callback(beside(file, "new").unlink, missing_ok=True)
                    beside(file, "new").write_bytes(content)
                if file.exists():
                    undo.callback(beside(file, "old").unlink, missing_ok=True)
                    shutil.copy2(file, beside(file, "old"))
            for file, content in changes.items():
                restore = (beside(file, "old").replace, file) if file.exists() else (Path.unlink, file)
                file.unlink() if content is None else beside(file, "new").replace(file)
                undo.callback(*restore)
        except OSError as error:
            raise InputError(
                f"Cannot write {file} ({error.strerror or error}). Close any program that has it open, and run "
                "again. No file was changed."
            ) from None
        undo.pop_all()
    for file, content in changes.items():
        beside(file, "old").unlink(missing_ok=True)
        if content is None:
            _remove_if_empty(file.parent)
