"""Give the detector and the specialist a meta-feature of your own."""

import numpy as np
from tickets import TAXONOMY, tickets

from detector import Votes
from ensemble import RoutedStackingClassifier


def confidence_spread(votes: Votes) -> np.ndarray:
    """How much the models' confidence in their own votes differs, of shape (documents, levels)."""
    return votes.confidences.std(axis=2)


texts, labels = tickets(400)
model = RoutedStackingClassifier(TAXONOMY, meta_features=[confidence_spread]).fit(texts[:300], labels[:300])
details = model.predict_details(texts[300:])
right = model.predict(texts[300:]) == labels[300:]
print(f"Mean difficulty of right answers: {details['difficulty'][right].mean():.2f}")
print(f"Mean difficulty of wrong answers: {details['difficulty'][~right].mean():.2f}")
print(f"Accuracy: {right.mean():.2f}")
