from types import SimpleNamespace

import numpy as np
import pytest

from experiments.runs import datasets
from experiments.runs.config import parse_experiment
from experiments.runs.splits import make_splits
from hierarchy import InputError


def load(folder, data, **folds):
    table = {"data": {"d": data}, "systems": {"s": {}}, "folds": folds}
    experiment = parse_experiment(table, folder / "experiment.toml")
    return experiment, datasets.load_data_set("d", experiment.data["d"])


def test_newsgroups_come_from_scikit_learn_with_their_subjects(tmp_path, monkeypatch):
    def fetch(subset):
        files = ["/x/sci.med/1", "/x/alt.atheism/2"]
        names = ["alt.atheism", "sci.med"]
        return SimpleNamespace(data=[subset, "b"], target=[1, 0], target_names=names, filenames=files)

    monkeypatch.setattr(datasets, "fetch_20newsgroups", fetch)
    _, data = load(tmp_path, {"builtin": "20newsgroups"})
    assert data.documents.ids[2] == "test/sci.med/1"
    assert data.is_test.tolist() == [False, False, True, True]
    closed = data.taxonomy.decode(data.taxonomy.close(data.documents.labels))
    assert closed[:2] == [["sci", "sci.med"], ["religion", "alt.atheism"]]
    assert load(tmp_path, {"builtin": "20newsgroups", "flat": True})[1].taxonomy.nodes == (
        "alt.atheism",
        "sci.med",
    )


def test_two_files_are_pooled_with_all_their_rows_and_paths(tmp_path):
    (tmp_path / "train.csv").write_text("body,label\none,a/x\ntwo,a/y\nthree,\n")
    (tmp_path / "test.csv").write_text("body,label\nfour,b/z\n")
    _, data = load(tmp_path, {"folder": ".", "layout": {"text_columns": ["body"], "path_separator": "/"}})
    assert data.documents.ids.tolist() == ["train/1", "train/2", "test/1"]
    assert data.taxonomy.nodes == ("a", "b", "a/x", "a/y", "b/z")
    assert data.n_skipped == 1


def test_feature_files_of_different_widths_are_pooled(tmp_path):
    (tmp_path / "train.svm").write_text("1 1:1\n2 2:1\n")
    (tmp_path / "test.svm").write_text("1 1:2 5:3\n")
    assert load(tmp_path, {"folder": "."})[1].documents.X.sum(axis=1).tolist() == [1, 1, 5]


def test_duplicates_share_an_outer_and_an_inner_fold(tmp_path):
    rows = [f"{word} {number},{number % 3}\n" for word in ("text", "TEXT") for number in range(30)]
    (tmp_path / "train.csv").write_text("text,label\n" + "".join(rows))
    splits = make_splits(*load(tmp_path, {"train": "train.csv"}, count=3))
    assert sorted(np.concatenate([split.rows for split in splits])) == list(range(60))
    for split in splits:
        assert not set(split.rows % 30) & {(int(key) - 1) % 30 for key in split.train.ids}
        assert split.train.folds[:20].tolist() == split.train.folds[20:].tolist()


@pytest.mark.parametrize(
    ("folds", "fault"),
    [
        ("a,7\nb,train\nc,2", None),
        ("a,0\nb,1", "no fold for 1 ids, such as 'c'"),
        ("a,0\na,1", "line 3: the id 'a' is listed twice"),
        ("a,0\nb,first", "line 3: a fold is a whole number"),
        ("a,0\nb,0\nc,0", "every document in one fold"),
    ],
)
def test_given_folds(tmp_path, folds, fault):
    (tmp_path / "train.csv").write_text("id,text,label\na,one,x\nb,two,y\nc,three,x\n")
    (tmp_path / "given.csv").write_text(f"id,fold\n{folds}\n")
    loaded = load(tmp_path, {"train": "train.csv", "folds": "given.csv"}, kind="given")
    if fault:
        with pytest.raises(InputError, match=fault):
            make_splits(*loaded)
    else:
        assert {split.fold: split.test.ids.tolist() for split in make_splits(*loaded)} == {2: ["c"], 7: ["a"]}


def test_rows_without_a_group_share_none_across_the_two_files(tmp_path):
    (tmp_path / "train.csv").write_text("text,label,firm\none,a,\ntwo,b,acme\n")
    (tmp_path / "test.csv").write_text("text,label,firm\nthree,a,\nfour,b,acme\n")
    _, data = load(tmp_path, {"folder": ".", "layout": {"group_column": "firm"}})
    assert data.documents.groups.tolist() == [0, 1, 2, 1]
