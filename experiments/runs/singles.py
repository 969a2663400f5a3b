"""A single hierarchical classifier, on one fold."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from base_models import HierarchicalClassifier
from base_models.views import MatrixViewer, TextViewer
from experiments.runs.splits import Split
from experiments.runs.trial import Trial
from hierarchy import LabelSets, hierarchical_scores
from hierarchy.folds import assign_folds

VALIDATION_FOLDS = 10


def term_matrices(split: Split) -> tuple[Any, Any]:
    """Those of the training and of the test documents."""
    train = split.train
    viewer, views = (
        TextViewer.learn(train.X, split.data.language, None)
        if train.has_text
        else MatrixViewer.learn(train.X)
    )
    return views["words"], viewer.views(split.test.X)["words"]


def run_single(
    model: HierarchicalClassifier, thresholds: Sequence[float], split: Split, X: Any, X_test: Any
) -> Trial:
    """With `thresholds`, one fit serves them all, and a held-out tenth chooses among them."""
    train, taxonomy, model = split.train, split.data.taxonomy, clone(model)
    if not thresholds:
        model.fit(X, taxonomy.decode(train.labels), train.weights)
        return Trial(answers=model.format_.node_ids(model.predict(X_test)))

    closed = taxonomy.close(train.labels)
    held = assign_folds(closed, VALIDATION_FOLDS, groups=train.groups, seed=split.seed) == 0
    # With any threshold given, the classifier spares the fit by which it would learn its own.
    model.set_params(threshold=0.5).fit(X[~held], taxonomy.decode(train.labels[~held]), train.weights[~held])

    def sweep(rows: Any) -> dict[float, LabelSets]:
        scores = model.node_probabilities(rows)
        return {own: taxonomy.most_specific(scores.labels(scores.values >= own)) for own in thresholds}

    # Macro F1 alone is nearly level over the thresholds, and would leave the choice to chance.
    checks = {own: hierarchical_scores(closed[held], said, taxonomy) for own, said in sweep(X[held]).items()}
    best = max(checks, key=lambda own: checks[own].micro_f1 + checks[own].macro_f1)
    answers = {threshold: taxonomy.decode(own) for threshold, own in sweep(X_test).items()}
    return Trial(answers=answers[best], sweep=answers, threshold=best)
