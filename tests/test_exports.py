"""Untidy exports: other files of the kinds in cases/."""

import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from conftest import CHAIN
from hypothesis import given
from hypothesis import strategies as st
from test_reading import HEADER, answers

from analysis import DATA, InputError, fit, read_judgments
from workbench.reading.sources import read_text

WIDE = '[items]\nQ1 = "Y"\nQ2 = "X1 | Y=1"'


def book(*cells, **formats):
    sheet = (workbook := openpyxl.Workbook()).active
    for row in (["participant", "Q1", "Q2", "notes"], ["a", *cells]):
        sheet.append(row)
    for cell, number_format in formats.items():
        sheet[cell].number_format = number_format
    workbook.save(buffer := io.BytesIO())
    return {"data.xlsx": buffer.getvalue()}


def test_a_cell_means_what_it_shows(read):
    expected = {("a", "Y"): 0.655, ("a", "X1 | Y=1"): 0.4}
    assert answers(read(book(0.655, 40, "#REF!", B2="0.0%", C2='0"%"'), WIDE)) == expected
    assert answers(read(book(0.655, 0.4, "=1/0", B2="0%"), WIDE, scale="[0, 1]")) == expected
    assert answers(read(book(65.5, None, C2="0%"), WIDE)) == {("a", "Y"): 0.655}
    with pytest.raises(InputError, match="column 'Q2': the cell is a formula with no saved value"):
        read(book(50, "=B2"), WIDE)
    with pytest.raises(InputError, match="as text in a percent cell"):
        read(book("0.65", 40, B2="0%"), WIDE)
    with pytest.raises(InputError, match=r"65% is a percentage, but the scale is \[0, 7\]"):
        read(book(0.65, 4, B2="0%"), WIDE, scale="[0, 7]")


def test_the_furthest_cell_costs_little(read):
    sheet = (workbook := openpyxl.load_workbook(io.BytesIO(book(60, 40)["data.xlsx"]))).active
    sheet["XFD1048576"] = "x"
    workbook.save(buffer := io.BytesIO())
    assert len(read({"far.xlsx": buffer.getvalue()}, WIDE).trials) == 2


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_other_workbooks_show_percentages_and_errors_too(read, suffix):
    """Saved by LibreOffice. Participant b's second cell divides by zero."""
    files = {f"data.{suffix}": (DATA.parent / f"tests/cases/percent_and_error.{suffix}").read_bytes()}
    assert answers(read(files, 'exclude = ["b"]\n' + WIDE)) == {("a", "Y"): 0.655, ("a", "X1 | Y=1"): 0.4}
    with pytest.raises(InputError, match="row 3, column 'Q2': the cell shows the error #DIV/0!"):
        read(files, WIDE)


def test_a_damaged_or_disguised_file_is_named(read):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", HEADER)
    for name, message in {
        "a.xlsx": "cannot be opened as a workbook",
        "a.csv": "zip archive",
        "a.rds": "an R data file",
    }.items():
        with pytest.raises(InputError, match=message):
            read({name: buffer.getvalue()})


@given(st.text(st.characters(exclude_categories=["Cs", "Cc", "Cf"]), max_size=6))
def test_valid_utf8_is_utf8(tmp_path_factory, text):
    (path := tmp_path_factory.mktemp("text") / "a.csv").write_bytes(f"a,{text}".encode())
    assert read_text(path) == f"a,{text}"


@pytest.mark.parametrize(
    "content",
    [
        lambda trials: json.dumps(trials, indent=2),
        lambda trials: json.dumps(trials[:1]) + json.dumps(trials[1:]),
        lambda trials: "\n".join(map(json.dumps, trials)),
        lambda trials: json.dumps([trials[:1], trials[1:]]),
        lambda trials: "\n".join(json.dumps({"participant": t.pop("participant"), "trials": [t]}) for t in trials),
    ],
    ids=["indented", "joined", "a trial a line", "list of lists", "wrapped"],
)
def test_json(read, content):
    trials = [
        {"participant": "a", "query": "Y", "rating": 60.0},
        {"rating": {"Q0": "30"}, "query": "Y", "participant": 7},
    ]
    assert answers(read({"data.txt": content(trials)})) == {("a", "Y"): 0.6, ("7", "Y"): 0.3}


