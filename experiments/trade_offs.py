"""What a fitted model would score and cost at other cuts, for routing and for review."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ensemble import RoutedStackingClassifier
from ensemble.evaluation import Evaluation, evaluate
from ensemble.outcome import Outcome
from experiments.timing import environment, timed
from hierarchy import LabelSets
from hierarchy.progress import track

ROUTE_ALL = -1.0
N_SCORED_SHARES = 51
N_TIMED_SHARES = 5
N_TIMINGS = 3


@dataclass(frozen=True, eq=False)
class BothRoutes:
    """Every document's answer from the standard stacker and, if there is one, from the specialist."""

    model: RoutedStackingClassifier
    all_routed: Evaluation

    @classmethod
    def of(cls, model: RoutedStackingClassifier, X: Any, y: Any) -> Self:
        return cls(model, evaluate(_with_cut(model, ROUTE_ALL), X, y))

    def evaluation(self) -> Evaluation:
        """At the model's own cut."""
        router, plain, second = self.model.stack_.router, self.all_routed.plain, self.all_routed.outcome
        routed = second.routed & (second.difficulty > router.report.cut)
        verdict = plain.replaced(routed, second.verdict[routed]) if routed.any() else plain
        confidence = np.where(routed, second.confidence, router.standard.confidence(plain))
        outcome = Outcome(verdict, confidence, second.difficulty, routed)
        return replace(self.all_routed, router=router, outcome=outcome)

    def scores(self) -> pd.DataFrame:
        """Fractions for each cut. Random routing is scored on its expected counts, so no draw is needed."""
        outcome = self.all_routed.outcome
        before, after = self._counts(self.all_routed.plain.answers), self._counts(outcome.verdict.answers)
        gains, rows = after - before, []
        for cut in self._cuts(outcome.difficulty, N_SCORED_SHARES):
            routed = outcome.difficulty > cut
            row = {"cut": cut, "own_cut": cut == self.model.routing_.cut, "routed_share": routed.mean()}
            for prefix, gain in (("", routed @ gains), ("random_", routed.mean() * gains.sum(axis=0))):
                hits, size, exact = before.sum(axis=0) + gain
                row[f"{prefix}micro_hf1"] = 2 * hits / max(size, 1)
                row[f"{prefix}exact_match"] = exact / len(routed)
            rows.append(row)
        return pd.DataFrame(rows)

    def times(self, X: Any, n_documents: int) -> pd.DataFrame:
        """The best of a few timings of `predict` at each of a few cuts, on one random sample of `X`."""
        rows = np.random.default_rng(0).permutation(len(self.all_routed))[:n_documents]
        sample, difficulty = self.model.checked_input(X)[rows], self.all_routed.outcome.difficulty[rows]
        cuts = self._cuts(difficulty, N_TIMED_SHARES)
        models = [_with_cut(self.model, cut) for cut in cuts]
        with environment(HARDSTACK_CACHE="off"):
            # Taking the cuts in turn spreads a slow spell of the machine over them all.
            rounds = track(range(N_TIMINGS), "Timing")
            seconds = [[timed(model.predict, sample)[0] for model in models] for _ in rounds]
        return pd.DataFrame(
            {
                "cut": cuts,
                "own_cut": cuts == self.model.routing_.cut,
                "routed_share": [np.mean(difficulty > cut) for cut in cuts],
                "documents": len(rows),
                "milliseconds_per_document": 1000 * np.min(seconds, axis=0) / len(rows),
            }
        )

    def _cuts(self, difficulty: np.ndarray, count: int) -> np.ndarray:
        """From routing nothing to routing all, in equal steps of share, and the model's own."""
        steps = np.quantile(difficulty, np.linspace(0, 1, count)[1:-1], method="lower")
        return np.unique([1.0, ROUTE_ALL, self.model.routing_.cut, *steps])[::-1]

    def _counts(self, answers: LabelSets) -> np.ndarray:
        """For each document: the right nodes, the true and the given nodes together, and an exact match."""
        truth, answers, taxonomy = self.all_routed.comparison(answers)
        true, said = taxonomy.close(truth), taxonomy.close(answers)
        hits, size = true.multiply(said).sum(axis=1), true.sum(axis=1) + said.sum(axis=1)
        return np.column_stack([hits, size, 2 * hits == size])


def _with_cut(model: RoutedStackingClassifier, cut: float) -> RoutedStackingClassifier:
    other = copy(model)
    other.stack_ = replace(model.stack_, router=model.stack_.router.with_cut(float(cut)))
    return other
