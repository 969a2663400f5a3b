"""The built-in search spaces. Each lies around the starting value, and writes into a parameter table."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from optuna import Trial

from base_models import (
    AdaBoostMHClassifier,
    LinearSVMClassifier,
    LogisticClassifier,
    Member,
    MLACClassifier,
    NeighboursClassifier,
)
from ensemble import PairStacker, RoutedStackingClassifier
from ensemble.banks import preset_members
from ensemble.routing import resolve_routing
from experiments.stages import NONE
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
BUILT_IN = "built-in"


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
    routes, stacker = routing.cut is not None, model.stacker or PairStacker()
    space: list[Dimension] = []
    if "base_models" in stages:
        space += _learners(model, members)
    if "stacker" in stages:
        space += _trees("stacker", stacker)
    if "specialist" in stages and routes:
        space += _trees("specialist", model.specialist or stacker)
    if "detector" in stages and routes:
        write = partial(_write_target, asdict(routing))
        space.append(Dimension("routing.target", routing.target, ("stacker_errors", "majority"), write))
        if model.detector is None:
            space.append(Dimension("detector.max_depth", BUILT_IN, (4, 12), _write_forest))
    if "thresholds" in stages:
        space.append(_setting(["favour"], model.favour, tuple(FAVOURS)))
        if routes:
            space.append(_setting(["max_routed_share"], float(model.max_routed_share), (0.1, 0.3, 1.0)))
    if "base_models" in stages and cost:
        roles = ("standard", "deferred", "dropped") if routes and routing.defer else ("standard", "dropped")
        for name, member in members.items():
            start = "deferred" if member.deferred and "deferred" in roles else "standard"
            space.append(
                Dimension(f"{name}.role", start, roles, partial(_write_role, name, preset_members(model)))
            )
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
            yield Dimension(f"{name}.{parameter}", start, tuple(choices), write)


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


def _write_target(routing: Table, table: Table, target: str) -> None:
    if target != routing["target"]:
        table["routing"] = routing | {"target": target}


def _write_forest(table: Table, depth: int | str) -> None:
    if depth != BUILT_IN:
        forest = {"n_estimators": 40, "max_depth": depth, "min_samples_leaf": 10}
        table["detector"] = {"use": "sklearn.ensemble:RandomForestClassifier"} | forest


def _write_role(name: str, preset: Collection[str], table: Table, role: str) -> None:
    others = [own for own in table.get("deferred", []) if own != name]
    table["deferred"] = [*others, name] if role == "deferred" else others
    if role == "dropped" and name in preset:
        _write_in_model([name], table, False)
    elif role == "dropped":
        del table["base_models" if "base_models" in table else "preset_models"][name]
