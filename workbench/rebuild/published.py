"""The repository's own figures/, which git tracks: what may be written there, and what need not be."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path

from analysis.output.folders import FIGURES, digest
from workbench.folders import BatchFolder
from workbench.rebuild.notebooks import OURS, Notebook
from workbench.rebuild.sameness import is_current

NOTEBOOK_RECORD = "notebooks.json"


def built_notebooks(folder: Path) -> dict[str, dict[str, str]]:
    """The `code` and `heading` of each notebook when it last wrote to this folder; none if that is not known."""
    try:
        record = json.loads((folder / NOTEBOOK_RECORD).read_bytes())
        return {name: {"code": entry["code"], "heading": entry["heading"]} for name, entry in record.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def is_as_published(notebook: Notebook) -> bool:
    """The one rule: without --publish, only code that has been published writes to tracked files."""
    return built_notebooks(FIGURES).get(notebook.path.stem, {}).get("code") == notebook.code


def may_share_kernel(notebook: Notebook) -> bool:
    """Loading libraries would be a third of a rebuild. Our own notebooks, unedited, change nothing in them."""
    return notebook.path.stem in OURS and is_as_published(notebook)


class Published(BatchFolder):
    """A rebuild keeps a copy of what it replaces here, so a recorded name is enough to make a file ours."""

    def __init__(self) -> None:
        self.path = FIGURES

    def is_ours(self, name: str, record: dict[str, dict[str, str]]) -> bool:
        is_recorded = any(name in files for files in record.values())
        return is_recorded and (self.path / name).is_file() and self.is_inside(name)

    def checksum(self, name: str, content: bytes) -> str:
        """Only a PDF needs one, since every other file can be compared with its fresh form."""
        return digest(content) if name.endswith(".pdf") else ""

    def unchanged(self, notebook: Notebook, executed: bytes, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """The committed bytes of those of a notebook's fresh `files` that show nothing new."""
        same = {name for name, fresh in files.items() if is_current(self.path / name, fresh, notebook.searches)}
        for name, checksum in self.record().get(notebook.path.stem, {}).items():
            pdf, png = self.path / name, name.removesuffix(".pdf") + ".png"
            if name in files and png in files and pdf.is_file() and digest(pdf.read_bytes()) == checksum:
                # The PDF is the recorded one. It stays if its PNG does or, if that was deleted, the notebook.
                is_shown = base64.b64encode(files[png]) in executed and is_current(notebook.path, executed)
                if png in same or (is_shown and not (self.path / png).exists()):
                    same.add(name)
        return {name: (self.path / name).read_bytes() for name in same}
