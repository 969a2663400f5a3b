import csv
import gzip
import json
from itertools import product
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from experiments.documents import Layout, read_labelled, stream_documents
from experiments.files import excel_writer
from experiments.files.sheets import CUT_MARK, join_labels, split_labels
from experiments.prediction_files import open_predictions, write_table
from hierarchy import InputError

CANDIDATES = [{"label": "01", "name": "=Farms", "probability": np.float32(0.5)}]
AWKWARD = ["=1+1", "'=1", "+a", "-b", "@c", "'d", "007", 'e,"f"\n\tg', "<r>h & i</r>", "_x000D_\x1b", "{=A1}"]
AWKWARD += ["<&>]]>"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).write_text(content, encoding="utf-8")
    return name


def predict(source, out, keep_columns=True, layout=None, **extra):
    answer = {"labels": ["machine"], "names": ["Machine"], "confidence": 0.5, "difficulty": np.nan}
    answer |= {"route": "standard", "review": True, "candidates": CANDIDATES, **extra}
    with open_predictions(out, n_candidates=2, keep_columns=keep_columns) as writer:
        for batch in stream_documents(source, layout or Layout(), 2):
            writer.write(pd.DataFrame([{"id": key, **answer} for key in batch.ids]), batch)
    return out


def cells(name):
    if name.endswith(".xlsx"):
        return [list(row) for row in openpyxl.load_workbook(name).active.values]
    with (gzip.open if name.endswith(".gz") else open)(name, "rt", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if ".tsv" in name else ","))


def fill_in(name, corrections, drop=None):
    table = pd.read_csv(name, dtype=str, keep_default_na=False).assign(corrected=corrections)
    table.drop(columns=drop or []).to_csv(name, index=False, sep=";")
    return name


def test_json_lines_hold_the_fields_as_they_are():
    predict(write("in.csv", "text\na\nb\nc\n"), "out.jsonl", False, explanation={"a": [np.int64(1)]})
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [row["id"] for row in rows] == ["1", "2", "3"]
    assert (rows[0]["candidates"], rows[0]["explanation"]) == (CANDIDATES, {"a": [1]})
    assert rows[0]["difficulty"] is None and "corrected" not in rows[0]


@pytest.mark.parametrize("out", ["out.csv", "out.tsv.gz"])
def test_a_table_has_a_cell_for_each_candidate_and_keeps_clashing_columns(out):
    source = write("in.csv", "id,text,Labels,=x\n007,a,old,-5\n")
    header, row = cells(predict(source, out, candidate_set=["a|b", "c"], explanation={"a": 1}))
    assert list(zip(header, row, strict=True)) == [
        *{"id": "007", "text": "a", "input_Labels": "old", "'=x": "-5", "labels": "machine"}.items(),
        *{"names": "Machine", "confidence": "0.5", "difficulty": "", "route": "standard"}.items(),
        *{"review": "true", "candidate_1": "01", "name_1": "'=Farms", "probability_1": "0.5"}.items(),
        *{"candidate_2": "", "name_2": "", "probability_2": "", "candidate_set": "a\\|b|c"}.items(),
        *{"explanation": '{"a": 1}', "corrected": ""}.items(),
    ]


def test_excel_cells_are_text_and_so_is_what_people_will_type():
    predict(write("in.csv", "id,text,=x\n007,=1+1,{=A1}\n"), "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet[2]][:6] == ["007", "=1+1", "{=A1}", "machine", "Machine", 0.5]
    assert all(cell.data_type != "f" for row in sheet for cell in row)
    assert sheet[1][-1].value == "corrected"
    assert sheet.column_dimensions[sheet[1][-1].column_letter].number_format == "@"


@pytest.mark.parametrize("out", ["out.csv", "out.tsv.gz", "out.xlsx", "out.jsonl"])
def test_awkward_ids_texts_and_labels_come_back(out):
    labels = ["=a|b", "c\\", "d"]
    write_table(out, [{"id": text, "text": text, "corrected": labels} for text in AWKWARD])
    documents = read_labelled([out], Layout(), None)
    assert documents.ids == documents.inputs == AWKWARD
    assert documents.labels == [labels] * len(AWKWARD)
    if "sv" in out:
        assert not any(cell.startswith(tuple("=+-@")) for row in cells(out) for cell in row)


def test_all_short_labels_survive_joining():
    labels = ["".join(chars) for size in (1, 2, 3) for chars in product("a|\\", repeat=size)]
    for pair in product(labels, repeat=2):
        assert split_labels(join_labels(pair, "|"), "|") == list(pair)


def test_an_input_without_rows_gives_a_header():
    assert cells(predict(write("in.csv", "text\n"), "out.csv"))[0][:2] == ["id", "labels"]


def test_refusals_leave_the_previous_file(monkeypatch):
    source = write("in.csv", "text\na\nb\nc\n")
    write("out.xlsx", "previous")
    monkeypatch.setattr(excel_writer, "EXCEL_ROWS", 3)
    for out, message in [("out.xlsx", "Excel holds at most 3 rows"), ("out.pdf", "cannot tell what")]:
        with pytest.raises(InputError, match=message):
            predict(source, out)
    assert Path("out.xlsx").read_text() == "previous"
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "out.xlsx"]


