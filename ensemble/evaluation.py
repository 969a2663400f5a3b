"""How a fitted router, and each of its parts, does on labelled documents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from detector import Votes, wrong_answers
from detector.difficulty import wrong_models
from ensemble.classifier import RoutedStackingClassifier
from ensemble.outcome import Outcome
from ensemble.router import Router
from ensemble.score_bank import blocks_of
from ensemble.verdict import Verdict
from ensemble.workers import run_jobs, thread_limit
from hierarchy import InputError, LabelSets, NodeScores, Taxonomy, hierarchical_scores, scores_by_level
from hierarchy.codes import CodeMatcher
from hierarchy.label_forms import label_lists
from hierarchy.labels import LabelFormat
from hierarchy.metrics import HierarchicalScores, document_f1
from hierarchy.ranking_metrics import calibration_error

Summary = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each document's truth and answers. Summaries are in percent, with None for a ratio over nothing.

    truth: the most specific labels that the taxonomy has; `unknown` lists each document's others.
    answers: each base model's own, by name, also those of deferred models.
    plain: the standard stacker's verdict on every document; `outcome` is the routed result.
    wrong_models: of shape (documents, models), in the order of `answers`.
    blank: the documents that hold nothing known, which always go to review.
    review_cut: the confidence below which an answer goes to review.
    """

    router: Router
    truth: LabelSets
    unknown: Sequence[Sequence[str]]
    answers: dict[str, LabelSets]
    plain: Verdict
    outcome: Outcome
    wrong_models: np.ndarray
    blank: np.ndarray
    right_f1: float
    review_cut: float

    @classmethod
    def of(
        cls,
        router: Router,
        raw_scores: Mapping[str, NodeScores],
        truth: LabelSets,
        *,
        unknown: Sequence[Sequence[str]] | None = None,
        blank: np.ndarray | None = None,
        right_f1: float = 1.0,
        review_cut: float = 0.5,
        n_jobs: int | None = 1,
    ) -> Evaluation:
        """From every member's raw scores of all the documents."""
        count = truth.shape[0]
        truth, unknown = router.task.taxonomy.most_specific(truth), unknown or [()] * count
        # In batches, since the stackers' features of all documents at once would take gigabytes.
        jobs = [partial(_judge, router, raw_scores, rows) for rows in blocks_of(np.arange(count))]
        plains, outcomes = zip(*run_jobs(jobs, n_jobs, "Judging"), strict=True)
        plain, outcome = Verdict.concatenate(list(plains)), Outcome.concatenate(list(outcomes))
        with thread_limit(1):
            votes = Votes(router.task, router.calibrate(raw_scores))
        only_unknown = np.array([bool(own) for own in unknown]) & (np.diff(truth.indptr) == 0)
        wrong = wrong_models(votes, truth) | only_unknown[:, None]
        answers = dict(zip(raw_scores, votes.answers, strict=True))
        blank = np.zeros(count, bool) if blank is None else blank
        return cls(router, truth, unknown, answers, plain, outcome, wrong, blank, right_f1, review_cut)

    def __len__(self) -> int:
        return int(self.truth.shape[0])

    @property
    def taxonomy(self) -> Taxonomy:
        return self.router.task.taxonomy

    @cached_property
    def true_labels(self) -> list[list[str]]:
        """Each document's most specific labels, the unknown ones too."""
        return [
            [*own, *more] for own, more in zip(self.taxonomy.decode(self.truth), self.unknown, strict=True)
        ]

    def comparison(self, answers: LabelSets) -> tuple[LabelSets, LabelSets, Taxonomy]:
        """Truth, answers and taxonomy for any of our metrics. Unknown labels are further top-level nodes."""
        taxonomy, truth = self._widened
        if taxonomy is not self.taxonomy:
            answers = taxonomy.encode(self.taxonomy.decode(answers))
        return truth, answers, taxonomy

    def scores(self, answers: LabelSets) -> HierarchicalScores:
        return hierarchical_scores(*self.comparison(answers))

    def scores_by_level(self, answers: LabelSets) -> list[HierarchicalScores]:
        return scores_by_level(*self.comparison(answers))

    def document_f1(self, answers: LabelSets) -> np.ndarray:
        return document_f1(*self.comparison(answers))

    def wrong(self, answers: LabelSets) -> np.ndarray:
        """The answers that are not right by the rule in force."""
        truth, answers, taxonomy = self.comparison(answers)
        return wrong_answers(taxonomy, truth, answers, self.right_f1)

    @property
    def wrong_voters(self) -> np.ndarray:
        """`wrong_models`, of those that the detector hears."""
        return self.wrong_models[:, np.isin(list(self.answers), self.router.standard.models)]

    @property
    def majority_wrong(self) -> np.ndarray:
        """The paper's label of difficulty."""
        return self.wrong_voters.mean(axis=1) > 0.5

    @property
    def review(self) -> np.ndarray:
        return (self.outcome.confidence < self.review_cut) | self.blank

    def shortlist_recall(self) -> float | None:
        """The share of the true labels that were candidates on their document's route."""
        found = self.outcome.verdict.probabilities.among(self.truth).sum()
        return _percent(found, sum(map(len, self.true_labels)))

    def routing_summary(self) -> Summary:
        """Gains over the plain stacker are in points."""
        answers = (self.plain.answers, self.outcome.verdict.answers)
        before, after = map(self.scores, answers)
        wrong_before, wrong_after = map(self.wrong, answers)
        return {
            "share": _percent(self.outcome.routed.sum(), len(self)),
            "micro_hf1_gain": 100 * (after.micro_f1 - before.micro_f1),
            "macro_hf1_gain": 100 * (after.macro_f1 - before.macro_f1),
            "fixed": int((wrong_before & ~wrong_after).sum()),
            "broken": int((~wrong_before & wrong_after).sum()),
        }

    def detector_summary(self) -> Summary:
        """`auc` ranks the plain stacker's errors; `stacker_auc` does so by its own top probability."""
        difficulty, errors = self.outcome.difficulty, self.wrong(self.plain.answers)
        cut = self.router.report.cut
        return {
            "cut": cut,
            "auc": _auc(errors, difficulty),
            "stacker_auc": _auc(errors, -self.plain.margins[:, 0]),
        } | {
            name: {
                "share": _percent(target.sum(), len(self)),
                "at_cut": _detection(target, difficulty > cut),
                "at_half": _detection(target, difficulty > 0.5),
            }
            for name, target in (("stacker_errors", errors), ("majority_wrong", self.majority_wrong))
        }

    def review_summary(self) -> Summary:
        """The share `answered` without review, the `error` among those, and how true the confidence is."""
        wrong, answered = self.wrong(self.outcome.verdict.answers), ~self.review
        return {
            "right_f1": self.right_f1,
            "answered": _percent(answered.sum(), len(self)),
            "error": _percent((wrong & answered).sum(), answered.sum()),
            "calibration_error": 100 * calibration_error(self.outcome.confidence, ~wrong),
        }

    def summary(self) -> Summary:
        """Everything, as plain values. The top level scores the routed result."""
        routed, roles = self._score_summary(self.outcome.verdict.answers), self.router.roles
        return {
            "documents": len(self),
            **routed,
            "plain_stacker": self._score_summary(self.plain.answers),
            "base_models": {
                name: {role: roles[name] == role for role in ("deferred", "idle")}
                | self._score_summary(answers)
                for name, answers in self.answers.items()
            },
            "routing": self.routing_summary(),
            "detector": self.detector_summary(),
            "shortlist_recall": self.shortlist_recall(),
            "review": self.review_summary(),
            "unknown_labels": sorted(set().union(*self.unknown)),
        }

    def _score_summary(self, answers: LabelSets) -> Summary:
        return _in_percent(self.scores(answers)) | {
            "by_level": [*map(_in_percent, self.scores_by_level(answers))]
        }

    @cached_property
    def _widened(self) -> tuple[Taxonomy, LabelSets]:
        known, unknown = self.taxonomy, set().union(*self.unknown)
        if not unknown:
            return known, self.truth
        edges: list[tuple[str | None, str]] = [(None, node) for node in (*known.nodes, *unknown)]
        edges += [(known.nodes[up], known.nodes[down]) for up, down in zip(*known.edges, strict=True)]
        taxonomy = Taxonomy.from_edges(edges, dict(zip(known.nodes, known.names, strict=True)))
        return taxonomy, taxonomy.encode(self.true_labels)


