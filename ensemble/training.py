"""Fitting the whole pipeline on checked inputs."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from base_models import Member
from base_models.views import MatrixViewer, TextViewer, Views
from ensemble.classical_stacker import ClassicalStacker, check_columns
from ensemble.out_of_fold import cross_validate
from ensemble.outcome import Outcome
from ensemble.presets import PresetName, suits
from ensemble.recipe import Recipe
from ensemble.router import MIN_DOCUMENTS_TO_ROUTE, Router, RouterSettings
from ensemble.stack import FittedMember, Stack
from ensemble.stage import StageSettings
from ensemble.training_set import TrainingSet, node_texts
from ensemble.workers import thread_limit
from hierarchy import InputError, LabelSets, SettingError, Task
from hierarchy.folds import assign_folds


@dataclass(frozen=True, eq=False)
class Documents:
    """`X` holds texts in an object array, or features. `groups` must not be split between folds."""

    X: Any
    labels: LabelSets
    weights: np.ndarray
    groups: np.ndarray
    ids: np.ndarray
    folds: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> Documents:
        return replace(self, **{name: part[rows] for name, part in vars(self).items() if part is not None})

    @property
    def has_text(self) -> bool:
        return bool(self.X.ndim == 1)

    def fingerprint(self, task: Task) -> str:
        """A digest of the inputs, labels and weights, in order."""
        digest = hashlib.sha256(
            json.dumps(task.taxonomy.decode(self.labels)).encode() + self.weights.tobytes()
        )
        if self.has_text:
            digest.update(json.dumps(self.X.tolist()).encode())
        else:
            matrix = sparse.csr_array(self.X, dtype=np.float64)
            for part in (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data):
                digest.update(part.tobytes())
        return digest.hexdigest()


def train(recipe: Recipe, task: Task, documents: Documents) -> tuple[Stack, Outcome]:
    """The fitted stack, and its out-of-fold outcome on the documents."""
    members = usable_members(recipe, task, documents.has_text)
    settings = router_settings(recipe, task, members, documents.labels)
    viewer, training = training_set(recipe, task, documents, inner_folds(recipe, task, documents))
    count = settings.wide
    bank, scorers = cross_validate(members, training, count, recipe.n_jobs)
    # The term matrices are the largest thing that the stages above have no use for.
    del training
    with thread_limit(1):
        router, outcome = Router.learn(settings, bank)
    fitted = {name: FittedMember(own.view, scorers[name], own.is_neural) for name, own in members.items()}
    return Stack(viewer, fitted, count, router), outcome


def training_set(
    recipe: Recipe, task: Task, documents: Documents, folds: np.ndarray
) -> tuple[TextViewer | MatrixViewer, TrainingSet]:
    """The features, learned from the documents and the nodes' texts, and the rows that they give."""
    names, name_nodes = node_texts(task) if documents.has_text else ([], np.empty(0, np.int32))
    with thread_limit(recipe.n_jobs):
        viewer, views = _viewer(recipe, documents, names)
    return viewer, TrainingSet(
        task, views, documents.labels, documents.weights, folds, name_nodes, recipe.seed
    )


def usable_members(recipe: Recipe, task: Task, has_text: bool) -> dict[str, Member]:
    usable, has_names = {}, bool(node_texts(task)[0])
    for name, member in recipe.members.items():
        if isinstance(name, PresetName) and not suits(name, task.taxonomy):
            continue
        if member.needs_text and not has_text:
            lack = "reads raw text, but X is a feature matrix"
        elif member.learns_from == "names" and not has_names:
            lack = "reads the nodes' names, but the taxonomy has none"
        else:
            usable[str(name)] = member
            continue
        if not isinstance(name, PresetName):
            raise SettingError(f"the base model {name!r} {lack}")
    return usable


def router_settings(
    recipe: Recipe, task: Task, members: dict[str, Member], labels: LabelSets
) -> RouterSettings:
    routing = recipe.routing
    can_validate = routing.cut != "validated" or labels.shape[0] >= MIN_DOCUMENTS_TO_ROUTE
    defers = routing.defer and routing.cut is not None and can_validate
    voters = tuple(name for name, member in members.items() if not (defers and member.deferred))
    if not voters:
        raise SettingError("every base model is deferred, and the detector needs at least one that is not")
    width = recipe.shortlist or _default_width(task, labels)
    if any(isinstance(stacker, ClassicalStacker) for stacker in (recipe.stacker, recipe.specialist)):
        check_columns(len(task.taxonomy), len(members))
        width = len(task.taxonomy)
    wide = width * 3 // 2
    standard = StageSettings(
        recipe.stacker,
        voters,
        width,
        recipe.favour,
        recipe.max_labels,
        recipe.right_f1,
        recipe.seed,
        recipe.n_jobs,
    )
    # With no specialist to come, the one stacker reads all that there is.
    standard = replace(standard, width=wide) if routing.cut is None else standard
    return RouterSettings(
        routing, standard, recipe.specialist, wide, recipe.detector, recipe.max_routed_share
    )


def _default_width(task: Task, labels: LabelSets) -> int:
    """For label sets, at least five times the nodes of a mean document, in steps of 32."""
    if not task.multi_label:
        return 16
    return 32 * max(2, int(np.ceil(5 * task.taxonomy.close(labels).nnz / labels.shape[0] / 32)))


def inner_folds(recipe: Recipe, task: Task, documents: Documents) -> np.ndarray:
    folds = documents.folds
    if folds is None:
        count = max(2, min(recipe.n_folds, len(np.unique(documents.groups))))
        closed = task.taxonomy.close(documents.labels)
        folds = assign_folds(closed, count, groups=documents.groups, seed=recipe.seed)
    folds = np.unique(folds, return_inverse=True)[1]
    if not folds.any():
        raise InputError(
            "the documents are all the same, or all in one group or fold: cross-validation needs two"
        )
    return folds


def _viewer(
    recipe: Recipe, documents: Documents, names: list[str]
) -> tuple[TextViewer | MatrixViewer, Views]:
    if not documents.has_text:
        return MatrixViewer.learn(documents.X)
    texts, needed = np.array([*documents.X, *names], object), {own.view for own in recipe.members.values()}
    viewer, views = TextViewer.learn(texts, recipe.language, recipe.encoder, len(documents.X), needed)
    if not views["grams"][: len(documents.X)].nnz:
        raise InputError("the training texts hold no words")
    return viewer, views
