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
from hierarchy.arrays import Matrix, is_sparse, kernel
from hierarchy.storable import storable

# Sorting a column number costs as much as scanning this many.
SORT_COST = 50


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
        everyone = np.arange(len(weights), dtype=by_node.indices.dtype)
        models, constants, offset = [], [], 0
        for problem in architecture.problems(task):
            rows = everyone
            if problem.scope != ROOT:
                rows = by_node.indices[by_node.indptr[problem.scope] : by_node.indptr[problem.scope + 1]]
            # A label implies its ancestors, so every document of a target lies within the scope.
            sizes = by_node.indptr[problem.targets + 1] - by_node.indptr[problem.targets]
            n_documents = len(rows)
            constants.append(sizes == n_documents if n_documents else np.full(len(sizes), 1 / len(sizes)))
            open_targets = np.flatnonzero((sizes > 0) & (sizes < n_documents))
            if len(open_targets):
                learner = learners[min(problem.level, len(learners) - 1)]
                Y = _submatrix(positives, rows, problem.targets[open_targets])
                local, features = (X, None) if problem.scope == ROOT else _local_inputs(X, rows, learner)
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


def _local_inputs(X: Matrix, rows: np.ndarray, learner: Learner) -> tuple[Matrix, np.ndarray | None]:
    """Drop the empty columns, so that a small problem costs its own size and not the vocabulary's."""
    if is_sparse(X) and learner.ignores_empty_columns:
        features = _used_columns(X.indptr, X.indices, rows, X.shape[1])
        if len(features):
            return _submatrix(X, rows, features), features
    return X[rows], None


def _submatrix(X: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    # On the thousands of small problems of one fit, SciPy's indexing would cost more than the learning.
    parts = _take(X.indptr, X.indices, X.data, rows, columns.astype(np.int32), X.shape[1])
    return sparse.csr_array(parts, shape=(len(rows), len(columns)))


def _merge_linear(models: list[LocalModel], n_features: int) -> list[LocalModel]:
    """Hundreds of local linear models score far faster as one matrix product."""
    merged = [model for model in models if not isinstance(model.scorer, LinearScorer)]
    for on_presence in (False, True):
        parts, outputs = [], []
        for model in models:
            if isinstance(model.scorer, LinearScorer) and model.scorer.on_presence == on_presence:
                parts.append(
                    (
                        np.arange(n_features, dtype=np.int32) if model.features is None else model.features,
                        model.scorer,
                    )
                )
                outputs.append(model.outputs)
        if parts:
            merged.append(LocalModel(LinearScorer.join(parts, n_features), None, np.concatenate(outputs)))
    return merged


@kernel
def _used_columns(indptr: np.ndarray, indices: np.ndarray, rows: np.ndarray, n_columns: int) -> np.ndarray:
    used, columns, end = np.zeros(n_columns, np.bool_), np.empty(n_columns + 1, np.int32), 0
    for row in rows:
        for entry in range(indptr[row], indptr[row + 1]):
            columns[end] = indices[entry]
            end += not used[indices[entry]]
            used[indices[entry]] = True
    if end * SORT_COST < n_columns:
        return np.sort(columns[:end])
    end = 0
    for column in range(n_columns):
        columns[end] = column
        end += used[column]
    return columns[:end].copy()


@kernel
def _take(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    n_columns: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    numbers, most = np.zeros(n_columns, np.int32), 0
    for number, column in enumerate(columns):
        numbers[column] = number + 1
    for row in rows:
        most += indptr[row + 1] - indptr[row]
    values, kept = np.empty(most, data.dtype), np.empty(most, np.int32)
    pointers, end = np.zeros(len(rows) + 1, np.int32), 0
    for at, row in enumerate(rows):
        for entry in range(indptr[row], indptr[row + 1]):
            values[end], kept[end] = data[entry], numbers[indices[entry]] - 1
            end += kept[end] >= 0
        pointers[at + 1] = end
    return values[:end], kept[:end], pointers


@kernel
def _fill_columns(matrix: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(matrix)):
        for at in range(len(columns)):
            matrix[row, columns[at]] = values[row, at]
