import tracemalloc
from pathlib import Path

import pytest

from experiments.documents import Layout, read_labelled, stream_documents
from hierarchy import HardstackError, Taxonomy
from hierarchy.limits import MAX_TEXT_LENGTH

CODES = Taxonomy.from_edges(
    [("A", "01"), ("01", "011"), ("011", "0111301"), ("C", "11")], {"A": "Farming", "011": "Crops"}
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content, encoding="utf-8")
    return name


def read(content, taxonomy=None, name="a.csv", **layout):
    return read_labelled([write(name, content)], Layout(**layout), taxonomy)


def test_default_columns_and_the_count_of_skipped_rows():
    documents = read("text,label\n cafe\u0301\u00a0bar ,01 | 1|01\n,x\nb,\nc,NA\nd,\"['p', 'q']\"\n")
    assert (documents.ids, documents.inputs) == (["1", "4", "5"], ["café bar", "c", "d"])
    assert documents.labels == [["01", "1"], ["NA"], ["p", "q"]]
    assert (documents.n_without_text, documents.n_without_label) == (1, 1)
    assert documents.taxonomy is documents.groups is documents.weights is None


def test_chosen_columns():
    documents = read(
        "Key,Title,Body,First,Second,Firm,W\n007,a,b,x;y,z,f,2\n8,,c,,z,,0.5\n9,d,,z,,,1\n",
        text_columns=("title", "body"),
        label_columns=("first", "second"),
        label_separator=";",
        id_column="key",
        group_column="firm",
        weight_column="w",
    )
    assert (documents.ids, documents.inputs) == (["007", "8", "9"], ["a\nb", "c", "d"])
    assert documents.labels == [["x", "y", "z"], ["z"], ["z"]]
    assert documents.weights.tolist() == [2, 0.5, 1]
    assert documents.groups[0] == "f" and len(set(documents.groups)) == 3


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("text,a,b,c\np,A,B,D\nq,A,C,D\nr,A,I/O,\n", {"level_columns": ("a", "b", "c")}),
        ("text,label\np,A/B/D\nq,/A / C / D/\nr,A/I\\/O\n", {"path_separator": "/"}),
    ],
)
def test_paths_and_levels_build_a_taxonomy_and_match_it_later(content, layout):
    expected = Taxonomy.from_paths([["A", "B", "D"], ["A", "C", "D"], ["A", "I/O"]])
    for given in (None, expected):
        documents = read(content, given, **layout)
        assert documents.labels == [["A/B/D"], ["A/C/D"], ["A/I\\/O"]]
        assert documents.taxonomy == expected


@pytest.mark.parametrize("separator", [" > ", "\\", "::"])
def test_other_path_separators(separator):
    documents = read(f"text,label\np,A{separator}B C\n", path_separator=separator)
    assert documents.taxonomy.names == ("A", "B C")
    assert documents.labels == [[documents.taxonomy.nodes[1]]]


def test_levels_are_followed_down_a_given_taxonomy_by_id_or_name():
    content = "text,a,b,c\np,A,1,11\nq,C,11,\nr,farming,Crops,\n"
    assert read(content, CODES, level_columns=("a", "b", "c")).labels == [["011"], ["11"], ["011"]]


def test_codes_are_matched_and_an_id_may_hold_the_separator():
    assert read("text,label\na,111301\nb,0111-3/01\n", CODES).labels == [["0111301"]] * 2
    assert read("text,label\na,x|y\nb,x\\|y|z\n", Taxonomy.flat(["x|y", "z"])).labels == [
        ["x|y"],
        ["x|y", "z"],
    ]
    assert read('{"text": "a", "labels": ["x|y", 3]}', name="a.jsonl").labels == [["x|y", "3"]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,label\na,111301\nb,11\n", {"taxonomy": CODES}, "line 3: label '11' could be '011' or '11'"),
        (
            '{"text": "a", "label": "11"}\n{"text": "b", "label": 11}',
            {"taxonomy": CODES, "name": "a.jsonl"},
            "line 2: .*stored as a number",
        ),
        ("text,label\na,Z\n", {"taxonomy": CODES}, "line 2: label 'Z' is not in"),
        ("text,label\na,C/011\n", {"taxonomy": CODES, "path_separator": "/"}, "line 2: the path 'C/011'"),
        ("text,label\na,A//B\n", {"path_separator": "/"}, "line 2: .*empty step"),
        ("text,a,b\np,,B\n", {"level_columns": ("a", "b")}, "line 2: the level 'a' has 0"),
        ("text,code\na,1\n", {}, "no column 'labels'.*--label-column"),
        ("body,label\na,1\n", {}, "no column 'text'.*--text-column"),
        ("text,label,labels\na,1,2\n", {}, "both 'labels' and 'label'"),
        ("text,label\n", {}, "no row of a.csv"),
        ("text;label;w\na;1;1,5\n", {"weight_column": "w"}, "line 2: the weight '1,5'"),
        ("id,text,label\n1,a,x\n1,a,y\n", {}, r"line 3: the id '1' .*line 2"),
        ("text,label\na,1\n", {"label_columns": ("Text",)}, "both the text and the labels"),
        ("text,label\na,1\n", {"path_separator": "|"}, "must differ"),
        ("1 1:1\n2 3:1 2:1\n1 1:1\n", {"name": "a.svm"}, "line 2: expected labels"),
        ("1 1:nan\n", {"name": "a.svm"}, "line 1: expected labels"),
    ],
)
def test_faults_name_their_cause(content, options, message):
    with pytest.raises(HardstackError, match=message):
        read(content, **options)


