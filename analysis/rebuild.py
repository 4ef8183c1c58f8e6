"""`python -m analysis rebuild`: run the notebooks, and publish only what a clean, default run made."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.errors import InputError, suggest
from analysis.locations import FIGURES, IN_CHECKOUT, NOTEBOOKS, ROOT, check_folder, new_results_folder, place
from analysis.running.execution import Job, Runner, cleaned, failure
from analysis.running.parameters import OUTPUT, Notebook, assign_parameters
from analysis.running.publishing import figure_files


def find_notebooks(names: Sequence[str]) -> list[Path]:
    """All bundled notebooks, or those named by path, by name, or by a part of it such as "meder"."""
    bundled = {path.stem: path for path in sorted(NOTEBOOKS.glob("[!.]*.ipynb"))}
    chosen = []
    for name in names:
        stem = Path(name).stem.casefold()
        matches = [known for known in bundled if stem == known] or [known for known in bundled if stem in known]
        if Path(name).is_file():
            chosen.append(Path(name).resolve())
        elif len(matches) == 1:
            chosen.append(bundled[matches[0]])
        else:
            hint = f"It could be {' or '.join(matches)}." if matches else suggest(name, bundled)
            raise InputError(f"{name!r} does not name one notebook. {hint}")
    chosen = list(dict.fromkeys(chosen or bundled.values()))
    if len({path.stem for path in chosen}) < len(chosen):
        raise InputError("Two of the notebooks have the same name. Rebuild them one at a time.")
    return chosen


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Publishing takes a moment, and stopping halfway would mix old files with new."""
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def rebuild(names: Sequence[str] = (), overrides: Sequence[Sequence[str]] = (), output: str | None = None) -> str:
    """Run notebooks with (name, text) overrides, and return a line that says where the outputs are."""
    notebooks = [Notebook.load(path) for path in find_notebooks(names)]
    assigned = assign_parameters(notebooks, overrides)
    publishing = IN_CHECKOUT and not overrides and all(notebook.path.parent == NOTEBOOKS for notebook in notebooks)
    folder = Path(output) if output else ROOT if publishing else None
    if output and folder:
        _check_output(folder, notebooks)
    with TemporaryDirectory() as scratch:
        staged = {notebook.path.stem: Path(scratch, "outputs", notebook.path.stem) for notebook in notebooks}
        jobs = [
            Job(
                notebook,
                values | ({OUTPUT: str(staged[notebook.path.stem])} if OUTPUT in notebook.defaults else {}),
            )
            for notebook, values in zip(notebooks, assigned, strict=True)
        ]
        Runner(Path(scratch)).run(jobs)
        for job in jobs:
            if job.failure:
                raise failure(job, Path(output, "notebooks") if output else None)
        folder = folder or new_results_folder("rebuild")
        known = {path.stem for path in (*NOTEBOOKS.glob("*.ipynb"), *(folder / "notebooks").glob("*.ipynb"))}
        files, outdated = figure_files(staged, folder / "figures", known)
    executed = {job.notebook.path: cleaned(job, shown) for job, shown in zip(jobs, assigned, strict=True)}
    with _uninterrupted():
        edited = [
            n.path for n in notebooks if folder == ROOT and not (n.path.exists() and n.path.read_bytes() == n.saved)
        ]
        place(files | {folder / "notebooks" / path.name: text for path, text in executed.items() if path not in edited})
        for file in outdated:
            file.unlink(missing_ok=True)
    notes = [
        f"{path.name} was edited during the build and is left as you saved it. Rebuild it again." for path in edited
    ]
    return "\n".join([*notes, f"Rebuilt {len(jobs)} notebook(s). Gallery: {folder / 'figures' / 'README.md'}"])


def _check_output(folder: Path, notebooks: Sequence[Notebook]) -> None:
    check_folder(folder)
    sources = {NOTEBOOKS, *(notebook.path.parent for notebook in notebooks)}
    if (folder / "notebooks").resolve() in sources or (folder / "figures").resolve().is_relative_to(FIGURES):
        raise InputError(f"--output {folder} would overwrite the source notebooks or figures/. Give another folder.")
