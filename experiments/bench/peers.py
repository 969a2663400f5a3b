"""Other libraries, unpatched and set up as their users would. The optional ones load in `prepare`."""

import pickle
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer, Normalizer
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from experiments.bench.system import Classifier, Problem, System


class Peer(Classifier):
    """On TF-IDF of words or, with `grams`, of word 1-2-grams and character 2-5-grams."""

    model: Any

    def __init__(self, problem: Problem, folder: Path, grams: bool = False) -> None:
        super().__init__(problem, folder)
        self.features = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2 if grams else 1))
        if grams:
            characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5))
            self.features = make_pipeline(make_union(self.features, characters), Normalizer(copy=False))
        self.binarizer = MultiLabelBinarizer(sparse_output=True)

    def fit(self) -> None:
        self.learn(self.features.fit_transform(self.problem.texts))

    def predict(self, texts: list[str]) -> Any:
        return self.answer(self.features.transform(texts))

    def save(self) -> None:
        self._dump(self.model)

    @abstractmethod
    def learn(self, X: sparse.csr_matrix) -> None: ...

    @abstractmethod
    def answer(self, X: sparse.csr_matrix) -> Any: ...

    def _dump(self, *models: Any) -> None:
        with (self.folder / "peer.pickle").open("wb") as file:
            pickle.dump((self.features, self.binarizer, *models), file, pickle.HIGHEST_PROTOCOL)

    def _first_labels(self) -> list[str]:
        return [own[0] for own in self.problem.labels]

    def _indicators(self) -> sparse.csr_matrix:
        """Label sets are learned with their ancestors, which scores better; single labels without."""
        problem = self.problem
        return self.binarizer.fit_transform(problem.closed if problem.multi_label else problem.labels)

    def _decode(self, margins: np.ndarray) -> list[np.ndarray]:
        """The best label and, of label sets, all those above zero."""
        chosen = (margins > 0) & self.problem.multi_label
        chosen[np.arange(len(margins)), margins.argmax(axis=1)] = True
        return [self.binarizer.classes_[row] for row in chosen]

    def _require_single_labels(self) -> None:
        if self.problem.multi_label:
            raise ValueError("it takes one label for each document")


class SklearnStack(Peer):
    def prepare(self) -> None:
        self._require_single_labels()
        learners = [
            ("svm", CalibratedClassifierCV(LinearSVC(random_state=0))),
            ("logistic", _logistic()),
            ("knn", KNeighborsClassifier(30, weights="distance", metric="cosine")),
        ]
        self.model = StackingClassifier(learners, LogisticRegression(max_iter=1000), cv=5, n_jobs=-1)
        _start_workers()

    def learn(self, X: sparse.csr_matrix) -> None:
        self.model.fit(X, self._first_labels())

    def answer(self, X: sparse.csr_matrix) -> Any:
        # Threads speed up a batch, and would only slow down one document.
        self.model.named_estimators_["knn"].set_params(n_jobs=-1 if X.shape[0] > 1 else 1)
        return self.model.predict(X)[:, None]


class SklearnSVM(Peer):
    def prepare(self) -> None:
        self.model = LinearSVC(random_state=0)
        if self.problem.multi_label:
            self.model = OneVsRestClassifier(self.model, n_jobs=-1)
            _start_workers()

    def learn(self, X: sparse.csr_matrix) -> None:
        self.model.fit(X, self._indicators() if self.problem.multi_label else self._first_labels())

    def answer(self, X: sparse.csr_matrix) -> Any:
        if self.problem.multi_label:
            return self._decode(self.model.decision_function(X))
        return self.model.predict(X)[:, None]


class HiClass(Peer):
    def prepare(self) -> None:
        from hiclass import LocalClassifierPerParentNode

        self._require_single_labels()
        self.model = LocalClassifierPerParentNode(_logistic(), verbose=30, n_jobs=cpu_count())

    def learn(self, X: sparse.csr_matrix) -> None:
        paths = [self._path(label) for label in self._first_labels()]
        depth = max(map(len, paths))
        # With joblib's processes it copies all its data for each parent, which is many times slower.
        with parallel_config("threading"), threadpool_limits(1):
            self.model.fit(X, np.array([path + [""] * (depth - len(path)) for path in paths]))

    def answer(self, X: sparse.csr_matrix) -> Any:
        return [list(filter(None, path)) for path in self.model.predict(X).reshape(X.shape[0], -1)]

    def _path(self, node: str) -> list[str]:
        parents = self.problem.parents[node]
        return [*self._path(parents[0]), node] if parents else [node]


class NapkinXC(Peer):
    def prepare(self) -> None:
        from napkinxc.models import PLT

        self.model = PLT(str(self.folder / "tree"), threads=cpu_count(), seed=0)

    def learn(self, X: sparse.csr_matrix) -> None:
        self.model.fit(X, self._indicators().tolil().rows.tolist())
        # It trains to disk, and would otherwise read the model during its first prediction.
        self.model.load()

    def answer(self, X: sparse.csr_matrix) -> Any:
        self.model.set_params(threads=min(cpu_count(), X.shape[0]))
        chosen = self.model.predict(X, threshold=0.5) if self.problem.multi_label else [[]] * X.shape[0]
        if empty := [row for row, own in enumerate(chosen) if not own]:
            for row, best in zip(empty, self.model.predict(X[empty], top_k=1), strict=True):
                chosen[row] = best
        return [self.binarizer.classes_[own] for own in chosen]

    def save(self) -> None:
        self._dump()


class LibMultiLabel(Peer):
    def __init__(self, problem: Problem, folder: Path, method: str) -> None:
        super().__init__(problem, folder)
        self.method = method

    def prepare(self) -> None:
        from libmultilabel import linear

        self.train = getattr(linear, self.method)

    def learn(self, X: sparse.csr_matrix) -> None:
        self.model = self.train(self._indicators(), X, options="-B 1", verbose=False)

    def answer(self, X: sparse.csr_matrix) -> Any:
        return self._decode(self.model.predict_values(X))


class SentenceTransformers(System):
    def prepare(self) -> None:
        from sentence_transformers import SentenceTransformer

        self.model = SentenceTransformer(self.problem.encoder)
        self.model.max_seq_length = self.problem.max_tokens
        self.predict(self.problem.texts[:32])

    def predict(self, texts: list[str]) -> Any:
        return self.model.encode(texts)


def _start_workers() -> None:
    """Have joblib's processes import scikit-learn now, outside the timing."""
    Parallel(n_jobs=-1)(delayed(_logistic)() for _ in range(2 * cpu_count()))


def _logistic() -> LogisticRegression:
    # The default, C=1, underfits rows of unit length.
    return LogisticRegression(C=10, max_iter=1000)
