"""The notebooks as a student runs them: with other values, cells run again, and no workbench."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import nbconvert
import nbformat
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from analysis import DATA, ROOT, InputError, Network, Plan, fit, load_study, structure_induction
from analysis.output.plotting import Plot
from workbench import scoreboard
from workbench.progress import BATCH

WIDGET = "application/vnd.jupyter.widget-view+json"  # which holds a new id each time


def notebook(name):
    return next((ROOT / "notebooks").glob(f"{name}*.ipynb"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a notebook's cells with these parameters, saving in out/, and return its Markdown."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(BATCH, "1")  # or a slow machine would print progress bars
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # which IPython replaces
    # Each picture is drawn once, and small. The rebuild's test looks at the real ones.
    files = Plot.files
    monkeypatch.setattr(Plot, "files", lambda plot, *suffixes, dpi=0: files(plot, "png", dpi=40) * len(suffixes))
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))

    def outputs_of(source):
        with capture_output() as captured:
            shell.display_trap.hook = sys.displayhook  # so that the value of a last line is captured too
            result = shell.run_cell(source)
        result.raise_error()
        return [captured.stdout, *(output.data | {WIDGET: None} for output in captured.outputs)]

    def run_cells(name, again=False, edit=("", ""), **parameters):
        shell.reset()
        cells = [
            cell.source.replace(*edit) for cell in nbformat.read(notebook(name), 4).cells if cell.cell_type == "code"
        ]
        cells[0] += "".join(f"\n{key} = {value!r}" for key, value in ({"output_dir": "out"} | parameters).items())
        first = [outputs_of(cell) for cell in cells]
        saved = {file: file.read_bytes() for file in tmp_path.glob("out/*.csv")}
        for cell, expected in reversed(list(zip(cells, first, strict=True))) if again else ():
            assert outputs_of(cell) == expected, cell
        assert {file: file.read_bytes() for file in tmp_path.glob("out/*.csv")} == saved
        return "\n".join(output.get("text/markdown", "") for outputs in first for output in outputs[1:])

    yield run_cells
    InteractiveShell.clear_instance()


@pytest.fixture
def no_workbench(monkeypatch):
    for name in ["workbench", *(name for name in sys.modules if name.startswith("workbench."))]:
        monkeypatch.setitem(sys.modules, name, None)


def test_plain_papermill_takes_a_network_of_ones_own(tmp_path):
    parameters = {"graph": "A -> B", "values": "[0.5, 1, 0]", "queries": "['B | A=1']", "p_h": "0.6", "output_dir": "o"}
    options = [word for pair in parameters.items() for word in ("-p", *pair)]
    subprocess.run([sys.executable, "-m", "papermill", notebook("00"), "o.ipynb", *options], cwd=tmp_path, check=True)
    assert pd.read_csv(tmp_path / "o/own_answers.csv").iloc[0, :3].tolist() == ["B | A=1", 1, 0.8]
    assert (tmp_path / "o/own_network.png").exists()


def test_the_start_notebook_follows_an_edited_circuit(run, no_workbench):
    prose = run("00", True, ("m=1, b=0", "m=0.8, b=0.1"), p_h="0.5")
    assert "the model says **0.660** and the formula says **0.660**" in prose


def test_marchants_notebook_follows_the_parameters_and_says_so(run, no_workbench):
    prose = run("01", True, p_h=0.1, chain=[0.4, 0.9, 0.25], common_effect=[0.2, 0.9, 0.1], null_base_rate=1e-12)
    assert "favours the normative model" in prose and "With your values, those two networks' answers differ" in prose
    drawn = pd.read_csv("out/marchant_figure2.csv").query("structure == 'common_effect'")
    expected = Network("X1 -> Y <- X2", 0.2, 0.9, 0.1).predict(drawn["query"], 0.1, null_base_rate=1e-12)
    assert drawn["uncertainty"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    settings = drawn["settings"].iloc[0]
    assert all(text in settings for text in ("null_base_rate = 1e-12", "chain = [0.4, 0.9,", "p_h = 0.1, not fitted"))


def test_meders_notebook_follows_the_parameters_and_says_so(run, no_workbench):
    tables, prior = [[6000, 14000, 2000, 18000], [0, 5, 0, 5], [2, 18, 14, 6]], [0.5, 0.25, 0.25]
    prose = run("02", True, tables=tables, structure_prior=prior, direction="preventive", fixed_predictive=0.9)
    assert "In table 1 the cause raises the effect" in prose and "The two agree" in prose and "nan" not in prose
    drawn = pd.read_csv("out/meder_figure2.csv")
    assert "tables other than the paper's; structure_prior = [0.5, 0.25, 0.25]" in drawn["settings"][0]
    expected = structure_induction(tables, prior, direction="preventive")["predictive"]
    assert drawn["predictive"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    assert "fixed_predictive is not used" in pd.read_json("out/captions.json")["meder_figure2"]["caption"]
    with pytest.raises(InputError, match="Table 2 of 2: n10 is -1"):
        run("02", tables=[[1, 1, 1, 1], [1, -1, 1, 1]])


def test_the_claims_can_be_checked_again(run, no_workbench):
    run("08", True)
    assert set(pd.read_csv("out/meder_claims.csv")["paper"]) == {"Meder et al. 2009"}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("03", {"models": ["normative", "uncertainty"]}),
        ("04", {"distances": []}),
        ("05", {"cases_each": 3}),
        ("06", {"models": ["uncertainty", "constant"], "improve": "false"}),
        ("07", {"p_h": "0.3", "n11": "2"}),
    ],
)
def test_the_other_notebooks_cells_can_be_run_again(run, name, parameters, monkeypatch):
    monkeypatch.setattr(scoreboard, "network_results", cache(scoreboard.network_results))  # it takes no names
    assert "nan" not in run(name, True, **parameters).split()


def test_raw_data_fill_in_the_ledger(run, tmp_path):
    (tmp_path / "raw.toml").write_text((DATA / "kolvoort_2022.toml").read_text().replace("[0, 1]", "[0, 100]"))
    rows = Plan(load_study(tmp_path / "raw.toml").changed(files=[])).simulate("uncertainty", 7)
    rows.to_csv(tmp_path / "raw.csv")
    prose = run("01", raw_study="raw.toml", raw_data="raw.csv")
    run("08", raw_study="raw.toml", raw_data="raw.csv")
    found = pd.read_csv("out/marchant_claims.csv", dtype=str).set_index("claim")
    assert "needs raw data" not in set(found["status"]) and set(found["source"]) == {Plan.source}
    assert found.loc["Participants", ["ours", "status"]].tolist() == ["7", "differs"]
    better = fit(tmp_path / "raw.toml", rows).at_group_estimates["better"].item()
    assert found["ours"]["Participants better fitted by the uncertainty model at the group's Pr(H)"] == str(better)
    assert f"fits **{better} of 7** participants better" in prose
    pooled = rows.query("structure == 'common_effect' and query in ['X1 | Y=1', 'X2 | Y=1']")
    people = pooled.groupby("participant")["rating"].mean() / 100
    bar = pd.read_csv("out/marchant_figure3.csv").query("panel == 'D' and other == 'unknown'")
    assert bar[["mean", "sem"]].iloc[0].tolist() == pytest.approx([people.mean(), people.sem()], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("01", {"raw_data": "raw.csv"}, "needs raw_study"),
        ("03", {"files": ["mine.csv"]}, "files needs study_file"),
        ("06", {"improve": "no"}, "improve must be True or False"),
        ("06", {"save_as": str(DATA / "meder_2009.toml"), "study_file": "not read.toml"}, "will not be overwritten"),
    ],
)
def test_a_notebook_stops_before_its_work(run, name, parameters, message):
    with pytest.raises(InputError, match=message):
        run(name, **parameters)


def test_an_export_to_latex_has_every_figure_and_table():
    node = nbformat.read(notebook("02"), 4)
    node.cells = [cell for cell in node.cells if "out.save(" in cell.source]  # Markdown cells would need pandoc
    beside = Path(nbconvert.__file__).parents[1] / "share/jupyter/nbconvert/templates"  # after pip install --target
    latex, resources = nbconvert.LatexExporter(extra_template_basedirs=[str(beside)]).from_notebook_node(node)
    assert len(resources["outputs"]) == 2 and latex.count(r"\toprule") == 4
    assert notebook("02").read_text(encoding="utf-8").count("iVBORw0KGgo") == 4
