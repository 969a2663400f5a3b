"""Which documents count as difficult (Santos et al. 2023, extended to hierarchies and label sets)."""

import numpy as np

from detector.votes import NO_VOTE, Votes
from hierarchy import LabelSets, Taxonomy
from hierarchy.metrics import document_f1

WRONG_BELOW_F1 = 0.5


def wrong_models(votes: Votes, labels: LabelSets) -> np.ndarray:
    """Of shape (documents, models): a wrong label or, for label sets, a hierarchical F1 below one half."""
    if votes.task.multi_label:
        f1 = [document_f1(labels, answers, votes.task.taxonomy) for answers in votes.answers]
        return np.column_stack(f1) < WRONG_BELOW_F1
    return np.column_stack([answers.multiply(labels).sum(axis=1) == 0 for answers in votes.answers])


def majority_wrong(votes: Votes, labels: LabelSets) -> np.ndarray:
    """The paper's label: more than half of the models are wrong."""
    return wrong_models(votes, labels).mean(axis=1) > 0.5


def majority_wrong_by_level(votes: Votes, labels: LabelSets) -> np.ndarray:
    """A diagnostic of shape (documents, levels); False at levels that a document's labels do not reach."""
    taxonomy = votes.task.taxonomy
    closed = taxonomy.close(labels)
    reached = closed @ (taxonomy.levels[:, None] == np.arange(taxonomy.depth))
    return reached & (right_votes(votes, closed).mean(axis=2) < 0.5)


def right_votes(votes: Votes, closed: LabelSets) -> np.ndarray:
    """Whether each of `votes.nodes` is among its document's labels and their ancestors."""
    rows = np.repeat(np.arange(len(votes)), votes.nodes[0].size)
    return closed[rows, votes.nodes.ravel()].reshape(votes.nodes.shape) & (votes.nodes != NO_VOTE)


def wrong_answers(
    taxonomy: Taxonomy, labels: LabelSets, answers: LabelSets, right_f1: float = 1.0
) -> np.ndarray:
    """A stacker's errors: answers whose hierarchical F1 is below `right_f1`, which at 1 asks for equality."""
    return document_f1(labels, answers, taxonomy) < right_f1 - 1e-9
