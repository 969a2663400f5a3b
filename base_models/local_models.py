"""Training a learner on each of an architecture's problems, and scoring them all as one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from base_models.architectures import ROOT, Architecture, Layout
from base_models.learners.learner import Learner, Scorer
from base_models.learners.linear_scorer import LinearScorer
from base_models.member import Examples
from base_models.selection import TermSelector
from hierarchy import Task
from hierarchy.arrays import Matrix, kernel
from hierarchy.storable import storable


@storable("local_model")
@dataclass(frozen=True, eq=False)
class LocalModel:
    """A scorer that reads the columns `features` (None for all) and fills the columns `outputs`."""

    scorer: Scorer
    features: np.ndarray | None
    outputs: np.ndarray

    def inputs(self, X: Matrix) -> Matrix:
        return X if self.features is None else X[:, self.features]


@storable("hierarchical_scorer")
@dataclass(frozen=True, eq=False)
class HierarchicalScorer:
    """Scores every node. `constants` holds the local score of targets that left nothing to learn."""

    task: Task
    architecture: Architecture
    models: list[LocalModel]
    constants: np.ndarray

    @classmethod
    def learn(
        cls,
        architecture: Architecture,
        learners: Sequence[Learner],
        examples: Examples,
        selector: TermSelector | None = None,
        select_locally: bool = False,
    ) -> HierarchicalScorer:
        """`learners` has one for each level; the last also serves the levels below."""
        task, X, weights = examples.task, examples.X, examples.weights
        positives = architecture.training_labels(task, examples.labels)
        by_node = positives.tocsc()
        n_features = X.shape[-1]
        selected = selector.select(X, positives) if selector and not select_locally else None
        X = X if selected is None else X[:, selected]
        models, constants, offset = [], [], 0
        for problem in architecture.problems(task):
            rows = (
                slice(None)
                if problem.scope == ROOT
                else by_node.indices[slice(*by_node.indptr[problem.scope :][:2])]
            )
            # A label implies its ancestors, so every document of a target lies within the scope.
            sizes = by_node.indptr[problem.targets + 1] - by_node.indptr[problem.targets]
            n_documents = len(weights[rows])
            constants.append(sizes == n_documents if n_documents else np.full(len(sizes), 1 / len(sizes)))
            open_targets = np.flatnonzero((sizes > 0) & (sizes < n_documents))
            if len(open_targets):
                learner = learners[min(problem.level, len(learners) - 1)]
                Y = positives[rows][:, problem.targets[open_targets]]
                local, features = (X, None) if problem.scope == ROOT else _used_columns(X[rows], learner)
                if selector and select_locally:
                    best = selector.select(local, Y)
                    local, features = local[:, best], _within(features, best)
                scorer = learner.learn(local, Y, weights[rows])
                models.append(LocalModel(scorer, _within(selected, features), offset + open_targets))
            offset += len(sizes)
        return cls(
            task,
            architecture,
            _merge_linear(models, n_features),
            np.concatenate(constants).astype(np.float32),
        )

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.architecture.problems(self.task))

    def scores(self, X: Matrix) -> np.ndarray:
        """Of shape (documents, nodes); no child exceeds a parent."""
        local = np.tile(self.constants, (X.shape[0], 1))
        for model in self.models:
            _fill_columns(local, model.outputs, np.asarray(model.scorer.scores(model.inputs(X)), np.float32))
        return self.architecture.join(self.task, self.layout, local)


def _within(outer: np.ndarray | None, inner: np.ndarray | None) -> np.ndarray | None:
    """The columns `inner` of the columns `outer`, where None stands for all."""
    return outer if inner is None else inner if outer is None else outer[inner]


def _used_columns(X: Matrix, learner: Learner) -> tuple[Matrix, np.ndarray | None]:
    """Drop the empty columns, so that a small problem costs its own size and not the vocabulary's."""
    if not sparse.issparse(X) or X.nnz == 0 or not learner.ignores_empty_columns:
        return X, None
    features, indices = _renumber(X.indices, X.shape[1])
    return sparse.csr_array((X.data, indices, X.indptr), shape=(X.shape[0], len(features))), features


def _merge_linear(models: list[LocalModel], n_features: int) -> list[LocalModel]:
    """Hundreds of local linear models score far faster as one matrix product."""
    merged = [model for model in models if not isinstance(model.scorer, LinearScorer)]
    for on_presence in (False, True):
        parts, outputs = [], []
        for model in models:
            if isinstance(model.scorer, LinearScorer) and model.scorer.on_presence == on_presence:
                parts.append(
                    (np.arange(n_features) if model.features is None else model.features, model.scorer)
                )
                outputs.append(model.outputs)
        if parts:
            merged.append(LocalModel(LinearScorer.join(parts, n_features), None, np.concatenate(outputs)))
    return merged


@kernel
def _renumber(indices: np.ndarray, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    used = np.zeros(n_columns, np.bool_)
    used[indices] = True
    columns = np.flatnonzero(used).astype(np.int32)
    numbers = np.empty(n_columns, np.int32)
    numbers[columns] = np.arange(len(columns))
    return columns, numbers[indices]


@kernel
def _fill_columns(matrix: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(matrix)):
        for at in range(len(columns)):
            matrix[row, columns[at]] = values[row, at]
