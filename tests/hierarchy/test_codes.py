import numpy as np
import pytest

from hierarchy import Taxonomy, TaxonomyError
from hierarchy.codes import CodeMatcher

CNAE = ["01", "011", "01113", "0111301", "11", "11135", "75", "750", "050"]


def matcher(nodes):
    return CodeMatcher(Taxonomy.flat(nodes))


@pytest.mark.parametrize(
    ("nodes", "label", "node"),
    [
        *[(CNAE, label, "0111301") for label in ("111301", "111301.0", "111301,0", "0111-3/01", " 0111301")],
        *[(CNAE, label, "0111301") for label in (111301, 111301.0, np.int64(111301), np.float32(111301))],
        (CNAE, "1113", "01113"),
        (CNAE, "1.11301E+05", "0111301"),
        (["3"], "3.000000000000000000e+00", "3"),
        (["4781400"], np.float32(4781400), "4781400"),
        (CNAE, "11", "11"),
        (CNAE, "05.0", "050"),
        (["0111-3/01"], "0111301", "0111-3/01"),
        (["0111-3/01"], 111301, "0111-3/01"),
        (["E11.9"], "E119", "E11.9"),
        (["3", "11"], 11, "11"),
        (["-1", "1"], -1.0, "-1"),
        (["1", "01"], "1", "1"),
        (["1.1", "1.10"], "1.10", "1.10"),
        (["1.10", "1.2"], 1.1, "1.10"),
        (["café bar"], "cafe\u0301\u00a0 bar", "café bar"),
        (["NA", "None"], "None", "None"),
    ],
)
def test_a_label_matches_its_only_possible_node(nodes, label, node):
    assert matcher(nodes).match(label) == node


@pytest.mark.parametrize(
    ("nodes", "label", "message"),
    [
        (CNAE, 11, "could be '011' or '11', because it is stored as a number"),
        (CNAE, "11.0", "could be '011' or '11'"),
        (CNAE, "75.0", "could be '75' or '750'"),
        (["1.1", "1.10"], 1.1, "could be '1.1' or '1.10'"),
        (["102", "1020"], 10.2, "could be '102' or '1020'"),
        (["01", "001"], "1", "could be '001' or '01'"),
        (CNAE, "0111309", "not in the taxonomy; close ids: '0111301'"),
        (["Sport"], "SPORT", "close ids: 'Sport'"),
        (["4781400"], "4.7814E+06", "may have been rounded"),
        (["1"], "01", "not in"),
        (["1"], "-1", "not in"),
        (["1.1"], "1.10", "not in"),
        (["1.1"], "11", "not in"),
        (["15"], "1.5", "not in"),
        (["101.1"], "10.11", "not in"),
        (["11", "111", "11111"], "11/111", "not in"),
        (["None"], None, "not in"),
    ],
)
def test_doubt_is_refused_with_its_cause(nodes, label, message):
    with pytest.raises(TaxonomyError, match=message):
        matcher(nodes).match(label)


def match_column(labels):
    codes = matcher(CNAE)
    return [codes.match(label, codes.shows_lost_zeros(labels)) for label in labels]


def test_one_code_without_its_zero_casts_doubt_on_its_column():
    assert match_column(["11", "0111-3/01"]) == ["11", "0111301"]
    assert match_column(["11135", "1113"]) == ["11135", "01113"]
    with pytest.raises(TaxonomyError, match="other codes in its column have lost their zeros"):
        match_column(["11", "111301"])
