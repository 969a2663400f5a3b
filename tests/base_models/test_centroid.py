import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from base_models import CentroidClassifier, CentroidFeaturesClassifier, Learner
from hierarchy.arrays import as_csr, as_dense, as_matrix

RNG = np.random.default_rng(0)
X = normalize(RNG.random((40, 30)) * (RNG.random((40, 30)) < 0.4))
# The last target has one document, which leaves nothing of its centroid when it is taken out.
Y = np.column_stack([RNG.random((40, 5)) < 0.3, np.arange(40) == 3])
WEIGHTS = RNG.uniform(0.5, 2, 40).astype(np.float32)


class Recorder(Learner):
    def learn(self, X, Y, weights):
        self.learned = as_dense(X)
        return self

    def scores(self, X):
        return as_dense(X)


def cosines(weights):
    return cosine_similarity(X, (Y * weights[:, None]).T @ X)


def meta_features(similarities, count):
    least = np.sort(similarities, axis=1)[:, [-count]]
    return normalize(np.where(similarities >= least, similarities**2, 0))


@pytest.mark.parametrize("form", [as_csr, as_matrix])
def test_scores_are_cosines_to_weighted_centroids(form):
    scorer = CentroidClassifier().learn(form(X), sparse.csr_array(Y), WEIGHTS)
    np.testing.assert_allclose(scorer.scores(form(X)), cosines(WEIGHTS), atol=1e-5)


def test_a_centroid_keeps_its_heaviest_terms():
    whole, cut = (
        as_dense(CentroidClassifier(most).learn(as_csr(X), sparse.csr_array(Y), WEIGHTS).centroids)
        for most in (None, 4)
    )
    np.testing.assert_array_equal(cut, np.where(whole >= np.sort(whole, axis=0)[-4], whole, 0))


@pytest.mark.parametrize("form", [as_csr, as_matrix])
@pytest.mark.parametrize("count", [1, 3, 6])
def test_centroid_features_leave_each_training_document_out(form, count):
    recorder = Recorder()
    scorer = CentroidFeaturesClassifier(recorder, count).learn(form(X), sparse.csr_array(Y), WEIGHTS)
    left_out = np.array([cosines(WEIGHTS * (np.arange(40) != row))[row] for row in range(40)])
    np.testing.assert_allclose(recorder.learned, meta_features(left_out, count), atol=1e-4)
    np.testing.assert_allclose(scorer.scores(form(X)), meta_features(cosines(WEIGHTS), count), atol=1e-4)
