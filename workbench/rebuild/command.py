"""The `rebuild` command: run the notebooks, and save what they made without losing or leaking anything."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import nbformat

from analysis import IN_CHECKOUT, ROOT
from analysis.errors import InputError, suggest
from analysis.placing import Changes, place
from analysis.writing import FIGURES, Folder, new_results_folder, top_folder
from workbench.rebuild import gallery
from workbench.rebuild.kernels import Job, Runner, cleaned
from workbench.rebuild.notebooks import Notebook, assign_parameters, heading_of, opts_in
from workbench.rebuild.sameness import is_current

NOTEBOOKS = ROOT / "notebooks"


def find_notebooks(names: Sequence[str]) -> list[Path]:
    """The notebooks that opt in, or those named by path, by name, or by a part of it such as "meder"."""
    known = {path.stem: path for path in sorted(NOTEBOOKS.glob("[!.]*.ipynb"))}
    chosen = []
    for name in names:
        stem = Path(name).stem.casefold()
        matches = [each for each in known if stem == each.casefold()] or [
            each for each in known if stem in each.casefold()
        ]
        if Path(name).is_file():
            chosen.append(Path(name).resolve())
        elif len(matches) == 1:
            chosen.append(known[matches[0]])
        else:
            hint = f"It could be {' or '.join(matches)}." if matches else suggest(name, known)
            raise InputError(f"{name!r} does not name one notebook. {hint}")
    chosen = list(dict.fromkeys(chosen or filter(opts_in, known.values())))
    if len({path.stem for path in chosen}) < len(chosen):
        raise InputError("Two of the notebooks have the same name. Rebuild them one at a time.")
    return chosen


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Saving takes a moment, and stopping halfway would mix old files with new."""
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _keep_copies(changes: Changes) -> list[str]:
    """Copy the repository's files that are about to change, since a user may have edited them, and say where."""
    replaced = [file for file in changes if file.is_file()]
    if not replaced:
        return []
    folder = new_results_folder("replaced", ROOT)
    place({folder / file.relative_to(ROOT): file.read_bytes() for file in replaced})
    return [f"{len(replaced)} file(s) changed. Their earlier contents are in {folder}"]


def _why_private(job: Job) -> str:
    """Why a job's outputs must stay out of the folders that git tracks; "" if they need not."""
    if name := job.notebook.file_parameter():
        return f"its parameter {name} names a file of yours"
    for file in gallery.saved_files(job.notebook.path.stem, job.outputs, published=True):
        if gallery.lists_people(file):
            return f"its table {file.name} lists participants"
    return ""


class _Destination:
    """A folder with figures/ and notebooks/ in it. If `published`, those are the repository's own."""

    def __init__(self, path: Path, published: bool = False) -> None:
        self.figures, self.notebooks = Folder(path / "figures", published), Folder(path / "notebooks")
        self.published = published

    def _headings(self, notebooks: Sequence[Notebook]) -> dict[str, str]:
        """The heading of each notebook that the gallery may show."""
        paths = [*NOTEBOOKS.glob("[!.]*.ipynb"), *self.notebooks.path.glob("*.ipynb"), *(n.path for n in notebooks)]
        return {path.stem: heading_of(path) for path in paths}

    def check(self, notebooks: Sequence[Notebook]) -> None:
        """Refuse, before any kernel starts, whatever can be foreseen."""
        stems = {notebook.path.stem for notebook in notebooks}
        # The committed build says what each of our notebooks is going to save.
        usual = Folder(FIGURES, published=True).record()
        self.figures.check([*gallery.INDEX_FILES, *(name for stem in stems for name in usual.get(stem, ()))])
        gallery.earlier_manifest(self.figures, self._headings(notebooks).keys() - stems)
        if not self.published:
            if self.notebooks.path.resolve() in {NOTEBOOKS, *(notebook.path.parent for notebook in notebooks)}:
                raise InputError(f"{self.notebooks.path} holds the source notebooks. Choose another output folder.")
            self.notebooks.check(notebook.path.name for notebook in notebooks)

    def save(self, jobs: Sequence[Job]) -> list[str]:
        """Write all of these jobs' outputs, or none. Return what to tell the user."""
        staged, notes = {job.notebook.path.stem: job.outputs for job in jobs}, []
        with _uninterrupted(), self.figures.locked():
            changes = gallery.figure_changes(staged, self.figures, self._headings([job.notebook for job in jobs]))
            executed = {
                job.notebook.path.name: cleaned(job, "../figures/" + quote(gallery.subfolder(job.notebook.path.stem)))
                for job in jobs
            }
            if not self.published:
                changes |= self.notebooks.changes({name: {name: text} for name, text in executed.items()})
            for notebook in (job.notebook for job in jobs if self.published):
                if notebook.path.exists() and notebook.path.read_bytes() == notebook.saved:
                    changes[notebook.path] = executed[notebook.path.name]
                else:
                    notes.append(f"{notebook.path.name} was edited during the build, and is left as you saved it.")
            if self.published:
                changes = {file: content for file, content in changes.items() if not is_current(file, changes)}
                notes += _keep_copies(changes)
            place(changes)
        return [*notes, f"Rebuilt {len(jobs)} notebook(s). Gallery: {self.figures.path / 'README.md'}"]


def _failure(job: Job, output: str | None) -> ChildProcessError:
    """Keep a failed notebook in the output folder, or in a new one under results/, and say where."""
    name = f"{job.notebook.path.stem}.failed.ipynb"
    folder = Folder(Path(output, "notebooks") if output else new_results_folder("failed"))
    place(folder.changes({name: {name: nbformat.writes(job.executed).encode()}}))
    return ChildProcessError(
        f"{job.notebook.path.name} failed: {job.failure}\n"
        f"The failed notebook is {folder.path / name}. Earlier outputs are unchanged."
    )


def rebuild(names: Sequence[str] = (), overrides: Sequence[Sequence[str]] = (), output: str | None = None) -> str:
    """Run notebooks with (name, text) overrides, and return lines that say where the outputs are."""
    notebooks = [Notebook.load(path) for path in find_notebooks(names)]
    assigned, chosen = assign_parameters(notebooks, overrides), None
    if output:
        chosen = _Destination(Path(output))
    elif IN_CHECKOUT and not overrides and all(notebook.path.parent == NOTEBOOKS for notebook in notebooks):
        chosen = _Destination(ROOT, published=True)
    if chosen:
        chosen.check(notebooks)
    else:
        Folder(top_folder() / "results").check([])
    with TemporaryDirectory() as scratch:
        jobs = [
            Job(each, values, Path(scratch, "outputs", each.path.stem))
            for each, values in zip(notebooks, assigned, strict=True)
        ]
        Runner(Path(scratch)).run(jobs)
        for job in jobs:
            if job.failure:
                raise _failure(job, output)
        private = [job for job in jobs if chosen is None or (chosen.published and _why_private(job))]
        others, lines = [job for job in jobs if job not in private], []
        if chosen and others:
            lines += chosen.save(others)
        for job in private if chosen else ():
            lines.append(f"{job.notebook.path.name} goes to results/, not figures/: {_why_private(job)}.")
        if private:
            lines += _Destination(new_results_folder("rebuild")).save(private)
    return "\n".join(lines)