def evaluate(model: RoutedStackingClassifier, X: Any, y: Any) -> Evaluation:
    """Run every base model on every document. A label that the model does not know counts as an error."""
    X, stack, taxonomy = model.checked_input(X), model.stack_, model.taxonomy_
    labels = _node_ids(model.format_, y)
    if not labels or len(labels) != X.shape[0]:
        raise InputError(f"there are {X.shape[0]} documents to evaluate, and labels for {len(labels)}")

    def score(rows: slice) -> tuple[dict[str, NodeScores], np.ndarray]:
        views = stack.viewer.views(X[rows])
        return stack.raw_scores(views, stack.members), stack.viewer.is_blank(views)

    scored = stack.in_batches(score, len(labels), model.n_jobs, "Evaluating", with_idle=True)
    batches, blanks = zip(*scored, strict=True)
    return Evaluation.of(
        stack.router,
        {name: NodeScores.concatenate([batch[name] for batch in batches]) for name in stack.members},
        taxonomy.encode([label for label in own if label in taxonomy.index] for own in labels),
        unknown=[sorted({label for label in own if label not in taxonomy.index}) for own in labels],
        blank=np.concatenate(blanks),
        right_f1=model.review_.right_f1,
        review_cut=0.5 if model.max_error is None else model.error_bound().cut,
        n_jobs=model.n_jobs,
    )


