"""The public estimator."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from base_models.neural.checkpoint import DEFAULT_MAX_TOKENS
from base_models.views import TextViewer
from ensemble.audit import suspects
from ensemble.details import DetailOptions, detail_columns, empty_details
from ensemble.error_bound import ErrorBound
from ensemble.explanations import Precedents, explanations
from ensemble.held_out import default_share, fresh_sample, hold_out
from ensemble.inputs import as_texts, document_ids, document_mask
from ensemble.model_file import read_model, write_model
from ensemble.outcome import Outcome
from ensemble.recipe import Recipe, resolve_recipe
from ensemble.review import ReviewRecord
from ensemble.routing import Routing, RoutingReport
from ensemble.training import Documents, train
from hierarchy import InputError, ModelFileError, NodeScores, SettingError, Taxonomy
from hierarchy.classifier import TaxonomyClassifierMixin
from hierarchy.folds import document_groups
from hierarchy.labels import LabelFormat
from hierarchy.weights import sample_weights

FITTED = ("format_", "stack_", "review_", "precedents_", "fingerprint_")
FITTED_ON_A_MATRIX = ("n_features_in_", "feature_names_in_")


class RoutedStackingClassifier(TaxonomyClassifierMixin, BaseEstimator):
    """Files texts, or rows of a feature matrix, into a taxonomy.

    taxonomy: without one, the labels are flat.
    preset: "lexical", "fast", "neural" or "full".
    language: a two-letter code for stemming, stop words and the default encoder, or None for none.
    routing: "validated", "published", "off", or a `Routing`.
    base_models: (name, model) pairs in place of the preset's: members, learners, or any scikit-learn
        classifier or pipeline.
    deferred: the names of the base models that run only on routed documents, in place of their own marks.
    max_routed_share: the most that the cut may route, as a share of the training documents.
    stacker, specialist: a `Stacker`, or a scikit-learn classifier for classical stacking. The specialist
        defaults to the same as the stacker.
    detector: a scikit-learn classifier in place of the forest.
    meta_features: callables from `detector.Votes` to numbers, for the detector and the specialist.
    encoder, max_tokens: the Hugging Face encoder's name or folder, and where it cuts texts.
    multi_label, inner_nodes: whether an answer may have several labels, and may stop above the leaves;
        read off the training labels unless set.
    favour: what answers are chosen for: "micro" or "macro" F1, "exact" match, or a "balance" of the F1s.
    max_labels: the most labels in an answer.
    max_error: the rate at which answers without the review flag may be wrong. `held_out` is the share of
        documents set aside to prove it: by default a fifth, or 120 / max_error documents if that is fewer.
    right_f1: the hierarchical F1 at which an answer counts as right; 1 asks for equal labels.
    keep_texts: store the training texts, so that explanations can quote them.
    shortlist: the standard stacker's number of candidates; the specialist gets half as many again.
    cv: the number of folds, or each document's fold; by default 5, or 3 for "fast" and "full".
    n_jobs: threads, by default all cores. Answers do not depend on it.
    """

    def __init__(
        self,
        taxonomy: Taxonomy | None = None,
        preset: str = "lexical",
        *,
        language: str | None = "en",
        routing: str | Routing = "validated",
        base_models: Sequence[tuple[str, Any]] | None = None,
        deferred: Sequence[str] | None = None,
        max_routed_share: float = 1.0,
        stacker: Any = None,
        specialist: Any = None,
        detector: Any = None,
        meta_features: Sequence[Any] | None = None,
        encoder: str | None = None,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        multi_label: bool | None = None,
        inner_nodes: bool | None = None,
        favour: str = "balance",
        max_labels: int | None = None,
        max_error: float | None = None,
        held_out: float | None = None,
        right_f1: float = 1.0,
        keep_texts: bool = False,
        shortlist: int | None = None,
        cv: Any = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.taxonomy = taxonomy
        self.preset = preset
        self.language = language
        self.routing = routing
        self.base_models = base_models
        self.deferred = deferred
        self.max_routed_share = max_routed_share
        self.stacker = stacker
        self.specialist = specialist
        self.detector = detector
        self.meta_features = meta_features
        self.encoder = encoder
        self.max_tokens = max_tokens
        self.multi_label = multi_label
        self.inner_nodes = inner_nodes
        self.favour = favour
        self.max_labels = max_labels
        self.max_error = max_error
        self.held_out = held_out
        self.right_f1 = right_f1
        self.keep_texts = keep_texts
        self.shortlist = shortlist
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        ids: Any = None,
        hand_picked: Any = None,
        calibration: tuple[Any, Any] | None = None,
    ) -> Self:
        """Learn from one label, or a list of labels, for each document, or from an indicator matrix.

        groups: documents of one group stay in one fold, as duplicates do anyway.
        ids: name the precedents in explanations; row numbers from 1 by default.
        hand_picked: a mask of documents that are no random sample, and so are never held out.
        calibration: (X, y) of a fresh random sample, to prove an error rate without holding any out.
        """
        with self._all_or_nothing():
            self.format_, documents, recipe = self.training_inputs(X, y, sample_weight, groups, ids)
            task, sample = self.format_.task, None
            picked = document_mask("hand_picked", hand_picked, len(documents.ids))
            if calibration is not None:
                if not (isinstance(calibration, tuple | list) and len(calibration) == 2):
                    raise InputError("calibration must be a pair (X, y) of documents and their labels")
                fresh = self.read_input(calibration[0], documents.has_text)
                sample = fresh_sample(self.format_, documents, fresh, calibration[1])
            elif self.max_error is not None:
                share = self.held_out or default_share(len(documents.ids), self.max_error)
                documents, sample = hold_out(documents, picked, share, recipe.seed)
            documents = documents[documents.weights > 0]
            self.stack_, outcome = train(recipe, task, documents)
            self.review_ = ReviewRecord.learn(task, outcome, documents.labels, self.right_f1)
            if sample is not None:
                self.review_ = self.review_.tested(self.stack_, sample, self.n_jobs)
            texts = documents.X.tolist() if self.keep_texts and documents.has_text else None
            self.precedents_ = Precedents(documents.ids.tolist(), documents.labels, texts)
            self.fingerprint_ = documents.fingerprint(task)
        return self

    def audit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, ids: Any = None
    ) -> pd.DataFrame:
        """The documents whose labels the out-of-fold ensemble contradicts, most confidently first.

        The index is the position in `X`. This cross-validates afresh, and leaves the estimator as it was.
        """
        label_format, documents, recipe = clone(self).training_inputs(X, y, sample_weight, groups, ids)
        rows = np.flatnonzero(documents.weights > 0)
        documents = documents[rows]
        _, outcome = train(recipe, label_format.task, documents)
        return suspects(label_format.task, outcome.verdict, documents.labels, rows, documents.ids.tolist())

    def predict(self, X: Any) -> Any:
        """Most specific labels, in the form that `fit` was given."""
        answers = self._outcome(X).verdict.answers
        return self.format_.answers(answers)

    def node_probabilities(self, X: Any) -> NodeScores:
        """Sparse, with columns that follow `taxonomy_.nodes`. No child exceeds a parent."""
        return self._outcome(X).verdict.probabilities

    def predict_details(
        self,
        X: Any,
        ids: Any = None,
        *,
        n_candidates: int = 5,
        max_error: float | None = None,
        back_off: float | None = None,
        coverage: float | None = None,
        spot_check: float = 0.0,
        explain: bool = False,
    ) -> pd.DataFrame:
        """One row for each document, with the fields of a predictions file. Labels are node ids.

        max_error: another rate than the one trained for.
        back_off: cut an answer back to its deepest nodes of at least this probability, and flag it.
        coverage: add `candidate_set`, which holds the true labels at this rate.
        spot_check: also flag this share of the sure answers, drawn by id.
        explain: add `explanation`.
        """
        rate = self.max_error if max_error is None else max_error
        options = DetailOptions(n_candidates, rate, back_off, coverage, spot_check)
        X = self.checked_input(X)
        if not X.shape[0]:
            return empty_details(options, explain)
        outcome, blank = self.stack_.predict(X, self.n_jobs)
        ids = document_ids(ids, X.shape[0]).tolist()
        columns = detail_columns(self.format_.task, self.review_, outcome, blank, ids, options)
        if explain:
            columns["explanation"] = explanations(self.stack_, self.precedents_, X, outcome, self.n_jobs)
        return pd.DataFrame(columns)

    @property
    def routing_(self) -> RoutingReport:
        """What is routed and what it gains, or why nothing is."""
        check_is_fitted(self)
        return self.stack_.router.report

    @property
    def roles_(self) -> dict[str, str]:
        """By base model: "standard" runs on every document, "deferred" on routed ones, "idle" on none."""
        check_is_fitted(self)
        return self.stack_.router.roles

    def error_bound(self, max_error: float | None = None) -> ErrorBound:
        """The cut that proves this error rate, by default the one trained for, or why none does."""
        check_is_fitted(self)
        if (rate := self.max_error if max_error is None else max_error) is None:
            raise SettingError("this model has no error rate of its own: give max_error")
        return self.review_.bound(rate)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, atomically. It holds no pickle."""
        check_is_fitted(self)
        fitted = {name: getattr(self, name) for name in FITTED + FITTED_ON_A_MATRIX if hasattr(self, name)}
        write_model(path, self.get_params(deep=False), self.taxonomy_, self.fingerprint_, fitted)

    @classmethod
    def load(cls, path: str | PathLike[str], trusted: Sequence[str] = ()) -> Self:
        """Read a saved model. `trusted` names the types that it may hold beyond those that skops trusts."""
        parameters, fitted = read_model(path, trusted)
        if unknown := sorted(parameters.keys() - cls().get_params(deep=False)):
            raise ModelFileError(f"{path} has the parameter {unknown[0]!r}, which this release does not know")
        if missing := [name for name in FITTED if name not in fitted]:
            raise ModelFileError(f"{path} is damaged: it has no {missing[0]}")
        model = cls(**parameters)
        model.__dict__.update({name: fitted[name] for name in FITTED + FITTED_ON_A_MATRIX if name in fitted})
        return model

    def checked_input(self, X: Any) -> Any:
        """`X` as the fitted stack reads it: an array of texts, or a matrix."""
        check_is_fitted(self)
        return self.read_input(X, isinstance(self.stack_.viewer, TextViewer))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "stack_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def read_input(self, X: Any, has_text: bool | None) -> Any:
        """Check `X` against the kind that the model was fitted on; None fixes that kind."""
        texts = as_texts(X, expected=bool(has_text))
        if texts is None:
            matrix = validate_data(
                self, X, accept_sparse="csr", dtype=(np.float64, np.float32), reset=has_text is None
            )
            return sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
        if has_text is False:
            raise InputError("this model was trained on a feature matrix, and cannot read texts")
        if has_text is None:
            for name in FITTED_ON_A_MATRIX:
                self.__dict__.pop(name, None)
        return texts

    def training_inputs(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, ids: Any
    ) -> tuple[LabelFormat, Documents, Recipe]:
        """All that training needs, checked. Score banks and studies start from here too."""
        X = self.read_input(X, None)
        if not (count := X.shape[0]):
            raise InputError("there are no documents to learn from")
        weights = sample_weights(sample_weight, count)
        # Penalties and the nodes' names are weighed against a mean document.
        weights /= weights[weights > 0].mean(dtype=np.float64)
        label_format, labels = LabelFormat.learn(
            y, weights, self.taxonomy, self.multi_label, self.inner_nodes
        )
        given_folds = None if np.ndim(self.cv) == 0 else document_ids(self.cv, count, "cv")
        documents = Documents(
            X, labels, weights, document_groups(X, groups), document_ids(ids, count), given_folds
        )
        return label_format, documents, resolve_recipe(self.get_params(deep=False), documents.has_text)

    def _outcome(self, X: Any) -> Outcome:
        X = self.checked_input(X)
        if not X.shape[0]:
            raise InputError("there are no documents to predict")
        return self.stack_.predict(X, self.n_jobs)[0]
