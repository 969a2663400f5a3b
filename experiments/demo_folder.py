"""The demo's folder, in which only files that the demo itself wrote are ever replaced."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from experiments.outputs import prepare_folder
from hierarchy import InputError

CHECKSUMS = ".demo-checksums"


def claim_folder(folder: Path, names: list[str]) -> None:
    """Make the folder, and refuse it if a file of one of these names is not as the demo left it."""
    prepare_folder(folder, names)
    try:
        record = folder / CHECKSUMS
        written = record.read_text("ascii", "replace").split() if record.exists() else []
        changed = [
            name for name in names if (folder / name).is_file() and _digest(folder / name) not in written
        ]
    except OSError as error:
        raise InputError(f"cannot use the folder {folder}: {error.strerror}") from error
    if changed:
        raise InputError(
            f"the demo would overwrite your own {', '.join(changed)} in {folder}; "
            "move that away, or choose another folder with --out"
        )


@contextmanager
def recorded(path: Path) -> Iterator[Path]:
    """Remember the file that the block writes as the demo's own."""
    yield path
    with path.with_name(CHECKSUMS).open("a", encoding="ascii") as record:
        print(_digest(path), file=record)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
