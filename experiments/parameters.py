"""Parameter files: the keyword arguments of `RoutedStackingClassifier`, written in TOML."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from ensemble import RoutedStackingClassifier, Routing
from ensemble.banks import preset_members
from ensemble.presets import preset_stacker
from experiments.stages import StageBuilder, check_keys, keywords
from hierarchy import HardstackError, InputError, SettingError, Taxonomy
from hierarchy.atomic import AnyPath, atomic_output

# Built last, in this order: the stacker starts from the preset's, the specialist from the stacker, and the
# preset's models from the language and the encoder.
DERIVED = ("stacker", "specialist", "preset_models")


def read_parameters(path: AnyPath) -> dict[str, Any]:
    """The keyword arguments in a TOML file. Its own stages and its taxonomy are sought beside it."""
    table = read_toml(path)
    try:
        return estimator_parameters(table, Path(path).parent)
    except HardstackError as error:
        raise type(error)(f"{path}: {error}") from error


def write_parameters(path: AnyPath, table: dict[str, Any]) -> None:
    with atomic_output(path) as temporary:
        temporary.write_text(tomli_w.dumps(table), encoding="utf-8")


def read_toml(path: AnyPath) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def estimator_parameters(table: dict[str, Any], folder: AnyPath = ".") -> dict[str, Any]:
    """Keyword arguments of `RoutedStackingClassifier`. A misspelt key, at any depth, is refused by name.

    `module:name` imports code, also from `folder` and the working directory.
    """
    check_keys(table, [*keywords(RoutedStackingClassifier), "preset_models"], "")
    if "base_models" in table and "preset_models" in table:
        raise SettingError("base_models replaces the preset's models, so it cannot go with preset_models")
    builder = StageBuilder(Path(folder))
    parameters: dict[str, Any] = {}
    for key in [*(key for key in table if key not in DERIVED), *(key for key in DERIVED if key in table)]:
        parameters[key] = _parameter(key, table[key], parameters, builder)
    if "preset_models" in parameters:
        parameters["base_models"] = parameters.pop("preset_models")
    return parameters


def standard_stacker(model: RoutedStackingClassifier) -> Any:
    # Not `or`: scikit-learn's ensembles have a length, which they cannot tell before they are fitted.
    return preset_stacker(model.preset) if model.stacker is None else model.stacker


def _parameter(key: str, value: Any, earlier: dict[str, Any], builder: StageBuilder) -> Any:
    match key:
        case "taxonomy" if isinstance(value, str):
            return Taxonomy.read(builder.folder / value)
        case "routing" if isinstance(value, dict):
            return builder.call(Routing, value, key)
        case "stacker" | "specialist":
            return builder.stage(value, key, standard_stacker(RoutedStackingClassifier(**earlier)))
        case "detector":
            return builder.stage(value, key)
        case "meta_features" if isinstance(value, list):
            return [builder.stage(item, f"{key}[{at + 1}]") for at, item in enumerate(value)]
        case "base_models":
            kept = {name: own for name, own in _models(key, value).items() if own is not False}
            return [(name, builder.stage(own, f"{key}.{name}")) for name, own in kept.items()]
        case "preset_models":
            return _changed_preset(_models(key, value), earlier, builder)
    return builder.value(value, key)


def _models(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SettingError(f"{key} must hold one table for each model, such as [{key}.svm]")
    return value


def _changed_preset(
    changes: dict[str, Any], earlier: dict[str, Any], builder: StageBuilder
) -> list[tuple[str, Any]]:
    """A table adjusts the model of its name, one with `use` replaces or adds one, and false drops one."""
    preset = preset_members(RoutedStackingClassifier(**earlier))
    models: dict[str, Any] = dict(preset)
    for name, change in changes.items():
        if not (isinstance(change, str) or (isinstance(change, dict) and "use" in change)):
            check_keys([name], preset, "preset_models")
        if change is False:
            del models[name]
        else:
            models[name] = builder.stage(change, f"preset_models.{name}", preset.get(name))
    return list(models.items())
