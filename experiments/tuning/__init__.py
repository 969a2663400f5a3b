"""Optuna studies over the stages of the stack, scored out of fold."""
