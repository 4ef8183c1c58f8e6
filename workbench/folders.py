"""Output folders that are written all at once, by one run at a time."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from uuid import uuid4

from analysis.errors import InputError
from analysis.output.folders import RECORD, Folder, as_json, digest
from workbench.placing import Changes

LOCK = ".causal-reasoning.lock"


class BatchFolder(Folder):
    """A folder that is checked before the long work starts, and whose changes are placed together."""

    def check(self, names: Iterable[str], may_replace: bool = True) -> None:
        super().check(names, may_replace)
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if os.path.lexists(path))
        # Not TemporaryFile, which on Windows retries almost for ever in a folder that denies writing.
        probe = nearest / f".{uuid4().hex}"
        try:
            probe.touch()
            probe.unlink()
        except OSError as error:
            raise InputError(f"Cannot write in {nearest} ({error.strerror}). Choose another output folder.") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out between checking and writing."""
        self.check([])
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            (self.path / LOCK).touch(exist_ok=False)
        except FileExistsError:
            raise InputError(f"Another run is writing to {self.path}. If none is, delete {LOCK} there.") from None
        try:
            yield
        finally:
            (self.path / LOCK).unlink(missing_ok=True)

    def checksum(self, name: str, content: bytes) -> str:
        """What the record keeps of a file."""
        return digest(content)

    def changes(self, by_writer: Mapping[str, Mapping[str, bytes]]) -> Changes:
        """What to place so that each of these writers has these files, in place of those that it had."""
        contents = {name: content for files in by_writer.values() for name, content in files.items()}
        self.check(contents)
        old = self.record()
        new = dict(old)
        for writer, files in by_writer.items():
            new[writer] = {name: self.checksum(name, files[name]) for name in sorted(files)}
        outdated = set[str]().union(*old.values()).difference(*new.values())
        changes: Changes = {self.path / name: None for name in outdated if self.is_ours(name, old)}
        changes |= {self.path / name: content for name, content in contents.items()}
        record = {writer: new[writer] for writer in sorted(new) if new[writer]}
        return changes | {self.path / RECORD: as_json({"files": record})}
