"""The manual's code, run as it is written."""

import re

import pandas as pd
import pytest
from conftest import CHAIN

from analysis import ROOT, InputError, marchant, read_judgments
from workbench.reading.study import study_from


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def recipe(comment, **names):
    """The guide's line that ends with this comment, run on these names. Returns `data`."""
    lines = blocks("your-own-data.md")[1].splitlines()
    (first,) = [number for number, line in enumerate(lines) if f"# {comment}" in line]
    exec("\n".join([*lines[:3], *lines[first : first + 1 + ("next line" in lines[first])]]), names)
    return names["data"]


@pytest.mark.parametrize(
    ("comment", "written", "read"),
    [
        ("answers such as", ["5 certain", "-3 never", "2.5", 4, "1 or 2"], ["5", "-3", "2.5", 4, "1 or 2"]),
        ("answers in words", ["likely", "unlikely", 30, "likley"], ["100", "0", 30, "likley"]),
    ],
)
def test_a_recipe_leaves_what_it_does_not_match_for_the_reader_to_refuse(comment, written, read, tmp_path):
    data = recipe(comment, data=pd.DataFrame({"participant": range(len(written)), "query": "Y", "rating": written}))
    assert data["rating"].tolist() == read
    (tmp_path / "study.toml").write_text(f"scale = [-5, 100]\n{CHAIN}")
    with pytest.raises(InputError, match=f"the rating '{read[-1]}' is not a number"):
        read_judgments(tmp_path / "study.toml", data)


@pytest.mark.parametrize(
    ("comment", "case", "file"),
    [("names spread", "surveymonkey_two_header_rows", "csv"), ("from R's", "r_write_table_spaces", "txt")],
)
def test_a_recipe_reads_what_the_reader_refuses(comment, case, file, tmp_path, monkeypatch):
    folder = ROOT / "tests/cases" / case
    (tmp_path / f"export.{file}").write_bytes((folder / f"data.{file}").read_bytes())
    monkeypatch.chdir(tmp_path)
    assert read_judgments(folder / "study.toml", recipe(comment)).means["mean"].tolist() == pytest.approx([0.3, 0.7])


def test_the_recipe_for_a_two_way_scale_loses_no_answer():
    data = pd.DataFrame({"direction": ["generative", " Preventive", "preventive", "preventve"]})
    data = data.assign(rating=["40", "-60", "20", "-10"], participant=range(4), n11=5, n10=5, n01=5, n00=5)
    exec(blocks("your-own-data.md")[2], {"pd": pd, "data": data})
    assert data["rating"].tolist()[:3] == [40, 60, 0]
    with pytest.raises(InputError, match="row 5: unknown direction"):
        read_judgments(study_from({"scale": [0, 100], "question": "strength"}), data)


def test_the_sweep_collects_one_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("rebuilding.md")[0].replace("(0.3, 0.5)", "[0.3]"), names := {})
    expected = [marchant.Fit(marchant.read_means(), 0.3).p_h]
    assert names["sweep"].loc["Pr(H)"].tolist() == pytest.approx(expected, abs=1e-6)


def test_the_page_on_models_runs():
    exec("\n".join(blocks("models.md")), names := {})
    assert names["learned"].weights[0] == pytest.approx(0.59 * (9 / 32) ** 2 / (0.59 * (9 / 32) ** 2 + 0.41 / 64))
