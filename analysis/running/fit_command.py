"""`python -m analysis fit`: the fitting notebook, run on a researcher's files."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.errors import InputError
from analysis.locations import NOTEBOOKS, REPORT, check_no_report, new_results_folder, place
from analysis.running.execution import Job, Runner, cleaned, failure
from analysis.running.parameters import OUTPUT, Notebook

FIT_NOTEBOOK = "03_fit_your_study.ipynb"


def run_fit(study: str, files: Sequence[str], output: str | None, options: dict[str, int]) -> str:
    """Write the report and the executed notebook, and return the receipt and where the report is."""
    for path in (study, *files):
        if not path or not Path(path).exists():
            raise InputError(f"{path}: there is no such file or folder. Check the name and the working folder.")
    if output:
        check_no_report(Path(output))
    shown = {"study_file": study, "files": list(files), **options}
    with TemporaryDirectory() as scratch:
        staged = Path(scratch) / "report"
        job = Job(Notebook.load(NOTEBOOKS / FIT_NOTEBOOK), shown | {OUTPUT: str(staged)})
        Runner(Path(scratch)).run([job])
        if job.failure:
            raise InputError(job.failure) if job.bad_input else failure(job, Path(output) if output else None)
        contents = {file.name: file.read_bytes() for file in staged.iterdir()} | {"fit.ipynb": cleaned(job, shown)}
    folder = Path(output) if output else new_results_folder(Path(study).stem)
    place({folder / name: content for name, content in contents.items()}, overwrite=False)
    printed = [o.text for cell in job.executed.cells for o in cell.get("outputs", ()) if o.get("name") == "stdout"]
    return f"{''.join(printed)}Report: {folder / REPORT}"
