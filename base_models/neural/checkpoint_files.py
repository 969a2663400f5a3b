"""A checkpoint as plain files, and back, without the hub, a pickle or any code from the files."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from base_models.neural.checkpoint import (
    Checkpoint,
    first_line,
    quiet_transformers,
    require_neural_extra,
    seeded,
)
from hierarchy import ModelFileError

WEIGHTS = "model.safetensors"
CONFIG = "config.json"
PLAIN_NAME = re.compile(r"\w[\w.-]*\.(json|txt|model|spm|codes|tokenizer|jinja|safetensors)", re.ASCII)
# Settings by which a configuration names code: classes of its own, or kernels to fetch from the hub.
NAMES_CODE = re.compile(r"auto_map|tokenizer_class|.*_implementation.*|quantization_config")


def checkpoint_files(checkpoint: Checkpoint) -> dict[str, bytes]:
    """The weights, the configuration and the tokeniser, by file name."""
    import safetensors.torch

    with TemporaryDirectory() as folder, quiet_transformers():
        checkpoint.tokenizer.save_pretrained(folder)
        checkpoint.network.config.save_pretrained(folder)
        files = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir()) if path.is_file()}
    # Copies, since safetensors refuses tensors that share memory.
    weights = {name: own.cpu().contiguous().clone() for name, own in checkpoint.network.state_dict().items()}
    return files | {WEIGHTS: safetensors.torch.save(weights)}


def restore_checkpoint(files: dict[str, bytes]) -> Checkpoint:
    require_neural_extra()
    for name in files:
        if not PLAIN_NAME.fullmatch(name):
            raise ModelFileError(f"the fine-tuned encoder holds {name!r}, which is no plain data file's name")
    try:
        with quiet_transformers(), seeded(0):
            network = _network(files)
            return Checkpoint.ready(_tokenizer(files, network.config), network)
    except Exception as error:
        raise ModelFileError(
            "the fine-tuned encoder in this model cannot be restored. Install the release of transformers "
            f"that trained it, or train again. Cause: {first_line(error)}"
        ) from error


def _network(files: dict[str, bytes]) -> Any:
    """Built in memory: `from_pretrained` would follow the files to adapters and to other weights."""
    import safetensors.torch
    import torch
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.for_model(**json.loads(files[CONFIG], object_hook=_without_code))
    network = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
    network.load_state_dict(safetensors.torch.load(files[WEIGHTS]))
    return network


def _tokenizer(files: dict[str, bytes], config: Any) -> Any:
    from transformers import AutoTokenizer

    # AutoTokenizer would hand the folder to any class that is named, even one that loads weights.
    named = json.loads(files["tokenizer_config.json"])["tokenizer_class"]
    if "Tokenizer" not in named and named != "SentencePieceBackend":
        raise ValueError(f"{named!r} is no tokenizer")
    with TemporaryDirectory() as folder:
        for name in files.keys() - {WEIGHTS, CONFIG}:
            Path(folder, name).write_bytes(files[name])
        return AutoTokenizer.from_pretrained(
            folder, config=config, trust_remote_code=False, local_files_only=True
        )


def _without_code(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if not NAMES_CODE.fullmatch(name)}
