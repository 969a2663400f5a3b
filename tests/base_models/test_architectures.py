"""Each architecture against a plain recursion that trains one model for each node and scope."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse

from base_models import BaseModel, CentroidClassifier, Examples, LogisticClassifier, TermSelector, TopDown
from hierarchy import SettingError, Task
from hierarchy.arrays import as_csr
from tests.support import assert_no_child_above_parent, generated_documents, random_taxonomy, term_matrix

CENTROID, LOGISTIC = CentroidClassifier(), LogisticClassifier(tol=1e-5, prune=0)


class Reference:
    def __init__(self, seed, dag, learners=(CENTROID,)):
        self.taxonomy = taxonomy = random_taxonomy(seed, dag=dag)
        texts, labels = generated_documents(
            taxonomy, 60, seed, max_labels=2, signal=0.8, inner_nodes=seed % 2
        )
        labels = taxonomy.most_specific(taxonomy.encode(labels))
        weights = np.random.default_rng(seed).uniform(0.5, 2, 60).astype(np.float32)
        task = Task.infer(taxonomy, labels)
        self.examples = Examples(task, as_csr(term_matrix(texts)), labels, weights, np.zeros(60, bool))
        self.closed, self.learners = taxonomy.close(labels).toarray(), learners
        self.columns = lambda rows, scope: slice(None)
        self.local = cache(self.local)

    def children(self, node):
        parents = self.taxonomy.parents
        return [child for child, own in enumerate(parents) if node in own or (node is None and not own)]

    def local(self, node, scope=None, closed=True):
        rows = np.ones(60, bool) if scope is None else self.closed[:, scope]
        y = (self.closed if closed else self.examples.labels.toarray())[rows][:, [node]]
        if not rows.any():
            return np.full(60, 1 / len(self.children(scope)))
        if y.all() or not y.any():
            return np.full(60, float(y.all()))
        X = self.examples.X[:, self.columns(rows, scope)]
        learner = self.learners[min(self.taxonomy.levels[node], len(self.learners) - 1)]
        return learner.learn(X[rows], sparse.csr_array(y), self.examples.weights[rows]).scores(X)[:, 0]

    def raised(self, score):
        def rise(node):
            return np.max([score(node), *map(rise, self.children(node))], axis=0)

        return rise

    def scopes(self, node):
        return self.taxonomy.parents[node] or [None]

    def leaves(self, node):
        own = self.local(node, closed=False) if self.examples.task.assignable[node] else 0
        return np.minimum(own + np.max([np.zeros(60), *map(self.leaves, self.children(node))], axis=0), 1)

    def path_product(self, node):
        return self.lowest(node, self.path_product)

    def parent_product(self, node):
        return self.lowest(node, lambda parent: self.lowest(parent, lambda _: 1))

    def lowest(self, node, above):
        return np.min(
            [self.local(node, up) * (1 if up is None else above(up)) for up in self.scopes(node)], axis=0
        )

    def gated(self, node, threshold, voting):
        scopes = set(self.scopes(node))
        if voting:
            scopes |= {up for parent in self.taxonomy.parents[node] for up in self.scopes(parent)}
        opened = {up: up is None or self.gated(up, threshold, voting) >= threshold for up in scopes}
        return np.max([self.local(node, up) * opened[up] for up in scopes], axis=0)

    def assert_equals(self, member, score, tolerance=1e-5):
        found = member.learn(self.examples).scores(self.examples.X)
        assert_no_child_above_parent(self.taxonomy, found)
        expected = np.column_stack([score(node) for node in range(len(self.taxonomy))])
        np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.fixture(scope="module", params=[(0, False), (1, False), (2, True), (3, True)], ids=str)
def reference(request):
    return Reference(*request.param)


@pytest.mark.parametrize("architecture", ["all_nodes", "by_level"])
def test_flat_scores_rise_to_the_best_descendant(reference, architecture):
    reference.assert_equals(BaseModel(CENTROID, architecture), reference.raised(reference.local))


def test_leaves_imply_their_ancestors(reference):
    reference.assert_equals(BaseModel(CENTROID, "leaves"), reference.leaves)


def test_path_product(reference):
    reference.assert_equals(BaseModel(CENTROID, TopDown("path_product")), reference.path_product)


def test_parent_product(reference):
    member = BaseModel(CENTROID, TopDown("parent_product"))
    reference.assert_equals(member, reference.raised(reference.parent_product))


@pytest.mark.parametrize("descent", ["threshold", "restricted_voting"])
@pytest.mark.parametrize("threshold", [0.15, 0.4])
def test_gated_descents(reference, descent, threshold):
    score = reference.raised(lambda node: reference.gated(node, threshold, descent == "restricted_voting"))
    reference.assert_equals(BaseModel(CENTROID, TopDown(descent, threshold)), score)


@pytest.mark.parametrize("learners", [(CENTROID, LOGISTIC), (LOGISTIC, CENTROID, LOGISTIC)])
def test_each_level_has_its_learner_and_the_last_serves_the_rest(learners):
    reference = Reference(0, False, learners)
    reference.assert_equals(BaseModel(list(learners), "top_down"), reference.path_product, 2e-3)
    reference.assert_equals(BaseModel(list(learners), "by_level"), reference.raised(reference.local), 2e-3)


@pytest.mark.parametrize("select_at", ["global", "parent"])
def test_terms_are_selected_once_or_at_each_parent(select_at):
    reference, selector = Reference(0, False, [LOGISTIC]), TermSelector(n_terms=12)

    def columns(rows, scope):
        if select_at == "global":
            return selector.select(reference.examples.X, sparse.csr_array(reference.closed))
        Y = reference.closed[rows][:, reference.children(scope)]
        return selector.select(reference.examples.X[rows], sparse.csr_array(Y[:, ~Y.all(axis=0)]))

    reference.columns = columns
    member = BaseModel(LOGISTIC, "top_down", selector=selector, select_at=select_at)
    reference.assert_equals(member, reference.path_product, 2e-3)


@pytest.mark.parametrize("settings", [{"descent": "greedy"}, {"inner_threshold": 2}])
def test_a_bad_descent_is_refused_by_name(settings):
    with pytest.raises(SettingError, match=next(iter(settings))):
        TopDown(**settings)
