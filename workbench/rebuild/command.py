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
from analysis.output.folders import new_results_folder, top_folder, user_path
from workbench.folders import BatchFolder
from workbench.paths import not_found
from workbench.placing import Changes, place
from workbench.rebuild import gallery
from workbench.rebuild.kernels import Job, Runner, cleaned
from workbench.rebuild.notebooks import Notebook, assign_parameters, opts_in
from workbench.rebuild.published import Published, built_notebooks, is_as_published, may_share_kernel
from workbench.rebuild.sameness import is_current

NOTEBOOKS = ROOT / "notebooks"
Files = dict[str, dict[str, bytes]]
"""By notebook, then by name among the figures."""


def _named(name: str, known: dict[str, Path]) -> Path:
    """A notebook's path, the file name of one of ours, or a part of its name such as "meder"."""
    path = user_path(name)
    if path.is_file():
        return path.resolve()
    exact = [each for each in known if name.casefold().removesuffix(".ipynb") == each.casefold()]
    if not exact and (len(path.parts) > 1 or path.suffix):
        raise not_found(path)
    matches = exact or [each for each in known if name.casefold() in each.casefold()]
    if len(matches) != 1:
        hint = f"It could be {' or '.join(matches)}." if matches else suggest(name, known)
        raise InputError(f"{name!r} does not name one notebook. {hint}")
    return known[matches[0]]


def find_notebooks(names: Sequence[str]) -> list[Path]:
    """Those named or, with no names, those that opt in."""
    known = {path.stem: path for path in sorted(NOTEBOOKS.glob("[!.]*.ipynb"))}
    chosen = list(dict.fromkeys([_named(name, known) for name in names] or filter(opts_in, known.values())))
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
    replaced = [file for file, new in changes.items() if file.is_file() and file.read_bytes() != new]
    if not replaced:
        return []
    folder = new_results_folder("replaced", ROOT)
    place({folder / file.relative_to(ROOT): file.read_bytes() for file in replaced})
    return [f"{len(replaced)} file(s) changed. Their earlier contents are in {folder}"]


def _executed(job: Job) -> bytes:
    return cleaned(job, "../figures/" + quote(gallery.subfolder(job.notebook.path.stem)))


def _figure_changes(figures: BatchFolder, jobs: Sequence[Job], files: Files) -> Changes:
    """These jobs' files, and an index in which other notebooks keep their entries. One with no files loses its own."""
    manifest = gallery.earlier_manifest(figures, set(files))
    notebooks = {name: entry for name, entry in built_notebooks(figures.path).items() if name not in files}
    for job in jobs:
        name = job.notebook.path.stem
        notebooks[name] = {"code": job.notebook.code, "heading": job.notebook.heading}
        if files[name]:
            manifest[name] = gallery.staged_captions(name, job.outputs)
    return figures.changes(files | {gallery.GALLERY: gallery.index_files(manifest, notebooks)})


def _check(figures: BatchFolder, notebooks: Sequence[Notebook]) -> None:
    """Refuse, before any kernel starts, whatever can be foreseen."""
    stems = {notebook.path.stem for notebook in notebooks}
    usual = Published().record()  # the committed build says what each of our notebooks is going to save
    figures.check([*gallery.INDEX_FILES, *(name for stem in stems for name in usual.get(stem, ()))])
    gallery.earlier_manifest(figures, stems)


def _check_folder(path: Path, notebooks: Sequence[Notebook]) -> None:
    if (path / "notebooks").resolve() in {NOTEBOOKS, *(notebook.path.parent for notebook in notebooks)}:
        raise InputError(f"{path / 'notebooks'} holds the source notebooks. Choose another output folder.")
    _check(BatchFolder(path / "figures"), notebooks)
    BatchFolder(path / "notebooks").check(notebook.path.name for notebook in notebooks)


def _done(jobs: Sequence[Job], figures: BatchFolder) -> str:
    return f"Rebuilt {len(jobs)} notebook(s). Gallery: {figures.path / 'README.md'}"


