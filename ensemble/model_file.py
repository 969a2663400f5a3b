"""The model file: a zip of a JSON manifest and plain arrays, checked whole before any of it is used."""

from __future__ import annotations

import hashlib
import json
import zipfile
import zlib
from collections.abc import Sequence
from importlib.metadata import version
from os import PathLike
from typing import Any

from ensemble.model_encoding import Decoder, Encoder, trusted_types
from hierarchy import HardstackError, ModelFileError, Taxonomy
from hierarchy.atomic import atomic_output

FORMAT = "hardstack-model"
FORMAT_VERSION = 2
MANIFEST = "manifest.json"
MANIFEST_DIGEST = "manifest.sha256"
STATE = "state.json"


def write_model(
    path: str | PathLike[str],
    parameters: dict[str, Any],
    taxonomy: Taxonomy,
    fingerprint: str,
    fitted: dict[str, Any],
) -> None:
    checksums = {}
    with atomic_output(path) as partial, zipfile.ZipFile(partial, "w") as archive:

        def add(name: str, content: bytes) -> None:
            # Floats barely compress, and deflating them would take longer than all the rest.
            method = zipfile.ZIP_DEFLATED if name.endswith((".json", ".skops")) else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method, 1)
            checksums[name] = _digest(content)

        encoder = Encoder(add)
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "package_version": version("hardstack"),
            "training_fingerprint": fingerprint,
            # In the order of decoding: a shared object is written out where it is first met.
            "taxonomy": encoder.encode(taxonomy),
            "parameters": encoder.encode(parameters),
        }
        add(STATE, json.dumps(encoder.encode(fitted), allow_nan=False).encode())
        add(MANIFEST, json.dumps(manifest | {"checksums": checksums}, allow_nan=False).encode())
        add(MANIFEST_DIGEST, checksums[MANIFEST].encode())


def read_model(path: str | PathLike[str], trusted: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the fitted attributes."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive)

            def read(name: str) -> bytes:
                content = archive.read(name)
                if _digest(content) != manifest["checksums"][name]:
                    raise ModelFileError(f"{name} has been altered since the model was saved")
                return content

            if foreign := [name for name in manifest["checksums"] if name.endswith(".skops")]:
                trusted_types(map(read, foreign), trusted)
            decoder = Decoder(read, trusted)
            decoder.decode(manifest["taxonomy"])
            return decoder.decode(manifest["parameters"]), decoder.decode(json.loads(read(STATE)))
    except HardstackError as error:
        raise ModelFileError(f"{path}: {error}") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(f"{path} cannot be read: {error.strerror}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        AttributeError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise ModelFileError(f"{path} is truncated, damaged or not a hardstack model ({error})") from error


def _manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    content = archive.read(MANIFEST)
    manifest: dict[str, Any] = json.loads(content)
    if manifest["format"] != FORMAT:
        raise ModelFileError("this is not a hardstack model")
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"the model has the newer format {manifest['format_version']}, from hardstack "
            f"{manifest['package_version']}; this release reads up to format {FORMAT_VERSION}, so upgrade it"
        )
    if archive.read(MANIFEST_DIGEST) != _digest(content).encode():
        raise ModelFileError(f"{MANIFEST} has been altered since the model was saved")
    return manifest


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
