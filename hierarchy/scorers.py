"""The metrics as scikit-learn scorers."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from sklearn.pipeline import Pipeline

from hierarchy.errors import SettingError
from hierarchy.metrics import HierarchicalScores, h_loss, hamming_loss, hierarchical_scores
from hierarchy.ranking_metrics import coverage, one_error, pooled_average_precision, ranking_loss
from hierarchy.settings import check_choice, check_integer
from hierarchy.taxonomy import Taxonomy

SCORES = tuple(field.name for field in fields(HierarchicalScores))
# Losses are negated, and named so, because scikit-learn takes the highest score for the best.
ON_LABELS: dict[str, Callable[..., float]] = {"neg_hamming_loss": hamming_loss, "neg_h_loss": h_loss}
ON_RANKINGS: dict[str, Callable[..., float]] = {
    "neg_one_error": one_error,
    "neg_coverage": coverage,
    "neg_ranking_loss": ranking_loss,
    "pooled_average_precision": pooled_average_precision,
}


def make_hierarchical_scorer(
    metric: str = "micro_f1", taxonomy: Taxonomy | None = None, *, level: int | None = None
) -> Callable[..., float]:
    """A value for the `scoring` parameter of scikit-learn's model selection.

    The taxonomy defaults to the fitted estimator's `taxonomy_`; where it has none, the labels are flat.
    Ranking metrics need the estimator's `node_probabilities`.
    """
    check_choice("metric", metric, [*SCORES, *ON_LABELS, *ON_RANKINGS])
    if level is not None:
        check_integer("level", level, 0)
        check_choice("with a level, metric", metric, SCORES)
    return _Scorer(metric, taxonomy, level)


@dataclass(frozen=True)
class _Scorer:
    metric: str
    taxonomy: Taxonomy | None
    level: int | None

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        model, transformers = _unwrap(estimator)
        fitted = getattr(model, "taxonomy_", None)
        taxonomy = self.taxonomy or fitted
        truth = _node_ids(model, y)
        if self.metric in ON_RANKINGS:
            self._check_ranks(model, fitted)
            for transformer in transformers:
                X = transformer.transform(X)
            function, answers = ON_RANKINGS[self.metric], model.node_probabilities(X)
        else:
            answers = _node_ids(model, estimator.predict(X))
            if self.metric in SCORES:
                scores = hierarchical_scores(
                    truth, answers, taxonomy, level=self.level, sample_weight=sample_weight
                )
                return getattr(scores, self.metric)
            function = ON_LABELS[self.metric]
        value = function(truth, answers, taxonomy, sample_weight=sample_weight)
        return -value if self.metric.startswith("neg_") else value

    def _check_ranks(self, model: Any, fitted: Taxonomy | None) -> None:
        if not hasattr(model, "node_probabilities"):
            raise SettingError(
                f"{self.metric} needs node_probabilities, which {type(model).__name__} lacks; "
                "choose a metric on labels, such as micro_f1"
            )
        if self.taxonomy and fitted and self.taxonomy.nodes != fitted.nodes:
            raise SettingError(
                f"{self.metric} ranks the nodes of the estimator's taxonomy, and the scorer has another; "
                "leave the scorer's taxonomy out"
            )


def _unwrap(estimator: Any) -> tuple[Any, list[Any]]:
    """The model inside pipelines and fitted searches, and the transformers that come before it."""
    if hasattr(estimator, "best_estimator_"):
        return _unwrap(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return estimator, []
    model, transformers = _unwrap(estimator[-1])
    before = [step for _, step in estimator.steps[:-1] if step not in (None, "passthrough")]
    return model, before + transformers


def _node_ids(model: Any, y: Any) -> Any:
    """Our estimators know which node a respelled code or a column of an indicator matrix stands for."""
    return model.format_.node_ids(y) if hasattr(model, "format_") else y
