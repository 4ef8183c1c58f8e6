"""Executed notebooks, as they are kept."""

import re
from typing import Any

import nbformat

from analysis.writing import link_to
from workbench.rebuild.kernels import Job

_WIDGET = "application/vnd.jupyter.widget-view+json"
_PROGRESS = re.compile(r"(?:\r(?!\n)[^\r\n]*)+\n?")


def cleaned(job: Job, outputs_at: str) -> bytes:
    """The executed notebook without what differs from run to run. Links to its outputs will lead to `outputs_at`."""
    node = job.executed
    node.metadata = nbformat.reads(job.notebook.saved.decode(), 4).metadata
    cells = []
    for cell in node.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            if not job.overrides:
                continue
            cell.id, cell.source = "injected-parameters", "\n".join(f"{k} = {v!r}" for k, v in job.overrides.items())
        cell.metadata = {key: value for key, value in cell.metadata.items() if key not in ("papermill", "execution")}
        if cell.metadata.get("tags") == []:
            del cell.metadata["tags"]
        cells.append(cell)
    node.cells = cells
    for count, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), start=1):
        cell.outputs = [output for output in _joined(cell.outputs) if _lasts(output)]
        for counted in (cell, *(output for output in cell.outputs if "execution_count" in output)):
            counted.execution_count = count
    return (nbformat.writes(node) + "\n").replace(link_to(job.outputs) + "/", outputs_at).encode()


def _joined(outputs: list[Any]) -> list[Any]:
    """Where printed text breaks into outputs depends on timing."""
    joined: list[Any] = []
    for output in outputs:
        if joined and "name" in output and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined


def _lasts(output: Any) -> bool:
    """Take out progress bars, which hold timings, and widgets, which need a live kernel. True if anything is left."""
    if output.get("name") == "stderr":
        output.text = _PROGRESS.sub("", output.text)
        return bool(output.text.strip())
    if output.get("data", {}).pop(_WIDGET, None):
        return output.data.keys() != {"text/plain"}
    return True
