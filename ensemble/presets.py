"""The named lists of base models."""

from collections.abc import Callable

from base_models import (
    AdaBoostMHClassifier,
    BaseModel,
    CentroidClassifier,
    CentroidFeaturesClassifier,
    LinearSVMClassifier,
    LogisticClassifier,
    Member,
    MLACClassifier,
    NeighboursClassifier,
    node_name_similarity,
)
from base_models.neural.checkpoint import DEFAULT_MAX_TOKENS, ENGLISH_ENCODER
from hierarchy.settings import check_choice


def _lexical() -> dict[str, Member]:
    return {
        "top_down_svm": BaseModel(LinearSVMClassifier(), "top_down", view="grams"),
        "top_down_adaboost": BaseModel(AdaBoostMHClassifier(), "top_down"),
        "flat_svm": BaseModel(LinearSVMClassifier()),
        "logistic": BaseModel(LogisticClassifier(), "top_down"),
        # Climbing to a minimum confidence adds nothing under a stacker, and costs a second search.
        "mlac": BaseModel(MLACClassifier(min_confidence=0.0)),
        "knn": BaseModel(NeighboursClassifier(), view="grams"),
        "centroid": BaseModel(CentroidClassifier(), view="grams"),
        "centroid_knn": BaseModel(CentroidFeaturesClassifier(NeighboursClassifier())),
        "node_names": node_name_similarity(),
    }


PRESETS: dict[str, Callable[[], dict[str, Member]]] = {"lexical": _lexical}


def preset_models(
    preset: str, encoder: str = ENGLISH_ENCODER, max_tokens: int = DEFAULT_MAX_TOKENS
) -> list[tuple[str, Member]]:
    """A preset's base models, in the form that `base_models=` takes."""
    check_choice("preset", preset, PRESETS)
    return list(PRESETS[preset]().items())
