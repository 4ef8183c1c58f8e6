"""The `rebuild` command: run the notebooks, and publish only what a clean, default run made."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from analysis.errors import InputError, suggest
from analysis.writing import Changes, RecordedFolder, check_free, place
from workbench.locations import FIGURES, IN_CHECKOUT, NOTEBOOKS, ROOT, new_results_folder, results_folder
from workbench.rebuild.executed import cleaned, failure
from workbench.rebuild.execution import Job, Runner
from workbench.rebuild.parameters import OUTPUT, Notebook, assign_parameters, heading_of
from workbench.rebuild.publishing import check_figures_folder, figure_changes, subfolder, uninterrupted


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


def rebuild(names: Sequence[str] = (), overrides: Sequence[Sequence[str]] = (), output: str | None = None) -> str:
    """Run notebooks with (name, text) overrides, and return a line that says where the outputs are."""
    notebooks = [Notebook.load(path) for path in find_notebooks(names)]
    assigned = assign_parameters(notebooks, overrides)
    publishing = IN_CHECKOUT and not (overrides or output) and all(n.path.parent == NOTEBOOKS for n in notebooks)
    folder = Path(output) if output else ROOT if publishing else None
    _check_folder(folder, notebooks, publishing)
    with TemporaryDirectory() as scratch:
        staged = {notebook.path.stem: Path(scratch, "outputs", notebook.path.stem) for notebook in notebooks}
        jobs = [
            Job(notebook, values | ({OUTPUT: str(staged[notebook.path.stem])} if OUTPUT in notebook.defaults else {}))
            for notebook, values in zip(notebooks, assigned, strict=True)
        ]
        Runner(Path(scratch)).run(jobs)
        for job in jobs:
            if job.failure:
                raise failure(job, Path(output, "notebooks") if output else None)
        folder = folder or new_results_folder("rebuild")
        changes = figure_changes(staged, folder / "figures", _headings(folder, notebooks))
        executed = {
            job.notebook.path.name: cleaned(job, shown, "../figures/" + quote(subfolder(stem, source)))
            for job, shown, (stem, source) in zip(jobs, assigned, staged.items(), strict=True)
        }
    with uninterrupted():
        edited = [
            n.path.name for n in notebooks if publishing and not (n.path.exists() and n.path.read_bytes() == n.saved)
        ]
        place(
            changes
            | _notebook_changes({n: text for n, text in executed.items() if n not in edited}, folder, publishing)
        )
    notes = [f"{name} was edited during the build and is left as you saved it. Rebuild it again." for name in edited]
    return "\n".join([*notes, f"Rebuilt {len(jobs)} notebook(s). Gallery: {folder / 'figures' / 'README.md'}"])


def _headings(folder: Path, rebuilt: Sequence[Notebook]) -> dict[str, str]:
    """The heading of each notebook that the folder's gallery may show."""
    ours = RecordedFolder(folder / "notebooks").ours
    paths = [*NOTEBOOKS.glob("[!.]*.ipynb"), *(path for name in ours if (path := folder / "notebooks" / name).exists())]
    return {path.stem: heading_of(path) for path in (*paths, *(notebook.path for notebook in rebuilt))}


def _notebook_changes(executed: dict[str, bytes], folder: Path, in_place: bool) -> Changes:
    if in_place:
        return {NOTEBOOKS / name: text for name, text in executed.items()}
    return RecordedFolder(folder / "notebooks").changes({name: {name: text} for name, text in executed.items()})


def _check_folder(folder: Path | None, notebooks: Sequence[Notebook], in_place: bool) -> None:
    """Refuse now whatever can be foreseen."""
    if folder is None:
        check_free(results_folder(), [])
        return
    sources = {NOTEBOOKS, *(notebook.path.parent for notebook in notebooks)}
    if not in_place and (
        (folder / "notebooks").resolve() in sources or (folder / "figures").resolve().is_relative_to(FIGURES)
    ):
        raise InputError(f"--output {folder} would overwrite the source notebooks or figures/. Give another folder.")
    RecordedFolder(folder / "notebooks").check([] if in_place else [notebook.path.name for notebook in notebooks])
    # The committed build says what each bundled notebook is going to save.
    usual = RecordedFolder(FIGURES).written
    check_figures_folder(folder / "figures", [name for n in notebooks for name in usual.get(n.path.stem, ())])
