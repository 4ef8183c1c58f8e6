import subprocess
import sys

import pandas as pd
import pytest
from conftest import CHAIN

from analysis import InputError, fit, write_report
from analysis.locations import DATA
from analysis.reporting import tables

AWKWARD = r"=<b>$\bad{$ 50% a_b|c"


def command(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-m", "analysis", *map(str, arguments)], cwd=cwd, capture_output=True, text=True
    )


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
    assert escaped in (folder / "participant_fits.tex").read_text(encoding="utf-8")


def test_negative_numbers_are_not_mistaken_for_formulas():
    table = pd.DataFrame({"text": ["-0.25", "-1+cmd", "@x", None], "number": [-0.25, -1e-17, 2, None]})
    assert tables.to_csv(table).splitlines()[1:] == ["-0.25,-0.25", "'-1+cmd,0", "'@x,2", ","]


def test_nothing_in_the_output_folder_is_overwritten(tmp_path):
    (tmp_path / "predictions.csv").write_text("mine")
    with pytest.raises(InputError, match="will not be overwritten"):
        write_report(fit(DATA / "meder_2009.toml"), tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"predictions.csv": "mine"}


def test_the_command_writes_a_report_once(tmp_path):
    output = tmp_path / 'a "{folder}"'
    done = command("fit", DATA / "examples/tables.toml", "--output", output, "--resamples", 20, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Participants: 24" in done.stdout
    assert "simulated judgments, not people" in (output / "report.html").read_text(encoding="utf-8")
    assert len(pd.read_csv(output / "participant_fits.csv")) == 24 * 4
    assert len(pd.read_csv(output / "anova.csv")) == 6
    again = command("fit", DATA / "examples/tables.toml", "--output", output, cwd=tmp_path)
    assert again.returncode == 2 and "will not be overwritten" in again.stderr


def test_the_command_reports_bad_data_in_one_line(tmp_path):
    (tmp_path / "bad.csv").write_text("participant,query,rating\na,Flu,500")
    done = command("fit", DATA / "examples/network.toml", "bad.csv", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("error: bad.csv, row 2: the rating 500") and done.stderr.count("\n") == 1
    assert [file.name for file in tmp_path.iterdir()] == ["bad.csv"]
