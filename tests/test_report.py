import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from conftest import CHAIN

from analysis import (
    DATA,
    ROOT,
    InputError,
    Plan,
    fit,
    load_study,
    read_judgments,
    to_latex,
    to_markdown,
    write_report,
)
from analysis.output.plotting import model_style
from analysis.output.tables import to_csv
from analysis.rivals import NETWORK_MODELS
from workbench.paths import locate
from workbench.reading.study import study_from
from workbench.report import figures
from workbench.report.methods import methods
from workbench.tasks.table_models import THREE_STRUCTURES

AWKWARD = r"=<b>$\bad{$ 50% a_b|c"


PROGRAM = [sys.executable, "-P", "-m", "analysis"]  # as the console script, which not every install has


def command(*arguments, cwd):
    return subprocess.run([*PROGRAM, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)


def test_users_text_stays_text_and_unnamed_columns_stay_out(read, tmp_path):
    rows = pd.DataFrame(
        {"participant": [AWKWARD, "007", "007"], "query": ["Y", "Y", "X2 | Y=1"], "rating": [40, 60, 70]}
    )
    keys = f"title = '{AWKWARD}'\ncredit = '{AWKWARD}'\nmodels = ['uncertainty']\n[columns]\ncondition = 'group'"
    data = read(rows.assign(group=AWKWARD, address="PRIVATE").to_csv(), keys, CHAIN.replace("chain", f"'{AWKWARD}'"))
    folder = write_report(fit(data, resamples=20), tmp_path / "out").folder
    assert not any(b"PRIVATE" in file.read_bytes() for file in folder.iterdir())
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "=&lt;b&gt;$" in page
    assert page.count("<img") == page.count('src="data:image/png') >= 3
    assert pd.read_csv(folder / "participant_fits.csv", dtype=str)["participant"].tolist() == ["007", "'" + AWKWARD]
    escaped = r"=\textless{}b\textgreater{}\$\textbackslash{}bad\{\$ 50\% a\_b\textbar{}c"
    assert escaped in to_latex(rows, AWKWARD)


def test_negative_numbers_are_not_mistaken_for_formulas():
    table = pd.DataFrame({"text": ["-0.25", "-1+cmd", "@x", None], "number": [-0.25, -1e-17, 2, None]})
    assert to_csv(table).splitlines()[1:] == ["-0.25,-0.25", "'-1+cmd,0", "'@x,2", ","]


def test_nothing_in_the_output_folder_is_overwritten(tmp_path):
    (tmp_path / "predictions.csv").write_text("mine")
    with pytest.raises(InputError, match="will not be overwritten"):
        write_report(fit(DATA / "meder_2009.toml"), tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"predictions.csv": "mine"}


def test_the_command_writes_a_report_once(tmp_path):
    output = tmp_path / "a '{folder}'"
    (tmp_path / "analysis.py").write_text("raise SystemExit(0)")
    done = command("fit", DATA / "examples/tables.toml", "--output", output, "--resamples", 20, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Participants: 24" in done.stdout and "never answered" not in done.stdout
    assert "simulated judgments, not people" in (output / "report.html").read_text(encoding="utf-8")
    assert len(pd.read_csv(output / "participant_fits.csv")) == 24 * 5
    assert {file.suffix for file in output.glob("[!.]*")} == {".html", ".csv", ".png"}
    assert len(pd.read_csv(output / "anova.csv")) == 6
    again = command("fit", DATA / "examples/tables.toml", "--output", output, cwd=tmp_path)
    assert again.returncode == 2 and "will not be overwritten" in again.stderr


def test_the_command_reports_bad_data_in_one_line(tmp_path):
    (tmp_path / "bad.csv").write_text("participant,query,rating\na,Flu,500")
    done = command("fit", DATA / "examples/network.toml", "bad.csv", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("error: bad.csv, row 2: the rating 500") and done.stderr.count("\n") == 1
    assert [file.name for file in tmp_path.iterdir()] == ["bad.csv"]


def test_what_is_mailed_names_no_person_file_or_folder(tmp_path):
    (folder := tmp_path / "secret_lab" / "data").mkdir(parents=True)
    for name, rating in {
        "ann@example.org": 70,
        "bob@example.org": 30,
        "5f3a9prolific": 55,
        "cy@example.org": "",
    }.items():
        (folder / f"{name}.csv").write_text(f"query,rating\nY,{rating}\nX1 | Y=1,{rating}")
    (folder / "dropout77.csv").touch()
    (study := folder.parent / "study.toml").write_text(f'scale = [0, 100]\nexclude = ["5f3a9prolific"]\n{CHAIN}')
    done = command("fit", study, *folder.iterdir(), "--output", tmp_path / "out", "--resamples", 0, cwd=tmp_path)
    assert done.returncode == 0 and "dropout77.csv" in done.stdout, done.stderr
    text = re.sub("base64,[^>]*", "", (tmp_path / "out/report.html").read_text(encoding="utf-8"))
    assert not [word for word in ("example.org", "prolific", "dropout77", "secret_lab", "tmp/") if word in text]
    assert set(pd.read_csv(tmp_path / "out/left_out.csv")["participant"]) == {"5f3a9prolific", "cy@example.org"}
    assert "dropout77.csv" in (tmp_path / "out/receipt.csv").read_text()


@pytest.mark.parametrize("name", ["comparison.csv", "report.html"])
def test_a_clash_is_found_before_the_data_are_read(tmp_path, name):
    (tmp_path / name).write_text("mine")
    (tmp_path / "bad.csv").write_text("not data")
    done = command("fit", DATA / "examples/network.toml", "bad.csv", "--output", ".", cwd=tmp_path)
    assert done.returncode == 2 and f"{name} already exists" in done.stderr


def test_saved_results_state_unusual_settings(tmp_path):
    study = load_study(DATA / "meder_2009.toml").changed(structure_prior=[0.5, 0.5, 0], prior_c=[3, 1])
    report = write_report(fit(study), tmp_path)
    stated = "three_structures: prior_m0 = 0.5, m2_given_link = 0; prior_c = Beta(3, 1)"
    assert {pd.read_csv(tmp_path / f"{name}.csv")["settings"][0] for name in ("predictions", "comparison")} == {stated}
    assert stated in report.figures[0].caption
    assert "Three structures (prior_m0 = 0.5, m2_given_link = 0)" in report.shown["comparison"].table


def test_a_missing_file_gets_the_folder_and_the_nearest_name(monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    assert locate("data/examples/tables.toml").samefile(DATA / "examples/tables.toml")
    with pytest.raises(InputError, match=r"no 'table.toml' in .*examples\. Did you mean 'tables.toml'") as refusal:
        locate("data/examples/table.toml")
    assert len(refusal.value._render_traceback_()) == 1
    with pytest.raises(InputError, match=r"Did you mean 'README.md'"):
        locate("README.dm")


def test_of_two_fits_into_one_folder_only_one_succeeds(tmp_path):
    studies = {name: DATA / f"{name}.toml" for name in ("meder_2009", "kolvoort_2022")}
    runs = {name: subprocess.Popen([*PROGRAM, "fit", study, "--output", tmp_path]) for name, study in studies.items()}
    (winner,) = [name for name, run in runs.items() if run.wait() == 0]
    assert load_study(studies[winner]).credit in pd.read_csv(tmp_path / "comparison.csv")["source"][0]


def test_the_console_script_is_the_same_command(tmp_path):
    script = shutil.which("causal-reasoning", path=Path(sys.executable).parent)
    if not script:
        pytest.skip("The project is not installed")
    (tmp_path / "analysis.py").write_text("raise SystemExit(0)")
    assert subprocess.check_output([script, "--version"], cwd=tmp_path, text=True).startswith("causal-reasoning 0.")


@pytest.mark.skipif(not shutil.which("git"), reason="Needs git")
def test_git_passes_over_a_report_and_nothing_else(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text("secret.txt")
    for name in ("secret.txt", "notes.txt"):
        (tmp_path / name).touch()
    results = fit(DATA / "examples/tables.toml", models=["naive_bayes"])
    for folder in (tmp_path, tmp_path / "notebooks/mine"):
        write_report(results, folder)
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path, text=True)
    assert status.splitlines() == ["?? .gitignore", "?? notes.txt"]


def test_a_networks_bars_are_those_of_figure_3():
    data = read_judgments(DATA / "kolvoort_2022.toml").where(structure="common_effect")
    bars = data.items.join(data.study.task.layout(data.items), how="right").query("group == 'Y = 1'")
    assert bars["label"].unique().tolist() == ["X2 = 0", "X2 = ?", "X2 = 1"] and bars["panel"].nunique() == 1
    assert bars.query("label == 'X2 = 0'")["query"].tolist() == ["X1 | Y=1, X2=0", "X2 | X1=0, Y=1"]
    chain = read_judgments(DATA / "kolvoort_2022.toml").where(structure="chain")
    assert len(chain.study.task.layout(chain.items).drop_duplicates()) == 27


def test_typeset_tables_and_the_methods_name_models_as_papers_do():
    mine = replace(THREE_STRUCTURES, name="my_model", label="Mine")
    results = fit(DATA / "meder_2009.toml", models=["causal_power", mine])
    latex = to_latex(results.comparison[["model", "held_out_rmse"]])
    assert "Bayesian causal power &" in latex and "Mine &" in latex and "_" not in latex
    assert "Mine (Meder, Mayrhofer & Waldmann, 2009; prior_m0" in methods(results)
    assert "| -0.400 |" in to_markdown(pd.DataFrame({"p": [-0.4]}))


def test_each_model_keeps_a_colour_of_its_own(monkeypatch):
    for name in ("seventh", "eighth"):
        monkeypatch.setitem(NETWORK_MODELS, name, replace(NETWORK_MODELS["normative"], name=name))
    labels = {name: name for name in [*NETWORK_MODELS, "mine", "yours"]}
    colours = [model_style(name, labels)["color"] for name in labels]
    assert len(set(colours)) == len(labels)
    assert colours == [model_style(name, dict(reversed(labels.items())))["color"] for name in labels]


def test_a_path_starts_at_the_top_folder_before_the_notebooks_own(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    for name in ("a.csv", "notebooks/a.csv", "notebooks/b.csv"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setenv("JUPYTER_SERVER_ROOT", str(tmp_path))
    found = [path.resolve() for path in locate(["a.csv", "b.csv", "../a.csv"])]
    assert found == [tmp_path / "a.csv", tmp_path / "notebooks/b.csv", tmp_path / "a.csv"]


def test_a_large_study_gets_bars_only_for_the_items_that_are_missed_most():
    study = study_from(
        {"scale": [0, 1], "networks": {"n": {"graph": "A -> B -> C -> D", "c": 0.5, "m": 0.7, "b": 0.2}}}
    )
    rows = Plan(study, noise=0.01).simulate("normative", 3)
    rows.loc[rows["query"] == "D | A=1", "rating"] = 0
    (ax,) = figures.item_means(fit(study, rows, models=["normative"])).figure.axes
    assert len(ax.patches) == 15 and ax.get_xticklabels()[0].get_text() == "n: D | A=1"
