"""A fitted stacker with all that turns it into answers: the standard route, or the specialist's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from detector import wrong_answers
from ensemble.pair_stacker import PairStacker
from ensemble.panel import Combiner, Panel, Stacker
from ensemble.score_bank import ScoreBank, blocks_of
from ensemble.verdict import Verdict, consistent
from ensemble.workers import run_jobs
from hierarchy import NodeScores
from hierarchy.arrays import sigmoid
from hierarchy.decoding import Decoder
from hierarchy.logistic import Logistic
from hierarchy.storable import storable

MAX_DOCUMENTS = 30_000


@dataclass(frozen=True)
class StageSettings:
    """`width` is the number of candidates; `right_f1` is the hierarchical F1 at which an answer is right."""

    stacker: Stacker
    models: tuple[str, ...]
    width: int
    favour: str
    max_labels: int | None
    right_f1: float
    seed: int
    n_jobs: int | None


@storable("stage")
@dataclass(frozen=True, eq=False)
class Stage:
    models: tuple[str, ...]
    width: int
    sizes: np.ndarray
    combiner: Combiner
    decoder: Decoder
    certainty: Logistic

    @classmethod
    def learn(
        cls,
        settings: StageSettings,
        bank: ScoreBank,
        calibrated: Mapping[str, NodeScores],
        context: np.ndarray | None = None,
        sample: np.ndarray | None = None,
    ) -> tuple[Stage, Verdict]:
        """The stage, trained on the documents under the mask `sample`, and its out-of-fold verdict on all.

        That verdict comes from two stackers, each trained on every other fold: together they cost one
        more fit, where one for each fold would cost four.
        """
        task, own = bank.task, {name: calibrated[name] for name in settings.models}
        # The pair stacker has little more to learn from further documents, whose pairs would fill memory.
        most = MAX_DOCUMENTS if isinstance(settings.stacker, PairStacker) else len(bank.folds)
        taught = bank.sample(most, settings.seed)
        panel = bank.panel(own, taught, settings.width, context, settings.n_jobs)
        everyone, odd = np.ones(len(panel), bool), bank.folds[taught] % 2 == 1

        def learn(rows: np.ndarray) -> Combiner:
            if sample is not None and (rows & sample[taught]).any():
                rows = rows & sample[taught]
            chosen = taught[rows]
            return settings.stacker.learn(
                panel[rows], bank.labels[chosen], bank.weights[chosen], settings.seed
            )

        def cross(rows: np.ndarray) -> NodeScores:
            return learn(~rows).probabilities(panel[rows])

        def judge(block: np.ndarray) -> NodeScores:
            return combiner.probabilities(bank.panel(own, block, settings.width, context))

        jobs: list = [partial(learn, everyone), partial(cross, odd), partial(cross, ~odd)]
        combiner, *parts = run_jobs(jobs, settings.n_jobs, "Stacker")
        blocks = blocks_of(np.setdiff1d(np.arange(len(bank.folds)), taught))
        parts += run_jobs([partial(judge, block) for block in blocks], settings.n_jobs, "Other documents")
        output = NodeScores.concatenate(parts, [taught[odd], taught[~odd], *blocks])
        decoder = replace(
            Decoder.learn(task, consistent(task, output), bank.labels, settings.favour),
            max_labels=settings.max_labels,
        )
        verdict = Verdict.of(decoder, output)
        right = ~wrong_answers(task.taxonomy, bank.labels, verdict.answers, settings.right_f1)
        prior = np.eye(verdict.margins.shape[1])[0 if settings.right_f1 == 1 else 1]
        certainty = Logistic.learn(verdict.margins, right, bank.weights, prior, 2.0)
        sizes = bank.node_sizes[-1:]
        return cls(settings.models, settings.width, sizes, combiner, decoder, certainty), verdict

    def judge(
        self,
        raw: Mapping[str, NodeScores],
        calibrated: Mapping[str, NodeScores],
        context: np.ndarray | None = None,
    ) -> Verdict:
        own = {name: raw[name] for name in self.models}
        no_folds = np.zeros(len(own[self.models[0]]), np.int32)
        panel = Panel.of(self.decoder.task, own, calibrated, self.sizes, no_folds, self.width, context)
        return Verdict.of(self.decoder, self.combiner.probabilities(panel))

    def odds_of_right(self, verdict: Verdict) -> np.ndarray:
        return self.certainty.margins(verdict.margins)

    def confidence(self, verdict: Verdict) -> np.ndarray:
        """The calibrated probability that each answer is right."""
        return sigmoid(self.odds_of_right(verdict))
