"""What a successful rebuild writes into a figures folder."""

import json
from pathlib import Path

from analysis.errors import NotebookFailed
from analysis.locations import CAPTIONS, REPORT
from analysis.reporting.gallery import Manifest, index_files

_SUFFIXES = (".png", ".pdf", ".csv", ".md", ".tex")


def _files(manifest: Manifest, figures: Path) -> set[Path]:
    names = [name for entries in manifest.values() for name in entries]
    return {
        file for name in names for suffix in _SUFFIXES if (file := figures / (name + suffix)).is_relative_to(figures)
    }


def figure_files(staged: dict[str, Path], figures: Path, known: set[str]) -> tuple[dict[Path, bytes], set[Path]]:
    """The files to write into `figures`, and those of earlier builds that nothing makes any more.

    `staged` holds each rebuilt notebook's output folder. The other `known` notebooks keep their entries.
    """
    earlier: Manifest = json.loads((figures / CAPTIONS).read_bytes()) if (figures / CAPTIONS).exists() else {}
    kept = {notebook: entries for notebook, entries in earlier.items() if notebook in known - set(staged)}
    manifest, files = dict(kept), {}
    for notebook, folder in staged.items():
        # A report's files have general names, so they get a folder of their own.
        prefix = "report/" if (folder / REPORT).exists() else ""
        captions = json.loads((folder / CAPTIONS).read_bytes()) if (folder / CAPTIONS).exists() else {}
        manifest[notebook] = {prefix + name: entry for name, entry in captions.items()}
        for file in folder.rglob("*"):
            if file.is_file() and file.name != CAPTIONS:
                if (target := figures / prefix / file.relative_to(folder)) in files:
                    raise NotebookFailed(f"{notebook} and another notebook both save {file.name}. Rename one.")
                files[target] = file.read_bytes()

    def read(name: str) -> str:
        return (files.get(figures / name) or (figures / name).read_bytes()).decode()

    texts = index_files(manifest, read) | {CAPTIONS: json.dumps(dict(sorted(manifest.items())), indent=1) + "\n"}
    files |= {figures / name: text.encode() for name, text in texts.items()}
    return files, _files(earlier, figures) - _files(kept, figures) - set(files)
