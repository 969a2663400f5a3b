"""Result tables as CSV, Markdown and LaTeX. Whatever users named stays text in each."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from experiments.files.table_writers import open_table
from experiments.runs.statistics import Estimate
from hierarchy.atomic import atomic_output

Row = dict[str, str | int | float | Estimate]

LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
}


@dataclass(frozen=True)
class Table:
    """`name` is that of its files. An `Estimate` is in percent, and a column that a row lacks is empty."""

    name: str
    title: str
    rows: list[Row]
    note: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @property
    def file_names(self) -> list[str]:
        return [f"{self.name}.{kind}" for kind in ("csv", "md", "tex")]

    def cells(self, escape: Callable[[str], str] = str) -> list[list[str]]:
        """The header, and then each row, as text."""
        columns = self.columns
        lines = [columns, *([_text(row.get(column, "")) for column in columns] for row in self.rows)]
        return [list(map(escape, line)) for line in lines]

    def markdown(self) -> str:
        header, *body = self.cells(escape_markdown)
        lines = [f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *body)]
        return "\n\n".join([f"## {escape_markdown(self.title)}", "\n".join(lines), self.note]).strip()

    def latex(self) -> str:
        header, *body = (" & ".join(line) + r" \\" for line in self.cells(_escape_latex))
        numeric = (any(not isinstance(row.get(own, ""), str) for row in self.rows) for own in self.columns)
        return "\n".join(
            [
                r"\begin{table}\centering",
                rf"\caption{{{_escape_latex(f'{self.title}. {self.note}')}}}",
                rf"\begin{{tabular}}{{{''.join('r' if own else 'l' for own in numeric)}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}\end{table}",
            ]
        )

    def write_csv(self, path: Path) -> None:
        """Unrounded, with each margin in a column of its own."""
        flat = Table(self.name, self.title, [_with_margins_apart(row) for row in self.rows])
        with open_table(path, "|") as writer:
            writer.header(columns := flat.columns)
            for row in flat.rows:
                writer.row([row.get(column) for column in columns])


def export_tables(tables: Sequence[Table], folder: Path) -> None:
    for table in tables:
        csv, markdown, latex = paths = [folder / name for name in table.file_names]
        if table.rows:
            table.write_csv(csv)
            write_text(markdown, table.markdown())
            write_text(latex, table.latex())
        else:
            # An earlier experiment's table would pass for this one's.
            for path in paths:
                path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_output(path) as temporary:
        temporary.write_text(text + "\n", "utf-8")


def escape_markdown(text: str) -> str:
    # An underscore between letters is no emphasis, and most names have one.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(LATEX))


def _text(cell: str | int | float | Estimate) -> str:
    if isinstance(cell, Estimate):
        return " ± ".join(f"{part:.2f}" for part in cell if not math.isnan(part))
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.2g}" if 0 < abs(cell) < 0.1 else f"{cell:.2f}"
    return str(cell)


def _with_margins_apart(row: Row) -> Row:
    flat: Row = {}
    for column, cell in row.items():
        if isinstance(cell, Estimate):
            flat |= {column: cell.mean, f"{column} margin": cell.margin}
        else:
            flat[column] = cell
    return flat
