import json
from pathlib import Path

import pandas as pd
import pytest

from analysis import InputError, writing
from analysis.writing import RECORD, RecordedFolder, check_free, place
from workbench.report.outputs import Outputs


def contents(folder):
    return {str(file.relative_to(folder)): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.mark.parametrize("locked", ["a", "b", "gone", "new"])
def test_one_locked_file_leaves_all_as_they_were(tmp_path, monkeypatch, locked):
    for name in ("a", "b", "gone"):
        (tmp_path / name).write_text(f"old {name}")
    before, replace, unlink = contents(tmp_path), Path.replace, Path.unlink

    def refuse(file):
        if file.name == locked:
            raise PermissionError(13, "in use")

    monkeypatch.setattr(Path, "replace", lambda source, target: refuse(target) or replace(source, target))
    monkeypatch.setattr(Path, "unlink", lambda file, **options: refuse(file) or unlink(file, **options))
    with pytest.raises(InputError, match=f"{locked} .in use.*No file was changed"):
        place({tmp_path / "a": b"1", tmp_path / "gone": None, tmp_path / "sub/deep/new": b"2", tmp_path / "b": b"3"})
    assert contents(tmp_path) == before


def test_a_notebooks_folder_is_rewritten_but_a_users_file_is_not(tmp_path):
    (tmp_path / "second.tex").write_text("mine")
    for value in (1, 2):
        out = Outputs("name", tmp_path)
        out.table("first", pd.DataFrame({"x": [value]}), "A table.")
    assert pd.read_csv(tmp_path / "first.csv")["x"].item() == 2
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"second\.tex already exists"):
        out.table("second", pd.DataFrame({"x": [1]}), "A table.")
    assert contents(tmp_path) == before


def test_a_strangers_captions_are_refused_at_once(tmp_path):
    (tmp_path / "captions.json").write_text("{}")
    with pytest.raises(InputError, match=r"captions\.json already exists"):
        Outputs("name", tmp_path)


def test_a_record_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    (folder := tmp_path / "figures").mkdir()
    (folder / RECORD).write_text(json.dumps({"written": {"one": ["../thesis.tex", str(tmp_path / "thesis.tex")]}}))
    place(RecordedFolder(folder).changes({"one": {}}))
    assert (tmp_path / "thesis.tex").read_text() == "mine"


def test_a_folder_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file, but a folder is needed"):
        check_free(tmp_path / "file" / "inside", [])

    def read_only(**_):
        raise PermissionError(13, "Read-only")

    monkeypatch.setattr(writing, "TemporaryFile", read_only)
    with pytest.raises(InputError, match=r"Cannot write in .*Read-only"):
        check_free(tmp_path / "new", [])