def test_a_data_frame_gives_what_its_file_gives():
    study, frame = DATA / "examples/tables.toml", pd.read_csv(DATA / "examples/tables.csv")
    pd.testing.assert_frame_equal(
        read_judgments(study, frame.set_index("participant")).trials, read_judgments(study).trials
    )
    frame = frame.astype({"rating": "Float64", "question": "category"})
    frame.loc[0, "rating"] = pd.NA
    assert fit(study, frame, resamples=0).data.receipt.lines["Rows left out: no answer"] == 1


def test_exclusions_are_counted(read):
    rows = [
        "a,Y,60,3,",
        "a,X1,10,2.9,",
        "a,,,,pass",
        "b,Y,50,9,",
        "b,,,,fail",
        "c,Y,50,9,",
        "d,Y,50,9,pass",
        "e,Y,70,,pass",
    ]
    keys = 'exclude = ["D"]\n[keep]\nrt = { at_least = 3 }\n[require]\ncheck = "pass"'
    data = read("participant,query,rating,rt,check\n" + "\n".join(rows), keys)
    assert answers(data) == {("a", "Y"): 0.6}
    failed, slow = "failed the check on check", "rt is not at least 3"
    assert data.receipt.left_out == {"b": failed, "c": failed, "d": "listed under exclude", "e": slow}
    assert (data.receipt.lines[f"Rows left out: {slow}"], data.receipt.lines[f"Participants left out: {failed}"]) == (
        3,
        2,
    )


def test_a_check_can_be_one_trial_among_the_rest(read):
    keys = '[keep]\nquery = "Y"\n[require]\nrating = { at_least = 90, where = { query = "catch" } }'
    assert answers(read(HEADER + "a,Y,60\na,catch,95\nb,Y,99\nb,catch,20", keys)) == {("a", "Y"): 0.6}


def test_odd_files_are_listed_until_they_are_most(read):
    files = {f"p{i}.csv": HEADER + f"p{i},Y,60" for i in range(3)} | {"x.csv": "", "loop.csv": "query,rating_mean\nY,5"}
    assert read(files).receipt.files_left_out == {"x.csv": "empty", "loop.csv": "a needed column is missing"}
    with pytest.raises(InputError, match=r"4 of the 7 files .* 'rating'\. Did you mean 'rating_mean'"):
        read(files | dict.fromkeys(["l2.csv", "l3.csv"], files["loop.csv"]))


def test_answers_without_their_id_column_are_not_passed_over(read):
    files = {f"p{i}.csv": f"id,query,rating\n{i},Y,60" for i in range(3)} | {"odd.csv": "ID2,query,rating\n9,Y,60"}
    with pytest.raises(InputError, match=r"odd\.csv: no header row has the column.s. 'id'"):
        read(files, '[columns]\nparticipant = "id"')


def test_a_joined_dropout_does_not_take_the_columns_before_it(read):
    data = read(
        "participant,trial,query,rating\na,1,Y,60\nparticipant,trial,key\nb,1,Y\nrating,query,participant\n30,Y,c"
    )
    assert answers(data) == {("a", "Y"): 0.6, ("c", "Y"): 0.3}


def test_one_and_one_point_zero_are_one_condition(read):
    content = "participant,query,rating,condition\na,Y,60,1\nb,Y,50,1.0"
    assert list(read(content, '[columns]\ncondition = "condition"').by_condition()) == ["1"]
    assert list(read(content).by_condition()) == [""]


def test_each_file_can_be_declared_one_person(read):
    assert answers(
        read({"p1.csv": "query,rating\nY,60\nY,80"}, "one_person_per_file = true\naverage_repeats = true")
    ) == {("p1", "Y"): 0.7}


