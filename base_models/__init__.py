"""Text features, the learners, and the four architectures that fit them to a taxonomy."""

from base_models.architectures import TopDown
from base_models.base_model import BaseModel, node_name_similarity
from base_models.hierarchical import HierarchicalClassifier
from base_models.learners.adaboost import AdaBoostMHClassifier
from base_models.learners.centroid import CentroidClassifier
from base_models.learners.centroid_features import CentroidFeaturesClassifier
from base_models.learners.coverage import CoverageClassifier
from base_models.learners.learner import Learner
from base_models.learners.linear import LinearSVMClassifier, LogisticClassifier
from base_models.learners.mlac import MLACClassifier
from base_models.learners.neighbours import NeighboursClassifier
from base_models.learners.rule_scorer import Rule
from base_models.learners.whitened import WhitenedClassifier
from base_models.member import Examples, Member
from base_models.neural.fine_tuned import FineTunedClassifier
from base_models.selection import TermSelector
from base_models.text.features import TextFeatures

__all__ = [
    "AdaBoostMHClassifier",
    "BaseModel",
    "CentroidClassifier",
    "CentroidFeaturesClassifier",
    "CoverageClassifier",
    "Examples",
    "FineTunedClassifier",
    "HierarchicalClassifier",
    "Learner",
    "LinearSVMClassifier",
    "LogisticClassifier",
    "MLACClassifier",
    "Member",
    "NeighboursClassifier",
    "Rule",
    "TermSelector",
    "TextFeatures",
    "TopDown",
    "WhitenedClassifier",
    "node_name_similarity",
]
