"""What a successful rebuild writes into a figures folder."""

import json
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import NotebookFailed
from analysis.writing import RECORD, Changes, RecordedFolder
from workbench.locations import CAPTIONS, REPORT
from workbench.rebuild.gallery import INDEX_FILES, Manifest, index_files

GALLERY = "gallery"
_PAPERS_OWN = re.compile(r"\w+_(figure|table)\d+(\.\w+)?")


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Publishing takes a moment, and stopping halfway would mix old files with new."""
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def subfolder(notebook: str, staged: Path) -> str:
    """Where in figures/ a notebook's outputs go, apart from a paper's own figures and tables."""
    return "report/" if (staged / REPORT).exists() else f"{notebook}/"


def check_figures_folder(figures: Path, expected: list[str]) -> None:
    RecordedFolder(figures).check([*INDEX_FILES, CAPTIONS, *expected])


def figure_changes(staged: dict[str, Path], figures: Path, headings: dict[str, str]) -> Changes:
    """The files to write into `figures`, and those of earlier builds that nothing makes any more.

    `staged` holds each rebuilt notebook's output folder. Other notebooks in `headings` keep their entries.
    """
    folder = RecordedFolder(figures)
    has_captions = CAPTIONS in folder.ours and (figures / CAPTIONS).exists()
    earlier: Manifest = json.loads((figures / CAPTIONS).read_bytes()) if has_captions else {}
    manifest = {notebook: entries for notebook, entries in earlier.items() if notebook in headings}
    written: dict[str, dict[str, bytes]] = {notebook: {} for notebook in folder.written if notebook not in headings}
    files: dict[str, bytes] = {}
    for notebook, source in staged.items():

        def placed(name: str, inside: str = subfolder(notebook, source)) -> str:
            return name if _PAPERS_OWN.fullmatch(name) else inside + name

        captions = json.loads((source / CAPTIONS).read_bytes()) if (source / CAPTIONS).exists() else {}
        manifest[notebook] = {placed(name): entry for name, entry in captions.items()}
        made = [file for file in source.rglob("*") if file.is_file() and file.name not in (CAPTIONS, RECORD)]
        written[notebook] = {placed(file.relative_to(source).as_posix()): file.read_bytes() for file in made}
        others = {
            name for other, names in folder.written.items() if other in headings.keys() - staged for name in names
        }
        for name in written[notebook].keys() & (files.keys() | others):
            raise NotebookFailed(f"{notebook} and another notebook both save {name}. Rename one.")
        files |= written[notebook]

    def read(name: str) -> str:
        return (files.get(name) or (figures / name).read_bytes()).decode()

    manifest = dict(sorted(manifest.items()))
    texts = index_files(manifest, headings, read) | {CAPTIONS: json.dumps(manifest, indent=1) + "\n"}
    return folder.changes(written | {GALLERY: {name: text.encode() for name, text in texts.items()}})
