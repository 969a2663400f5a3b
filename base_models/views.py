"""The inputs that members read, computed once from the caller's texts or matrix."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from base_models.member import ENCODER_VIEWS
from base_models.neural.encoder import FrozenEncoder
from base_models.neural.joint import JointFeatures
from base_models.text.features import TextFeatures
from hierarchy.arrays import Matrix, as_dense, as_matrix, is_sparse, unit_rows
from hierarchy.storable import storable

Views: TypeAlias = dict[str, Any]


@storable("text_viewer")
@dataclass(frozen=True, eq=False)
class TextViewer:
    features: TextFeatures
    encoder: FrozenEncoder | None
    joint: JointFeatures | None = None

    @classmethod
    def learn(
        cls,
        texts: np.ndarray,
        language: str | None,
        encoder: FrozenEncoder | None,
        n_documents: int | None = None,
        needed: Collection[str] = (),
    ) -> tuple[TextViewer, Views]:
        """The joint view is large, and so is made only where it is `needed`."""
        features, terms = TextFeatures.learn(texts.tolist(), language, n_documents)
        views = _text_views(texts, terms)
        if encoder is None:
            return cls(features, None), views
        views["embedding"] = encoder.transform(texts.tolist())
        viewer = cls(
            features, encoder, JointFeatures.learn(views["embedding"]) if "joint" in needed else None
        )
        return viewer, viewer.extend(views, needed)

    def views(self, texts: np.ndarray) -> Views:
        """The cheap views; `extend` adds those that need the encoder."""
        return _text_views(texts, self.features.transform(texts.tolist()))

    def extend(self, views: Views, needed: Collection[str]) -> Views:
        missing = set(ENCODER_VIEWS).intersection(needed).difference(views)
        if missing and self.encoder is not None and "embedding" not in views:
            views = views | {"embedding": self.encoder.transform(views["text"].tolist())}
        if "joint" in missing and self.joint is not None:
            views = views | {"joint": self.joint.transform(views["grams"], views["embedding"])}
        return views

    def is_blank(self, views: Views) -> np.ndarray:
        """The documents without a known word."""
        return np.diff(views["words"].indptr) == 0


@storable("matrix_viewer")
@dataclass(frozen=True, eq=False)
class MatrixViewer:
    """Scales a caller's matrix as our learners expect: to rows of about unit length.

    A matrix of mostly zeros is taken for terms, and each row is scaled. Any other is taken
    for measurements: each column is standardised, and the rows keep their differences in length.
    """

    centre: np.ndarray | None
    spread: np.ndarray | None

    @classmethod
    def learn(cls, X: Matrix) -> tuple[MatrixViewer, Views]:
        viewer = cls(None, None)
        if not _holds_terms(X):
            dense = as_dense(X)
            spread = dense.std(axis=0, dtype=np.float64) * np.sqrt(X.shape[1])
            viewer = cls(dense.mean(axis=0, dtype=np.float64), np.where(spread > 1e-12, spread, 1))
        return viewer, viewer.views(X)

    def views(self, X: Matrix) -> Views:
        if self.centre is None:
            scaled = unit_rows(as_matrix(sparse.csr_array(X)))
        else:
            scaled = as_matrix((as_dense(X) - self.centre) / self.spread)
        return {"words": scaled, "grams": scaled, "input": X}

    def extend(self, views: Views, needed: Collection[str]) -> Views:
        return views

    def is_blank(self, views: Views) -> np.ndarray:
        words = views["words"]
        return np.diff(words.indptr) == 0 if self.centre is None else np.zeros(len(words), bool)


def _text_views(texts: np.ndarray, terms: Views) -> Views:
    return terms | {"text": texts, "input": terms["words"]}


def _holds_terms(X: Matrix) -> bool:
    """Told by the values, so that a matrix means the same whether it is stored dense or sparse."""
    n_values = X.count_nonzero() if is_sparse(X) else np.count_nonzero(X)
    return bool(n_values < 0.25 * X.shape[0] * X.shape[1])
