import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.estimator_checks import parametrize_with_checks

from base_models import (
    CentroidClassifier,
    CentroidFeaturesClassifier,
    CoverageClassifier,
    LinearSVMClassifier,
    LogisticClassifier,
    NeighboursClassifier,
)
from hierarchy import SettingError, Taxonomy
from tests.support import generated_documents, term_matrix, waived_weight_checks

LEARNERS = [
    LinearSVMClassifier(),
    LogisticClassifier(),
    NeighboursClassifier(),
    CentroidClassifier(),
    CentroidFeaturesClassifier(),
    CoverageClassifier(),
    CoverageClassifier("target"),
]
UNLIKE_REPEATS = {
    LinearSVMClassifier: "the solver stops at a loose tolerance; test_linear compares weighted optima",
    LogisticClassifier: "the solver stops at a loose tolerance; test_linear compares weighted optima",
    NeighboursClassifier: "a weighted document takes one place among the neighbours, and its copies several",
    CentroidFeaturesClassifier: "a weighted document leaves its centroid whole, and its copies singly",
}


def waived(learner):
    checks = waived_weight_checks(UNLIKE_REPEATS.get(type(learner)))
    if isinstance(learner, CentroidClassifier | CoverageClassifier):
        checks["check_classifiers_multilabel_output_format_predict_proba"] = "a score may be exactly zero"
    return checks


@parametrize_with_checks(LEARNERS, expected_failed_checks=waived)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "learner", [own for own in LEARNERS if not isinstance(own, CoverageClassifier)], ids=repr
)
def test_an_indicator_matrix_is_learned_with_thresholds(learner):
    texts, labels = generated_documents(Taxonomy.flat("abcde"), 400, max_labels=2, signal=0.6)
    X, Y = term_matrix(texts), MultiLabelBinarizer().fit_transform(labels)
    assert f1_score(Y[300:], learner.fit(X[:300], Y[:300]).predict(X[300:]), average="micro") > 0.85


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (LinearSVMClassifier(C=0), "C"),
        (LogisticClassifier(tol=-1), "tol"),
        (LogisticClassifier(prune=np.nan), "prune"),
        (NeighboursClassifier(n_neighbors=0), "n_neighbors"),
        (NeighboursClassifier(sharpness=0), "sharpness"),
        (NeighboursClassifier(budget=0.5), "budget"),
        (CoverageClassifier("text"), "of"),
        (CentroidClassifier(max_terms=0), "max_terms"),
        (CentroidFeaturesClassifier(n_nearest=0), "n_nearest"),
        (CentroidFeaturesClassifier("svm"), "learner"),
    ],
)
def test_parameters_out_of_range_are_refused_by_name(learner, name):
    with pytest.raises(SettingError, match=f"^{name} must"):
        learner.fit(np.eye(2), [0, 1])
