import errno
import itertools
import json
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from analysis import DATA, InputError, Outputs, fit, meder, to_latex, to_markdown, write_report
from analysis.output.folders import FIGURES, RECORD, digest, output_folder
from workbench import placing
from workbench.folders import BatchFolder
from workbench.placing import place


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.mark.parametrize("locked", ["a", "b", "gone", "new"])
def test_one_locked_file_leaves_all_as_they_were(tmp_path, monkeypatch, locked):
    for name in ("a", "b", "gone"):
        (tmp_path / name).write_text(f"old {name}")
    before, replace, unlink = contents(tmp_path), Path.replace, Path.unlink

    def refuse(file):
        if file.name == locked:
            raise PermissionError(13, "in use")

    monkeypatch.setattr(placing, "WAITS", ())
    monkeypatch.setattr(Path, "replace", lambda source, target: refuse(target) or replace(source, target))
    monkeypatch.setattr(Path, "unlink", lambda file, **options: refuse(file) or unlink(file, **options))
    with pytest.raises(InputError, match=f"{locked} .in use.*No file was changed"):
        place({tmp_path / "a": b"1", tmp_path / "gone": None, tmp_path / "sub/deep/new": b"2", tmp_path / "b": b"3"})
    assert contents(tmp_path) == before


def deny(monkeypatch, is_denied):
    """Make the calls of Path.replace fail whose number, from 1, is marked."""
    replace, calls = Path.replace, itertools.count(1)

    def guarded(source, target):
        if is_denied(next(calls)):
            raise PermissionError(13, "in use")
        return replace(source, target)

    monkeypatch.setattr(placing, "WAITS", (0, 0))
    monkeypatch.setattr(Path, "replace", guarded)


def test_a_scanner_that_holds_a_file_for_a_moment_does_no_harm(tmp_path, monkeypatch):
    deny(monkeypatch, lambda call: call in (1, 3))
    place({tmp_path / "a": b"1", tmp_path / "b": b"2"})
    assert contents(tmp_path) == {"a": b"1", "b": b"2"}


def test_a_file_that_cannot_be_put_back_is_named_and_its_old_content_kept(tmp_path, monkeypatch):
    place({tmp_path / "a": b"old a", tmp_path / "b": b"old b"})
    deny(monkeypatch, lambda call: call > 1)
    with pytest.raises(InputError, match=r"could not be put back, and are new: .*a\. "):
        place({tmp_path / "a": b"new a", tmp_path / "b": b"new b"})
    assert sorted(contents(tmp_path).values()) == [b"new a", b"old a", b"old b"]


def test_a_full_disk_is_named_and_leaves_no_part_of_a_file(tmp_path, monkeypatch):
    def fill_up(file, _):
        file.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(InputError, match="Free some space"):
        place({tmp_path / "new/a": b"1"})
    assert contents(tmp_path) == {}


def test_a_notebooks_folder_is_rewritten_but_a_users_file_is_not(tmp_path):
    (tmp_path / "second.csv").write_text("mine")
    for value in (1, 2):
        out = Outputs("name", tmp_path)
        out.table("first", pd.DataFrame({"x": [value]}), "A table.")
    assert pd.read_csv(tmp_path / "first.csv")["x"].item() == 2
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"second\.csv already exists"):
        out.table("second", pd.DataFrame({"x": [1]}), "A table.")
    assert contents(tmp_path) == before


def test_a_strangers_captions_are_refused_at_once(tmp_path):
    (tmp_path / "captions.json").write_text("{}")
    with pytest.raises(InputError, match=r"captions\.json already exists"):
        Outputs("name", tmp_path)


def test_a_record_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    (folder := tmp_path / "figures").mkdir()
    (folder / RECORD).write_text(
        json.dumps({"files": {"one": dict.fromkeys(["../thesis.tex", str(tmp_path / "thesis.tex")], digest(b"mine"))}})
    )
    place(BatchFolder(folder).changes({"one": {}}))
    assert (tmp_path / "thesis.tex").read_text() == "mine"


def test_a_folder_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"Cannot write in .*file"):
        BatchFolder(tmp_path / "file" / "inside").check([])

    def read_only(_):
        raise PermissionError(13, "Read-only")

    monkeypatch.setattr(Path, "touch", read_only)
    with pytest.raises(InputError, match=r"Cannot write in .*Read-only"):
        BatchFolder(tmp_path / "new").check([])


