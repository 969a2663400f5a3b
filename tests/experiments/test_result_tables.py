import csv

from experiments.result_tables import Table, export_tables
from experiments.runs.statistics import Estimate

ROWS = [
    {"system": "=1+1", "F1": Estimate(91.234, 0.5), "p": 0.00012},
    {"system": "[a|b] <i>_x_\n\\input{f} 5% a_b", "F1": Estimate(80.0, float("nan"))},
]


def test_names_stay_text_in_every_format(tmp_path):
    export_tables([Table("scores", "Scores", ROWS)], tmp_path)
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[:2] == [
            ["system", "F1", "F1 margin", "p"],
            ["'=1+1", "91.234", "0.5", "0.00012"],
        ]
    assert (tmp_path / "scores.md").read_text("utf-8").splitlines()[-2:] == [
        "| =1+1 | 91.23 ± 0.50 | 0.00012 |",
        r"| \[a\|b\] \<i\>\_x\_ \\input{f} 5% a_b | 80.00 |  |",
    ]
    assert (tmp_path / "scores.tex").read_text("utf-8").splitlines()[6:8] == [
        r"=1+1 & 91.23 $\pm$ 0.50 & 0.00012 \\",
        r"{[}a\textbar{}b] \textless{}i\textgreater{}\_x\_ \textbackslash{}input\{f\} 5\% a\_b & 80.00 &  \\",
    ]


def test_an_empty_table_leaves_no_earlier_one_behind(tmp_path):
    export_tables([Table("scores", "Scores", ROWS)], tmp_path)
    export_tables([Table("scores", "Scores", [])], tmp_path)
    assert not list(tmp_path.iterdir())