def test_a_text_over_the_limit_is_refused():
    assert len(read(f"text,label\n{'a' * MAX_TEXT_LENGTH},x\n")) == 1
    with pytest.raises(HardstackError, match="line 2: the text is over the limit"):
        read(f"text,label\n{'a' * MAX_TEXT_LENGTH}a,x\n")


def test_a_later_file_wins_by_id_but_never_by_row_number():
    paths = [
        write("a.csv", "id,text,label\n1,a,x\n2,b,x\n2,b,x\n"),
        write("b.jsonl", '{"id": 1, "text": "new", "label": "y"}\n{"id": 2, "text": "b"}'),
        write("may/c.csv", "text,label\nc,x\n"),
        write("june/c.csv", "text,label\nd,x\n"),
    ]
    documents = read_labelled(paths, Layout(), None)
    assert documents.ids == ["1", "2", "may/c.csv:1", "june/c.csv:1"]
    assert (documents.inputs, documents.labels[0]) == (["new", "b", "c", "d"], ["y"])
    assert documents.n_superseded == 2
    assert read("id,text,label\n1,a,x\n1,b,y\n", id_column="").ids == ["1", "2"]


def test_an_evaluation_keeps_unknown_labels_and_empty_texts():
    path = write("a.csv", "text,label\n,3.0\nb,new\n")
    options = {"keep_unknown_labels": True, "keep_empty_texts": True}
    documents = read_labelled([path], Layout(), Taxonomy.flat(["3"]), **options)
    assert (documents.inputs, documents.labels) == (["", "b"], [["3"], ["new"]])
    assert documents.unknown_labels == ["new"]


def test_folders_are_classes_and_nested_ones_a_hierarchy():
    for name in ("docs/01/a.txt", "docs/x|y/a.txt", "docs/README", "docs/01/.DS_Store"):
        write(name, f"in {name}\n")
    flat = read_labelled(["docs"], Layout(), None)
    assert (flat.ids, flat.labels) == (["01/a.txt", "x|y/a.txt"], [["01"], ["x|y"]])
    assert (flat.inputs[0], flat.taxonomy, flat.n_without_label) == ("in docs/01/a.txt", None, 1)
    write("docs/01/deep/b.txt", "b")
    assert read_labelled(["docs"], Layout(), None).taxonomy.nodes == ("01", "x|y", "01/deep")
    assert len(next(stream_documents("docs", Layout(), 10))) == 4


def test_svmlight_keeps_labels_as_text_and_columns_in_place():
    documents = read("# made by a tool\n01,1.10 1:0.5 3:2 # first\n 2:1\n7 qid:4 2:1\n", name="a.svm")
    assert (documents.labels, documents.n_without_label) == ([["01", "1.10"], ["7"]], 1)
    assert documents.inputs.toarray().tolist() == [[0, 0.5, 0, 2], [0, 0, 1, 0]]
    batches = stream_documents(write("b.svm", "1:1\n0\n0 0:3 9:1\n"), Layout(), 1, n_features=3)
    assert [batch.inputs.toarray().tolist() for batch in batches] == [[[0, 1, 0]], [[0, 0, 0]], [[3, 0, 0]]]
    with pytest.raises(HardstackError, match="cannot be mixed"):
        read_labelled(["a.svm", write("a.csv", "text,label\na,x\n")], Layout(), None)


def test_streaming_keeps_every_row_in_order():
    first, second = stream_documents(write("a.csv", "text,n,n\na,1,2\n,3,4\nc,5,6\n"), Layout(), 2)
    assert (first.ids, first.inputs, second.ids) == (["1", "2"], ["a", ""], ["3"])
    assert second.columns == {"text": ["c"], "n": ["5"], "n (2)": ["6"]}


@pytest.mark.parametrize(
    ("name", "header", "row"), [("a.tsv", "id\ttext\n", "1\t%s\n"), ("a.jsonl", "", '{"text": "%s"}\n')]
)
def test_streaming_does_not_hold_the_file(name, header, row):
    write(name, header + row % ("a" * 1000) * 4000)
    tracemalloc.start()
    n_rows = sum(map(len, stream_documents(name, Layout(), 50)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_rows == 4000 and peak < 1_000_000
