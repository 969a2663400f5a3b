import gzip
from pathlib import Path

import pyarrow
import pytest
import xlsxwriter
from pyarrow import parquet

from hierarchy import HardstackError, InputError
from hierarchy.formats import text
from hierarchy.formats.cells import Number
from hierarchy.tables import read_table

ROWS = [("café, bar", "01"), ("null", "NA")]


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    table = read_table(path, [["text", "label"]], **options)
    columns = [table.require(name, "") for name in ("text", "label")]
    return [tuple(row.cell(column) for column in columns) for row in table]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,label\n"café, bar",01\nnull,NA'),
        ("a.CSV", "\ufeff Text ;LABEL\r\ncafé, bar;01\r\n\r\n  \r\nnull;NA\r\n;\r\n"),
        ("a.csv", "Firms, 2024\n\nlabel\ttext\n01\tcafé, bar\nNA\tnull\n"),
        ("a.csv", 'sep=,\rtext, label\r"café, bar", "01",\rnull, NA,\r'),
        ("a.csv", 'text,label\n"café, bar",01\ntext,label\nnull,NA\n'),
        ("a.tsv", '"text"\t"label"\n"café, bar"\t"01"\n"null"\t"NA"\n'),
        ("a.csv.gz", gzip.compress("text;label\ncafé, bar;01\nnull;NA\n".encode())),
        ("a.jsonl", '{"text": "caf\\u00e9, bar", "label": "01"}\n\n{"Label": "NA", "text": "null", "x": 1}'),
    ],
)
def test_ordinary_forms_read_alike(tmp_path, name, content):
    assert read(tmp_path / name, content) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'text,label\n"a\nb",1\n"open,2\nc,3\n', "line 4: a quote is unclosed"),
        ("a.tsv", 'text\tlabel\n"a\nb"\t1\n"open\t2\n', "line 4: a quote is unclosed"),
        ("a.csv", "text,label\na,1\nb, c,2\n", "line 3: 3 cells under 2"),
        ("a.csv", "text,label\na,1\nb, c,\n", "line 3: 3 cells under 2"),
        ("a.csv", "text,label\nfirst half\nsecond half,1\n", "line 2: 1 cell under 2"),
        ("a.csv", "text,label,Text\na,1,b\n", "more than one column named 'text'"),
        ("a.csv", "Firms\nbody;label\na;1\n", r"no column 'text' in its header \('body', 'label'\)"),
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\ncafé,1".encode("cp1252"), "not utf-8 text.*--encoding"),
        ("a.csv.gz", gzip.compress(b"text,label\na,1\n")[:-9], "cannot read"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": \n', "line 2: invalid JSON"),
        ("a.jsonl", '[{"text": "a", "label": 1}]', "line 1: not a JSON object"),
        ("a.jsonl", '{"text": "a", "label": 1, "label": 2}', "line 1: a key occurs twice"),
        ("a.xlsx", "text,label", "as a workbook"),
        ("a.parquet", "text,label", "cannot read"),
        ("a.docx", "", "cannot tell the format"),
        ("absent.csv", None, "no such file"),
    ],
)
def test_faults_name_their_place(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content)


def test_encodings_are_named_and_never_guessed(tmp_path):
    path, content = tmp_path / "a.csv", "text;label\ncafé, bar;01\nnull;NA"
    for encoding in ("cp1252", "utf-16"):
        assert read(path, content.encode(encoding), encoding=encoding) == ROWS
        assert read(path, content.encode("utf-8-sig"), encoding=encoding) == ROWS
    with pytest.raises(HardstackError, match="not a known"):
        read(path, content.encode("utf-8-sig"), encoding="klingon")
    with pytest.raises(InputError, match=r"is not utf-8 text .*save it as UTF-8$"):
        read(tmp_path / "a.jsonl", '{"text": "café"}'.encode("cp1252"), encoding="cp1252")


