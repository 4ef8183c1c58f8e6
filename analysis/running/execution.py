"""Notebooks run side by side, each in a fresh kernel of this interpreter."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from tqdm import tqdm

from analysis.errors import NotebookFailed
from analysis.locations import IN_CHECKOUT, ROOT, new_results_folder, place
from analysis.running.parameters import Notebook

_WIDGET = "application/vnd.jupyter.widget-view+json"
_STARTING = threading.Lock()


@dataclass
class Job:
    notebook: Notebook
    parameters: dict[str, Any]
    executed: Any = None
    failure: str = ""
    """Why it stopped, if it did."""
    bad_input: bool = False


class _ThisInterpreter(KernelSpecManager):
    """Whatever kernel a notebook names, and whatever kernels are installed, gives the running Python."""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        start = [
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
            "--HistoryManager.enabled=False",
        ]
        # One BLAS thread: the notebooks already fill the cores, and sums then come out the same on every run.
        environment = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1")
        if IN_CHECKOUT:
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        return KernelSpec(argv=[sys.executable, *start], env=environment, language="python", display_name="Python 3")


class Runner:
    """Runs jobs until one fails or the user interrupts, and leaves no kernel behind."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._kernels: list[Any] = []
        self._stopping = False

    def run(self, jobs: Sequence[Job]) -> None:
        # Failures are reported by `failure`, and kernels that we stop on purpose are not news.
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        # Long notebooks first, so that no core waits at the end; their saved size stands in for their length.
        ordered = sorted(jobs, key=lambda job: -len(job.notebook.saved))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        with ThreadPoolExecutor(cores) as pool:
            try:
                running = {pool.submit(self._execute, job, str(number)): job for number, job in enumerate(ordered)}
                with tqdm(total=len(jobs), unit="notebook", disable=len(jobs) == 1) as progress:
                    for finished in as_completed(running):
                        finished.result()
                        if running[finished].failure:
                            break
                        progress.set_postfix_str(running[finished].notebook.path.stem, refresh=False)
                        progress.update()
            finally:
                self._stop()

    def _stop(self) -> None:
        with _STARTING:
            self._stopping = True
            for kernel in self._kernels:
                with suppress(RuntimeError, ProcessLookupError):  # it has just ended by itself
                    run_sync(kernel.signal_kernel)(getattr(signal, "SIGKILL", signal.SIGTERM))

    def _execute(self, job: Job, number: str) -> None:
        # Sockets in a private folder cannot race for ports. Windows has only TCP.
        sockets: dict[str, Any] = {} if os.name == "nt" else {"transport": "ipc", "ip": str(self._scratch / number)}
        kernel = AsyncKernelManager(
            kernel_spec_manager=_ThisInterpreter(),
            connection_file=str(self._scratch / f"{number}.json"),
            **sockets,
        )
        with _STARTING:
            if self._stopping:
                return
            run_sync(kernel.start_kernel)()
            self._kernels.append(kernel)
        record = self._scratch / f"{number}.ipynb"
        try:
            papermill.execute_notebook(
                job.notebook.node,
                str(record),
                job.parameters,
                kernel_name="python3",
                language="python",
                km=kernel,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            job.bad_input = error.ename == "InputError"
            job.failure = (
                error.evalue if job.bad_input else f"{error.ename} in cell [{error.exec_count}]: {error.evalue}"
            )
        except RuntimeError as error:
            job.failure = "" if self._stopping else f"its kernel stopped ({error})"
            job.executed = nbformat.read(record, 4) if record.exists() else job.notebook.node
            return
        finally:
            with _STARTING:
                self._kernels.remove(kernel)
            run_sync(kernel.shutdown_kernel)(now=True)
        job.executed = nbformat.read(record, 4)
        outputs = [output for cell in job.executed.cells for output in cell.get("outputs", ())]
        if not job.failure and any(output.get("ename") == "SystemExit" for output in outputs):
            job.failure = "a cell called sys.exit(), which would skip the cells after it"


def cleaned(job: Job, shown: dict[str, Any]) -> bytes:
    """The executed notebook without what differs from run to run, and with only the `shown` overrides."""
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
        # Widgets have random ids and need a live kernel; progress bars hold timings.
        cell.outputs = [o for o in cell.outputs if _WIDGET not in o.get("data", {}) and "\r" not in o.get("text", "")]
        for counted in (cell, *(output for output in cell.outputs if "execution_count" in output)):
            counted.execution_count = count
    return (nbformat.writes(node) + "\n").encode()


def failure(job: Job, folder: Path | None) -> NotebookFailed:
    """Keep a failed notebook in `folder`, or a new one under results/, and say where."""
    kept = (folder or new_results_folder("failed")) / f"{job.notebook.path.stem}.failed.ipynb"
    place({kept: nbformat.writes(job.executed).encode()})
    return NotebookFailed(
        f"{job.notebook.path.name} failed: {job.failure}\nThe failed notebook is {kept}. Earlier outputs are unchanged."
    )
