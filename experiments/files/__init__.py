"""The parts behind `experiments.documents` and `experiments.prediction_files`."""
