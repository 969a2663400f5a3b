import os
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from Stemmer import Stemmer

from ensemble.digests import digest

SOURCE = """
import functools, logging, re, threading
import numpy as np
from dataclasses import dataclass
from base_models import Member

WORD = re.compile('[a-z]+')
LIMIT, STOP = 3, {"a", "the", "of"}
LOG, LOCK = logging.getLogger("own"), threading.Lock()

@functools.cache
def helper(value, scale=2):
    import own_lazy_module
    with LOCK:
        LOG.debug(WORD.findall(value))
    return value * scale + LIMIT if value not in STOP else helper(0)

@dataclass
class Scorer:
    size: int
    def scores(self, X):
        return np.array([helper(row) for row in X])

class Parent(Member):
    @property
    def size(self):
        return 10
    @staticmethod
    def floor():
        return 0.25

class Own(Parent):
    def learn(self, examples):
        return Scorer(self.size)

class Stacker:
    def learn(self):
        return "first"
"""


def own_digest(source):
    module = ModuleType("own_stages")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, module.__name__, module)
        exec(source, vars(module))
        return digest(module.Own())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Scorer(self.size)", "Scorer(self.size + 1)"),
        ("helper(row)", "-helper(row)"),
        ("value * scale", "value / scale"),
        ("scale=2", "scale=4"),
        ("STOP = 3", "STOP = 4"),
        ('"of"', '"on"'),
        ("return 10", "return 11"),
        ("a-z", "a-y"),
        ("0.25", "0.5"),
        ("np.array", "np.sort"),
    ],
)
def test_all_code_that_a_model_reaches_counts(old, new):
    assert own_digest(SOURCE.replace(old, new)) != own_digest(SOURCE)


def test_other_code_and_comments_do_not_count():
    assert own_digest("# A comment.\n\n" + SOURCE.replace('"first"', '"second"')) == own_digest(SOURCE)


def test_a_module_imported_inside_a_function_counts(tmp_path, monkeypatch):
    file = tmp_path / "own_lazy_module.py"
    file.write_text("SIZE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    before = own_digest(SOURCE)
    file.write_text("SIZE = 2")
    assert own_digest(SOURCE) != before


def test_values_are_told_apart():
    def pipeline(cut, C=1.0):
        return make_pipeline(CountVectorizer(preprocessor=lambda text: text[:cut]), LinearSVC(C=C))

    values = [1, 1.0, True, "1", b"1", [1], (1,), None, ["a", "b"], ["ab"], np.zeros(2), np.zeros((1, 2))]
    values += [np.add, np.subtract, str.lower, str.upper, pipeline(5), pipeline(6), pipeline(5, C=2.0)]
    values += [re.compile("a"), re.compile("b"), Stemmer("english"), Stemmer("danish")]
    assert len({digest(value) for value in values}) == len(values)
    assert digest(pipeline(5)) == digest(pipeline(5))


def test_another_process_agrees():
    code = "from tests.ensemble.test_digests import *; print(own_digest(SOURCE))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    assert printed.decode().strip() == own_digest(SOURCE)
