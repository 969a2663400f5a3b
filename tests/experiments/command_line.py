"""Runs commands in this process, since a new one takes seconds to start."""

import csv
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest

from experiments.cli import main


@dataclass
class Result:
    out: str
    err: str


def run(*arguments, status=0):
    with (
        patch.object(sys, "argv", ["hardstack", *map(str, arguments)]),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ending,
    ):
        main()
    assert ending.value.code == status, err.getvalue()
    return Result(out.getvalue(), err.getvalue())


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [*map(json.loads, file)] if str(path).endswith(".jsonl") else list(csv.DictReader(file))


def write_rows(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path
