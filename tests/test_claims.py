"""The papers' notebooks, as a student runs them: with plain papermill, edited values, and no workbench."""

import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import DATA, ROOT, InputError, Network, Plan, fit, marchant, structure_induction
from analysis.models.induction import with_factors
from analysis.output.folders import FIGURES
from workbench.tasks.anova import two_way_anova

MEANS = marchant.read_means()


def run(folder, name, afterwards="", again=(), workbench=False, **parameters):
    """Run a notebook, then the code `afterwards`, then the cells that hold a text in `again`. Return its Markdown."""
    node = nbformat.read(next((ROOT / "notebooks").glob(f"{name}*.ipynb")), 4)
    sources = [afterwards, *(cell.source for text in again for cell in node.cells if text in cell.source)]
    node.cells += [nbformat.v4.new_code_cell(source) for source in sources]
    if not workbench:
        node.cells.insert(0, nbformat.v4.new_code_cell("import sys; sys.modules['workbench'] = None"))
    nbformat.write(node, folder / "in.ipynb")
    options = [word for key, value in parameters.items() for word in ("-p", key, str(value))]
    command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr[-2000:]
    outputs = [output for cell in nbformat.read(folder / "out.ipynb", 4).cells for output in cell.get("outputs", ())]
    return "\n".join(output.get("data", {}).get("text/markdown", "") for output in outputs)


def claims(file):
    return pd.read_csv(file, dtype=str).set_index("claim")[["ours", "status"]]


def test_the_start_notebook_needs_no_workbench(tmp_path):
    assert "the model says **0.750**" in run(tmp_path, "00")


def test_marchants_figures_follow_the_parameters_and_say_so(tmp_path):
    changed = "p_h = 0.8; common_effect = [0.2, 0.9, 0.1]"
    run(tmp_path, "01", changed, ["marchant.figure2("], chain="[0.4, 0.67, 0.25]", null_base_rate=0.3, output_dir="out")
    first = pd.read_csv(tmp_path / "out/marchant_figure3.csv")["settings"][0]
    assert "null_base_rate = 0.3" in first and "chain = [0.4, 0.67, 0.25]" in first and "p_h" not in first
    again = pd.read_csv(tmp_path / "out/marchant_figure2.csv").query("structure == 'common_effect'")
    expected = Network("X1 -> Y <- X2", 0.2, 0.9, 0.1).predict(again["query"], 0.8, null_base_rate=0.3)
    assert again["uncertainty"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    assert "p_h = 0.8, not fitted" in again["settings"].iloc[0]


def test_meders_figure_follows_the_parameters_and_says_so(tmp_path):
    tables = [[0, 5, 0, 5], [6000, 14000, 2000, 18000]]
    prose = run(tmp_path, "02", "structure_prior = [0.5, 0.5, 0]", ["meder.figure2("], tables=tables, output_dir="out")
    assert "The package says **0.75**" in prose and "nan" not in prose
    drawn = pd.read_csv(tmp_path / "out/meder_figure2.csv")
    assert "tables other than the paper's; structure_prior = [0.5, 0.5, 0]" in drawn["settings"][0]
    expected = structure_induction(tables, (0.5, 0.5, 0))["predictive"]
    assert drawn["predictive"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chain": [0.5, 1, 0]}, r"chain = \[0.5, 1, 0\]: Query 'X1 \| Y=., X2=.' has an impossible .* Change a 0 to"),
        ({"chain": [0.5, 1]}, r"chain must be \[c, m, b\]"),
        ({"p_h": "high"}, 'p_h must be "fit", or a number'),
    ],
)
def test_values_that_cannot_be_used_are_named(options, message):
    with pytest.raises(InputError, match=message):
        marchant.Fit(MEANS, **options)