def _save_in(path: Path, jobs: Sequence[Job]) -> str:
    """Write all of these jobs' outputs to path/figures and path/notebooks, or none."""
    figures = BatchFolder(path / "figures")
    files = {job.notebook.path.stem: gallery.staged_files(job.notebook.path.stem, job.outputs, False) for job in jobs}
    executed = {job.notebook.path.name: {job.notebook.path.name: _executed(job)} for job in jobs}
    with _uninterrupted(), figures.locked():
        place(_figure_changes(figures, jobs, files) | BatchFolder(path / "notebooks").changes(executed))
    return _done(jobs, figures)


def _save_in_repository(jobs: Sequence[Job], publish: bool) -> list[str]:
    """The same for the tracked figures/ and notebooks/. Without `publish`, a file that shows nothing new stays."""
    figures, notes = Published(), []
    files: Files = {name: {} for name in _deleted() if publish}
    notebooks: Changes = {}
    with _uninterrupted(), figures.locked():
        for job in jobs:
            path, executed = job.notebook.path, _executed(job)
            files[path.stem] = gallery.staged_files(path.stem, job.outputs, True)
            if not publish:
                files[path.stem] |= figures.unchanged(job.notebook, executed, files[path.stem])
            if path.exists() and path.read_bytes() == job.notebook.saved:
                notebooks[path] = executed
            else:
                notes.append(f"{path.name} was edited during the build, and is left as you saved it.")
        changes = _figure_changes(figures, jobs, files) | notebooks
        if not publish:
            changes = {file: new for file, new in changes.items() if new is None or not is_current(file, new)}
        notes += _keep_copies(changes)
        place(changes)
    return [*notes, _done(jobs, figures)]


def _deleted() -> list[str]:
    """The published notebooks that are no longer there."""
    return [name for name in built_notebooks(Published().path) if not (NOTEBOOKS / f"{name}.ipynb").exists()]


def _failure(job: Job, output: str | None) -> ChildProcessError:
    """Keep a failed notebook in the output folder, or in a new one under results/, and say where."""
    name = f"{job.notebook.path.stem}.failed.ipynb"
    folder = BatchFolder(user_path(output) / "notebooks" if output else new_results_folder("failed"))
    place(folder.changes({name: {name: nbformat.writes(job.executed).encode()}}))
    return ChildProcessError(
        f"{job.notebook.path.name} failed: {job.failure}\n"
        f"The failed notebook is {folder.path / name}. Earlier outputs are unchanged."
    )


def rebuild(
    names: Sequence[str] = (), overrides: Sequence[Sequence[str]] = (), output: str | None = None, publish: bool = False
) -> str:
    """Run notebooks with (name, text) overrides, and return lines that say where the outputs are."""
    notebooks = [Notebook.load(path) for path in find_notebooks(names)]
    assigned = assign_parameters(notebooks, overrides)
    is_plain = IN_CHECKOUT and not overrides and not output and all(each.path.parent == NOTEBOOKS for each in notebooks)
    if publish and not is_plain:
        raise InputError("--publish is for notebooks in a clone's notebooks/, and goes with neither -p nor --output.")
    tracked = [each.path for each in notebooks if is_plain and (publish or is_as_published(each))]
    if tracked:
        _check(Published(), [each for each in notebooks if each.path in tracked])
    if output:
        _check_folder(user_path(output), notebooks)
    elif len(tracked) < len(notebooks):
        BatchFolder(top_folder() / "results").check([])

    with TemporaryDirectory() as scratch:
        jobs = [
            Job(each, values, Path(scratch, "outputs", each.path.stem), may_share_kernel(each))
            for each, values in zip(notebooks, assigned, strict=True)
        ]
        Runner(Path(scratch)).run(jobs)
        for job in jobs:
            if job.failure:
                raise _failure(job, output)
        others = [job for job in jobs if job.notebook.path not in tracked]
        lines = _save_in_repository([job for job in jobs if job not in others], publish) if tracked else []
        for job in others if is_plain else ():
            lines.append(
                f"{job.notebook.path.name} is new or its code was edited, so it goes to results/. To publish it in "
                f'figures/, which git tracks: causal-reasoning rebuild --publish "{job.notebook.path.stem}"'
            )
        if others:
            lines.append(_save_in(user_path(output) if output else new_results_folder("rebuild"), others))
    return "\n".join(lines)
