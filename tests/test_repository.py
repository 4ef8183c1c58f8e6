"""What is committed agrees with what the code gives now."""

import ast
import re
import subprocess
import sys
import tomllib

import nbformat
import pandas as pd
import pytest
import yaml

from workbench.locations import FIGURES, NOTEBOOKS, ROOT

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
    return "\n".join(o.get("text") or o.data.get("text/markdown") or o.data["text/plain"] for o in outputs)


def test_committed_numbers_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "analysis", "rebuild", "--output", tmp_path], cwd=tmp_path, check=True)
    made = sorted(file.relative_to(tmp_path / "figures") for file in (tmp_path / "figures").rglob("[!.]*.*"))
    assert made == sorted(file.relative_to(FIGURES) for file in FIGURES.rglob("[!.]*.*") if ".ipynb_" not in str(file))
    for name in (name for name in made if name.suffix == ".csv"):
        assert_same_numbers(
            *((folder / name).read_text(encoding="utf-8") for folder in (tmp_path / "figures", FIGURES)), name
        )
    for path in NOTEBOOKS.glob("*.ipynb"):
        assert_same_numbers(prose(tmp_path / "notebooks" / path.name), prose(path), path.name)


@pytest.mark.parametrize(("fresh", "committed"), [("0.05210", "0.05050"), ("0.6", "0.5"), ("0.51", "0.5"), ("3", "4")])
def test_a_changed_number_counts_as_stale(fresh, committed):
    with pytest.raises(AssertionError, match="stale"):
        assert_same_numbers(f"rmse,{fresh}", f"rmse,{committed}", "a table")


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_saved_run_and_clean(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(output.get("name") == "stderr" for cell in cells for output in cell.outputs)
    assert "dtype" not in prose(path)
    assert not re.search(r"(^|\s)/\w+/\w+/", prose(path))


def test_the_readme_quotes_the_committed_results():
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    fits = pd.read_csv(FIGURES / "01_marchant_2023/marchant_fits.csv").set_index("model")
    scores = pd.read_csv(FIGURES / "04_network_contest/scoreboard.csv")
    verdicts = scores.pivot(index="data", columns="model", values="verdict")
    networks, claims = verdicts.dropna(subset="uncertainty"), pd.read_csv(FIGURES / "claims.csv")
    tested = claims.groupby(["kind", "status"]).size()
    duels = pd.read_csv(FIGURES / "05_table_contest/structure_duels.csv")["gap"]
    phrases = [
        f"Pr(H) = {fits['p_h']['uncertainty']:.2f}, with RMSE {fits['rmse']['uncertainty']:.4f} against the normative "
        f"model's {fits['rmse']['normative']:.4f}",
        f"{tested['recomputed statistic', 'reproduced']} recomputed statistics and "
        f"{tested['model prediction', 'reproduced']} model predictions are reproduced",
        f"{tested['recomputed statistic', 'consistent']} more statistics are consistent",
        f"{claims['status'].eq('needs raw data').sum()} claims need raw data",
        f"{claims['status'].eq('not checkable').sum()} cannot be checked",
        f"are best or tied on all {len(networks)} network data sets",
        f"normative model is worse on {networks['normative'].eq('worse').sum()}",
        f"three by {duels[0]}",
        f"naive Bayes by {duels[2]}",
        f"shrink towards the middle: {duels[3]}",
    ]
    assert [phrase for phrase in phrases if phrase not in readme] == []
    assert not networks[["uncertainty", "bayesian_mutation_sampler"]].eq("worse").any(axis=None)
    assert "differs" not in set(claims["status"])


def test_imports_point_one_way():
    layers = ["models", "tasks", "studies", "fitting", "reporting", "papers", "running"]
    for path in (ROOT / "analysis").rglob("*.py"):
        own = path.relative_to(ROOT / "analysis").parts[0]
        allowed = layers[: layers.index(own) + 1] if own in layers else layers if own.startswith("__") else layers[:1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom | ast.Import):
                names = [f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".") for alias in node.names]
                used = {name[1] for name in names if name[0] == "analysis" and name[1] in layers}
                assert used <= set(allowed), f"{path.name} imports {used}"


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
