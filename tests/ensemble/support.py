"""A quick stack, and members and stackers that tell what they were shown."""

from dataclasses import replace

from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.tree import DecisionTreeClassifier

from base_models import BaseModel, CentroidClassifier, LinearSVMClassifier, Member, NeighboursClassifier
from ensemble import PairStacker, RoutedStackingClassifier
from hierarchy.arrays import as_csr

QUICK_MEMBERS = [
    ("svm", BaseModel(LinearSVMClassifier())),
    ("knn", BaseModel(NeighboursClassifier())),
]


def quick_model(taxonomy=None, **settings):
    """For tests that are not about routing: two members, and one tree in place of the detector's forest."""
    quick = {
        "base_models": QUICK_MEMBERS,
        "routing": "off",
        "detector": DecisionTreeClassifier(max_depth=2),
        "cv": 3,
        "n_jobs": 1,
    }
    return RoutedStackingClassifier(taxonomy, **quick | settings)


class TextSpy(Member):
    """A centroid classifier that lists the texts that it has learned from and scored."""

    view = "text"

    def __init__(self):
        self.learned, self.scored = [], []

    def learn(self, examples):
        self.learned += examples.X.tolist()
        hashed = replace(examples, X=_hashed(examples.X))
        return _SpyScorer(BaseModel(CentroidClassifier()).learn(hashed), self.scored)


class _SpyScorer:
    def __init__(self, scorer, scored):
        self.scorer, self.scored = scorer, scored

    def scores(self, X):
        self.scored += X.tolist()
        return self.scorer.scores(_hashed(X))


def _hashed(texts):
    return as_csr(HashingVectorizer(n_features=2048, alternate_sign=False).transform(texts))


class PanelSpy:
    """The default stacker, keeping the largest panel that it has learned from and that panel's labels."""

    panel = ()

    def learn(self, panel, labels, weights, seed):
        if len(panel) > len(self.panel):
            self.panel, self.labels = panel, labels
        return PairStacker().learn(panel, labels, weights, seed)
