"""Try a specialist of your own on a score bank, without fitting a base model again."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from tickets import TAXONOMY, tickets

from ensemble import Panel, RoutedStackingClassifier, Routing, fit_bank, predict_bank, score_models
from hierarchy import LabelSets, NodeScores


@dataclass(frozen=True)
class Dissenter:
    """Believes the surest model, however many disagree with it."""

    def learn(self, panel: Panel, labels: LabelSets, weights: np.ndarray, seed: int) -> Self:
        return self

    def probabilities(self, panel: Panel) -> NodeScores:
        surest = panel.candidates.with_values(panel.calibrated.max(axis=1))
        return surest.where(panel.task.assignable[surest.nodes])


texts, labels = tickets(400)
# A fixed cut routes whether or not that pays, which shows what a specialist does.
model = RoutedStackingClassifier(TAXONOMY, routing=Routing(cut=0.3))
banks = score_models(model, texts[:300], labels[:300], texts[300:])
for name, specialist in [("Built-in specialist", None), ("Dissenter", Dissenter())]:
    model.set_params(specialist=specialist)
    router, _ = fit_bank(model, banks)
    outcome = predict_bank(model, banks, router)
    right = banks.label_format.answers(outcome.verdict.answers) == labels[300:]
    print(f"{name}, on {outcome.routed.sum()} routed documents. Accuracy: {right.mean():.2f}")
