"""Everything above the base models: calibration, the standard stacker, the detector and the specialist."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from detector import DifficultyDetector, Votes, wrong_answers
from detector.difficulty_detector import Description, FittedDetector
from ensemble.calibration import Calibrator
from ensemble.idle_models import MAX_DOCUMENTS, idle_models
from ensemble.outcome import Outcome
from ensemble.pair_stacker import PairStacker
from ensemble.panel import Stacker
from ensemble.routing import Routing, RoutingReport, balanced_sample, choose_cut, nothing_routed
from ensemble.score_bank import ScoreBank
from ensemble.stage import Stage, StageSettings
from ensemble.verdict import Verdict
from hierarchy import NodeScores, Task
from hierarchy.metrics import document_f1
from hierarchy.storable import storable

Scores = Mapping[str, NodeScores]

MIN_DOCUMENTS_TO_ROUTE = 100


@dataclass(frozen=True)
class RouterSettings:
    """`standard` lists the models that run on every document."""

    routing: Routing
    standard: StageSettings
    specialist: Stacker
    wide: int
    detector: DifficultyDetector
    max_routed_share: float


@storable("router")
@dataclass(frozen=True, eq=False)
class Router:
    routing: Routing
    calibrators: dict[str, Calibrator]
    standard: Stage
    detector: FittedDetector
    specialist: Stage | None
    report: RoutingReport

    @classmethod
    def learn(cls, settings: RouterSettings, bank: ScoreBank) -> tuple[Router, Outcome]:
        """The router, and its out-of-fold outcome on the bank's documents."""
        routing, taxonomy = settings.routing, bank.task.taxonomy
        calibrators, calibrated = bank.calibrate(settings.standard.n_jobs)
        idle = _idle_models(settings, bank, calibrated)
        calibrated = {name: scores for name, scores in calibrated.items() if name not in idle}
        voters = tuple(name for name in settings.standard.models if name not in idle)
        standard, verdict = Stage.learn(replace(settings.standard, models=voters), bank, calibrated)
        errors = wrong_answers(taxonomy, bank.labels, verdict.answers, settings.standard.right_f1)
        detector = settings.detector.fit(
            Votes(bank.task, {name: calibrated[name] for name in standard.models}),
            bank.labels,
            folds=bank.folds,
            difficult=errors if routing.target == "stacker_errors" else None,
            margins=_margins(routing, standard, verdict),
        )
        router = cls(
            routing, calibrators, standard, detector.detector_, None, nothing_routed("routing is off")
        )
        difficulty = detector.out_of_fold_.astype(np.float32)
        if routing.cut is None:
            return router, router._outcome(verdict, difficulty)
        if routing.cut == "validated" and (reason := _reason_not_to_route(settings, bank, idle)):
            router = replace(router, report=nothing_routed(reason))
            return router, router._outcome(verdict, difficulty)

        width = settings.wide if routing.informed else standard.width
        specialist, second = Stage.learn(
            replace(settings.standard, stacker=settings.specialist, models=tuple(calibrated), width=width),
            bank,
            calibrated,
            router._context(detector.description_),
            balanced_sample(detector.difficult_, settings.standard.seed)
            if routing.sample == "balanced"
            else None,
        )
        before, after = (document_f1(bank.labels, own.answers, taxonomy) for own in (verdict, second))
        report = choose_cut(
            routing.cut, difficulty, (after - before) * bank.weights, settings.max_routed_share
        )
        router = replace(router, specialist=specialist, report=report)
        return router, router._outcome(verdict, difficulty, lambda routed: second[routed])

    @property
    def task(self) -> Task:
        return self.standard.decoder.task

    @property
    def deferred(self) -> list[str]:
        """The models that only the specialist reads."""
        read = () if self.specialist is None else self.specialist.models
        return [name for name in read if name not in self.standard.models]

    @property
    def roles(self) -> dict[str, str]:
        """Each model is "standard", "deferred" or, where no stage reads it, "idle"."""
        read = dict.fromkeys(self.standard.models, "standard") | dict.fromkeys(self.deferred, "deferred")
        return {name: read.get(name, "idle") for name in self.calibrators}

    def calibrate(self, raw: Scores) -> dict[str, NodeScores]:
        return {
            name: self.calibrators[name].apply(self.task.taxonomy, scores) for name, scores in raw.items()
        }

    def predict(self, raw: Scores, score_deferred: Callable[[np.ndarray], Scores]) -> Outcome:
        """`raw` is from the standard models; `score_deferred` scores a mask of documents by the others."""
        calibrated = self.calibrate(raw)
        verdict = self.standard.judge(raw, calibrated)
        description = self.detector.describe(Votes(self.task, calibrated))
        difficulty = self.detector.difficulty(description, _margins(self.routing, self.standard, verdict))

        def ask_specialist(routed: np.ndarray) -> Verdict:
            assert self.specialist is not None
            more = score_deferred(routed)
            return self.specialist.judge(
                {**_rows(raw, routed), **more},
                _rows(calibrated, routed) | self.calibrate(more),
                self._context(description)[routed],
            )

        return self._outcome(verdict, difficulty, ask_specialist)

    def predict_scored(self, raw: Scores) -> Outcome:
        """The same where every model has already scored all the documents."""
        standard, deferred = (
            {name: raw[name] for name in own} for own in (self.standard.models, self.deferred)
        )
        return self.predict(standard, partial(_rows, deferred))

    def with_cut(self, cut: float) -> Router:
        """The same router at another cut: 1 routes nothing, and -1 everything."""
        return replace(self, report=replace(self.report, cut=cut))

    def _context(self, description: Description) -> np.ndarray:
        if self.routing.described:
            return description.summary()
        return description.own if self.routing.informed else description.own[:, :0]

    def _outcome(
        self,
        verdict: Verdict,
        difficulty: np.ndarray,
        ask_specialist: Callable[[np.ndarray], Verdict] | None = None,
    ) -> Outcome:
        confidence = self.standard.confidence(verdict)
        routed = (difficulty > self.report.cut) & (self.specialist is not None)
        if self.specialist is not None and ask_specialist is not None and routed.any():
            second = ask_specialist(routed)
            verdict = verdict.replaced(routed, second)
            confidence[routed] = self.specialist.confidence(second)
        return Outcome(verdict, confidence, difficulty, routed)


