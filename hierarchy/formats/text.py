"""The lines of a text file, gzipped or not."""

import codecs
import gzip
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


def read_lines(path: Path, encoding: str) -> Generator[str, None, None]:
    """Each line with its line end."""
    opener = gzip.open if is_gzipped(path) else open
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with opener(path, "rt", encoding=codec, newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""), 1):
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(
                        f"{path}, line {number}: over {MAX_LINE_LENGTH:,} characters, the limit for a line"
                    )
                if number == 1 and line.startswith(codecs.BOM_UTF8.decode("latin-1")):
                    raise InputError(f"{path} is marked as UTF-8, not {encoding}; leave out --encoding")
                yield line
    except LookupError:
        raise SettingError(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text ({error}); save it as UTF-8, or name its encoding with "
            "--encoding, such as cp1252 or utf-16"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}")
