"""Transformer models. Importing these modules does not import torch."""