def test_a_participant_may_have_the_number_of_a_missing_code(read):
    assert len(read(HEADER + "98,Y,60\n99,Y,60", "missing = [99]").trials) == 2


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (HEADER + "a,Y,60\nn/a,Y,50", "", "row 3: the participant is 'n/a'"),
        (HEADER + "a,Y,60\n-99,Y,50", "missing = [-99]", "the participant is '-99'"),
        (
            {"p1.csv": "query,rating\nY,60", "p1 (2).csv": "query,rating\nY,60\nX1,50"},
            "",
            r"also in p1 \(2\).csv",
        ),
        (
            "participant,Q1,Q2\n1,80,20\n2,60,40\n3,50,10\n4,90,50\nMoyenne,70,30",
            WIDE,
            "row 6: 1 participant.* `exclude`",
        ),
        ("participant,Q1,Q2\ns1,80,20\ns2,60,40\nSD,14,14", WIDE, r'exclude = \["SD"\]'),
        ("participant,rating,query,notes\na,60,X1 | Y=1, X2=0", "", "row 2: the query seems to go on"),
        ("participant,X1 | Y=1,X2 | Y=1,X1=0\na,60,50", "", "seems to go on in the next column"),
        ("query,mean,N\nY,60,40", "", 'add n = "N" under'),
        ("participant,item,query,rating\na,Q1,X1,50", WIDE, "the row's query is 'X1', but"),
        (HEADER + "a,Y,60", 'exclude = ["b"]', "no participant with the id in entry 1"),
        ("participant,query,rating,rt\na,Y,60,slow", "[keep]\nrt = { at_most = 9 }", "row 2: 'slow' is not a number"),
        ('[{"participant": "a", "query": "Y", "rat', "", "not valid JSON"),
    ],
)
def test_doubts_are_asked_about(read, content, keys, message):
    with pytest.raises(InputError, match=message):
        read(content, keys)


def test_an_items_structure_may_not_contradict_its_row(read):
    keys, networks = '[items]\nQ1 = { structure = "chain", query = "Y" }', CHAIN + CHAIN.replace("chain", "other")
    with pytest.raises(InputError, match=r"row 3: the row's structure is 'other', but \[items\] says 'chain'"):
        read("participant,structure,item,rating\na,chain,Q1,50\nb,other,Q1,50", keys, networks)


def test_repeats_are_averaged_only_when_the_study_says_so(read):
    content = HEADER + "a,Y,60\nb,Y,10\na,Y,80"
    with pytest.raises(InputError, match=r"row 4: the participant repeats the item of data.csv, row 2.*60 and 80"):
        read(content)
    assert answers(read(content, "average_repeats = true")) == {("a", "Y"): 0.7, ("b", "Y"): 0.1}


def test_each_row_can_be_declared_one_person(read):
    files = {"a.csv": "Q1,Q2\n80,20\n80,20", "b.csv": "Q1,Q2\n50,"}
    assert read(files, "one_person_per_row = true\n" + WIDE).ratings.count().tolist() == [2, 3]
    with pytest.raises(InputError, match="summary statistics"):
        read("Q1,Q2\n80,20\n60,40\n50,10\n90,50\n70,30", "one_person_per_row = true\n" + WIDE)
    with pytest.raises(InputError, match="goes with neither"):
        read("id,Q1\n1,80", 'one_person_per_row = true\n[columns]\nparticipant = "id"\n' + WIDE)


@pytest.mark.parametrize("ratings", ["50,50", "NA,NA", ","])
def test_a_row_that_names_items_is_still_a_person(read, ratings):
    data = read(f"participant,Q1,Q2,hardest,easiest\na,80,20,,\nb,{ratings},Q1,Q2\nc,60,40,,", WIDE)
    assert answers(data).expected["c", "Y"] == 0.6
    assert "b" in {*data.ratings.index, *data.receipt.left_out}


def test_another_tools_status_codes_are_not_taken_for_qualtrics(read):
    keys = '[columns]\nparticipant = "ResponseId"\n' + WIDE
    with pytest.raises(InputError, match="Which values mark a real"):
        read("ResponseId,Status,Q1,Q2\n1,0,80,20\n2,1,60,40", keys)
    assert len(read("participant,Status,Q1,Q2\n1,Offline,80,20\n2,student,60,40", WIDE).ratings) == 2


