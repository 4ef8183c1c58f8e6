"""The `fit` command: the fitting notebook, run on a researcher's files."""

import csv
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.errors import InputError
from analysis.writing import check_free, place
from workbench.locations import NOTEBOOKS, REPORT, new_results_folder, not_found
from workbench.rebuild.executed import cleaned, failure
from workbench.rebuild.execution import Job, Runner
from workbench.rebuild.parameters import OUTPUT, Notebook
from workbench.rebuild.publishing import uninterrupted
from workbench.report.contents import NOTEBOOK, check_report_folder

FIT_NOTEBOOK = "03_fit_your_study.ipynb"
_MAX_LISTED_FILES = 10


def run_fit(
    study: str, files: Sequence[str], models: Sequence[str], output: str | None, options: dict[str, int]
) -> str:
    """Write the report and the executed notebook, and return the outcome and where the report is."""
    for name in (study, *files, *(name for name in models if name.endswith(".py"))):
        if not name or not (Path(name).exists() or "*" in name):
            raise not_found(Path(name)) if name else InputError("A file's name is empty.")
    check_report_folder(output, NOTEBOOK)
    given = {"study_file": study, "files": list(files), "models": list(models), **options}
    # The notebook may be mailed, and a data file's name may be a participant's id.
    shown = given | {"study_file": Path(study).name, "models": [Path(name).name for name in models]}
    shown["files"] = [f"({len(files)} name(s) withheld)"] if files else []
    with TemporaryDirectory() as scratch:
        staged = Path(scratch) / "report"
        job = Job(Notebook.load(NOTEBOOKS / FIT_NOTEBOOK), given | {OUTPUT: str(staged)})
        Runner(Path(scratch)).run([job])
        if job.failure:
            raise InputError(job.failure) if job.bad_input else failure(job, Path(output) if output else None)
        contents = {file.name: file.read_bytes() for file in staged.iterdir()}
        contents[NOTEBOOK] = cleaned(job, shown, "", private=True)
    folder = Path(output) if output else new_results_folder(Path(study).stem)
    with uninterrupted():
        check_free(folder, contents)
        place({folder / name: content for name, content in contents.items()})
    receipt = [
        f"{entry}: {value}" for entry, value, *_ in csv.reader(contents["receipt.csv"].decode().splitlines()[1:])
    ]
    named = [line for line in receipt if line.startswith("Left out, ")][_MAX_LISTED_FILES:]
    receipt = [*receipt[: len(receipt) - len(named)], *[f"...and {len(named)} more, in receipt.csv"] * bool(named)]
    printed = [o.text for cell in job.executed.cells for o in cell.get("outputs", ()) if o.get("name") == "stdout"]
    return "\n".join([*receipt, "", f"{''.join(printed)}Report: {folder / REPORT}"])
