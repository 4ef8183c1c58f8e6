"""What is committed agrees with what the code gives now."""

import re
import subprocess
import sys
import tomllib

import nbformat
import pandas as pd
import pytest
import yaml

from analysis import DATA, ROOT
from analysis.writing import FIGURES, digest
from workbench.report.sentences import interval

NOTEBOOKS = ROOT / "notebooks"
PICTURE = re.compile(r"base64,[\w+/=]*")
NUMBER = re.compile(r"-?\d*\.?\d+(?:e[+-]?\d+)?")


def assert_same_numbers(fresh, committed, where):
    """The same words and numbers. One that has three or more decimals may have been rounded the other way."""
    assert NUMBER.sub("#", fresh) == NUMBER.sub("#", committed), f"{where} is stale: run make"
    for new, old in zip(NUMBER.findall(fresh), NUMBER.findall(committed), strict=True):
        decimals = max(len(number.partition(".")[2]) for number in (new, old))
        allowed = 1.01 * 10.0**-decimals if decimals > 2 else 0
        assert float(new) == pytest.approx(float(old), rel=0, abs=allowed), f"{where} is stale: run make"


def prose(path):
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]
    return PICTURE.sub("", "\n".join(o.get("text") or "\n".join(o.data.values()) for o in outputs))


def test_committed_numbers_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "analysis", "rebuild", "--output", tmp_path], cwd=tmp_path, check=True)
    made = sorted(file.relative_to(tmp_path / "figures") for file in (tmp_path / "figures").rglob("[!.]*.*"))
    assert made == sorted(file.relative_to(FIGURES) for file in FIGURES.rglob("[!.]*.*") if ".ipynb_" not in str(file))
    for name in (name for name in made if name.suffix not in (".png", ".pdf")):
        texts = [(folder / name).read_text(encoding="utf-8") for folder in (tmp_path / "figures", FIGURES)]
        assert_same_numbers(*(PICTURE.sub("", text) for text in texts), name)
    for path in NOTEBOOKS.glob("0*.ipynb"):
        assert_same_numbers(prose(tmp_path / "notebooks" / path.name), prose(path), path.name)


@pytest.mark.parametrize(("fresh", "committed"), [("0.05210", "0.05050"), ("0.6", "0.5"), ("0.51", "0.5"), ("3", "4")])
def test_a_changed_number_counts_as_stale(fresh, committed):
    with pytest.raises(AssertionError, match="stale"):
        assert_same_numbers(f"rmse,{fresh}", f"rmse,{committed}", "a table")


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("0*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_saved_run_and_clean(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(output.get("name") == "stderr" for cell in cells for output in cell.outputs)
    assert "dtype" not in prose(path)
    assert not re.search(r"(^|\s)/\w+/\w+/", prose(path))


def test_the_readme_quotes_the_committed_results():
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    ours = pd.read_csv(FIGURES / "01_marchant_2023/marchant_reading_bounds.csv").set_index("statistic")["value"]
    claims = pd.read_csv(FIGURES / "claims.csv")
    networks, tables = (
        pd.read_csv(FIGURES / f"{name}_contest/second_looks.csv").groupby("data", sort=False).last()
        for name in ("04_network", "05_table")
    )
    phrases = [
        f"trust of {ours['Pr(H)']:.2f}",
        f"{ours['RMSE, normative']:.4f} to {ours['RMSE, uncertainty']:.4f}",
        f"{claims['status'].eq('needs raw data').sum()} claims need raw data",
        *(interval(*row[["behind", "low", "high"]]) for row in (networks.iloc[0], *tables.iloc[[0, 2, 3]].iloc)),
    ]
    assert [phrase for phrase in phrases if phrase not in readme] == []
    verdicts = pd.read_csv(FIGURES / "04_network_contest/network_scores.csv").query("verdict != 'no verdict'")
    leaders = verdicts[verdicts["model"].isin(["uncertainty", "shrinkage", "bayesian_mutation_sampler"])]
    assert verdicts["data"].nunique() == 5 and set(leaders["verdict"]) <= {"best", "tied"}
    assert "differs" not in set(claims["status"])


def test_analysis_is_small_and_needs_the_workbench_only_for_raw_data():
    files = list((ROOT / "analysis").rglob("*.py"))
    assert len(files) <= 20
    importers = {
        file.name for file in files if re.search(r"^\s*(from|import) workbench", file.read_text("utf-8"), re.M)
    }
    assert importers == {"__main__.py", "marchant.py"}


def test_the_checksums_are_those_of_the_bundled_data():
    lines = [line.split() for line in (DATA / "bundled.sha256").read_text().splitlines()]
    assert [name for checksum, name in lines if digest((DATA / name).read_bytes()) != checksum] == []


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
        name.partition(">")[0] for name in declared["dependencies"] + declared["optional-dependencies"]["dev"]
    } <= pinned


def test_the_models_and_fits_load_no_plotting_or_papermill():
    code = "import sys; from analysis import Network, fit; print({'matplotlib', 'papermill'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