def test_an_edited_table_is_kept(tmp_path):
    Outputs("name", tmp_path).table("first", pd.DataFrame({"x": [1]}), "A table.")
    (tmp_path / "first.csv").write_text("edited")
    with pytest.raises(InputError, match="was changed since we wrote it"):
        Outputs("name", tmp_path).table("first", pd.DataFrame({"x": [2]}), "A table.")
    assert (tmp_path / "first.csv").read_text() == "edited"


def test_a_second_writer_is_kept_out_until_the_first_has_finished(tmp_path):
    with BatchFolder(tmp_path).locked(), pytest.raises(InputError, match="Another run is writing"):
        BatchFolder(tmp_path).locked().__enter__()
    assert contents(tmp_path) == {}


def test_the_published_folder_takes_nothing_from_users():
    with pytest.raises(InputError, match="which git tracks"):
        Outputs("name", FIGURES / "mine")


def test_output_dir_starts_where_jupyterlab_does(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setenv("JUPYTER_SERVER_ROOT", str(tmp_path))
    assert output_folder("mine").resolve() == output_folder("../mine").resolve() == tmp_path / "mine"


def test_ctrl_c_halfway_puts_the_old_files_back(tmp_path, monkeypatch):
    place({tmp_path / "a": b"old a", tmp_path / "b": b"old b"})
    replace, calls = Path.replace, itertools.count(1)

    def interrupted(source, target):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        place({tmp_path / "a": b"new a", tmp_path / "b": b"new b"})
    assert contents(tmp_path) == {"a": b"old a", "b": b"old b"}


@pytest.mark.skipif(os.name == "nt", reason="Windows lets only some users make links")
def test_a_link_in_place_of_our_file_is_not_written_through(tmp_path):
    Outputs("name", tmp_path).table("first", pd.DataFrame({"x": [1]}), "A table.")
    (tmp_path / "first.csv").rename(tmp_path / "kept.csv")
    (tmp_path / "first.csv").symlink_to(tmp_path / "kept.csv")
    with pytest.raises(InputError, match="will not be overwritten"):
        Outputs("name", tmp_path).table("first", pd.DataFrame({"x": [2]}), "A table.")
    assert pd.read_csv(tmp_path / "kept.csv")["x"].item() == 1


def test_a_saved_table_keeps_its_own_source_column_and_its_row_labels(tmp_path):
    table = pd.DataFrame({"source": ["lab", "web"], "settings": [1, 2]}, ["first", "second"])
    Outputs("name", tmp_path).table("mine", table, "A table.", "raw judgments", settings="none")
    saved = pd.read_csv(tmp_path / "mine.csv", index_col=0)
    assert saved[["source", "settings"]].equals(table) and set(saved["data_source"]) == {"raw judgments"}
    described = pd.DataFrame({"x": [1.0, 3.0]}).describe()
    assert "| mean | 2.000 |" in to_markdown(described) and "mean & 2.000" in to_latex(described)
    assert "| 2020 | 1 |" in to_markdown(pd.DataFrame({"x": [1]}, [2020]))


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Outputs("name", "~/tables").table("first", pd.DataFrame({"x": [1]}), "A table.")
    shutil.copy(DATA / "meder_2009_means.csv", tmp_path / "home/means.csv")
    (tmp_path / "home/study.toml").write_text('scale = [0, 7]\nfiles = ["~/means.csv"]\nmodels = ["constant"]')
    write_report(fit("~/study.toml"), "~/report")
    assert [file.name for file in tmp_path.iterdir()] == ["home"]
    assert (tmp_path / "home/tables/first.csv").exists() and (tmp_path / "home/report/report.html").exists()


def test_a_papers_table_has_spanning_headers_in_every_form(tmp_path):
    shown = Outputs("name", tmp_path).save(meder.table(4, meder.read_cells()))
    assert {Path(name).suffix for name in shown.files} == {".csv", ".md", ".tex", ".png", ".pdf"}
    latex = shown.files["meder_table4.tex"].decode()
    assert r"\multicolumn{4}{c}{Experiment 3}" in latex and r"\cmidrule(lr){6-9}" in latex and "c$^+$" in latex
    assert "Table 4" not in latex and r"0.4 & 3.46 & 5.75 & 3.58 & 4.13 & 3.13 & 4.25 & 3.13 & 3.28 \\" in latex
    assert re.search('<th colspan="4"[^>]*>P.c<sup>', shown.table) and shown.caption.startswith("Table 4. ")
