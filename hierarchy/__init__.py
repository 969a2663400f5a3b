"""Taxonomies, label sets, node scores, folds, consistent decoding and metrics."""

from hierarchy.arrays import LabelSets
from hierarchy.errors import HardstackError, InputError, ModelFileError, SettingError, TaxonomyError
from hierarchy.scores import NodeScores
from hierarchy.task import Task
from hierarchy.taxonomy import Taxonomy

__all__ = [
    "HardstackError",
    "InputError",
    "LabelSets",
    "ModelFileError",
    "NodeScores",
    "SettingError",
    "Task",
    "Taxonomy",
    "TaxonomyError",
]
