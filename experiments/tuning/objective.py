"""What a trial is worth: its out-of-fold score on the training documents, and its prediction cost."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from optuna import Trial, TrialPruned

from base_models.neural.encoder import FrozenEncoder
from ensemble import Banks, RoutedStackingClassifier, fit_bank, score_models, trim_banks
from ensemble.outcome import Outcome
from ensemble.router import Router
from ensemble.workers import thread_limit
from experiments.parameters import estimator_parameters
from experiments.tuning.spaces import Dimension, Table, with_values
from hierarchy import Taxonomy, hierarchical_scores
from hierarchy.scorers import ON_LABELS, SCORES

METRICS = ("mean_f1", *SCORES, *ON_LABELS)
# A trial is first run on one document in this many, and pruned if it does badly there.
PREVIEW_STEP = 4
MIN_PREVIEW_DOCUMENTS = 250
TIMED_DOCUMENTS = 512
TIMED_EMBEDDINGS = 32


@dataclass(frozen=True, eq=False)
class TuningData:
    """Training documents, as `RoutedStackingClassifier.fit` takes them."""

    X: Any
    y: Any
    taxonomy: Taxonomy | None = None
    sample_weight: Any = None
    groups: Any = None


@dataclass(frozen=True, eq=False)
class Trials:
    """`start` is the parameter table that trials change; its own stages are sought in `folder`."""

    data: TuningData
    start: Table
    folder: Path
    bank: Path
    n_jobs: int | None

    def model(self, table: Table) -> RoutedStackingClassifier:
        model = RoutedStackingClassifier(**estimator_parameters(table, self.folder))
        return model.set_params(taxonomy=self.data.taxonomy or model.taxonomy, n_jobs=self.n_jobs)

    def banks(self, model: RoutedStackingClassifier) -> Banks:
        data = self.data
        return score_models(
            model, data.X, data.y, folder=self.bank, sample_weight=data.sample_weight, groups=data.groups
        )


@dataclass(frozen=True, eq=False)
class Objective:
    """`encoder` is the frozen one, where a base model reads it."""

    trials: Trials
    space: list[Dimension]
    metric: str
    cost: bool
    encoder: FrozenEncoder | None

    def __call__(self, trial: Trial) -> list[float]:
        values = {dimension.name: dimension.suggest(trial) for dimension in self.space}
        roles = [value for name, value in values.items() if name.endswith(".role")]
        if roles and "standard" not in roles:
            raise TrialPruned
        table = with_values(self.trials.start, self.space, values)
        model = self.trials.model(table)
        banks = self.trials.banks(model)
        trial.set_user_attr("parameters", table)
        trial.set_user_attr("fitted", list(banks.fitted))
        # Optuna prunes only studies with one objective.
        if not self.cost and len(banks.ids) >= PREVIEW_STEP * MIN_PREVIEW_DOCUMENTS:
            preview = _sample(banks)
            trial.report(self._score(preview, fit_bank(model, preview)[1]), step=0)
            if trial.should_prune() and "start" not in trial.user_attrs:
                raise TrialPruned
        router, outcome = fit_bank(model, banks)
        trial.set_user_attr("routed", float(outcome.routed.mean()))
        score = self._score(banks, outcome)
        return (
            [score, self._milliseconds(trim_banks(model, banks), router, outcome)] if self.cost else [score]
        )

    def _score(self, banks: Banks, outcome: Outcome) -> float:
        bank = banks.train
        compared = (bank.labels, outcome.verdict.answers, bank.task.taxonomy)
        if self.metric in ON_LABELS:
            return -ON_LABELS[self.metric](*compared, sample_weight=bank.weights)
        scores = hierarchical_scores(*compared, sample_weight=bank.weights)
        if self.metric == "mean_f1":
            return (scores.micro_f1 + scores.macro_f1) / 2
        return float(getattr(scores, self.metric))

    def _milliseconds(self, banks: Banks, router: Router, outcome: Outcome) -> float:
        """For one document on one core, without counting its words, which every trial does alike."""
        by_role = {"standard": 1.0, "deferred": float(outcome.routed.mean()), "idle": 0.0}
        shares = {name: by_role[role] for name, role in router.roles.items()}
        seconds = sum(share * banks.document_seconds[name] for name, share in shares.items())
        if embedded := [share for name, share in shares.items() if banks.members[name].reads_encoder]:
            seconds += max(embedded) * self._embedding_seconds
        rows = _spread(len(banks.ids), TIMED_DOCUMENTS)
        timed = {name: scores[rows] for name, scores in banks.train.scores.items()}
        start = time.thread_time()
        with thread_limit(1):
            router.predict_scored(timed)
        return 1000 * (seconds + (time.thread_time() - start) / len(rows))

    @cached_property
    def _embedding_seconds(self) -> float:
        """Timed on the network itself, since the embedding cache has seen the training texts."""
        assert self.encoder is not None
        texts, checkpoint = np.asarray(self.trials.data.X, object).ravel(), self.encoder.checkpoint
        chosen = [str(text) for text in texts[_spread(len(texts), TIMED_EMBEDDINGS)]]
        with thread_limit(1):
            start = time.perf_counter()
            checkpoint.embed(checkpoint.tokenize(chosen, self.encoder.max_tokens))
            return (time.perf_counter() - start) / len(chosen)


def _spread(total: int, count: int) -> np.ndarray:
    return np.unique(np.linspace(0, total - 1, count).astype(int))


def _sample(banks: Banks) -> Banks:
    """The same part of every fold, in every trial."""
    bank, rng = banks.train, np.random.default_rng(0)
    folds = (rng.permutation(np.flatnonzero(bank.folds == fold)) for fold in range(bank.n_folds))
    rows = np.sort(np.concatenate([fold[::PREVIEW_STEP] for fold in folds]))
    part = replace(
        bank,
        labels=bank.labels[rows],
        weights=bank.weights[rows],
        folds=bank.folds[rows],
        scores={name: scores[rows] for name, scores in bank.scores.items()},
    )
    # The usual shortlist follows the labels' number, and a sample's may ask for more than the bank keeps.
    return replace(banks, train=part, ids=[banks.ids[row] for row in rows], count=len(bank.task.taxonomy))
