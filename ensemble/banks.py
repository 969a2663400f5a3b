"""Scoring the base models once, so that the stages above them can be fitted on their scores alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from base_models import Member
from base_models.shortlists import ranked_nodes
from ensemble.bank_folder import BankFolder
from ensemble.classifier import RoutedStackingClassifier
from ensemble.inputs import document_ids
from ensemble.member_scores import MemberScores
from ensemble.recipe import members_of_preset
from ensemble.router import RouterSettings
from ensemble.score_bank import ScoreBank
from ensemble.score_files import ImportedMember, ImportedScores
from ensemble.training import Documents, inner_folds, router_settings, usable_members
from hierarchy import InputError, NodeScores, Task
from hierarchy.atomic import AnyPath
from hierarchy.labels import LabelFormat

# Up to this size a bank keeps every node, so that it serves any shortlist and the classical stacker.
SMALL_TAXONOMY = 256
# The estimator's parameters, besides its base models, that shape the scores.
SCORING_SETTINGS = ("taxonomy", "language", "encoder", "max_tokens", "multi_label", "inner_nodes", "cv")


@dataclass(frozen=True, eq=False)
class Banks:
    """The base models' raw scores: out of fold in `train`, and from a fit on all documents in `test`.

    ids, test_ids: the documents of each. Training documents of weight 0 are left out.
    count: how many best nodes each document keeps, besides their ancestors.
    seconds: what each model took when it was fitted; `document_seconds` is what it takes to score one.
    fitted: the models that were fitted for this call, rather than read or imported.
    settings: the values of SCORING_SETTINGS.
    """

    train: ScoreBank
    test: dict[str, NodeScores]
    label_format: LabelFormat
    ids: list[str]
    test_ids: list[str]
    count: int
    members: dict[str, Member]
    has_text: bool
    seconds: dict[str, float]
    document_seconds: dict[str, float]
    fitted: tuple[str, ...]
    settings: dict[str, Any]

    def trimmed(self, members: Mapping[str, Member], count: int) -> Banks:
        """The banks of these members alone, with each document's `count` best nodes."""

        def trim(scores: dict[str, NodeScores]) -> dict[str, NodeScores]:
            own = {name: scores[name] for name in members if name in scores}
            if count >= self.count:
                return own
            return {name: _best(self.train.task, part, count) for name, part in own.items()}

        calibrations = {name: member.calibration for name, member in members.items()}
        train = replace(self.train, scores=trim(self.train.scores), calibrations=calibrations)
        kept = {name: self.members[name] for name in members}
        return replace(self, train=train, test=trim(self.test), count=min(count, self.count), members=kept)


