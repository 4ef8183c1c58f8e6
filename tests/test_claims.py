"""The papers' notebooks, as a student runs them: with plain papermill, edited values, and no workbench."""

import os
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

from analysis import DATA, ROOT, InputError, Network, Plan, fit, marchant
from analysis.writing import FIGURES

MEANS = marchant.Means(pd.read_csv(DATA / "kolvoort_2022_digitised.csv"), marchant.DIGITISED)


def run(folder, name, edits=(), again=(), workbench=False, **parameters):
    """Run a notebook with its text edited, then the cells that hold the texts in `again`. Return its Markdown."""
    node = nbformat.read(next((ROOT / "notebooks").glob(f"{name}*.ipynb")), 4)
    for old, new in edits:
        (cell,) = [cell for cell in node.cells if old in cell.source]
        cell.source = cell.source.replace(old, new)
    node.cells += [nbformat.v4.new_code_cell(c.source) for text in again for c in node.cells if text in c.source]
    if not workbench:
        node.cells.insert(0, nbformat.v4.new_code_cell("import sys; sys.modules['workbench'] = None"))
    nbformat.write(node, folder / "in.ipynb")
    options = [word for key, value in parameters.items() for word in ("-p", key, str(value))]
    command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", *options]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stderr[-2000:]
    outputs = [output for cell in nbformat.read(folder / "out.ipynb", 4).cells for output in cell.get("outputs", ())]
    return "\n".join(output.get("data", {}).get("text/markdown", "") for output in outputs)


def claims(file):
    return pd.read_csv(file, dtype=str).set_index("claim")[["ours", "status"]]


def test_the_start_notebook_needs_no_workbench(tmp_path):
    assert "the model says **0.750**" in run(tmp_path, "00")


def test_marchant_with_other_values_keeps_its_labels_and_its_ledger(tmp_path):
    edits = [("c, m, b = 0.5, 2 / 3, 0.25", "c, m, b = 0.4, 0.67, 0.25")]
    run(tmp_path, "01", edits, ["marchant.figure2("], null_base_rate=0.3, output_dir="out")
    assert "null_base_rate = 0.3" in pd.read_csv(tmp_path / "out/marchant_figure2.csv")["settings"][0]
    assert claims(tmp_path / "out/marchant_claims.csv").equals(claims(FIGURES / "01_marchant_2023/marchant_claims.csv"))


def test_meder_with_thousands_of_cases_keeps_its_labels_and_its_ledger(tmp_path):
    edits = [("= 6, 14, 2, 18", "= 6000, 14000, 2000, 18000"), ('["1/3", "1/3", "1/3"]', "[0.5, 0.5, 0]")]
    prose = run(tmp_path, "02", edits, ["meder.figure2("], output_dir="out")
    assert "The package says **0.75**" in prose and "nan" not in prose
    assert "not the paper's" in pd.read_csv(tmp_path / "out/meder_figure2.csv")["settings"][0]
    assert claims(tmp_path / "out/meder_claims.csv").equals(claims(FIGURES / "02_meder_2009/meder_claims.csv"))


def test_raw_data_fill_in_the_ledger(tmp_path):
    study = (DATA / "kolvoort_2022.toml").read_text().replace('"digitised"', '"simulated"')
    (tmp_path / "raw.toml").write_text(study.replace("[0, 1]", "[0, 100]"))
    rows = Plan(tmp_path / "raw.toml").simulate("uncertainty", 7)
    rows.to_csv(tmp_path / "raw.csv")
    run(tmp_path, "01", workbench=True, raw_study="raw.toml", raw_data="raw.csv", output_dir="out")
    found = claims(tmp_path / "out/marchant_claims.csv")
    assert "needs raw data" not in set(found["status"])
    assert found.loc["Participants"].tolist() == ["7", "differs"]
    better = fit(tmp_path / "raw.toml", rows).at_group_estimates["better"].item()
    assert found["ours"]["Participants better fitted by the uncertainty model at the group's Pr(H)"] == str(better)
    pooled = rows.query("structure == 'common_effect' and query in ['X1 | Y=1', 'X2 | Y=1']")
    people = pooled.groupby("participant")["rating"].mean() / 100
    bar = pd.read_csv(tmp_path / "out/marchant_figure3.csv").query("panel == 'D' and other == 'unknown'")
    assert bar[["mean", "sem"]].iloc[0].tolist() == pytest.approx([people.mean(), people.sem()], abs=1e-6)


def test_raw_data_need_a_declared_scale():
    with pytest.raises(InputError, match="needs raw_study"):
        marchant.raw_means("", "raw.csv")


def test_a_null_base_rate_of_0_is_named():
    with pytest.raises(InputError, match="null_base_rate must be"):
        marchant.Fit(MEANS, 0)
    with pytest.raises(InputError, match="null_base_rate above 0"):
        Network("A -> B", 0.5, 0.5, 0.1).predict("B | A=1", p_h=0, null_base_rate=0)


def test_the_papers_fit_by_scipy_is_the_workbenchs():
    bounds, group = marchant.reading_bounds(marchant.Fit(MEANS)), fit(DATA / "kolvoort_2022.toml").group
    ours = bounds["value"][["Pr(H)", "RMSE, uncertainty", "r, uncertainty", "cross-validated RMSE"]]
    theirs = group.loc["uncertainty", ["p_h", "rmse", "r", "cv_structure_rmse"]]
    assert ours.tolist() == pytest.approx(theirs.tolist(), abs=1e-6)
    assert bounds["value"]["log10 Bayes factor"] == pytest.approx(group["delta_bic"].max() / 2 / 2.302585)
    # The range that came with the digitised data, from another program.
    assert bounds.loc["Pr(H)"].tolist() == pytest.approx([0.591, 0.556, 0.632], abs=5e-4)


def test_the_committed_ledger_sets_the_models_size_beside_peoples():
    ledger = pd.read_csv(FIGURES / "claims.csv", dtype=str)
    third = ledger[ledger["claim"].str.startswith("Exp. 3: diagnosis falls")].iloc[0]
    # People's is (5.31 - 4.25) / 7, from the paper's Table 4.
    assert (third["kind"], third["ours"][:5], third["people"][:5]) == ("model prediction", "0.015", "0.151")
    assert ledger["claim"].is_unique
