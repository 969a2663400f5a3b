"""The lines of a text file, gzipped or not."""

import codecs
import gzip
import io
import zlib
from collections.abc import Generator
from functools import partial
from pathlib import Path

from hierarchy.errors import InputError, SettingError
from hierarchy.limits import MAX_LINE_LENGTH


def extension(path: Path) -> str:
    """The extension that names the format: `.csv` for `NAMES.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_lines(path: Path, encoding: str | None) -> Generator[str, None, None]:
    """Each line with its line end. `encoding` is None for a format that is always UTF-8.

    A file that UTF-8's byte-order mark opens has named its own encoding, as our sheets do.
    """
    codec = encoding or "utf-8"
    try:
        codecs.lookup(codec)
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as raw:
            if raw.peek(len(codecs.BOM_UTF8)).startswith(codecs.BOM_UTF8):
                raw.read(len(codecs.BOM_UTF8))
                codec, encoding = "utf-8", None
            file = io.TextIOWrapper(raw, codec, newline="")
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""), 1):
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(
                        f"{path}, line {number}: over {MAX_LINE_LENGTH:,} characters, the limit for a line"
                    )
                yield line
    except LookupError:
        raise SettingError(f"--encoding {codec} is not a known text encoding") from None
    except UnicodeError as error:
        advice = ", or name its encoding with --encoding, such as cp1252 or utf-16" if encoding else ""
        raise InputError(f"{path} is not {codec} text ({error}); save it as UTF-8{advice}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}")