def _rows(scores: Scores, documents: np.ndarray) -> dict[str, NodeScores]:
    return {name: own[documents] for name, own in scores.items()}


def _idle_models(settings: RouterSettings, bank: ScoreBank, calibrated: Scores) -> set[str]:
    standard = settings.standard
    # What a caller's own stage would make of a model is beyond us to judge.
    are_ours = all(isinstance(own, PairStacker) for own in (standard.stacker, settings.specialist))
    if not (settings.routing.skip_idle and are_ours) or settings.detector.meta_features:
        return set()
    rows = bank.sample(MAX_DOCUMENTS, standard.seed)
    panel = bank.panel(calibrated, rows, standard.width, n_jobs=standard.n_jobs)
    return idle_models(panel, bank.labels[rows], bank.weights[rows], standard.models, standard.seed)


def _reason_not_to_route(settings: RouterSettings, bank: ScoreBank, idle: set[str]) -> str:
    if len(bank.folds) < MIN_DOCUMENTS_TO_ROUTE:
        return "there are too few documents to validate a cut"
    own_specialist = settings.specialist is not settings.standard.stacker
    differs = settings.routing.needs_no_deferral(own_specialist, bool(settings.detector.meta_features))
    deferred = set(bank.scores).difference(settings.standard.models)
    if differs or deferred - idle:
        return ""
    cause = "the deferred models add nothing" if deferred else "no base model is deferred"
    return f"{cause}, so a specialist would know no more than the standard stacker"


def _margins(routing: Routing, stage: Stage, verdict: Verdict) -> np.ndarray | None:
    return np.column_stack([stage.odds_of_right(verdict), verdict.margins]) if routing.margins else None
