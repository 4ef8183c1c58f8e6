import csv
import io

import openpyxl
import pytest
from conftest import CHAIN
from hypothesis import given
from hypothesis import strategies as st

from analysis import InputError, read_judgments
from workbench.reading import sheets
from workbench.text import number

ROWS = [
    ["participant", "query", "rating"],
    ["Muñoz", "X1 | Y=1, X2=0", "55.5"],
    ["007", "Y", "40"],
    ["Nana", "Y", "80"],
]
EXPECTED = {("Muñoz", "X1 | Y=1, X2=0"): 0.555, ("007", "Y"): 0.4, ("Nana", "Y"): 0.8}
HEADER = "participant,query,rating\n"


def text(rows, delimiter=","):
    csv.writer(buffer := io.StringIO(), delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def answers(data):
    return pytest.approx(data.table.set_index(["participant", "query"])["judgment"].to_dict())


@pytest.mark.parametrize(
    "content",
    [
        text(ROWS),
        text(ROWS, ";").replace("55.5", "55,5").encode("cp1252"),
        text(ROWS, "\t").encode("utf-16"),
        text([[*row, ""] for row in ROWS]).encode("utf-8-sig"),
        text([["Study 1, final"], [], *ROWS[:2], ["", "", ""], [], *ROWS[2:]]),
        text([[" Participant", "QUERY ", "Rating"], [" Muñoz ", "p(x1|x2=0 & y=1)", " 55.5% "], *ROWS[2:]]),
        text([*ROWS[:2], ROWS[0], *ROWS[2:]]),
        "sep=;\n" + text(ROWS, ";").replace("\r\n", "\r"),
    ],
    ids=["clean", "european", "unicode text", "psychopy", "title", "case", "pasted", "old mac"],
)
def test_files_as_people_save_them(read, content):
    assert answers(read(content)) == EXPECTED


def test_workbooks(read):
    rows = [["Title"], [], ROWS[0], *([*row[:2], float(row[2])] for row in ROWS[1:])]
    assert answers(read({"a.xlsx": workbook(notes=[["see data"]], data=rows)})) == EXPECTED
    two = {"a.xlsx": workbook(pilot=ROWS[:2], main=rows)}
    assert answers(read(two, 'sheet = "Main"')) == EXPECTED
    with pytest.raises(InputError, match="pilot, main all hold judgments"):
        read(two)


def test_a_declared_encoding(read):
    assert answers(read((HEADER + "Łukasz,Y,50").encode("cp1250"), 'encoding = "cp1250"')) == {("Łukasz", "Y"): 0.5}


@pytest.mark.parametrize("header_rows", [2, 3])
@pytest.mark.parametrize(("preview", "live", "no", "yes"), [("Survey Preview", "IP Address", "False", "True"), "1001"])
def test_qualtrics(read, header_rows, preview, live, no, yes):
    headers = [
        ["Status", "IPAddress", "Finished", "ResponseId", "Q1", "Q2"],
        ["Response Type", "IP Address", "Finished", "Response ID", "How likely,\nreally?", "And now?"],
        ['{"ImportId":"status"}', *['{"ImportId":"x"}'] * 5],
    ]
    rows = [[preview, "", yes, "R_1", 1, 2], [live, "192.0.2.1", yes, "R_2", 70, 10], [live, "", no, "R_3", 60, ""]]
    keys = 'reversed = ["q2"]\n[columns]\nparticipant = "ResponseId"\n[items]\nQ1 = "Y"\nQ2 = "X1 | Y=1"'
    data = read(text(headers[:header_rows] + rows), keys)
    assert answers(data) == {("R_2", "Y"): 0.7, ("R_2", "X1 | Y=1"): 0.9}
    assert data.receipt.left_out == {"R_1": f"Status is {preview}", "R_3": f"Finished is {no}"}
    assert ("R_3", "Y") in answers(read(text(headers[:header_rows] + rows), "keep_unfinished = true\n" + keys)).expected


def test_old_qualtrics_names_its_columns_in_the_second_row(read):
    rows = [["V1", "V7", "V10", "Q1"], ["ResponseID", "Status", "Finished", "Likely?"], "a019", "b118", "c007"]
    data = read(text(rows), 'confirm_scale = true\n[columns]\nparticipant = "V1"\n[items]\nQ1 = "Y"')
    assert answers(data) == {("a", "Y"): 0.09}


def test_jspsych(read):
    rows = [
        ["trial_type", "stimulus", "query", "response"],
        ["instructions", "x" * 200_000, "", ""],
        ["html-button-response", "Ready?", "", "0"],
        ["html-slider-response", "", "Y", "30"],
        ["survey-text", "", "X1", '{"Q0":"65"}'],
        ["survey-text", "", "", '{"first":"10","second":20,"email":"private"}'],
        ["survey-text", "", "", '{"age":"31"}'],
    ]
    data = read({"p1.csv": text(rows)}, '[columns]\nrating = "response"\n[items]\nfirst = "X2"\nsecond = "X2 | Y=0"')
    assert answers(data) == {("p1", "Y"): 0.3, ("p1", "X1"): 0.65, ("p1", "X2"): 0.1, ("p1", "X2 | Y=0"): 0.2}


def test_a_json_cell_with_several_answers_needs_its_key(read):
    content = text([ROWS[0], ["a", "Y", '{"rating":"65","confidence":"20"}']])
    assert answers(read(content, 'json_key = "rating"')) == {("a", "Y"): 0.65}
    with pytest.raises(InputError, match=r"row 2.*json_key"):
        read(content)


def test_wide_with_queries_as_headers(read):
    rows = [["participant", "age", "sex | other", "2024", "y", "X1 | Y=1", "X2|Y=0"], ["a", 30, "", 1, 40, "", 20]]
    with pytest.raises(InputError, match=r'add "y" = "y" under \[items\]'):
        read(text(rows))
    assert answers(read(text(rows), '[items]\n"y" = "y"')) == {("a", "Y"): 0.4, ("a", "X2 | Y=0"): 0.2}
    assert answers(read(text(rows).replace(",y,", ",P(y),"))) == {("a", "Y"): 0.4, ("a", "X2 | Y=0"): 0.2}


def test_a_folder_names_participants_by_file(read, tmp_path):
    read(HEADER + "a,Y,50")
    (folder := tmp_path / "people").mkdir()
    for name, content in {"01.csv": "query,rating\nY,20", "02.tsv": "rating\tquery\n30\tY", "log.txt": "?"}.items():
        (folder / name).write_text(content)
    assert answers(read_judgments(tmp_path / "study.toml", folder)) == {("01", "Y"): 0.2, ("02", "Y"): 0.3}


def test_an_id_in_two_files(read):
    files = {"a.csv": HEADER + "p,Y,20", "b.csv": HEADER + "P,Y,40"}
    with pytest.raises(InputError, match=r"a\.csv, row 2 recurs in b\.csv, row 2"):
        read(files)
    assert answers(read(files, 'repeated_ids = "same person"\naverage_repeats = true')) == {("p", "Y"): 0.3}
    assert answers(read(files, 'repeated_ids = "different people"')) == {
        ("p (a.csv)", "Y"): 0.2,
        ("P (b.csv)", "Y"): 0.4,
    }


def test_the_receipt_accounts_for_every_row(read):
    rows = "a,Y,50,test\na,Y,70,TEST\na,X1,,test\nb,Y,-99,test\nc,Y,10,practice\nd,X1,50,test\nd,,,test"
    data = read(
        "participant,query,rating,block\n" + rows, 'average_repeats = true\nmissing = [-99]\n[keep]\nblock = "test"'
    )
    lines = data.receipt.lines
    assert lines["Rows read"] == 7 == lines["Answers used"] + sum(v for k, v in lines.items() if "Rows left out" in k)
    assert (lines["Answers that repeat one of the same person's"], lines["Answers at the midpoint"]) == (1, "66.7%")
    assert lines["Observed range"].startswith("50 to 70")
    assert set(data.receipt.left_out) == {"b", "c"}
    assert data.trials["judgment"].tolist() == [0.5, 0.7, 0.5]
    assert answers(data) == {("a", "Y"): 0.6, ("d", "X1"): 0.5}


def test_tables_on_a_scale_that_starts_at_one(read):
    content = "participant,n11,n10,n01,n00,question,rating,group\na,8,2,2,8.0,Diagnostic,4,x\na,8,2,2,8,predictive,7,Y"
    data = read(content, '[columns]\ncondition = "group"', networks="", scale="[1, 7]")
    assert {name: part.means["mean"].item() for name, part in data.by_condition().items()} == {"x": 0.5, "Y": 1}


def test_the_bottom_quarter_can_be_confirmed(read):
    assert answers(read(HEADER + "a,Y,7", "confirm_scale = true")) == {("a", "Y"): 0.07}


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (HEADER + "a,Y,50\n\nb,Y,101", "", r"data.csv, row 4: the rating 101 is outside the scale \[0, 100\]"),
        (HEADER + "a,Y,50\n" * 700 + "b,Z,5", "", "row 702: .*unknown variable 'Z'"),
        (HEADER + "a,Y,0.7\nb,Y,1", "", "bottom quarter"),
        (HEADER + "a,Y,high", "", "row 2: the rating 'high' is not a number"),
        (HEADER + "a,Y,50,", "", "row 2 has more cells than the header"),
        (HEADER + "a,Y,50,5", "", "row 2 has more cells than the header"),
        (HEADER + 'a,Y,50\nb,"Y,50\nc,Y,50', "", "row 3 has a stray or unclosed quote"),
        (HEADER + "a,Y,50\n,X1,50", "", "row 3: the participant is blank"),
        (HEADER + "a,Y,50\na,,50", "", "row 3: there is a rating but no question"),
        ("participant,query,ratings\na,Y,50", "", "'rating'. Did you mean 'ratings'"),
        ("participant,query,rating,Rating\na,Y,50,60", "", "two columns or fields are named"),
        ("subject,query,rating\na,Y,50\na,X1,50\nb,Y,50", "", "row 4: there is no participant column"),
        ("subject,query,rating\na,Y,50\nb,Y,60", "", "one_person_per_file = true"),
        ("Q1,age\n50,20\n60,30", '[items]\nQ1 = "Y"', "no participant column, and the file has several rows"),
        ("participant,Q1\na,50", '[items]\nQ1 = "Y"\nQ2 = "X1"', "items.Q2: no file has a column"),
        ("participant,Q1\na,500", '[items]\nQ1 = "Y"', "row 2, column 'Q1'"),
        (HEADER + "a,Q7,50", '[items]\nQ1 = "Y"', r"'Q7' is not under \[items\]"),
        (HEADER + "a,Y,50", 'reversed = ["X1"]', "no answer belongs to 'X1'"),
        (HEADER + "a,Y,50", '[keep]\nparticipant = "b"', "no row has any of the listed values"),
        ("participant,structure,query,rating\na,fork,Y,50", "", "no network 'fork'"),
        ("query,mean\nY,50\nY,60", "", "row 3: this item already has a mean"),
        (HEADER, "", "No answers are left"),
        ("", "", "it is empty"),
    ],
)
def test_mistakes_are_named(read, content, keys, message):
    with pytest.raises(InputError, match=message):
        read(content, keys)


def test_two_networks_need_a_structure(read):
    with pytest.raises(InputError, match="'structure'"):
        read(HEADER + "a,Y,50", networks=CHAIN + CHAIN.replace("chain", "other"))


def test_a_grouped_count_is_not_read_as_a_decimal(read):
    with pytest.raises(InputError, match="thousands mark"):
        read("n11;n10;n01;n00;question;rating\n1.000;2;3;4;diagnostic;50", networks="")


def test_the_row_limit(read, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        read(HEADER + "a,Y,50\n" * 4)


@given(st.floats(-1e6, 1e6))
def test_either_decimal_mark(value):
    assert number(repr(value)) == number(repr(value).replace(".", ",")) == value
