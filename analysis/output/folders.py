"""Where outputs go, and which files there are ours to replace."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

from analysis import IN_CHECKOUT, ROOT
from analysis.errors import InputError

RECORD = ".causal-reasoning.json"
CAPTIONS = "captions.json"
FIGURES = ROOT / "figures"


def user_path(name: str | os.PathLike[str]) -> Path:
    """A path that a user typed, in which a leading ~ is their home folder."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  Path's own raises an error for a name such as ~old.csv


def top_folder() -> Path:
    """The checkout when working anywhere inside it, and otherwise the working folder."""
    here = Path.cwd().resolve()
    return ROOT if IN_CHECKOUT and here.is_relative_to(ROOT) else here


def notebook_start() -> Path:
    """Where a path that is typed into a notebook starts: at JupyterLab's top folder, as Copy Path gives it."""
    lab = user_path(os.environ.get("JUPYTER_SERVER_ROOT", top_folder())).resolve()
    return lab if Path.cwd().resolve().is_relative_to(lab) else top_folder()


def output_folder(output_dir: str | os.PathLike[str]) -> Path | None:
    """The folder that a notebook's `output_dir` names, if any. Only a path that begins with .. starts beside it."""
    if not isinstance(output_dir, str | os.PathLike):
        raise InputError(f'output_dir must be one path in quotes, such as "my_figures", not {output_dir!r}.')
    if output_dir == "":
        return None
    return Path(output_dir) if str(output_dir).startswith("..") else notebook_start() / user_path(output_dir)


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
    """An output folder. A file in it is ours to replace if we recorded writing it, and nobody has changed it since."""

    def __init__(self, path: Path) -> None:
        if path.resolve().is_relative_to(FIGURES):
            raise InputError(f"{path} is in figures/, which git tracks. Choose another output folder.")
        self.path = path

    def record(self) -> dict[str, dict[str, str]]:
        """For each writer, such as a notebook, the checksum of each file that it wrote."""
        if not (self.path / RECORD).is_file():
            return {}
        try:
            by_writer = json.loads((self.path / RECORD).read_bytes()).get("files", {})
            return {writer: dict(files) for writer, files in by_writer.items()}
        except (ValueError, TypeError, AttributeError):
            raise InputError(f"{self.path / RECORD} is damaged. Restore it, or choose another output folder.") from None

    def is_inside(self, name: str) -> bool:
        """Whether a name neither is a link nor leads out of the folder."""
        file = self.path / name
        return not file.is_symlink() and file.resolve().is_relative_to(self.path.resolve())

    def is_ours(self, name: str, record: dict[str, dict[str, str]]) -> bool:
        file = self.path / name
        checksums = [files[name] for files in record.values() if name in files]
        return file.is_file() and self.is_inside(name) and digest(file.read_bytes()) in checksums

    def check(self, names: Iterable[str], may_replace: bool = True) -> None:
        """Refuse if these files cannot be written without loss. This is the one guard for all outputs."""
        record = self.record() if may_replace else {}
        for name in sorted(names):
            if os.path.lexists(self.path / name) and not self.is_ours(name, record):
                edited = any(name in files for files in record.values())
                raise InputError(
                    f"{self.path / name} {'was changed since we wrote it' if edited else 'already exists'}, and "
                    "will not be overwritten. Move it, or choose another output folder."
                )

    def write(self, writer: str, files: Mapping[str, bytes]) -> None:
        """Save these files, and record each as soon as it is there."""
        self.check(files)
        record = self.record()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (self.path / name).write_bytes(content)
                record.setdefault(writer, {})[name] = digest(content)
                (self.path / RECORD).write_bytes(as_json({"files": record}))
        except OSError as error:
            fix = "Close any program that has it open, or choose another output folder."
            raise InputError(f"Cannot write {error.filename or self.path} ({error.strerror}). {fix}") from None


def as_json(content: object) -> bytes:
    return (json.dumps(content, indent=1) + "\n").encode()