def test_raw_data_fill_in_the_ledger(tmp_path):
    study = (DATA / "kolvoort_2022.toml").read_text().replace('"digitised"', '"simulated"')
    (tmp_path / "raw.toml").write_text(study.replace("[0, 1]", "[0, 100]"))
    rows = Plan(tmp_path / "raw.toml").simulate("uncertainty", 7)
    rows.to_csv(tmp_path / "raw.csv")
    options = {"workbench": True, "raw_study": "raw.toml", "raw_data": "raw.csv", "output_dir": "out"}
    prose = run(tmp_path, "01", **options)
    run(tmp_path, "08", **options)
    found = claims(tmp_path / "out/marchant_claims.csv")
    assert "needs raw data" not in set(found["status"])
    assert found.loc["Participants"].tolist() == ["7", "differs"]
    better = fit(tmp_path / "raw.toml", rows).at_group_estimates["better"].item()
    assert found["ours"]["Participants better fitted by the uncertainty model at the group's Pr(H)"] == str(better)
    assert f"fits **{better} of 7** participants better" in prose
    pooled = rows.query("structure == 'common_effect' and query in ['X1 | Y=1', 'X2 | Y=1']")
    people = pooled.groupby("participant")["rating"].mean() / 100
    bar = pd.read_csv(tmp_path / "out/marchant_figure3.csv").query("panel == 'D' and other == 'unknown'")
    assert bar[["mean", "sem"]].iloc[0].tolist() == pytest.approx([people.mean(), people.sem()], abs=1e-6)


def test_raw_data_need_a_declared_scale():
    with pytest.raises(InputError, match="needs raw_study"):
        marchant.read_means("", "raw.csv")


def test_a_null_base_rate_of_0_is_named():
    with pytest.raises(InputError, match="null_base_rate must be"):
        marchant.Fit(MEANS, 0)
    with pytest.raises(InputError, match="null_base_rate above 0"):
        Network("A -> B", 0.5, 0.5, 0.1).predict("B | A=1", p_h=0, null_base_rate=0)


def test_the_papers_fit_by_scipy_is_the_workbenchs():
    statistics, group = marchant.statistics(marchant.Fit(MEANS)), fit(DATA / "kolvoort_2022.toml").group
    bounds = pd.read_csv(FIGURES / "08_claims/marchant_reading_bounds.csv", index_col=0)[["value", "low", "high"]]
    ours = statistics[["Pr(H)", "RMSE, uncertainty", "r, uncertainty", "cross-validated RMSE"]]
    theirs = group.loc["uncertainty", ["p_h", "rmse", "r", "cv_structure_rmse"]]
    assert ours.tolist() == pytest.approx(theirs.tolist(), abs=1e-6)
    assert statistics["log10 Bayes factor"] == pytest.approx(group["delta_bic"].max() / 2 / 2.302585)
    # The range that came with the digitised data, from another program.
    assert bounds.loc["Pr(H)"].tolist() == pytest.approx([0.591, 0.556, 0.632], abs=5e-4)


def test_the_committed_ledger_sets_the_models_size_beside_peoples():
    ledger = pd.read_csv(FIGURES / "claims.csv", dtype=str)
    third = ledger[ledger["claim"].str.startswith("Exp. 3: diagnosis falls")].iloc[0]
    # People's is (5.31 - 4.25) / 7, from the paper's Table 4.
    assert (third["kind"], third["ours"][:5], third["people"][:5]) == ("model prediction", "0.015", "0.151")
    assert ledger["claim"].is_unique


def test_the_floors_under_f_are_below_what_any_ratings_give():
    """Ratings are made to have Experiment 3's means and SEMs, with as little as possible owed to the person."""
    cells = with_factors(pd.read_csv(DATA / "meder_2009_means.csv")).query(
        "experiment == 3 and question == 'diagnostic'"
    )
    ledger = pd.read_csv(FIGURES / "claims.csv").set_index("claim")
    floor = float(ledger["ours"]["Exp. 3, diagnostic ratings by P(e+|c+)"].removeprefix("at least "))
    # Everyone's deviations follow the contrast itself, which puts nearly all of them into its error term.
    z = stats.zscore(np.arange(32.0), ddof=1)[:, None] * np.where(cells["P(e+|c+)"] > 0.5, 1, -1)
    ratings = cells["mean"].to_numpy() + z * cells["sem"].to_numpy() * np.sqrt(32)
    worst = two_way_anova(cells, ratings).set_index("term")["F"]["P(e+|c+)"]
    assert floor <= worst < 1.05 * floor
    assert ledger["rule"].str.contains("significant whatever").sum() == 4 and ledger["status"].eq("bounded").sum() == 10


def test_the_fitting_notebook_never_uses_the_examples_study_file_for_other_data(tmp_path):
    command = [sys.executable, "-m", "analysis", "rebuild", "fit_your", "-p", "files", "[mine.csv]"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 1 and "files needs study_file" in done.stderr
    assert [folder.name for folder in (tmp_path / "results").iterdir()] == ["failed"]