def test_a_text_too_long_for_excel_is_marked_and_never_learned_in_part():
    text = "🙂" * 20_000
    predict(write("in.csv", f"id,text\nk,{text}\n"), "out.xlsx")
    workbook = openpyxl.load_workbook("out.xlsx")
    assert workbook.active["B2"].value.endswith(CUT_MARK)
    workbook.active[2][-1].value = "x"
    workbook.save("out.xlsx")
    assert read_labelled(["in.csv", "out.xlsx"], Layout(), None).inputs == [text]
    with pytest.raises(InputError, match="lacks this row's text"):
        read_labelled(["out.xlsx"], Layout(), None)


@pytest.mark.parametrize("keep_columns", [True, False])
@pytest.mark.parametrize("ids", [("id,", "1,", "2,"), ("", "", "")])
def test_a_sheet_corrects_the_rows_that_it_was_made_from(keep_columns, ids):
    train = write("train.csv", "{}review,labels,firm\n{}a,01,f\n{}b,02,g\n".format(*ids))
    layout = Layout(text_columns=("review",), group_column="firm")
    sheet = fill_in(predict(train, "sheet.csv", keep_columns, layout), ["", "1"])
    documents = read_labelled([train, sheet], layout, None)
    assert (documents.inputs, documents.labels) == (["a", "b"], [["01"], ["01"]])
    assert (documents.hand_picked.tolist(), documents.groups) == ([False, True], ["f", "g"])
    assert (documents.n_superseded, documents.n_uncorrected) == (1, 1)


@pytest.mark.parametrize("drop", [[], ["row_of"], ["id", "row_of"]])
@pytest.mark.parametrize("train", ["id,text,label\n1,a,x\n", "text,label\na,x\n"])
def test_row_numbers_of_other_files_overwrite_nothing(train, drop):
    paths = [write("train.csv", train)]
    for text in "bc":
        paths.append(fill_in(predict(write("new.csv", f"text\n{text}\n"), f"{text}.csv"), ["y"], drop))
    documents = read_labelled(paths, Layout(), None)
    assert (documents.inputs, documents.labels) == (["a", "b", "c"], [["x"], ["y"], ["y"]])
    assert documents.unknown_labels == ["y"]


def test_a_sheet_without_texts_needs_the_file_that_was_predicted():
    train, new = write("train.csv", "id,text,label\n1,a,x\n"), write("new.csv", "text\nb\n")
    sheet = fill_in(predict(new, "sheet.csv", keep_columns=False), ["x"])
    assert read_labelled([train, new, sheet], Layout(), None).inputs == ["a", "b"]
    with pytest.raises(InputError, match=r"Give new\.csv before the sheet, or predict with --keep-columns"):
        read_labelled([train, sheet], Layout(), None)


def test_row_numbers_without_texts_or_their_file_never_relabel_training_rows():
    train, new = write("train.csv", "id,text,label\n1,a,x\n"), write("new.csv", "text\nb\n")
    sheet = fill_in(predict(new, "sheet.csv", keep_columns=False), ["y"], drop=["row_of"])
    for paths in ([train, sheet], [train, new, sheet]):
        with pytest.raises(InputError, match=r"sheet\.csv.*the id '1' may be a row number"):
            read_labelled(paths, Layout(), None)
    own_ids = write("own.csv", "id,row_of,corrected\n1,,y\n")
    assert read_labelled([train, own_ids], Layout(), None).labels == [["y"]]


@pytest.mark.parametrize("layout", [Layout(), Layout(label_columns=("labels",))])
def test_the_machines_own_answers_are_never_learned(layout):
    source = write("in.csv", "text\na\n")
    for path in (predict(source, "out.jsonl"), fill_in(predict(source, "out.csv"), [""], ["corrected"])):
        with pytest.raises(InputError, match="holds a model's predictions"):
            read_labelled([path], layout, None)
    with pytest.raises(InputError, match="an entry under 'corrected'"):
        read_labelled([predict(source, "out.xlsx")], layout, None)


def test_corrections_join_a_hierarchy_of_level_columns():
    train, layout = write("train.csv", "text,top,sub\na,A,B\nb,A,C\n"), Layout(level_columns=("top", "sub"))
    sheet = fill_in(predict(train, "sheet.csv"), ["A/C", "B"])
    assert read_labelled([train, sheet], layout, None).labels == [["A/C"], ["A/B"]]


def test_a_list_of_suspects_finds_its_svmlight_rows_again():
    train = write("train.svm", "x 1:1\nx 2:1\n")
    write_table("suspects.csv", [read_labelled([train], Layout(), None).identify(1) | {"corrected": "y"}])
    documents = read_labelled([train, "suspects.csv"], Layout(), None)
    assert (documents.labels, documents.inputs.indices.tolist()) == ([["x"], ["y"]], [1, 2])
