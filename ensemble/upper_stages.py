"""The stages above the base models, fitted and run on banks of scores."""

from __future__ import annotations

import numpy as np

from ensemble.banks import Banks, kept_count, with_imported
from ensemble.classifier import RoutedStackingClassifier
from ensemble.member_scores import member_digest
from ensemble.outcome import Outcome
from ensemble.recipe import resolve_recipe
from ensemble.router import Router, RouterSettings
from ensemble.score_files import ImportedMember
from ensemble.training import router_settings, usable_members
from ensemble.workers import thread_limit
from hierarchy import InputError, SettingError


def fit_bank(model: RoutedStackingClassifier, banks: Banks) -> tuple[Router, Outcome]:
    """The stages above the base models, as `model.fit` learns them, and their out-of-fold outcome.

    `model` may use any of the banks' base models; the imported ones always take part.
    """
    banks, settings = _resolve(model, banks)
    with thread_limit(1):
        return Router.learn(settings, banks.train)


def predict_bank(model: RoutedStackingClassifier, banks: Banks, router: Router) -> Outcome:
    """The outcome on the banks' test documents, from the router that `fit_bank(model, banks)` gave."""
    if not banks.test:
        raise InputError("these banks hold no test scores: pass X_test to score_models")
    with thread_limit(1):
        return router.predict_scored(trim_banks(model, banks).test)


def trim_banks(model: RoutedStackingClassifier, banks: Banks) -> Banks:
    """The scores that `model` itself would compute, from banks that may hold more models and nodes."""
    return _resolve(model, banks)[0]


def _resolve(model: RoutedStackingClassifier, banks: Banks) -> tuple[Banks, RouterSettings]:
    for name, value in banks.settings.items():
        if not np.array_equal(getattr(model, name), value):
            raise SettingError(f"the banks were scored with another {name}: call score_models again")
    outside = {name: own for name, own in banks.members.items() if isinstance(own, ImportedMember)}
    model, task = with_imported(model, outside), banks.train.task
    # Told that there are no texts, the recipe loads no encoder.
    recipe = resolve_recipe(model.get_params(deep=False), has_text=False)
    members = usable_members(recipe, task, banks.has_text)
    for name, member in members.items():
        if name not in banks.members or member_digest(member) != member_digest(banks.members[name]):
            raise SettingError(
                f"the banks lack the base model {name!r} as it is now: call score_models again"
            )
    settings = router_settings(recipe, task, members, banks.train.labels)
    if (count := kept_count(task, settings)) > banks.count:
        raise SettingError(
            f"the banks keep {banks.count} nodes for each document, and this shortlist or stacker needs "
            f"{count}: call score_models again"
        )
    return banks.trimmed(members, count), settings
