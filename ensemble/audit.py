"""Training documents whose given label the out-of-fold ensemble contradicts."""

import numpy as np
import pandas as pd

from detector import wrong_answers
from ensemble.verdict import Verdict
from hierarchy import LabelSets, NodeScores, Task
from hierarchy.decoding import label_probabilities


def suspects(
    task: Task, verdict: Verdict, labels: LabelSets, rows: np.ndarray, ids: list[str]
) -> pd.DataFrame:
    """The documents whose answer differs from their labels, the most confidently contradicted first.

    With one label, suspicion is the suggestion's probability less the given label's. With several, it is
    the same for the one node on which they differ most: its presence against its absence.
    """
    taxonomy = task.taxonomy
    probabilities = label_probabilities(task, verdict.probabilities)
    if task.multi_label:
        given, said = taxonomy.close(labels), taxonomy.close(verdict.answers)
        disputed = NodeScores.from_sparse(given != said)
        chances = verdict.probabilities.at(disputed, 0.0)
        suspicion = _highest(
            disputed.with_values(np.where(disputed.among(said), 2 * chances - 1, 1 - 2 * chances))
        )
    else:
        sides = (NodeScores.from_sparse(verdict.answers), NodeScores.from_sparse(labels))
        suggested_chance, given_chance = (
            _highest(own.with_values(probabilities.at(own, 0.0))) for own in sides
        )
        suspicion = suggested_chance - np.maximum(given_chance, 0)
    wrong = np.flatnonzero(wrong_answers(taxonomy, labels, verdict.answers))
    wrong = wrong[np.argsort(-suspicion[wrong], kind="stable")]
    columns: dict[str, object] = {"id": [ids[row] for row in wrong]}
    for name, sets in (("given", labels), ("suggested", verdict.answers)):
        columns[name] = nodes = taxonomy.decode(sets[wrong])
        columns[f"{name}_names"] = [[taxonomy.name(node) for node in own] for own in nodes]
    return pd.DataFrame(columns | {"suspicion": suspicion[wrong].astype(np.float64)}, index=rows[wrong])


def _highest(scores: NodeScores) -> np.ndarray:
    highest = np.full(len(scores), -1, np.float32)
    np.maximum.at(highest, scores.rows, scores.values)
    return highest
