"""Notebooks run side by side, in kernels of this interpreter, and cleaned for keeping."""

import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop, run_sync
from papermill.execute import ERROR_MARKER_TAG
from tqdm import tqdm

from analysis import IN_CHECKOUT, ROOT
from analysis.output.folders import link_to
from workbench.progress import BATCH
from workbench.rebuild.notebooks import OUTPUT, Notebook

_LONGEST_SOCKET = 90
"""Unix allows about a hundred bytes in a socket's path."""


# Our packages load before Jupyter puts the working folder, where an analysis.py may be, on the path.
_LAUNCH = """
import gc, sys
gc.set_threshold(100_000)  # a short run gains little from collecting garbage often
sys.path[:] = filter(None, sys.path)
import analysis, workbench
from ipykernel.kernelapp import launch_new_instance
launch_new_instance(["-f", sys.argv[1], "--HistoryManager.enabled=False"])
"""
_CLEARING = "clear-variables"
_WIDGET = "application/vnd.jupyter.widget-view+json"


@dataclass(eq=False)
class Job:
    """One run of a notebook, which saves into the folder `outputs`."""

    notebook: Notebook
    overrides: dict[str, Any]
    outputs: Path
    may_share: bool = False
    """Whether it may take over another such job's kernel, with the libraries loaded and every variable cleared."""
    executed: Any = None
    failure: str = ""
    """Why it stopped, if it did."""


def _can_encrypt() -> bool:
    """Whether Jupyter is new enough to encrypt a connection over TCP. Then it also warns if we do not."""
    from ipykernel.kernelapp import IPKernelApp  # here, because it is slow to load and only Windows asks

    is_new = hasattr(IPKernelApp, "curve_secretkey") and hasattr(AsyncKernelManager, "transport_encryption")
    return is_new and zmq.has("curve")


class _ThisInterpreter(KernelSpecManager):
    """Whatever kernel a notebook names, and whatever kernels are installed, gives the running Python."""

    profile: Path
    """An empty folder for IPython's settings."""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        # One BLAS thread: the notebooks already fill the cores.
        environment = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", BATCH), "1")
        # A user's startup files could change the working folder, or anything else.
        environment |= {"IPYTHONDIR": str(self.profile), "PYTHONSTARTUP": ""}
        environment["MALLOC_TOP_PAD_"] = str(2**27)  # or Linux hands back each large array's memory, and asks again
        environment["JUPYTER_SERVER_ROOT"] = str(Path.cwd())
        if IN_CHECKOUT:
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        argv = [sys.executable, "-c", _LAUNCH, "{connection_file}"]
        metadata = {"supported_encryption": ["curve"]}
        return KernelSpec(argv=argv, env=environment, language="python", display_name="Python 3", metadata=metadata)


