import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from base_models.neural import joint
from hierarchy.arrays import as_csr


def test_the_embedding_is_half_whitened_and_follows_the_terms(monkeypatch):
    monkeypatch.setattr(joint, "N_DIRECTIONS", 3)
    rng = np.random.default_rng(0)
    embeddings = (rng.normal(size=(50, 6)) * np.arange(1, 7) + 2).astype(np.float32)
    terms = normalize(rng.random((50, 4)))
    rows = joint.JointFeatures.learn(embeddings).transform(as_csr(terms), embeddings).toarray()
    pca = PCA(3).fit(embeddings)
    expected = normalize(pca.transform(embeddings) / pca.explained_variance_**0.25) * joint.EMBEDDING_SHARE
    np.testing.assert_allclose(rows[:, :4], terms * joint.TERM_SHARE, atol=1e-6)
    np.testing.assert_allclose(rows[:, 4:] @ rows[:, 4:].T, expected @ expected.T, atol=1e-4)


def test_equal_texts_give_finite_rows():
    embeddings = np.ones((3, 6), np.float32)
    rows = joint.JointFeatures.learn(embeddings).transform(as_csr(np.eye(3)), embeddings)
    assert np.isfinite(rows.data).all()