def score_models(
    model: RoutedStackingClassifier,
    X: Any,
    y: Any,
    X_test: Any = None,
    *,
    folder: AnyPath | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    ids: Any = None,
    test_ids: Any = None,
    imported: Mapping[str, ImportedScores | AnyPath | Sequence[AnyPath]] | None = None,
) -> Banks:
    """Score the documents by the base models of `model`, which supplies the settings and stays unfitted.

    folder: keeps each model's scores, and gives them back wherever all that they depend on is the same.
    ids, test_ids: by default row numbers from 1, which run on through the test documents.
    imported: score files by the name of the base model that they become.
    """
    sources = {
        name: files if isinstance(files, ImportedScores) else ImportedScores(files)
        for name, files in (imported or {}).items()
    }
    outside = {name: ImportedMember(own.deferred, own.calibration) for name, own in sources.items()}
    model = with_imported(model, outside)
    label_format, everything, recipe = model.training_inputs(X, y, sample_weight, groups, ids)
    task, documents = label_format.task, everything[everything.weights > 0]
    members = usable_members(recipe, task, documents.has_text)
    count = kept_count(task, router_settings(recipe, task, members, documents.labels))
    if len(task.taxonomy) <= SMALL_TAXONOMY:
        count = int(ranked_nodes(task).sum())
    folds = inner_folds(recipe, task, documents)
    X_test, test_ids = _test_documents(model, everything, X_test, test_ids)

    train, test = {}, {}
    for name, source in sources.items():
        train[name], test[name] = source.read(task, _folds_by_id(documents, folds, test_ids), test_ids, count)
    bank_folder = None if folder is None else BankFolder(folder)
    own = MemberScores(recipe, task, documents, folds, X_test, test_ids, count, bank_folder)
    own.gather({name: member for name, member in members.items() if name not in sources})
    seconds, document_seconds = dict.fromkeys(members, 0.0), dict.fromkeys(members, 0.0)
    for (name, part), timed in own.found.items():
        (train if part == "train" else test)[name] = _best(task, timed.scores, count)
        seconds[name] += timed.seconds
        document_seconds[name] = own.found[name, "train"].document_seconds

    calibrations = {name: member.calibration for name, member in members.items()}
    in_order = {name: train[name] for name in members}
    return Banks(
        ScoreBank(task, documents.labels, documents.weights, folds, in_order, calibrations),
        {} if X_test is None else {name: test[name] for name in members},
        label_format,
        documents.ids.tolist(),
        test_ids,
        count,
        deepcopy(members),
        documents.has_text,
        seconds,
        document_seconds,
        tuple(own.fitted),
        {name: getattr(model, name) for name in SCORING_SETTINGS},
    )


def training_folds(
    model: RoutedStackingClassifier, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None
) -> np.ndarray:
    """Each document's fold in `score_models`, and in a `fit` that holds none out; -1 at a weight of 0."""
    model = copy(model).set_params(base_models=[("none", ImportedMember())], deferred=None)
    label_format, documents, recipe = model.training_inputs(X, y, sample_weight, groups, None)
    folds, used = np.full(len(documents.ids), -1), documents.weights > 0
    folds[used] = inner_folds(recipe, label_format.task, documents[used])
    return folds


def preset_members(model: RoutedStackingClassifier) -> dict[str, Member]:
    """The models of the preset that `model` names."""
    return members_of_preset(model.get_params(deep=False))


def with_imported(model: RoutedStackingClassifier, outside: Mapping[str, Member]) -> RoutedStackingClassifier:
    """A copy whose base models end with the imported ones."""
    own = preset_members(model).items() if model.base_models is None else model.base_models
    return copy(model).set_params(base_models=[*own, *outside.items()])


def kept_count(task: Task, settings: RouterSettings) -> int:
    """How many best nodes of each document a router with these settings reads."""
    return min(settings.wide, int(ranked_nodes(task).sum()))


def _best(task: Task, scores: NodeScores, count: int) -> NodeScores:
    """What `best_scores` would have kept at this count, from scores that may hold more."""
    if count >= ranked_nodes(task).sum():
        return scores
    best = scores.where(ranked_nodes(task)[scores.nodes] & (scores.values > 0)).top(count)
    return scores.where(scores.among(task.taxonomy.close(best.labels())))


def _test_documents(
    model: RoutedStackingClassifier, training: Documents, X_test: Any, test_ids: Any
) -> tuple[Any, list[str]]:
    if X_test is None:
        return None, []
    X_test, first = model.read_input(X_test, training.has_text), len(training.ids) + 1
    if not (count := X_test.shape[0]):
        raise InputError("X_test holds no documents")
    given = range(first, first + count) if test_ids is None else test_ids
    return X_test, document_ids(given, count, "test_ids").tolist()


def _folds_by_id(documents: Documents, folds: np.ndarray, test_ids: list[str]) -> dict[str, int]:
    ids = pd.Index([*documents.ids, *test_ids])
    if ids.has_duplicates:
        raise InputError(f"imported scores need distinct ids, but {ids[ids.duplicated()][0]!r} is repeated")
    return dict(zip(documents.ids.tolist(), folds.tolist(), strict=True))
