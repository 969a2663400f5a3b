import csv

import pytest

from hierarchy import HardstackError, Taxonomy, taxonomy_file
from tests.support import DATA, needs_data


def read(tmp_path, content):
    (tmp_path / "taxonomy.csv").write_text(content, encoding="utf-8")
    return Taxonomy.read(tmp_path / "taxonomy.csv")


def test_two_rows_give_two_parents(tmp_path):
    content = "Codes\n\nNode;Parent;Name;Description\nNA;01;Both;Notes\n01;;Cafe\u0301;\n1;;;\nNA;1;;More\n"
    assert read(tmp_path, content) == Taxonomy.from_edges(
        [("01", "NA"), ("1", "NA")], {"01": "Café", "NA": "Both"}, {"NA": "Notes\nMore"}
    )


def test_a_description_keeps_each_of_its_lines_once(tmp_path):
    content = 'node,parent,description\na,," rye  bread\r\n\ncakes "\na,,cakes\na,,rye\n'
    assert read(tmp_path, content).descriptions == ("rye bread\ncakes\nrye",)


def test_parents_that_pandas_wrote_as_floats_are_matched(tmp_path):
    assert read(tmp_path, "node,parent\n1,\n12,1.0\n") == Taxonomy.from_edges([("1", "12")])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("node,parent\na,c\nb,a\nc,b\nd,\n", r"taxonomy.csv, line 4: the taxonomy has a cycle"),
        ("node,parent\na,a\n", "line 2: the taxonomy has a cycle: a > a"),
        ("node,parent\nsport,\nb,spor\n", "line 3: the parent of 'b'.*close ids: 'sport'"),
        ("code,parent\na,\n", "taxonomy.csv has no column 'node'"),
        ("node,parent\na,\n,a\n", "line 3: the node's id is empty"),
        ("node,parent\n", "no nodes"),
        ("node,parent,name\n1,,Farms\n11,1,Crops\n11,,Drinks\n", "line 4: node '11' is named 'Drinks'"),
        ("node,parent\nn0,\n" + "".join(f"n{n + 1},n{n}\n" for n in range(70)), "csv: .* 64 levels"),
    ],
)
def test_faults_name_the_file_and_line(tmp_path, content, message):
    with pytest.raises(HardstackError, match=message):
        read(tmp_path, content)


def test_reading_stops_at_the_node_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(taxonomy_file, "MAX_NODES", 2)
    with pytest.raises(HardstackError, match="line 4: more than 2 nodes"):
        read(tmp_path, "node,parent\na,\nb,\nc,\nd,\n")


@needs_data
def test_the_public_taxonomies_read_as_plain_unquoted_tsv():
    paths = sorted(DATA.glob("*/hierarchy.tsv"))
    assert paths
    for path in paths:
        with path.open(encoding="utf-8", newline="") as lines:
            rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
        edges = [(row["parent"], row["node"]) for row in rows]
        assert Taxonomy.read(path) == Taxonomy.from_edges(edges, {row["node"]: row["name"] for row in rows})
