"""A routed stack and its baselines, on one fold."""

from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble import (
    ImportedScores,
    RoutedStackingClassifier,
    fit_bank,
    predict_bank,
    score_models,
    trim_banks,
)
from ensemble.evaluation import Evaluation
from ensemble.router import Router
from ensemble.training import Documents
from experiments.reports import error_sections
from experiments.runs.baselines import majority_vote, perfectly_routed, single_models
from experiments.runs.splits import Split
from experiments.runs.trial import BEST_SINGLE, MAJORITY_VOTE, ORACLE, PLAIN_STACKING, StackRecord, Trial


def run_stack(
    model: RoutedStackingClassifier, imported: dict[str, ImportedScores], split: Split, folder: Path
) -> Trial:
    """`folder` keeps the base models' scores, which systems with the same models share."""
    train, test, decode = split.train, split.test, split.data.taxonomy.decode
    model = copy(model).set_params(cv=train.folds)
    banks = score_models(
        model,
        train.X,
        decode(train.labels),
        test.X,
        folder=folder,
        sample_weight=train.weights,
        groups=train.groups,
        ids=train.ids,
        test_ids=test.ids,
        imported=imported,
    )
    banks = trim_banks(model, banks)
    router, _ = fit_bank(model, banks)
    evaluation = Evaluation.of(router, banks.test, test.labels, right_f1=model.right_f1, n_jobs=model.n_jobs)
    calibrated = router.calibrate(banks.test)
    singles, best = single_models(router, banks.train, calibrated, model.favour)
    baselines = {
        BEST_SINGLE: singles[best],
        MAJORITY_VOTE: majority_vote(router.task, singles, calibrated),
        PLAIN_STACKING: evaluation.plain.answers,
    }
    if len(router.standard.models) < len(banks.test):
        # Routing earns no credit for models that the standard stacker merely lacks.
        plain = copy(model).set_params(routing="off")
        baselines[PLAIN_STACKING] = predict_bank(plain, banks, fit_bank(plain, banks)[0]).verdict.answers
    if router.routing.cut is not None:
        if router.specialist is None:
            # Only a validated cut goes without a specialist.
            router, _ = fit_bank(copy(model).set_params(routing=replace(router.routing, cut=0.5)), banks)
        specialist = predict_bank(model, banks, router.with_cut(-1)).verdict
        baselines[ORACLE] = perfectly_routed(evaluation, specialist)
    return Trial(
        answers=decode(evaluation.outcome.verdict.answers),
        baselines={kind: decode(answers) for kind, answers in baselines.items()},
        stack=_record(evaluation, test, best),
    )


def _record(evaluation: Evaluation, test: Documents, best_single: str) -> StackRecord:
    router, outcome = evaluation.router, evaluation.outcome
    return StackRecord(
        best_single=best_single,
        routing=str(router.report),
        n_models=len(router.standard.models),
        wrong_models=evaluation.wrong_voters.sum(axis=1).tolist(),
        right_f1=evaluation.right_f1,
        wrong=evaluation.wrong(outcome.verdict.answers).tolist(),
        stacker_wrong=evaluation.wrong(evaluation.plain.answers).tolist(),
        confidence=outcome.confidence.tolist(),
        difficulty=outcome.difficulty.tolist(),
        routed=outcome.routed.tolist(),
        importances=_importances(router),
        findings=_findings(evaluation, test),
    )


def _importances(router: Router) -> dict[str, float]:
    by_model = router.detector.importances_by_model(router.task.taxonomy.depth, router.standard.models)
    return {f"{feature.replace('_', ' ')} ({model})": own for (model, feature), own in by_model.items()}


def _findings(evaluation: Evaluation, test: Documents) -> dict[str, tuple[str, list[dict[str, Any]]]]:
    sections = error_sections(evaluation, test.ids.tolist(), test.X.tolist() if test.has_text else None)
    return {own.title: (str(own.parts[0]), pd.DataFrame(own.parts[1]).to_dict("records")) for own in sections}
