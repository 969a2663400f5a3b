"""Opening, running and resuming a study."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from ensemble.digests import digest
from ensemble.training import inner_folds, usable_members
from experiments.tuning.objective import METRICS, Objective, Trials, TuningData
from experiments.tuning.spaces import STAGES, Dimension, Table, search_space, with_values
from hierarchy import SettingError
from hierarchy.atomic import AnyPath
from hierarchy.settings import check_choice, check_integer, check_number

FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)
DIRECTIONS = (StudyDirection.MAXIMIZE, StudyDirection.MINIMIZE)
RANDOM_TRIALS = 8
TRIALS_BEFORE_PRUNING = 4
OPENING_ATTEMPTS = 4
DIFFERENCES = {
    "data": "on other documents, labels or folds",
    "objective": "with another metric or second objective",
    "space": "from other parameters or over other stages",
}


@dataclass(frozen=True)
class Tuning:
    """A study, in which the first value of each trial is its score and the second, if any, its cost."""

    study: optuna.Study

    @property
    def complete(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])

    @property
    def n_finished(self) -> int:
        return len(self.study.get_trials(deepcopy=False, states=FINISHED))

    @property
    def start(self) -> FrozenTrial | None:
        """The trial of the starting parameters."""
        return next((trial for trial in self.complete if "start" in trial.user_attrs), None)

    def best(self, tolerance: float = 0.0) -> FrozenTrial:
        """The earliest of the best trials or, with a cost, the cheapest within `tolerance` of their score."""
        top = max(self.complete, key=lambda trial: trial.values[0])
        if len(top.values) == 1:
            return top
        near = [trial for trial in self.complete if trial.values[0] >= top.values[0] - tolerance]
        return min(near, key=lambda trial: trial.values[1])

    def parameters(self, tolerance: float = 0.0) -> Table:
        """The best trial's table, for `estimator_parameters` or a parameter file."""
        return dict(self.best(tolerance).user_attrs["parameters"])


def run_study(
    data: TuningData,
    n_trials: int,
    *,
    bank: AnyPath,
    storage: str | None = None,
    name: str = "hardstack",
    start: Table | None = None,
    folder: AnyPath = ".",
    stages: Collection[str] = STAGES,
    metric: str = "mean_f1",
    cost: bool = False,
    time_limit: float | None = None,
    n_jobs: int | None = -1,
    on_trial: Callable[[FrozenTrial], None] | None = None,
) -> Tuning:
    """Run trials until the study has `n_trials`, those of earlier runs and other workers included.

    bank: the folder that keeps the base models' scores.
    storage: a database URL; None keeps the study in memory.
    start: the parameter table of the first trial, whose own stages are sought in `folder`.
    cost: also minimise the time that a prediction takes.
    time_limit: the seconds after which no further trial starts.
    """
    _check_settings(n_trials, stages, metric, time_limit)
    trials = Trials(data, start or {}, Path(folder), Path(bank), n_jobs)
    model = trials.model(trials.start)
    label_format, documents, recipe = model.training_inputs(
        data.X, data.y, data.sample_weight, data.groups, None
    )
    task, documents = label_format.task, documents[documents.weights > 0]
    members = usable_members(recipe, task, documents.has_text)
    space = [own for own in search_space(model, members, stages, cost) if _can_write(trials, own)]
    if not space:
        raise SettingError(f"there is nothing to tune in {', '.join(stages)} with these parameters")
    first = {dimension.name: dimension.start for dimension in space}
    identity = {
        "data": digest(
            documents.fingerprint(task), astuple(task.taxonomy), inner_folds(recipe, task, documents)
        ),
        "objective": [metric, "milliseconds"] if cost else [metric],
        "space": {"parameters": trials.start, "start": first},
    }
    objective = Objective(trials, space, metric, cost, recipe.encoder)

    def run_trial(trial: optuna.Trial) -> list[float]:
        # Seeded by the trial, so that a resumed study goes on as it would have, and workers differ.
        seed = recipe.seed + trial.number
        trial.study.sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
        return objective(trial)

    def after_trial(study: optuna.Study, trial: FrozenTrial) -> None:
        if on_trial is not None:
            on_trial(trial)
        if tuning.n_finished >= n_trials and tuning.complete:
            study.stop()

    with _quiet_optuna():
        tuning = Tuning(_open(storage, name, identity))
        if tuning.start is None:
            tuning.study.enqueue_trial(first, {"start": True})
        if tuning.start is None or tuning.n_finished < n_trials:
            tuning.study.optimize(run_trial, timeout=time_limit, callbacks=[after_trial])
    if not tuning.complete:
        raise SettingError("no trial was completed within the time limit: raise it")
    return tuning


def _check_settings(n_trials: int, stages: Collection[str], metric: str, time_limit: float | None) -> None:
    check_integer("trials", n_trials, 1)
    check_choice("metric", metric, METRICS)
    for stage in stages:
        check_choice("each stage", stage, STAGES)
    if time_limit is not None:
        check_number("time_limit", time_limit, 0, exclusive=True)


def _can_write(trials: Trials, dimension: Dimension) -> bool:
    """A stage that a user's function makes need not take the parameters of what it returns."""
    try:
        trials.model(with_values(trials.start, [dimension], {dimension.name: dimension.start}))
    except SettingError:
        return False
    return True


def _open(storage: str | None, name: str, identity: dict[str, Any]) -> optuna.Study:
    study = _create(storage, name, DIRECTIONS[: len(identity["objective"])])
    if study.trials and not study.user_attrs:
        raise SettingError(f"the study {name!r} was not made by tune: choose another name or storage")
    for key, value in identity.items():
        if key not in study.user_attrs:
            study.set_user_attr(key, value)
        elif study.user_attrs[key] != value:
            raise SettingError(
                f"the study {name!r} was made {DIFFERENCES[key]}, so its scores do not compare: "
                "choose another study name or storage"
            )
    return study


def _create(
    storage: str | None, name: str, directions: Sequence[StudyDirection], attempt: int = 1
) -> optuna.Study:
    pruner = optuna.pruners.MedianPruner(TRIALS_BEFORE_PRUNING)
    try:
        return optuna.create_study(
            storage=storage, study_name=name, directions=directions, pruner=pruner, load_if_exists=True
        )
    except (SQLAlchemyError, ImportError, RuntimeError, optuna.exceptions.StorageInternalError) as error:
        # Workers that start together race to make the tables.
        if isinstance(error, DBAPIError | RuntimeError) and attempt < OPENING_ATTEMPTS:
            time.sleep(0.2 * attempt)
            return _create(storage, name, directions, attempt + 1)
        raise SettingError(
            f"cannot open the storage ({str(error).splitlines()[0]}): give a URL such as sqlite:///study.db"
        ) from error


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
