from pathlib import Path

import pytest

from experiments.documents import Layout, read_labelled
from experiments.prediction_files import write_table
from hierarchy import HardstackError, Taxonomy

NEW = Taxonomy.flat(["01", "02", "03", "04", "05"])
# 01 and 02 trade places, so mapping twice would show.
MAP = "old,new\n01,02\n02,01\n06,02\n07,01\n07,04\n08,\n,05\n"
TRAIN = "text,label\na,01\nb,6\nc,03\nd,07|02\ne,08\nf,09\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(*sheets, train=TRAIN, label_map=MAP, taxonomy=NEW, **layout):
    Path("train.csv").write_text(train)
    Path("map.csv").write_text(label_map)
    return read_labelled(["train.csv", *sheets], Layout(**layout), taxonomy, "map.csv")


def test_renamed_and_merged_codes_carry_over_and_the_rest_are_listed():
    documents = read()
    assert (documents.inputs, documents.labels) == (["a", "b", "c"], [["02"], ["02"], ["03"]])
    fields = ("id", "text", "old_code", "reason", "options", "other_labels")
    assert [tuple(row[field] for field in fields) for row in documents.to_recode] == [
        ("4", "d", ["07"], ["split"], ["01", "04"], ["01"]),
        ("5", "e", ["08"], ["retired"], [], []),
        ("6", "f", ["09"], ["in neither the map nor the taxonomy"], [], []),
    ]


@pytest.mark.parametrize("name", ["recode.csv", "recode.xlsx"])
def test_recoded_rows_come_back_and_are_not_mapped_again(name):
    first, *others = read().to_recode
    write_table(name, [first | {"corrected": "01"}, *others])
    documents = read(name)
    assert (documents.inputs[3:], documents.labels[3:]) == (["d"], [["01"]])
    assert documents.hand_picked.tolist() == [False, False, False, True]
    assert [row["text"] for row in documents.to_recode] == ["e", "f"]


def test_other_corrections_are_mapped_only_where_their_edition_is_certain():
    codes = {"p": "06", "q": "04", "r": "01"}
    write_table("sheet.csv", [{"id": text, "text": text, "corrected": code} for text, code in codes.items()])
    documents = read("sheet.csv", train="text,label\na,03\n")
    assert documents.labels == [["03"], ["02"], ["04"]]
    (row,) = documents.to_recode
    assert (row["options"], row["reason"]) == (["01", "02"], ["in both editions"])


def test_without_a_taxonomy_other_labels_stay():
    train = "text,label\na,A/B\nb,A/C\n"
    documents = read(train=train, label_map="old,new\nA/B,D/B\n", taxonomy=None, path_separator="/")
    assert documents.labels == [["D/B"], ["A/C"]]
    assert documents.taxonomy.nodes == ("A", "D", "A/C", "D/B")


def test_a_map_may_use_official_punctuation():
    taxonomy = Taxonomy.flat(["0111301", "0111302"])
    documents = read(
        train="text,label\na,0111301\n", label_map="old,new\n0111-3/01,0111-3/02", taxonomy=taxonomy
    )
    assert documents.labels == [["0111302"]]


@pytest.mark.parametrize(
    ("label_map", "message"),
    [
        ("old,new\n01,99\n", "map.csv, line 2: the new label '99' is not in"),
        ("old,new\n1,02\n", "'1' may be '01' without its zeros"),
        ("from,to\n01,02\n", "no column 'old'"),
        ("old,new\n", "maps no codes"),
    ],
)
def test_faults_in_the_map(label_map, message):
    with pytest.raises(HardstackError, match=message):
        read(label_map=label_map)
