"""The named lists of base models."""

from functools import partial

import numpy as np

from base_models import (
    AdaBoostMHClassifier,
    BaseModel,
    CentroidClassifier,
    CentroidFeaturesClassifier,
    CoverageClassifier,
    FineTunedClassifier,
    Learner,
    LinearSVMClassifier,
    LogisticClassifier,
    Member,
    MLACClassifier,
    NeighboursClassifier,
    WhitenedClassifier,
    node_name_similarity,
)
from base_models.neural.checkpoint import DEFAULT_MAX_TOKENS, ENGLISH_ENCODER
from ensemble.pair_stacker import PairStacker
from hierarchy import Taxonomy
from hierarchy.settings import check_choice

PRESETS = ("lexical", "fast", "neural", "full")

# These cost the most for each document and sibling: too much for a flat list of thousands of codes.
NARROW_MODELS = ("top_down_adaboost", "logistic", "key_term_svm")
MAX_SIBLINGS = 256
# These learn every document against every leaf.
FLAT_MODELS = ("flat_svm", "centroid_knn")
MAX_LEAVES = 4096


class PresetName(str):
    """The name of a preset's model, which is left out, not refused, where the data cannot serve it."""


def suits(name: str, taxonomy: Taxonomy) -> bool:
    if name in FLAT_MODELS:
        return bool(taxonomy.is_leaf.sum() <= MAX_LEAVES)
    widest = max(np.count_nonzero(taxonomy.levels == 0), np.diff(taxonomy.child_matrix.indptr).max())
    return name not in NARROW_MODELS or bool(widest <= MAX_SIBLINGS)


def _lexical() -> dict[str, Member]:
    svm = partial(LinearSVMClassifier, intercept_scaling=0.5, prune=0.02)
    return {
        "top_down_svm": BaseModel(svm(3.0), "top_down", view="grams"),
        "key_term_svm": BaseModel(svm(2.0, weigh_terms=True), "top_down", view="grams"),
        "top_down_adaboost": BaseModel(AdaBoostMHClassifier(), "top_down"),
        "flat_svm": BaseModel(svm(weigh_terms=True)),
        "logistic": BaseModel(LogisticClassifier(), "top_down"),
        # Climbing to a minimum confidence adds nothing under a stacker, and costs a second search.
        "mlac": BaseModel(MLACClassifier(min_confidence=0.0)),
        "knn": BaseModel(NeighboursClassifier(), view="grams", deferred=True),
        "centroid": BaseModel(CentroidClassifier(), view="grams"),
        "centroid_knn": BaseModel(CentroidFeaturesClassifier(NeighboursClassifier()), deferred=True),
        "known_words": BaseModel(CoverageClassifier()),
        "node_names": node_name_similarity(),
        "name_words": BaseModel(CoverageClassifier("target"), learns_from="names"),
    }


def _fast() -> dict[str, Member]:
    lexical = _lexical()
    return {name: lexical[name] for name in ("top_down_svm", "mlac", "node_names")}


def _frozen_encoder() -> dict[str, Member]:
    def head(learner: Learner) -> Member:
        return BaseModel(learner, view="embedding", deferred=True)

    def svm(C: float, view: str) -> Member:
        learner = LinearSVMClassifier(C, intercept_scaling=0.5, tol=0.1)
        return BaseModel(learner, "top_down", view=view, deferred=True, calibration="temperature")

    return {
        "encoder_svm": svm(1.0, "embedding"),
        "joint_svm": svm(3.0, "joint"),
        "encoder_knn": head(WhitenedClassifier(NeighboursClassifier(sharpness=5.0), shrinkage=0.6)),
        "encoder_centroid": head(WhitenedClassifier(shrinkage=0.5)),
        "encoder_names": node_name_similarity("embedding", deferred=True),
    }


def preset_models(
    preset: str, encoder: str = ENGLISH_ENCODER, max_tokens: int = DEFAULT_MAX_TOKENS
) -> list[tuple[str, Member]]:
    """A preset's base models, in the form that `base_models=` takes. `full` fine-tunes `encoder`."""
    check_choice("preset", preset, PRESETS)
    members = _fast() if preset == "fast" else _lexical()
    if preset in ("neural", "full"):
        members |= _frozen_encoder()
    if preset == "full":
        members["fine_tuned"] = FineTunedClassifier(encoder, max_tokens=max_tokens)
    return list(members.items())


def preset_folds(preset: str) -> int:
    # Fine-tuning is paid for once in each fold.
    return 3 if preset in ("fast", "full") else 5


def preset_stacker(preset: str) -> PairStacker:
    return PairStacker(n_trees=40, learning_rate=0.25, n_leaves=16) if preset == "fast" else PairStacker()


def preset_detector_trees(preset: str) -> int | None:
    # With nothing deferred, the detector only reports difficulty.
    return 30 if preset == "fast" else None
