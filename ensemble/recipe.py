"""The classifier's parameters, checked and resolved before any work starts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from base_models import Member
from base_models.base_model import as_members
from base_models.neural.checkpoint import default_encoder
from base_models.neural.encoder import FrozenEncoder
from base_models.text.language import check_language
from detector import DifficultyDetector
from ensemble.classical_stacker import ClassicalStacker
from ensemble.panel import Stacker
from ensemble.presets import PresetName, preset_detector_trees, preset_folds, preset_models, preset_stacker
from ensemble.routing import Routing, resolve_routing
from ensemble.workers import thread_count
from hierarchy import SettingError
from hierarchy.decoding import FAVOURS
from hierarchy.settings import check_choice, check_integer, check_number

MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class Recipe:
    members: dict[str, Member]
    language: str | None
    encoder: FrozenEncoder | None
    routing: Routing
    stacker: Stacker
    specialist: Stacker
    detector: DifficultyDetector
    max_routed_share: float
    shortlist: int | None
    favour: str
    max_labels: int | None
    right_f1: float
    n_folds: int
    seed: int
    n_jobs: int | None


def resolve_recipe(given: dict[str, Any], has_text: bool) -> Recipe:
    _check_ranges(given)
    seed = _seed(given["random_state"])
    routing = resolve_routing(given["routing"])
    stacker = _stacker("stacker", given["stacker"], preset_stacker(given["preset"]))
    specialist = _stacker("specialist", given["specialist"], stacker)
    detector = DifficultyDetector(
        given["detector"],
        given["meta_features"] or (),
        thread_count(given["n_jobs"]),
        seed,
        preset_detector_trees(given["preset"]) if routing.margins else None,
    )
    detector.check_settings()
    members = _members(given)
    for name, member in members.items():
        try:
            if has_text or not member.needs_text:
                member.check_settings()
        except SettingError as error:
            raise SettingError(f"base model {name!r}: {error}") from error
    embeds = has_text and any(member.reads_encoder for member in members.values())
    return Recipe(
        members,
        given["language"],
        FrozenEncoder.load(_encoder_name(given), given["max_tokens"]) if embeds else None,
        routing,
        stacker,
        specialist,
        detector,
        given["max_routed_share"],
        given["shortlist"],
        given["favour"],
        given["max_labels"],
        given["right_f1"],
        (given["cv"] or preset_folds(given["preset"])) if np.ndim(given["cv"]) == 0 else 0,
        seed,
        given["n_jobs"],
    )


def _seed(state: Any) -> int:
    if state is None or isinstance(state, np.random.RandomState):
        return int(check_random_state(state).randint(MAX_SEED))
    check_integer("random_state", state, 0, MAX_SEED)
    return int(state)


def _check_ranges(given: dict[str, Any]) -> None:
    check_language(given["language"])
    check_number("max_routed_share", given["max_routed_share"], 0, 1)
    check_number("right_f1", given["right_f1"], 0.01, 1)
    check_integer("max_tokens", given["max_tokens"], 4)
    check_choice("favour", given["favour"], FAVOURS)
    for name in ("multi_label", "inner_nodes"):
        check_choice(name, given[name], (None, True, False))
    check_choice("keep_texts", given["keep_texts"], (True, False))
    if not isinstance(given["n_jobs"], int | np.integer | None):
        raise SettingError(
            f"n_jobs must be a number of threads, or -1 for all cores, not {given['n_jobs']!r}"
        )
    if isinstance(given["deferred"], str):
        raise SettingError(f"deferred must be a list of names, such as [{given['deferred']!r}]")
    for name in ("max_labels", "shortlist"):
        if given[name] is not None:
            check_integer(name, given[name], 1)
    for name in ("max_error", "held_out"):
        if given[name] is not None:
            check_number(name, given[name], 0, 1, exclusive=True)
    if given["cv"] is not None and np.ndim(given["cv"]) == 0:
        check_integer("cv", given["cv"], 2)


def members_of_preset(given: dict[str, Any]) -> dict[str, Member]:
    models = preset_models(given["preset"], _encoder_name(given), given["max_tokens"])
    return {PresetName(name): member for name, member in models}


def _encoder_name(given: dict[str, Any]) -> str:
    return str(given["encoder"] or default_encoder(given["language"]))


def _members(given: dict[str, Any]) -> dict[str, Member]:
    members = members_of_preset(given) if given["base_models"] is None else as_members(given["base_models"])
    if not members:
        raise SettingError("base_models is empty")
    if given["deferred"] is None:
        return members
    for name in given["deferred"]:
        check_choice("each name in deferred", name, members)
    marked = {name: clone(member) for name, member in members.items()}
    for name, member in marked.items():
        member.deferred = name in given["deferred"]
    return marked


def _stacker(name: str, given: Any, default: Stacker) -> Stacker:
    if given is None:
        return default
    is_stacker = hasattr(given, "learn") and not hasattr(given, "fit")
    stacker = given if is_stacker else ClassicalStacker(given)
    try:
        getattr(stacker, "check_settings", lambda: None)()
    except SettingError as error:
        raise SettingError(f"{name}: {error}") from error
    return stacker
