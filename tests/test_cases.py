"""Small invented exports, each with one kind of fault, and the right outcome in cases/expected.toml."""

import tomllib
from pathlib import Path

import pytest

from analysis import InputError, read_judgments

CASES = Path(__file__).parent / "cases"
EXPECTED = tomllib.loads((CASES / "expected.toml").read_text(encoding="utf-8"))
# Where expected.toml allows either outcome, these are the cases that we ask about. The rest must be read.
ASKED = {
    *("jatos_joined_csv_no_id", "copied_file", "summary_rows", "row_numbers_as_query", "qualtrics_german_finished"),
    *("qualtrics_minus_99_on_bipolar_scale", "qualtrics_zip", "sosci_label_row", "repeat_id_per_session"),
    *("repeat_declared_different_people", "repeat_continue_button", "json_inner_id_wins", "rows_are_people_csv"),
    *("jatos_line_per_person", "labjs_id_on_first_row", "width_r_row_names", "width_r_row_names_message"),
    *("xlsx_formula_saved_as_zero", "xlsx_strict_alone", "qualtrics_mixed_language_status", "jatos_tree_folder"),
    *("no_header_psiturk", "labelled_numbers", "python_dict_cell", "forms_downloaded_twice"),
    *("mac_roman_header", "surveymonkey_two_header_rows", "r_write_table_spaces"),
    *("firebase_keyed_by_person", "joined_no_last_newline_bom", "prolific_placeholder_one"),
    *("saved_after_each_trial", "testable_id_above_header"),
}


def assert_read(data, participants=2):
    assert len(data.ratings) == participants
    assert data.means.set_index("query")["mean"].to_dict() == pytest.approx({"A | B=1": 0.7, "A | B=0": 0.3})


@pytest.mark.parametrize("name", EXPECTED)
def test_case(name):
    expected = EXPECTED[name]
    if "means" in expected and name not in ASKED:
        assert expected["means"] == [0.7, 0.3]
        assert_read(read_judgments(CASES / name / "study.toml"), expected["participants"])
        return
    with pytest.raises(InputError) as refusal:
        read_judgments(CASES / name / "study.toml")
    assert expected["message"] in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "line", "section"),
    [
        ("copied_file", 'repeated_ids = "same person"', ""),
        ("saved_after_each_trial", 'repeated_ids = "same person"', ""),
        ("prolific_placeholder_one", 'exclude = ["{{%PROLIFIC_PID%}}"]', ""),
        ("summary_rows", 'exclude = ["Mean", "SD"]', ""),
        ("undeclared_condition", 'ignore_columns = ["condition"]', ""),
        ("row_numbers_as_query", 'ignore_columns = ["X"]', ""),
        ("qualtrics_minus_99_on_bipolar_scale", "missing = [-99]", ""),
        ("qualtrics_german_finished", 'Status = ["IP-Adresse"]', '[keep]\nFinished = "Wahr"\n'),
        ("qualtrics_mixed_language_status", 'Status = ["IP-Adresse", "Offline"]', "\n"),
        ("rows_are_people_csv", "one_person_per_row = true", ""),
        ("labjs_id_on_first_row", 'ignore_columns = ["participant"]', ""),
    ],
)
def test_the_line_in_the_message_settles_it(name, line, section, tmp_path):
    with pytest.raises(InputError) as refusal:
        read_judgments(CASES / name / "study.toml")
    assert line in str(refusal.value)
    study = (CASES / name / "study.toml").read_text()
    if "[keep]" in study:
        study = study.replace("[keep]", f"[keep]\n{line}")
    else:
        study = f"{study}\n{section}{line}" if section else f"{line}\n{study}"
    (tmp_path / "study.toml").write_text(study)
    files = [CASES / name / file for file in tomllib.loads(study)["files"]]
    assert_read(read_judgments(tmp_path / "study.toml", files), EXPECTED[name].get("participants", 2))