def test_tsv_quotes_are_text_unless_a_spreadsheet_wrote_them(tmp_path):
    path = tmp_path / "a.tsv"
    assert read(path, 'text\tlabel\n"disks\t1\nof 5"\t2\n') == [('"disks', "1"), ('of 5"', "2")]
    assert read(path, 'text\tlabel\n"disks\nof 5"""\t2\n') == [('disks\nof 5"', "2")]


def test_a_cell_that_reads_like_the_header_does_not_hide_the_rows_above(tmp_path):
    (tmp_path / "a.csv").write_text("body,kind\na,image\nb,text\nc,image\n")
    assert "text" not in read_table(tmp_path / "a.csv", [["text"]])


def test_one_column_keeps_its_commas_and_its_empty_texts(tmp_path):
    (tmp_path / "a.csv").write_text('text\na, b; c\n""\n\n"d\ne"\n')
    rows = read_table(tmp_path / "a.csv", [["text"]])
    assert [(row.line, row.cell(0)) for row in rows] == [(2, "a, b; c"), (3, ""), (5, "d\ne")]


def test_long_cells_are_read_and_endless_lines_refused(tmp_path, monkeypatch):
    assert read(tmp_path / "a.csv", f"text,label\n{'a' * 200_000},1") == [("a" * 200_000, "1")]
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 1000)
    with pytest.raises(InputError, match="line 2: over 1,000 characters"):
        read(tmp_path / "a.csv")


def test_typed_values_become_text_and_numbers_say_that_they_were(tmp_path):
    content = '{"label": 3.0}\n{"text": "a\\ud83d", "label": [1, "01"]}\n{"text": NaN, "label": null}'
    rows = read(tmp_path / "a.jsonl", content)
    assert rows == [("", "3"), ("a?", ("1", "01")), ("", "")]
    assert [isinstance(label, Number) for label in rows[1][1]] == [True, False]
    labels = pyarrow.array([1.1, None], pyarrow.float32())
    parquet.write_table(pyarrow.table({"text": ["a", None], "label": labels}), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == [("a", "1.1"), ("", "")]


def test_a_workbook_gives_the_sheet_that_has_the_columns(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet("Empty")
        workbook.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = workbook.add_worksheet("Data")
        sheet.merge_range(4, 2, 5, 2, "01")
        for line, cells in enumerate([["Firms"], [], ["Text", "Label"], ["a"], ["b"], [], ["c", 111301]], 1):
            sheet.write_row(line, 1, cells)
    assert read(tmp_path / "a.xlsx") == [("a", "01"), ("b", "01"), ("c", "111301")]
    assert [row.place[-5:] for row in read_table(tmp_path / "a.xlsx", [["text"]])][::2] == ["row 5", "row 8"]


@pytest.mark.parametrize("kind", ["xls", "xlsb", "ods"])
def test_the_other_workbook_formats_read_alike(kind, tmp_path):
    # One model-written workbook, saved by LibreOffice or, as .xlsb, by SheetJS. Its third sheet is hidden.
    path = Path(__file__).parents[1] / "fixtures" / f"firms.{kind}"
    merged = "" if kind == "ods" else "01"
    assert read(path) == [
        *{"café,  bar 🙂": "01", "two\nlines": merged, "c": "111301", "d": "1.1", "null": "NA"}.items(),
        *{"2024-01-02": "x", "err": "#N/A", "=1+1 <&>": "z"}.items(),
    ]
    assert read(path, sheet="old") == [("hidden", "h")]
    with pytest.raises(InputError, match="as a workbook"):
        read(tmp_path / path.name, path.read_bytes()[:2000])


def test_several_fitting_sheets_need_a_choice(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        for name in ("May", "June"):
            sheet = workbook.add_worksheet(name)
            sheet.write_column(0, 0, ["text", name])
            sheet.write_column(0, 1, ["label", "1"])
    assert read(tmp_path / "a.xlsx", sheet="june") == [("June", "1")]
    for choice in (None, "July"):
        with pytest.raises(InputError, match="'May', 'June'"):
            read(tmp_path / "a.xlsx", sheet=choice)
