"""Where outputs go, and which files there are ours to replace."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

from analysis import IN_CHECKOUT, ROOT
from analysis.errors import InputError
from analysis.placing import Changes

RECORD, LOCK = ".causal-reasoning.json", ".causal-reasoning.lock"
CAPTIONS = "captions.json"
FIGURES = ROOT / "figures"


def top_folder() -> Path:
    """The checkout when working anywhere inside it, and otherwise the working folder."""
    here = Path.cwd().resolve()
    return ROOT if IN_CHECKOUT and here.is_relative_to(ROOT) else here


def notebook_start() -> Path:
    """Where a path that is typed into a notebook starts: at JupyterLab's top folder, as Copy Path gives it."""
    lab = Path(os.environ.get("JUPYTER_SERVER_ROOT", top_folder())).expanduser().resolve()
    return lab if Path.cwd().resolve().is_relative_to(lab) else top_folder()


def output_folder(output_dir: str | os.PathLike[str]) -> Path | None:
    """The folder that a notebook's `output_dir` names, if any. Only a path that begins with .. starts beside it."""
    if not isinstance(output_dir, str | os.PathLike):
        raise InputError(f'output_dir must be one path in quotes, such as "my_figures", not {output_dir!r}.')
    if output_dir == "":
        return None
    return Path(output_dir) if str(output_dir).startswith("..") else notebook_start() / output_dir


def new_results_folder(name: str, top: Path | None = None) -> Path:
    """Create results/NAME, or NAME-2 and so on, so that no run overwrites another."""
    for attempt in count(1):
        folder = (top or top_folder()) / "results" / (name if attempt == 1 else f"{name}-{attempt}")
        folder.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def link_to(path: Path) -> str:
    """A relative address, which works in JupyterLab and gives away no folder above the two."""
    path = path.resolve()
    return quote(Path(os.path.relpath(path)).as_posix()) if path.drive == Path.cwd().drive else path.as_uri()


def digest(content: bytes) -> str:
    """A checksum, by which we know a file again."""
    return hashlib.sha256(content).hexdigest()


class Folder:
    """An output folder. A file in it is ours if we recorded writing it, and nobody has changed it since.

    The repository's own figures/ is `published`: a rebuild keeps a copy of what it replaces there, so a
    recorded name is enough.
    """

    def __init__(self, path: Path, published: bool = False) -> None:
        if path.resolve().is_relative_to(FIGURES) and not published:
            raise InputError(f"{path} is in figures/, which git tracks. Choose another output folder.")
        self.path, self.published = path, published

    def record(self) -> dict[str, dict[str, str]]:
        """For each writer, such as a notebook, the checksum of each file that it wrote."""
        if not (self.path / RECORD).is_file():
            return {}
        try:
            by_writer = json.loads((self.path / RECORD).read_bytes()).get("files", {})
            return {writer: dict(files) for writer, files in by_writer.items()}
        except (ValueError, TypeError, AttributeError):
            raise InputError(f"{self.path / RECORD} is damaged. Restore it, or choose another output folder.") from None

    def _is_ours(self, name: str, record: dict[str, dict[str, str]]) -> bool:
        file = self.path / name
        if not file.is_file() or file.is_symlink() or not file.resolve().is_relative_to(self.path.resolve()):
            return False
        checksums = [files[name] for files in record.values() if name in files]
        return bool(checksums) and (self.published or digest(file.read_bytes()) in checksums)

    def check(self, names: Iterable[str], may_replace: bool = True) -> None:
        """Refuse if these files cannot be written without loss. This is the one guard for all outputs."""
        record = self.record() if may_replace else {}
        for name in sorted(names):
            if os.path.lexists(self.path / name) and not self._is_ours(name, record):
                edited = any(name in files for files in record.values())
                raise InputError(
                    f"{self.path / name} {'was changed since we wrote it' if edited else 'already exists'}, and "
                    "will not be overwritten. Move it, or choose another output folder."
                )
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

    def changes(self, by_writer: Mapping[str, Mapping[str, bytes]]) -> Changes:
        """What to place so that each of these writers has these files, in place of those that it had."""
        contents = {name: content for files in by_writer.values() for name, content in files.items()}
        self.check(contents)
        old = self.record()
        new = old | {
            writer: {name: "" if self.published else digest(content) for name, content in files.items()}
            for writer, files in by_writer.items()
        }
        outdated = set[str]().union(*old.values()).difference(*new.values())
        changes: Changes = {self.path / name: None for name in outdated if self._is_ours(name, old)}
        changes |= {self.path / name: content for name, content in contents.items()}
        record = {"files": {writer: files for writer, files in new.items() if files}}
        return changes | {self.path / RECORD: (json.dumps(record, indent=1, sort_keys=True) + "\n").encode()}
