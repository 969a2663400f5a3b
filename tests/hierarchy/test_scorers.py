import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from hierarchy import NodeScores, SettingError, Taxonomy
from hierarchy.folds import LabelSetKFold
from hierarchy.labels import LabelFormat
from hierarchy.scorers import make_hierarchical_scorer

TREE = Taxonomy.from_edges(["ac", "ad", "be"])
SCORES = np.array([[0.9, 0.1, 0.6, 0.3, 0.1], [0.7, 0.3, 0.6, 0.1, 0.2]])
LABELS = [["d"], ["c", "e"]]


class Echo(BaseEstimator):
    """Takes its input for the nodes' probabilities."""

    def __init__(self, taxonomy=TREE, threshold=0.5):
        self.taxonomy = taxonomy
        self.threshold = threshold

    def fit(self, X, y, sample_weight=None):
        self.taxonomy_ = self.taxonomy
        return self

    def node_probabilities(self, X):
        return NodeScores.from_dense(X)

    def predict(self, X):
        return [np.array(self.taxonomy.nodes)[row > self.threshold].tolist() for row in X]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("micro_precision", 3 / 4),
        ("micro_f1", 0.6),
        ("macro_f1", (1 + 2 / 3) / 5),
        ("neg_hamming_loss", -4 / 10),
        ("neg_h_loss", -3 / 2),
        ("neg_one_error", 0),
        ("neg_coverage", -7 / 2),
        ("neg_ranking_loss", -1 / 12),
        ("pooled_average_precision", (1 + 1 + 3 / 4 + 2 * 5 / 6 + 6 / 7) / 6),
    ],
)
def test_pickled_scorers_find_the_taxonomy_through_pipelines(metric, expected):
    scorer = pickle.loads(pickle.dumps(make_hierarchical_scorer(metric)))
    assert scorer(Echo().fit(SCORES, LABELS), SCORES, LABELS) == pytest.approx(expected)
    nested = make_pipeline("passthrough", FunctionTransformer(np.negative), make_pipeline(Echo()))
    assert scorer(nested.fit(-SCORES, LABELS), -SCORES, LABELS) == pytest.approx(expected)


def test_a_plain_classifier_is_flat_unless_the_scorer_has_a_taxonomy():
    model = DummyClassifier().fit([[0]], ["c"])
    assert make_hierarchical_scorer()(model, [[0]], ["d"]) == 0
    assert make_hierarchical_scorer("micro_f1", TREE)(model, [[0]], ["d"]) == 0.5
    assert make_hierarchical_scorer("micro_f1", TREE, level=0)(model, [[0]], ["d"]) == 1


def test_searches_on_label_lists_can_be_nested():
    X, y = np.tile(SCORES, (6, 1)) + np.arange(12)[:, None] / 1000, LABELS * 6
    options = {"scoring": make_hierarchical_scorer(), "cv": LabelSetKFold(2)}
    search = GridSearchCV(Echo(), {"threshold": [0.8, 0.15, 0.5]}, error_score="raise", **options)
    assert search.fit(X, y).best_params_ == {"threshold": 0.15}
    assert cross_val_score(search, X, y, **options) == pytest.approx([12 / 13] * 2)
    assert search.fit(X, y, sample_weight=np.arange(12) % 2).best_score_ == 1


@pytest.mark.parametrize("metric", ["exact_match", "pooled_average_precision"])
def test_indicator_columns_meet_their_nodes_though_those_sort_as_text(metric):
    flat, y = Taxonomy.flat(range(12)), np.eye(12)
    X = y[:, list(map(int, flat.nodes))]
    model = Echo(flat).fit(X, y)
    model.format_, _ = LabelFormat.learn(y, np.ones(12), None, None, None)
    assert make_hierarchical_scorer(metric)(model, X, y) == 1


def test_mistakes_are_named():
    with pytest.raises(SettingError, match="metric must be one of"):
        make_hierarchical_scorer("f1")
    with pytest.raises(SettingError, match="with a level"):
        make_hierarchical_scorer("neg_h_loss", level=0)
    with pytest.raises(SettingError, match="DummyClassifier lacks"):
        make_hierarchical_scorer("neg_coverage")(DummyClassifier(), SCORES, LABELS)
    with pytest.raises(SettingError, match="scorer has another"):
        make_hierarchical_scorer("neg_coverage", Taxonomy.flat("cdefg"))(
            Echo().fit(SCORES, LABELS), SCORES, LABELS
        )