class Runner:
    """Runs jobs until one fails or the user interrupts, and leaves no kernel behind."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._kernels: list[Any] = []
        self._idle: list[Any] = []
        self._stopping = False
        self._starting = threading.Lock()

    def run(self, jobs: Sequence[Job]) -> None:
        # Failures are reported by the caller, and kernels that we stop on purpose are not news.
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "Proactor event loop")  # zmq on Windows, about a thread that it adds
        # Long notebooks first, so that no core waits at the end. Those that search are, and then the large ones.
        ordered = sorted(jobs, key=lambda job: (not job.notebook.searches, -len(job.notebook.saved)))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        is_short = os.name == "nt" or len(os.fsencode(self._scratch)) + 15 < _LONGEST_SOCKET
        with (
            TemporaryDirectory(dir=self._scratch if is_short else "/tmp") as sockets,
            ExitStack() as loops,  # each thread's event loop, which prints a traceback if it is left open
            ExitStack() as cleanup,
            ThreadPoolExecutor(cores, initializer=lambda: loops.callback(ensure_event_loop().close)) as pool,
        ):
            cleanup.callback(self._shut_down_all)
            try:
                running = {pool.submit(self._execute, job, Path(sockets, str(i))): job for i, job in enumerate(ordered)}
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
        with self._starting:
            self._stopping = True
            for kernel in self._kernels:
                with suppress(RuntimeError, ProcessLookupError):  # it has just ended by itself
                    run_sync(kernel.signal_kernel)(getattr(signal, "SIGKILL", signal.SIGTERM))

    def _start_kernel(self, socket: Path) -> Any:
        # Sockets in a private folder cannot race for ports. Windows has only TCP.
        sockets: dict[str, Any] = {"transport": "ipc", "ip": str(socket)}
        if os.name == "nt":
            sockets = {"transport_encryption": "auto"} if _can_encrypt() else {}
        interpreter = _ThisInterpreter()
        interpreter.profile = self._scratch / f"{socket.name}.ipython"
        kernel = AsyncKernelManager(
            kernel_spec_manager=interpreter,
            connection_file=str(socket.with_suffix(".json")),
            **sockets,
        )
        run_sync(kernel.start_kernel)()
        self._kernels.append(kernel)
        return kernel

    def _shut_down(self, kernel: Any) -> None:
        with self._starting:
            self._kernels.remove(kernel)
        run_sync(kernel.shutdown_kernel)(now=True)

    def _shut_down_all(self) -> None:
        while self._kernels:
            self._shut_down(self._kernels[0])

    def _execute(self, job: Job, socket: Path) -> None:
        with self._starting:
            if self._stopping:
                return
            kernel = self._idle.pop() if job.may_share and self._idle else self._start_kernel(socket)
        node = deepcopy(job.notebook.node)
        if job.may_share:
            node.cells.append(nbformat.v4.new_code_cell("get_ipython().reset()", metadata={"tags": [_CLEARING]}))
        record = self._scratch / f"{socket.name}.ipynb"
        try:
            papermill.execute_notebook(
                node,
                str(record).replace("{", "{{").replace("}", "}}"),  # papermill fills in braces
                job.overrides | ({OUTPUT: str(job.outputs)} if OUTPUT in job.notebook.defaults else {}),
                kernel_name="python3",
                language="python",
                km=kernel,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError:
            pass  # it also objects to errors that a cell's tag allows, so the notebook is judged below
        except RuntimeError as error:
            job.failure = "" if self._stopping else f"its kernel stopped ({error})"
            job.executed = nbformat.read(record, 4) if record.exists() else job.notebook.node
            return
        job.executed = nbformat.read(record, 4)
        job.executed.cells = [cell for cell in job.executed.cells if _CLEARING not in cell.metadata.get("tags", ())]
        _judge(job)
        if job.may_share and not job.failure:
            self._idle.append(kernel)
        else:
            self._shut_down(kernel)


def _judge(job: Job) -> None:
    """Find the error that stopped the notebook, if one did, and take out papermill's banners if none did."""
    for cell in job.executed.cells:
        if not cell.metadata.get("papermill", {}).get("exception"):
            continue
        if errors := [output for output in cell.get("outputs", ()) if output.output_type == "error"]:
            name, message = errors[0].ename, errors[0].evalue
            job.failure = message if name == "InputError" else f"{name} in cell [{cell.execution_count}]: {message}"
            if name == "SystemExit":
                job.failure = "a cell called sys.exit(), which would skip the cells after it"
        else:
            job.failure = f"cell [{cell.execution_count}] raised an error"
        return
    job.executed.cells = [cell for cell in job.executed.cells if ERROR_MARKER_TAG not in cell.metadata.get("tags", ())]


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
    """Take out warnings, which the terminal has shown, and widgets, which need a kernel. True if anything is left."""
    if output.get("name") == "stderr":
        return False
    if output.get("data", {}).pop(_WIDGET, None):
        return output.data.keys() != {"text/plain"}
    return True
