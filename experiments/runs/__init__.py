"""Experiments: data sets x systems x folds, their statistics, and the two papers."""
