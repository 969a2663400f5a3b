"""Our stack and our encoder as benchmarked systems."""

from pathlib import Path
from typing import Any

from sklearn.base import clone

from base_models import BaseModel, LinearSVMClassifier, LogisticClassifier, NeighboursClassifier
from base_models.neural.encoder import FrozenEncoder
from ensemble import RoutedStackingClassifier
from experiments.bench.system import Classifier, Problem, System
from hierarchy import Taxonomy

N_WARM_UP = 300


class OurStack(Classifier):
    """`settings` are those of `RoutedStackingClassifier`."""

    def __init__(self, problem: Problem, folder: Path, **settings: Any) -> None:
        super().__init__(problem, folder)
        edges = [(parent, node) for node, parents in problem.parents.items() for parent in parents or [""]]
        taxonomy = Taxonomy.from_edges(edges, problem.names, problem.descriptions)
        self.model = RoutedStackingClassifier(taxonomy, language=problem.language, **settings)

    def prepare(self) -> None:
        warm_up(self.model, self.problem.texts, self.problem.labels)

    def fit(self) -> None:
        self.model.fit(self.problem.texts, self.problem.labels)

    def predict(self, texts: list[str]) -> Any:
        return self.model.predict(texts)

    def save(self) -> None:
        self.model.save(self.folder / "model.hardstack")


class OurEncoder(System):
    def prepare(self) -> None:
        self.encoder = FrozenEncoder.load(self.problem.encoder, self.problem.max_tokens)
        self.predict(self.problem.texts[:32])

    def predict(self, texts: list[str]) -> Any:
        return self.encoder.transform(texts)


def three_learners(problem: Problem, folder: Path) -> OurStack:
    """The learners of the scikit-learn stack, in ours."""
    learners = {"svm": LinearSVMClassifier(), "logistic": LogisticClassifier(), "knn": NeighboursClassifier()}
    members = [(name, BaseModel(learner, learns_from="documents")) for name, learner in learners.items()]
    return OurStack(problem, folder, base_models=members, routing="off")


def warm_up(model: RoutedStackingClassifier, texts: list[str], labels: list[list[str]]) -> None:
    """Load the compiled kernels, by fitting a copy of the model on a few of the documents."""
    step = max(1, len(texts) // N_WARM_UP)
    clone(model).fit(texts[::step], labels[::step]).predict(texts[:10])
