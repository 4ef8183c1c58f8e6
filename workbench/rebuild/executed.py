"""Executed notebooks, as they are kept."""

import re
from pathlib import Path
from typing import Any

import nbformat

from analysis.errors import NotebookFailed
from analysis.writing import RecordedFolder, place
from workbench.locations import link_to, new_results_folder
from workbench.rebuild.execution import Job
from workbench.rebuild.parameters import OUTPUT

_WIDGET = "application/vnd.jupyter.widget-view+json"
_PROGRESS = re.compile(r"(?:\r(?!\n)[^\r\n]*)+\n?")


def cleaned(job: Job, shown: dict[str, Any], outputs_at: str, private: bool = False) -> bytes:
    """The executed notebook without what differs from run to run, and with only the `shown` overrides.

    Links to its outputs will lead to `outputs_at`. A `private` one keeps no warning, since those quote paths.
    """
    node = job.executed
    node.metadata = nbformat.reads(job.notebook.saved.decode(), 4).metadata
    cells = []
    for cell in node.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            if not shown:
                continue
            cell.id, cell.source = "injected-parameters", "\n".join(f"{k} = {v!r}" for k, v in shown.items())
        cell.metadata = {key: value for key, value in cell.metadata.items() if key not in ("papermill", "execution")}
        if cell.metadata.get("tags") == []:
            del cell.metadata["tags"]
        cells.append(cell)
    node.cells = cells
    for count, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), start=1):
        cell.outputs = [output for output in _joined(cell.outputs) if _lasts(output, private)]
        for counted in (cell, *(output for output in cell.outputs if "execution_count" in output)):
            counted.execution_count = count
    text = nbformat.writes(node) + "\n"
    if OUTPUT in job.parameters:
        text = text.replace(link_to(Path(job.parameters[OUTPUT])) + "/", outputs_at)
    return text.encode()


def _joined(outputs: list[Any]) -> list[Any]:
    """Where printed text breaks into outputs depends on timing."""
    joined: list[Any] = []
    for output in outputs:
        if joined and "name" in output and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined


def _lasts(output: Any, private: bool) -> bool:
    """Take out progress bars, which hold timings, and widgets, which need a live kernel. True if anything is left."""
    if output.get("name") == "stderr":
        output.text = "" if private else _PROGRESS.sub("", output.text)
        return bool(output.text.strip())
    if output.get("data", {}).pop(_WIDGET, None):
        return output.data.keys() != {"text/plain"}
    return True


def failure(job: Job, folder: Path | None) -> NotebookFailed:
    """Keep a failed notebook in `folder`, or a new one under results/, and say where."""
    name, recorded = f"{job.notebook.path.stem}.failed.ipynb", RecordedFolder(folder) if folder else None
    if recorded is None or ((recorded.path / name).exists() and name not in recorded.ours):
        recorded = RecordedFolder(new_results_folder("failed"))
    place(recorded.changes({name: {name: nbformat.writes(job.executed).encode()}}))
    return NotebookFailed(
        f"{job.notebook.path.name} failed: {job.failure}\n"
        f"The failed notebook is {recorded.path / name}. Earlier outputs are unchanged."
    )
