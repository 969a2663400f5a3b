"""Folders of results."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from experiments.result_tables import Table
from hierarchy import InputError
from hierarchy.atomic import check_output


def prepare_folder(folder: Path, names: Iterable[str], inputs: Sequence[Path] = ()) -> None:
    """Make the folder, and refuse before the work if one of its files could not be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    for name in names:
        check_output(folder / name, inputs)


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    Table(path.stem, path.stem, frame.to_dict("records")).write_csv(path)