def test_a_cells_keys_never_overrule_its_rows_item(read):
    content = 'participant,item,rating\na,Q1,"{""Q0"": 80, ""Q1"": 95}"\na,Q2,"{""Q0"": 20, ""Q1"": 95}"'
    with pytest.raises(InputError, match="json_key"):
        read(content, WIDE)


def test_a_missing_column_gets_the_files_columns(read):
    with pytest.raises(InputError, match="The columns found are 'who', 'query', 'rating'"):
        read("who,query,rating\na,Y,60", '[columns]\nparticipant = "subject"')
    with pytest.raises(InputError, match=r"items\.Q2.*The columns found are 'participant', 'Q1', 'Q_2'"):
        read("participant,Q1,Q_2\na,60,40", WIDE)


def test_a_mistyped_selection_or_misplaced_files_are_named():
    data = read_judgments(DATA / "meder_2009.toml")
    with pytest.raises(InputError, match="Did you mean 'question'"):
        data.where(questoin="diagnostic")
    with pytest.raises(InputError, match="Did you mean 'diagnostic'"):
        data.where(question="diagnostics")
    with pytest.raises(InputError, match="already been read"):
        fit(data, "other.csv")
    with pytest.raises(InputError, match="must be one path"):
        fit(["a.toml"])


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (HEADER + "ann@lab,Y,60\nann@lab,Y,50", ""),
        (HEADER + "ann@lab,Y,60\nANN@lab,X1,50", ""),
        (HEADER + "ann@lab,Y,60", 'exclude = ["ann@lap"]'),
        (HEADER + "ann@lab,Y,60", '[keep]\nparticipant = "ann@lap"'),
        ("participant,mail,query,rating\n1,ann@lab,Y,60\n2,bo@lab,Y,50", '[require]\nmail = "x"'),
        ("participant,Q1,Q2\n1,80,20\n2,60,40\n3,50,10\n4,90,50\nann@lab,70,30", WIDE),
        ("ann@lab,Y,60\nbo@lab,Y,50", ""),
        ('// saved\n[{"participant":"ann@lab","query":"Y","rating":60}]', ""),
    ],
)
def test_no_error_names_a_participant(read, content, keys):
    with pytest.raises(InputError) as refusal:
        read(content, keys)
    assert "ann@" not in str(refusal.value).lower()


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
def test_a_locked_file_is_called_locked(read, monkeypatch, name):
    unlocked = Path.open

    def open_unless_locked(file, mode="r", *arguments, **options):
        if file.name == name and "r" in mode:
            raise PermissionError(13, "Permission denied")
        return unlocked(file, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    with pytest.raises(InputError, match=f"{name} is locked"):
        read({name: HEADER})


@pytest.mark.parametrize("name", ["none", "-", "N/A"])
def test_a_declared_name_is_never_a_blank(read, name):
    keys = f'[items]\n"{name}" = "Y"\nQ2 = "X1"'
    assert answers(read(f"participant,item,rating\na,{name},60\na,null,", keys)) == {("a", "Y"): 0.6}


@pytest.mark.parametrize("word", ["undefined", "None", "NaN"])
def test_a_condition_that_looks_missing_must_be_declared(read, word):
    content = f"participant,query,rating,group\na,Y,60,high\nb,Y,50,{word}"
    keys = '[columns]\ncondition = "group"\n'
    with pytest.raises(InputError, match="row 3: the condition is"):
        read(content, keys)
    assert set(read(content, keys + f'[keep]\ngroup = ["high", "{word}"]').by_condition()) == {"high", word}


def test_a_records_own_list_is_not_expanded_even_inside_a_list_of_trials(read):
    log = [{"participant": "other", "ms": ms} for ms in range(3)]
    content = json.dumps({"participant": "a", "trials": [{"query": "Y", "rating": 60, "log": log}]})
    assert answers(read({"a.json": content})) == {("a", "Y"): 0.6}


def test_a_later_download_may_be_in_another_order(read):
    files = {"monday.csv": "Q1,Q2\n80,20\n70,30", "friday.csv": "Q2,Q1\n10,90\n30,70\n20,80"}
    keys = "one_person_per_row = true\n" + WIDE
    with pytest.raises(InputError, match=r"monday\.csv holds only rows that are also in friday\.csv"):
        read(files, keys)
    assert len(read(files, 'repeated_ids = "same person"\n' + keys).ratings) == 3
    assert len(read(files, 'repeated_ids = "different people"\n' + keys).ratings) == 5


@pytest.mark.parametrize(
    ("header", "good", "spam"),
    [
        ("status,response_id", "0,R_1", "8,R_2"),
        ("Status_x,Status_y,ResponseId", "APPROVED,0,R_1", "APPROVED,8,R_2"),
        ("Status...3,code", "IP Address,1", "Spam,2"),
        ("Status,Distribution.Channel", "0,anonymous", "8,anonymous"),
    ],
)
def test_spam_stays_out_after_a_merge_or_a_tidy_up(read, header, good, spam):
    data = read(f"participant,{header},Q1,Q2\na,{good},80,20\nb,{spam},0,100", WIDE)
    assert data.ratings.index.tolist() == ["a"]


def test_a_comma_is_a_decimal_mark_only_if_something_shows_it(read):
    content = HEADER + 'a,Y,"2,5"\nb,Y,7'
    with pytest.raises(InputError, match="row 2: the rating '2,5' could be two ticked choices"):
        read(content, scale="[0, 10]")
    assert answers(read(content, "confirm_scale = true", scale="[0, 10]")).expected["a", "Y"] == 0.25
    assert answers(read(content + '\nc,Y,"7,5"', scale="[0, 10]")).expected["a", "Y"] == 0.25


@pytest.mark.parametrize("keys", [{"exclude": ["simulated-01"]}, {"scale": [0, 200]}])
def test_answers_that_are_already_read_refuse_a_change_in_how_to_read_them(keys):
    with pytest.raises(InputError, match="Read them again"):
        read_judgments(DATA / "examples/network.toml").changed(**keys)


FINISHED = "query,rating,rt\nY,80,3105\nX1 | Y=1,20,4711\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ka_1203.csv", "query,rating,rt\nY,80,3105\n"),
        ("ka_backup.csv", "query,rating,saved\nX1 | Y=1,20,early\n"),
        ("old.json", '[{"query": "Y", "rating": 80, "rt": 3105}]'),
    ],
)
def test_a_partial_save_is_no_second_person(read, name, text):
    with pytest.raises(InputError, match=f"{name} holds only rows that are also in ka.csv"):
        read({"ka.csv": FINISHED, name: text})
    assert read({"ka.csv": FINISHED, name: text}, 'repeated_ids = "same person"').ratings.index.tolist() == ["ka"]


