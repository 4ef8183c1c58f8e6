"""What is committed agrees with what the code gives now."""

import re
import subprocess
import sys
import tomllib

import nbformat
import pandas as pd
import pytest
import yaml

from analysis.locations import FIGURES, NOTEBOOKS, ROOT

NUMBER = re.compile(r"-?\d*\.?\d+(?:e[+-]?\d+)?")


def assert_same_numbers(fresh, committed, where):
    """The same words, and numbers that differ by no more than their last printed digit or a search's tolerance."""
    assert NUMBER.sub("#", fresh) == NUMBER.sub("#", committed), f"{where} is stale: run make"
    for new, old in zip(NUMBER.findall(fresh), NUMBER.findall(committed), strict=True):
        last_digit = 1.01 * 10.0 ** -len(old.partition(".")[2]) if "." in old else 0
        assert float(new) == pytest.approx(float(old), rel=2e-3, abs=max(last_digit, 1e-4)), (
            f"{where} is stale: run make"
        )


def prose(path):
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]
    return "\n".join(o.get("text") or o.data.get("text/markdown") or o.data["text/plain"] for o in outputs)


def test_committed_numbers_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "analysis", "rebuild", "--output", tmp_path], cwd=tmp_path, check=True)
    made = sorted(file.relative_to(tmp_path / "figures") for file in (tmp_path / "figures").rglob("*.*"))
    assert made == sorted(file.relative_to(FIGURES) for file in FIGURES.rglob("[!.]*.*") if ".ipynb_" not in str(file))
    for name in (name for name in made if name.suffix == ".csv"):
        assert_same_numbers(
            *((folder / name).read_text(encoding="utf-8") for folder in (tmp_path / "figures", FIGURES)), name
        )
    for path in NOTEBOOKS.glob("*.ipynb"):
        assert_same_numbers(prose(tmp_path / "notebooks" / path.name), prose(path), path.name)


def test_a_changed_number_counts_as_stale():
    with pytest.raises(AssertionError, match="stale"):
        assert_same_numbers("rmse,0.05210", "rmse,0.05050", "a table")


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_saved_run_and_clean(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(output.get("name") == "stderr" for cell in cells for output in cell.outputs)
    assert not re.search(r"(^|\s)/\w+/\w+/", prose(path))


def test_the_readme_quotes_the_committed_results():
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    quoted = {
        ("marchant_fits", "uncertainty"): {"p_h": 2, "rmse": 4},
        ("marchant_fits", "normative"): {"rmse": 4},
        ("contest_kolvoort_fits", "uncertainty"): {"cv_rmse": 3},
        ("contest_kolvoort_fits", "bayesian_mutation_sampler"): {"cv_rmse": 3},
        ("contest_learned_fits", "mutation_sampler"): {"cv_rmse": 3},
        ("contest_table_fits", "naive_bayes"): {"rmse": 3},
        ("contest_table_fits", "two_structures"): {"rmse": 3},
        ("contest_table_fits", "three_structures"): {"rmse": 3},
    }
    for (table, model), columns in quoted.items():
        row = pd.read_csv(FIGURES / f"{table}.csv").set_index("model").loc[[model]].iloc[0]
        for column, decimals in columns.items():
            assert f"{row[column]:.{decimals}f}".lstrip("0") in readme
    for status, count in pd.read_csv(FIGURES / "claims.csv")["status"].value_counts().items():
        assert re.search(rf"\b{count} (are )?{status[:4]}", readme)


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
