"""A caller's own scikit-learn classifier, fitted on any number of targets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from hierarchy.arrays import LabelSets, entry_rows, sigmoid
from hierarchy.errors import SettingError
from hierarchy.storable import storable
from hierarchy.task import MULTI_LABEL_SHARE

MAX_DENSE_CELLS = 500_000_000


@storable("fitted_estimators")
@dataclass(frozen=True, eq=False)
class FittedEstimators:
    """Copies of one classifier whose classes are target columns, or -1 for none of them.

    One copy serves where documents have one target each; otherwise each target has its own.
    """

    estimators: list[Any]
    constants: np.ndarray

    @classmethod
    def learn(cls, estimator: Any, X: Any, Y: LabelSets, weights: np.ndarray, seed: int) -> FittedEstimators:
        counts, sizes = np.diff(Y.indptr), np.bincount(Y.indices, minlength=Y.shape[1])
        if np.mean(counts > 1) <= MULTI_LABEL_SHARE:
            rows = np.concatenate([entry_rows(Y.indptr), np.flatnonzero(counts == 0)])
            classes = np.concatenate([Y.indices, np.full(np.count_nonzero(counts == 0), -1)])
            order = np.argsort(rows, kind="stable")
            problems: Any = [(X[rows[order]], classes[order], weights[rows[order]])]
        else:
            by_target = Y.T.tocsr()
            problems = (
                (X, np.where(by_target[[at]].toarray()[0], at, -1), weights) for at in range(Y.shape[1])
            )
        fitted = [
            _fit(estimator, inputs, y, own, seed) for inputs, y, own in problems if len(np.unique(y)) > 1
        ]
        return cls(fitted, (sizes == Y.shape[0]).astype(np.float32))

    def scores(self, X: Any) -> np.ndarray:
        """Probabilities, or else squashed margins, or else votes, of shape (documents, targets)."""
        scores = np.tile(np.append(self.constants, np.float32(0)), (X.shape[0], 1))
        for estimator in self.estimators:
            scores[:, estimator.classes_] = _class_scores(estimator, _acceptable(estimator, X))
        return scores[:, :-1]


def check_classifier(name: str, estimator: Any) -> None:
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise SettingError(f"{name} must be a scikit-learn classifier, not {estimator!r}")


def reads_text(estimator: Any) -> bool:
    """Whether the estimator, or a step inside it, is a text vectoriser."""
    if not isinstance(estimator, BaseEstimator):
        return False
    parts = [
        part for part in [estimator, *estimator.get_params().values()] if isinstance(part, BaseEstimator)
    ]
    return any(
        get_tags(part).input_tags.string and not get_tags(part).input_tags.two_d_array for part in parts
    )


def _fit(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray, seed: int) -> Any:
    fitted = clone(estimator)
    unseeded = [
        key for key, value in fitted.get_params().items() if key.endswith("random_state") and value is None
    ]
    fitted.set_params(**dict.fromkeys(unseeded, seed))
    # Equal weights that were divided by their mean may miss 1 by a rounding error.
    if np.allclose(weights, 1):
        return fitted.fit(_acceptable(fitted, X), y)
    prefix, last = "", fitted
    while isinstance(last, Pipeline):
        prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
    if not has_fit_parameter(last, "sample_weight"):
        raise SettingError(f"{type(last).__name__} takes no sample weights: leave them out, or replace it")
    # Under metadata routing a pipeline refuses arguments that are addressed to a step.
    with config_context(enable_metadata_routing=False):
        return fitted.fit(_acceptable(fitted, X), y, **{f"{prefix}sample_weight": weights})


def _acceptable(estimator: Any, X: Any) -> Any:
    first = estimator
    while isinstance(first, Pipeline):
        first = first.steps[0][1]
    if not sparse.issparse(X) or not isinstance(first, BaseEstimator) or get_tags(first).input_tags.sparse:
        return X
    if X.shape[0] * X.shape[1] > MAX_DENSE_CELLS:
        raise SettingError(
            f"{type(first).__name__} needs dense input, and {X.shape[0]:,} x {X.shape[1]:,} is too large "
            "for that: put a step such as TruncatedSVD before it"
        )
    return X.toarray()


def _class_scores(estimator: Any, X: Any) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X)
    if hasattr(estimator, "decision_function"):
        margins = estimator.decision_function(X)
        return sigmoid(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins)
    return estimator.predict(X)[:, None] == estimator.classes_