def test_a_dropout_may_give_the_same_first_answer_as_someone_else(read):
    assert len(read({"p1.csv": FINISHED, "p10.csv": "query,rating,rt\nY,80,2950\n"}).ratings) == 2


@pytest.mark.parametrize("name", ["${e://Field/PID}", "%SURVEY_CODE%", "[id]", "%7B%7B%25PROLIFIC_PID%25%7D%7D"])
def test_an_unfilled_template_is_no_id(read, name):
    with pytest.raises(InputError, match=r"row 3: the id .* is a placeholder"):
        read(f"participant,query,rating\n{{3F2504E0-4F89-11D3}},Y,50\n{name},Y,60")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# code: x17\n\nquery,rating\nY,50", "'code' is in the rows above the header"),
        (",query,rating\ncode,,\nx17,Y,50", "'code' in the one under the rest"),
        ('[{"query": "Y", "rating": 50, "meta": {"code": "x17"}}]', "'code' is nested inside JSON"),
        ("query,rating,code\nY,,p1query,rating,code\nY,60,p2", "row 2 runs on into a header"),
        ('query,rating,code\nY,50,"p1"query,rating,code\nY,60,p2', "row 2 runs on into a header"),
    ],
)
def test_a_name_that_is_out_of_place_is_found(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, '[columns]\nparticipant = "code"')
