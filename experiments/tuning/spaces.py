"""The built-in search spaces. Each lies around the starting value, and writes into a parameter table."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from optuna import Trial
from sklearn.base import clone

from base_models import (
    AdaBoostMHClassifier,
    Learner,
    LinearSVMClassifier,
    LogisticClassifier,
    Member,
    MLACClassifier,
    NeighboursClassifier,
)
from ensemble import PairStacker, RoutedStackingClassifier
from ensemble.banks import preset_members
from ensemble.routing import resolve_routing
from experiments.parameters import standard_stacker
from experiments.stages import NONE
from hierarchy import SettingError
from hierarchy.decoding import FAVOURS

Table = dict[str, Any]

STAGES = ("base_models", "detector", "stacker", "specialist", "thresholds")
# One parameter for each learner and three values for it: a whole study fits a model three times at most.
LEARNER_STEPS: dict[type, tuple[str, tuple[float, float]]] = {
    LinearSVMClassifier: ("C", (0.3, 3)),
    LogisticClassifier: ("C", (0.3, 3)),
    NeighboursClassifier: ("n_neighbors", (0.4, 2)),
    AdaBoostMHClassifier: ("smoothing", (0.25, 4)),
    MLACClassifier: ("max_terms", (0.5, 1.5)),
}
STACKER_PARAMETERS = ("n_trees", "learning_rate", "n_leaves")
STACKER_SPREAD = 3
# Another classifier is no choice for the detector, since a model that holds one needs --trust to load.
DETECTOR_CHOICES = {"target": ("stacker_errors", "majority"), "margins": (True, False)}


@dataclass(frozen=True)
class Dimension:
    """`choices` is empty for a number, which ranges from a third of `start` to three times it."""

    name: str
    start: Any
    choices: tuple[Any, ...]
    write: Callable[[Table, Any], None]

    def suggest(self, trial: Trial) -> Any:
        if self.choices:
            return trial.suggest_categorical(self.name, list(dict.fromkeys([self.start, *self.choices])))
        low, high = self.start / STACKER_SPREAD, self.start * STACKER_SPREAD
        if isinstance(self.start, int):
            return trial.suggest_int(self.name, min(self.start, max(2, round(low))), high, log=True)
        return trial.suggest_float(self.name, low, high, log=True)


def search_space(
    model: RoutedStackingClassifier, members: dict[str, Member], stages: Collection[str], cost: bool
) -> list[Dimension]:
    """Own stages are left as they are. With `cost`, each base model may also be deferred or dropped."""
    routing = resolve_routing(model.routing)
    routes, stacker = routing.cut is not None, standard_stacker(model)
    may_defer, has_roles = routes and routing.defer, cost and "base_models" in stages
    space: list[Dimension] = []
    if "base_models" in stages:
        space += _learners(model, members)
    if "stacker" in stages:
        space += _trees("stacker", stacker)
    if "detector" in stages and routes:
        for key, choices in DETECTOR_CHOICES.items():
            write = partial(_write_routing, asdict(routing), key)
            space.append(Dimension(f"routing.{key}", getattr(routing, key), choices, write))
    if "thresholds" in stages:
        space.append(_setting(["favour"], model.favour, tuple(FAVOURS)))
        if routes:
            space.append(_setting(["max_routed_share"], float(model.max_routed_share), (0.1, 0.3, 1.0)))
    if has_roles:
        roles = ("standard", "deferred", "dropped") if may_defer else ("standard", "dropped")
        for name, member in members.items():
            start = "deferred" if member.deferred and "deferred" in roles else "standard"
            space.append(
                Dimension(f"{name}.role", start, roles, partial(_write_role, name, preset_members(model)))
            )
    # A table for the specialist forces a second stacker. Last, since the roles settle whether one is due.
    if "specialist" in stages and routes:
        trees = _trees("specialist", stacker if model.specialist is None else model.specialist)
        if routing.needs_no_deferral(model.specialist is not None, bool(model.meta_features)):
            space += trees
        elif may_defer and (has_roles or any(member.deferred for member in members.values())):
            space += [replace(own, write=partial(_write_if_deferring, own.write)) for own in trees]
    return space


def with_values(start: Table, space: list[Dimension], values: dict[str, Any]) -> Table:
    table = deepcopy(start)
    for dimension in space:
        dimension.write(table, values[dimension.name])
    return table


def _learners(model: RoutedStackingClassifier, members: dict[str, Member]) -> Iterator[Dimension]:
    given = dict(model.base_models or ())
    for name, member in members.items():
        path: list[str] = []
        learner = given.get(name, member)
        while type(learner) not in LEARNER_STEPS and hasattr(learner, "learner"):
            path, learner = [*path, "learner"], learner.learner
        if type(learner) in LEARNER_STEPS:
            parameter, factors = LEARNER_STEPS[type(learner)]
            start = getattr(learner, parameter)
            is_count = isinstance(getattr(type(learner)(), parameter), int)
            choices = [math.ceil(start * own) if is_count else round(start * own, 9) for own in factors]
            write = partial(_write_in_model, [name, *path, parameter])
            allowed = tuple(own for own in choices if _accepts(learner, parameter, own))
            yield Dimension(f"{name}.{parameter}", start, allowed or (start,), write)


def _accepts(learner: Learner, parameter: str, value: Any) -> bool:
    try:
        clone(learner).set_params(**{parameter: value}).check_settings()
    except SettingError:
        return False
    return True


def _trees(place: str, stacker: Any) -> list[Dimension]:
    if type(stacker) is not PairStacker or not stacker.n_trees:
        return []
    return [_setting([place, name], getattr(stacker, name)) for name in STACKER_PARAMETERS]


def _setting(path: list[str], start: Any, choices: tuple[Any, ...] = ()) -> Dimension:
    return Dimension(".".join(path), start, choices, partial(_write, path))


def _write(path: list[str], table: Table, value: Any) -> None:
    for key in path[:-1]:
        if isinstance(table.setdefault(key, {}), str):
            table[key] = {} if table[key] == NONE else {"use": table[key]}
        table = table[key]
    table[path[-1]] = value


def _write_in_model(path: list[str], table: Table, value: Any) -> None:
    _write(["base_models" if "base_models" in table else "preset_models", *path], table, value)


def _write_routing(start: Table, key: str, table: Table, value: Any) -> None:
    if value != start[key]:
        written = table.get("routing")
        table["routing"] = (written if isinstance(written, dict) else start) | {key: value}


def _write_if_deferring(write: Callable[[Table, Any], None], table: Table, value: Any) -> None:
    if table.get("deferred") != []:
        write(table, value)


def _write_role(name: str, preset: Collection[str], table: Table, role: str) -> None:
    listed = table.get("deferred", NONE)
    others = [] if listed == NONE else [own for own in listed if own != name]
    table["deferred"] = [*others, name] if role == "deferred" else others
    if role == "dropped" and name in preset:
        _write_in_model([name], table, False)
    elif role == "dropped":
        del table["base_models" if "base_models" in table else "preset_models"][name]
