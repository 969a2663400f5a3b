"""Taxonomies, label sets, node scores, folds, consistent decoding and metrics."""

from hierarchy.arrays import LabelSets
from hierarchy.errors import HardstackError, InputError, ModelFileError, SettingError, TaxonomyError
from hierarchy.folds import LabelSetKFold
from hierarchy.metrics import hierarchical_scores, scores_by_level
from hierarchy.scorers import make_hierarchical_scorer
from hierarchy.scores import NodeScores
from hierarchy.task import Task
from hierarchy.taxonomy import Taxonomy

__all__ = [
    "HardstackError",
    "InputError",
    "LabelSetKFold",
    "LabelSets",
    "ModelFileError",
    "NodeScores",
    "SettingError",
    "Task",
    "Taxonomy",
    "TaxonomyError",
    "hierarchical_scores",
    "make_hierarchical_scorer",
    "scores_by_level",
]
