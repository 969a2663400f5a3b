from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import entropy

from detector import Votes
from detector.meta_features import TrackRecord, answer_agreement
from hierarchy import NodeScores, Task
from tests.support import generated_documents, lineage, random_taxonomy

TAXONOMY = random_taxonomy(0, 10, dag=True)
FOLDS = np.arange(30) % 3


@pytest.fixture(scope="module")
def scores():
    """Of shape (models, documents, nodes), with enough left unscored that some models cast no vote."""
    rng = np.random.default_rng(0)
    return np.where(rng.random((5, 30, 10)) < 0.6, rng.random((5, 30, 10)), np.nan)


def votes_of(scores):
    by_name = {f"m{at}": NodeScores.from_dense(own) for at, own in enumerate(scores)}
    return Votes(Task(TAXONOMY, True, TAXONOMY.is_leaf), by_name)


def transcription(scores, truth, row, level, model, known):
    def vote(model, row):
        scored = [at for at in np.flatnonzero(level == TAXONOMY.levels) if scores[model, row, at] > 0]
        return max(scored, key=lambda at: scores[model, row, at], default=None)

    own = vote(model, row)
    groups = Counter(vote(other, row) for other in range(len(scores)) if other != model)
    del groups[None]
    largest = max(groups.values(), default=0)
    shared = [
        largest,
        own is None or groups[own] < largest,
        len(groups),
        entropy([*groups.values()] or [1], base=2),
    ]
    if own is None:
        return [*shared, 0, 0, 0]
    hits = [truth[other, own] for other in known if vote(model, other) == own]
    return [*shared, scores[model, row, own], np.mean(hits or [0]), truth[known, own].mean()]


def test_the_seven_features_equal_a_plain_transcription_on_the_other_folds(scores):
    labels = TAXONOMY.encode(generated_documents(TAXONOMY, 30, max_labels=2)[1])
    truth, votes = TAXONOMY.close(labels).toarray(), votes_of(scores)
    record, crossed = TrackRecord.learn(votes, labels, FOLDS)
    final = record.describe(votes)
    for row, level, model in np.ndindex(10, *crossed.shape[1:3]):
        for found, known in [(crossed, np.flatnonzero(FOLDS[row] != FOLDS)), (final, np.arange(30))]:
            expected = transcription(scores, truth, row, level, model, known)
            np.testing.assert_allclose(found[row, level, model], expected, atol=1e-5)


def test_agreement_is_the_mean_f1_between_answers(scores):
    votes = votes_of(np.nan_to_num(scores))
    answers = zip(*map(TAXONOMY.decode, votes.answers), strict=True)
    for found, own in zip(answer_agreement(votes), answers, strict=True):
        closed = [set().union(*(lineage(TAXONOMY, node) for node in answer)) for answer in own]
        assert found == pytest.approx(
            np.mean([2 * len(a & b) / (len(a) + len(b)) for a, b in combinations(closed, 2)])
        )
