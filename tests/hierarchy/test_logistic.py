import numpy as np
from sklearn.linear_model import LogisticRegression

from hierarchy.logistic import Logistic


def test_without_a_prior_it_equals_liblinear():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 4)), rng.uniform(0.2, 2, 300)
    y = X @ [1, -2, 0, 0.5] + 1 + rng.logistic(size=300) > 0
    ours = Logistic.learn(X, y, weights, np.zeros(4), 5.0)
    theirs = LogisticRegression(C=1 / 5, solver="liblinear", tol=1e-8).fit(X, y, weights)
    np.testing.assert_allclose(ours.margins(X), theirs.decision_function(X), atol=0.05)


def test_without_data_it_keeps_the_prior():
    fitted = Logistic.learn(np.empty((0, 2)), np.empty(0, bool), np.empty(0), np.array([0.5, 2]), 1.0)
    assert fitted.margins(np.array([[2.0, 1.0]])).tolist() == [3]


def test_one_class_alone_gives_a_finite_model_that_favours_it():
    fitted = Logistic.learn(np.zeros((50, 1)), np.ones(50, bool), np.ones(50), np.zeros(1), 1.0)
    # The root of 50 * (1 - sigmoid(b)) = b.
    assert abs(fitted.intercept - 2.818) < 0.02
