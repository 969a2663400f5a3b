import re
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from experiments.demo_data import SUGGESTED_PHRASES, clinical_phrases, split_rows
from hierarchy import SettingError, Taxonomy
from tests.support import lineage


@pytest.fixture(scope="module")
def demo():
    if find_spec("simple_icd_10_cm") is None:
        pytest.skip("needs the demo extra")
    return clinical_phrases()


def test_the_taxonomy_is_a_tree_whose_leaves_are_the_categories(demo):
    taxonomy, _ = demo
    assert np.array_equal(taxonomy.is_leaf, taxonomy.levels == 2)
    assert max(map(len, taxonomy.parents)) == 1
    assert lineage(taxonomy, "B20") == {"chapter-01", "B20-B20", "B20"}
    assert taxonomy.name("chapter-02") == "Neoplasms"
    assert taxonomy.name("N18") == "Chronic kidney disease (CKD)"
    assert not [name for name in taxonomy.names if re.search(r"^\s*$|^ | $|\([A-Z]\w?\d", name)]


def test_rows_are_distinct_phrases_with_their_categories(demo):
    taxonomy, rows = demo
    labels = {row["text"].casefold(): row["labels"] for row in rows}
    assert len(labels) == len({row["id"] for row in rows}) == len(rows) > 12_000
    assert all(taxonomy.is_leaf[taxonomy.index[label]] for own in labels.values() for label in own)
    assert labels["eosinophilic granuloma"] == ["C96", "K13"]
    assert not labels.keys() & set(SUGGESTED_PHRASES)


def test_quoted_codes_and_instructions_go_and_clinical_wording_stays(demo):
    texts = {row["text"] for row in demo[1]}
    assert {"Vitamin B12 deficiency", "Malignant neoplasm of lesser curvature of stomach"} <= texts
    assert not [text for text in texts if re.search(r"(?<!LGMD )(?<!Vitamin )\b[A-Z]\d\d\b", text)]
    assert not [text for text in texts if re.search("^(Conditions|Any condition)$|for use|be coded", text)]


def test_the_split_is_seeded_and_keeps_duplicates_on_one_side():
    rows = [{"id": at, "text": f"Term {at % 50}" + " " * at, "labels": ["ab"[at % 2]]} for at in range(100)]
    taxonomy = Taxonomy.flat("ab")
    train, test = split_rows(rows, taxonomy)
    assert (len(train), len(test)) == (80, 20)
    assert not {row["id"] % 50 for row in train} & {row["id"] % 50 for row in test}
    assert split_rows(rows, taxonomy) == (train, test) != split_rows(rows, taxonomy, seed=1)


def test_the_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "simple_icd_10_cm", None)
    with pytest.raises(SettingError, match=re.escape("pip install '.[demo]'")):
        clinical_phrases()
