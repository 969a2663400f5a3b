"""Output files that appear whole or not at all, and never in place of an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hierarchy.errors import InputError

AnyPath = str | os.PathLike[str]


@contextmanager
def atomic_output(path: AnyPath) -> Iterator[Path]:
    """Yield an empty temporary file, with the same extension, that replaces `path` if the block succeeds."""
    with _temporary_beside(path) as (temporary, target):
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)


def check_output(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Refuse an output that could not be written or would harm an input. Call it before the work."""
    target = _real(path)
    for source in inputs:
        if _same_file(target, source):
            raise InputError(f"the output {path} would overwrite the input {source}; choose another name")
        if any(_same_file(folder, source) for folder in target.parents):
            raise InputError(f"the output {path} is inside the input folder {source}; choose another place")
    # Permission bits do not tell of read-only disks and access lists, so make a file and remove it.
    with _temporary_beside(path):
        pass


@contextmanager
def _temporary_beside(path: AnyPath) -> Iterator[tuple[Path, Path]]:
    target = _real(path)
    temporary = target.parent / f".partial-{secrets.token_hex(6)}-{target.name[-48:]}"
    try:
        _check_replaceable(path, target)
        # What replaces a private file is private while it is being written, too.
        temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield temporary, target
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _check_replaceable(path: AnyPath, target: Path) -> None:
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"cannot write {path}: it is a folder; give a file name")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is a device or a pipe; give a file name")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"cannot write {path}: it is read-only")


def _real(path: AnyPath) -> Path:
    # Unlike Path.resolve before Python 3.13, this does not raise on a loop of links.
    return Path(os.path.realpath(path))


def _same_file(first: Path, second: AnyPath) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return False
