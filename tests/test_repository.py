"""What is committed agrees with what the code gives now."""

import re
import shutil
import subprocess
import sys
import tomllib

import nbformat
import pandas as pd
import pytest
import yaml

from analysis import ROOT, __version__
from analysis.output.folders import FIGURES
from workbench.rebuild.notebooks import OURS, Notebook
from workbench.rebuild.published import is_as_published
from workbench.rebuild.sameness import is_current

NOTEBOOKS = ROOT / "notebooks"


def prose(path):
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]
    texts = [text for output in outputs for kind, text in output.get("data", output).items() if "text" in kind]
    return "\n".join(texts)


def test_a_rebuild_restores_a_deleted_figure_and_keeps_all_else(tmp_path):
    """In a copy of the clone, into its own figures/, and whatever the user's matplotlibrc says."""
    for folder in ("analysis", "workbench", "data", "figures", "notebooks"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns(".ipynb_checkpoints"))
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\ntext.color: white\nsavefig.bbox: tight\nfont.size: 30")

    def outputs():
        files = [*(tmp_path / "figures").rglob("*.*"), *(tmp_path / "notebooks").glob("0*.ipynb")]
        return {file.relative_to(tmp_path).as_posix(): file.read_bytes() for file in files}

    before = outputs()
    (tmp_path / "figures/meder_figure2.png").unlink()
    done = subprocess.run([sys.executable, "-m", "analysis", "rebuild"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"warning" not in done.stderr.lower(), done.stderr
    after, restored = outputs(), FIGURES / "meder_figure2.png"
    assert is_current(restored, after["figures/meder_figure2.png"])
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    assert set(changed) <= {"figures/meder_figure2.png"}, "stale: run make"
    assert not (tmp_path / "results/rebuild").exists()


@pytest.mark.parametrize("name", OURS)
def test_each_notebook_is_as_it_was_published(name):
    assert is_as_published(Notebook.load(NOTEBOOKS / f"{name}.ipynb")), (
        f"Run: causal-reasoning rebuild --publish {name}"
    )


def test_no_committed_table_has_a_row_for_each_person():
    assert [file.name for file in (FIGURES / "report").iterdir()] == ["report.html"]
    assert [file for file in FIGURES.rglob("*.csv") if "participant" in pd.read_csv(file)] == []


def test_the_citation_and_the_command_give_the_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == __version__
    assert __version__ in subprocess.check_output([sys.executable, "-m", "analysis", "--version"], text=True)


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("0*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_saved_run_and_clean(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert "dtype" not in prose(path)
    assert not re.search(r"(^|\s)/\w+/\w+/", prose(path))


def test_the_readme_is_short_quotes_the_committed_results_and_links_every_item():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    assert len(text.split()) <= 700
    ours = pd.read_csv(FIGURES / "01_marchant_2023/marchant_statistics.csv").set_index("statistic")["value"]
    tests = pd.read_csv(FIGURES / "02_meder_2009/meder_experiment2_tests.csv").set_index(["question", "term"])["value"]
    falls = pd.read_csv(FIGURES / "02_meder_2009/meder_mechanism.csv").query("experiment == 3")
    numbers = [f"{ours['Pr(H)']:.2f}", f"{ours['RMSE, uncertainty']:.4f}", f"{ours['RMSE, normative']:.4f}"]
    numbers += [f"{tests['diagnostic', 'P(c+|e+)']:.2f}", *falls[["people", "with M0"]].stack().map("{:.3f}".format)]
    assert [number for number in numbers if number.removeprefix("0") not in text] == []
    assert [file.name for file in FIGURES.glob("*.png") if f"figures/{file.name}" not in text] == []


def test_only_the_front_door_names_the_workbench():
    files = (ROOT / "analysis").rglob("*.py")
    assert {file.name for file in files if "workbench" in file.read_text("utf-8")} == {"__init__.py", "__main__.py"}


def test_the_gallerys_contents_lead_to_anchors():
    page = (FIGURES / "README.md").read_text(encoding="utf-8")
    targets = re.findall(r"\]\(#([^)]+)\)", page)
    assert targets and [target for target in targets if page.count(f'<a id="{target}"></a>') != 1] == []


@pytest.mark.parametrize(
    "page",
    sorted([ROOT / "README.md", FIGURES / "README.md", *ROOT.glob("d[oa]*/*.md")]),
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_three_lists_of_dependencies_agree():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    conda = {
        entry.replace("_", "-") for entry in yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"][:-1]
    }
    assert conda == {*declared["dependencies"], f"python{declared['requires-python']}", "pip"}
    pinned = set(re.findall(r"^([\w-]+)==", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    assert {
        re.split("[>;]", name)[0] for name in declared["dependencies"] + declared["optional-dependencies"]["dev"]
    } <= pinned


def test_the_models_and_fits_load_no_plotting_or_papermill():
    code = "import sys; from analysis import Network, fit; print({'matplotlib', 'papermill'} & set(sys.modules))"
    code += "; import analysis; analysis.marchant.Fit"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
