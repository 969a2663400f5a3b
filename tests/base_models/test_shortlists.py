from types import SimpleNamespace

import numpy as np

from base_models.shortlists import best_scores, shortlist
from hierarchy import NodeScores, Task, Taxonomy
from tests.support import lineage, random_taxonomy


def test_best_scores_keep_the_best_leaves_and_their_ancestors():
    taxonomy = random_taxonomy(0, 30, dag=True)
    scores = np.random.default_rng(0).random((20, 30), np.float32)
    kept = best_scores(Task(taxonomy, False, taxonomy.is_leaf), SimpleNamespace(scores=np.copy), scores, 3)
    np.testing.assert_array_equal(kept.values, scores[kept.rows, kept.nodes])
    for row, nodes in zip(scores, taxonomy.decode(kept.labels()), strict=True):
        best = np.argsort(-row * taxonomy.is_leaf)[:3]
        assert set(nodes) == set().union(*(lineage(taxonomy, taxonomy.nodes[node]) for node in best))


def test_a_shortlist_holds_each_models_first_choice_or_else_the_fallback():
    taxonomy, nothing = Taxonomy.flat("abcde"), [np.nan] * 5
    rows = ([np.nan, 0.9, 0.8, 0.7, np.nan], [np.nan] * 4 + [0.1])
    models = [NodeScores.from_dense(np.array([row, nothing])) for row in rows]
    candidates = shortlist(Task(taxonomy, False, taxonomy.is_leaf), models, np.array([0], np.int32), 2)
    assert taxonomy.decode(candidates.labels()) == [["b", "e"], ["a"]]
