"""Difficulty labels, meta-features, and the forest that detects difficult documents."""

from detector.difficulty import majority_wrong, majority_wrong_by_level, wrong_answers, wrong_models
from detector.difficulty_detector import DifficultyDetector
from detector.meta_features import META_FEATURES
from detector.votes import Votes

__all__ = [
    "META_FEATURES",
    "DifficultyDetector",
    "Votes",
    "majority_wrong",
    "majority_wrong_by_level",
    "wrong_answers",
    "wrong_models",
]
