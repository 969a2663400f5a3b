"""Out-of-fold scores, calibration, the stackers, routing, presets and saving."""

from ensemble.classical_stacker import ClassicalStacker
from ensemble.classifier import RoutedStackingClassifier
from ensemble.pair_stacker import PairStacker
from ensemble.panel import Panel
from ensemble.presets import preset_models
from ensemble.routing import Routing

__all__ = ["ClassicalStacker", "PairStacker", "Panel", "RoutedStackingClassifier", "Routing", "preset_models"]
