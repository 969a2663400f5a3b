"""Out-of-fold scores, calibration, the stackers, routing, presets and saving."""

from ensemble.bank_folder import BankFolder
from ensemble.banks import Banks, score_models, training_folds
from ensemble.classical_stacker import ClassicalStacker
from ensemble.classifier import RoutedStackingClassifier
from ensemble.cluster import use_scheduler
from ensemble.evaluation import Evaluation, evaluate
from ensemble.pair_stacker import PairStacker
from ensemble.panel import Panel
from ensemble.presets import preset_models
from ensemble.routing import Routing
from ensemble.score_files import ImportedScores, read_scores, write_scores
from ensemble.upper_stages import fit_bank, predict_bank, trim_banks

__all__ = [
    "BankFolder",
    "Banks",
    "ClassicalStacker",
    "Evaluation",
    "ImportedScores",
    "PairStacker",
    "Panel",
    "RoutedStackingClassifier",
    "Routing",
    "evaluate",
    "fit_bank",
    "predict_bank",
    "preset_models",
    "read_scores",
    "score_models",
    "training_folds",
    "trim_banks",
    "use_scheduler",
    "write_scores",
]