def _judge(router: Router, raw_scores: Mapping[str, NodeScores], rows: np.ndarray) -> tuple[Verdict, Outcome]:
    """The standard stacker's verdict on some documents, and their routed outcome."""
    raw = {name: scores[rows] for name, scores in raw_scores.items()}
    outcome = router.predict_scored(raw)
    if not outcome.routed.any():
        return outcome.verdict, outcome
    # The outcome already has the standard verdict on all the others.
    overruled = {name: raw[name][outcome.routed] for name in router.standard.models}
    verdict = router.standard.judge(overruled, router.calibrate(overruled))
    return outcome.verdict.replaced(outcome.routed, verdict), outcome


def _node_ids(label_format: LabelFormat, y: Any) -> list[list[str]]:
    """A taxonomy that was read off the training labels lacks the unseen ones, so those stay as written."""
    lists, matcher = label_lists(y), CodeMatcher(label_format.task.taxonomy)
    written = {label for own in lists for label in own if isinstance(label, str)}
    unknown = {label for label in written if not matcher.options(label)}
    if not unknown:
        return label_format.node_ids(y)
    known = label_format.node_ids([[label for label in own if label not in unknown] for own in lists])
    return [ids + sorted(unknown.intersection(own)) for ids, own in zip(known, lists, strict=True)]


def _percent(part: float, whole: float) -> float | None:
    return float(100 * part / whole) if whole else None


def _in_percent(scores: HierarchicalScores) -> Summary:
    return {name.replace("_f1", "_hf1"): 100 * value for name, value in asdict(scores).items()}


def _auc(target: np.ndarray, scores: np.ndarray) -> float | None:
    return 100 * float(roc_auc_score(target, scores)) if 0 < target.sum() < len(target) else None


def _detection(target: np.ndarray, flagged: np.ndarray) -> Summary:
    hits = (target & flagged).sum()
    return {
        "precision": _percent(hits, flagged.sum()),
        "recall": _percent(hits, target.sum()),
        "macro_f1": 100 * float(f1_score(target, flagged, average="macro")),
    }
