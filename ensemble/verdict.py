"""A stacker's output, made consistent and decoded."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hierarchy import LabelSets, NodeScores, Task
from hierarchy.arrays import logit
from hierarchy.decoding import Decoder, make_consistent, sum_upward


@dataclass(frozen=True, eq=False)
class Verdict:
    """Node probabilities, most specific answers, and `margins`: signs of certainty for each document.

    The first margin is the log odds, by the stacker's own probabilities, that the answer is exactly right.
    """

    probabilities: NodeScores
    answers: LabelSets
    margins: np.ndarray

    @classmethod
    def of(cls, decoder: Decoder, output: NodeScores) -> Verdict:
        task = decoder.task
        probabilities = consistent(task, output)
        answers = decoder.decode(probabilities)
        closed = task.taxonomy.close(answers)
        said, values, rows = probabilities.among(closed), probabilities.values, probabilities.rows

        def total(entry_values: np.ndarray, of_rows: np.ndarray = rows) -> np.ndarray:
            return np.bincount(of_rows, entry_values, len(output))

        expected_f1 = 2 * total(values * said) / np.maximum(np.diff(closed.indptr) + total(values), 1e-6)
        if task.multi_label:
            chances = np.log(np.maximum(np.where(said, values, 1 - values), 1e-6))
            # A node's chance already holds its ancestors', so only the ends of the paths count.
            ends = probabilities.among(answers) | (~said & task.assignable[probabilities.nodes])
            exact = np.exp(total(chances * ends))
            others = [total(chances), total(values * (1 - values)), np.diff(answers.indptr), total(values)]
        else:
            chosen, mass = output.among(answers), np.maximum(output.totals(), 1e-12)
            first = total(output.values * chosen, output.rows)
            second = output.with_values(output.values * ~chosen).top(1).totals()
            exact = first / mass
            others = [logit(first), np.log((first + 1e-6) / (second + 1e-6)), np.log(mass)]
        margins = np.column_stack([logit(exact), logit(expected_f1), *others]).astype(np.float32)
        return cls(probabilities, answers, margins)

    def __getitem__(self, documents: np.ndarray) -> Verdict:
        return Verdict(self.probabilities[documents], self.answers[documents], self.margins[documents])

    def replaced(self, routed: np.ndarray, other: Verdict) -> Verdict:
        """Ours, with `other`, which covers the documents under the mask `routed`, in their place."""
        kept = self[~routed]
        order = np.argsort(np.concatenate([np.flatnonzero(~routed), np.flatnonzero(routed)]))
        return Verdict.concatenate([kept, other])[order]

    @classmethod
    def concatenate(cls, parts: list[Verdict]) -> Verdict:
        return cls(
            NodeScores.concatenate([part.probabilities for part in parts]),
            sparse.vstack([part.answers for part in parts], format="csr"),
            np.concatenate([part.margins for part in parts]),
        )


def consistent(task: Task, output: NodeScores) -> NodeScores:
    """Probabilities of all scored nodes in which no child exceeds a parent."""
    if task.multi_label:
        return make_consistent(task.taxonomy, output)
    positive = output.with_values(np.maximum(output.values, 1e-12))
    return sum_upward(task.taxonomy, positive.with_values(positive.values / positive.totals()[output.rows]))
