"""Measuring and printing."""

import math
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    result: Any = None

    def per(self, count: float) -> "Measured":
        return self._replace(seconds=self.seconds / count)


def call(function: Callable[[], Any], budget: float = 2.0) -> Measured:
    """The fastest of the calls that fit in `budget` seconds; and, from one more, the peak that Python allocates."""
    tracemalloc.start()
    result = function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return Measured(min(times), peak / 1e6, result)


def once(function: Callable[[], Any]) -> Measured:
    """One call, and no figure for memory: tracing it slows compiled threads many times over."""
    start = time.perf_counter()
    result = function()
    return Measured(time.perf_counter() - start, float("nan"), result)


def command(arguments: Sequence[str | Path], folder: Path, repeats: int = 1) -> Measured:
    """The fastest wall time of a command, and the peak resident memory of all its processes together."""
    times, peak = [], 0
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            process = psutil.Popen(arguments, cwd=folder, stdout=log, stderr=log)
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
                with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                    process.wait(0.002 if time.perf_counter() - start < 0.5 else 0.1)
            times.append(time.perf_counter() - start)
            if process.returncode:
                log.seek(0)
                raise RuntimeError(f"{arguments} failed:\n{log.read()}")
    return Measured(min(times), peak / 1e6)


def _time(measured: Measured) -> str:
    unit, scale = next(
        pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if measured.seconds >= pair[1]
    )
    memory = f", {measured.megabytes:.0f} MB" if measured.megabytes >= 1 else ", <1 MB"
    return f"{measured.seconds / (scale or 1e-9):.3g} {unit}{'' if math.isnan(measured.megabytes) else memory}"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def compare(work: str, ours: Measured, peer: str, theirs: Measured, gap: float, allowed: float) -> None:
    """Print one comparison. Answers that differ by more than `allowed` stop the run."""
    if not gap <= allowed:
        raise AssertionError(f"{work}: our answers and {peer}'s differ by {gap:g}")
    ratio = theirs.seconds / ours.seconds
    print_row(work, _time(ours), peer, _time(theirs), f"{ratio:,.{2 if ratio < 10 else 0}f}x", f"{gap:.2g}")


def alone(work: str, ours: Measured) -> None:
    print_row(work, _time(ours))
