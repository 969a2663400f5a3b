"""One data set's trials, pooled over the folds."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from experiments.runs.datasets import DataSet
from experiments.runs.splits import Split
from experiments.runs.statistics import Estimate, Sampling
from experiments.runs.trial import Answers, Trial
from hierarchy import LabelSets, hierarchical_scores, scores_by_level
from hierarchy.metrics import HierarchicalScores, node_counts

Samples = dict[str, np.ndarray]
"""For each metric, its value in percent on each sample of a `Sampling`."""


@dataclass(frozen=True, eq=False)
class Results:
    """`trials` has one for each split, by system. Arrays follow the splits' test documents, in turn."""

    data: DataSet
    splits: list[Split]
    trials: dict[str, list[Trial]]

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate([split.rows for split in self.splits])

    @cached_property
    def truth(self) -> LabelSets:
        return self.data.documents.labels[self.rows]

    @cached_property
    def sampling(self) -> Sampling:
        sizes = np.array([len(split.rows) for split in self.splits])
        folds = np.repeat([split.fold for split in self.splits], sizes)
        ratio = sizes.mean() / (len(self.data.is_test) - sizes.mean())
        return Sampling(folds, self.data.documents.groups[self.rows], ratio, self.splits[0].seed)

    @cached_property
    def answers(self) -> dict[str, LabelSets]:
        """Those of each system, followed by those of its baselines."""
        answers = {}
        for system, trials in self.trials.items():
            answers[system] = self.pooled(trial.answers for trial in trials)
            for kind in trials[0].baselines:
                answers[baseline_name(system, kind)] = self.pooled(trial.baselines[kind] for trial in trials)
        return answers

    @cached_property
    def scores(self) -> dict[str, Samples]:
        """Over all documents and levels, by the names of `answers`."""
        return {name: self.measure(answers) for name, answers in self.answers.items()}

    @cached_property
    def level_scores(self) -> dict[str, list[Samples]]:
        """Each system's, from the top level down."""
        return {system: self.measure_levels(self.answers[system]) for system in self.trials}

    @property
    def stacks(self) -> list[str]:
        return [system for system, trials in self.trials.items() if trials[0].stack]

    @cached_property
    def tested_nodes(self) -> np.ndarray:
        return np.unique(self.data.taxonomy.close(self.truth).indices)

    @cached_property
    def training_sizes(self) -> np.ndarray:
        """The mean number of training documents of each of the `tested_nodes`."""
        sizes = [self.data.taxonomy.close(split.train.labels).sum(axis=0) for split in self.splits]
        return np.mean(sizes, axis=0)[self.tested_nodes]

    def pooled(self, folds: Iterable[Answers]) -> LabelSets:
        return self.data.taxonomy.encode(labels for answers in folds for labels in answers)

    def recorded(self, stack: str, field: str) -> np.ndarray:
        """A field of the stack's `StackRecord`s, joined."""
        return np.hstack([getattr(trial.stack, field) for trial in self.trials[stack]])

    def difficult(self, stack: str) -> np.ndarray:
        """The documents on which most of the stack's voting models are wrong."""
        return self.recorded(stack, "wrong_models") > self.recorded(stack, "n_models")[0] / 2

    def stacker_errors(self, stack: str) -> np.ndarray:
        """Those of the standard stacker, which reads the voting models alone."""
        return self.recorded(stack, "stacker_wrong")

    def importances(self, stack: str) -> dict[str, float]:
        """The means over the folds, from the highest."""
        folds = pd.DataFrame(trial.stack.importances for trial in self.trials[stack] if trial.stack)
        return dict(folds.mean().sort_values(ascending=False).items())

    def node_scores(self, system: str, metric: str) -> np.ndarray:
        """The "precision", "recall" or "f1" of each of the `tested_nodes`, over all folds at once."""
        counts = node_counts(self.truth, self.answers[system], self.data.taxonomy)
        return getattr(counts, metric)[self.tested_nodes]

    def measure(self, answers: LabelSets, among: np.ndarray | None = None) -> Samples:
        """`among` is a mask of the documents that count."""
        taxonomy = self.data.taxonomy
        samples = (rows if among is None else rows[among[rows]] for rows in self.sampling.samples())
        return _samples(
            hierarchical_scores(self.truth[rows], answers[rows], taxonomy) if len(rows) else None
            for rows in samples
        )

    def measure_levels(self, answers: LabelSets) -> list[Samples]:
        samples = self.sampling.samples()
        by_sample = (scores_by_level(self.truth[rows], answers[rows], self.data.taxonomy) for rows in samples)
        return [_samples(level) for level in zip(*by_sample, strict=True)]

    def estimates(self, samples: Samples, metrics: Iterable[str]) -> dict[str, Estimate]:
        return {metric_name(metric): self.sampling.estimate(samples[metric]) for metric in metrics}


def baseline_name(system: str, kind: str) -> str:
    return f"{system}: {kind}"


def metric_name(metric: str) -> str:
    return metric.replace("_", " ").replace("f1", "F1")


def _samples(scores: Iterable[HierarchicalScores | None]) -> Samples:
    tables = [asdict(own) if own else {} for own in scores]
    metrics = HierarchicalScores.__annotations__
    return {metric: 100 * np.array([table.get(metric, np.nan) for table in tables]) for metric in metrics}
