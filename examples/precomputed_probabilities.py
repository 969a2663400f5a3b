"""Stack probabilities that were computed elsewhere, and written with NumPy alone."""

from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from tickets import TAXONOMY, tickets

from ensemble import RoutedStackingClassifier, fit_bank, predict_bank, score_models, training_folds

texts, labels = map(np.array, tickets(400))
ids = np.array([f"ticket-{number}" for number in range(400)])
train, test = np.arange(300), np.arange(300, 400)
model = RoutedStackingClassifier(TAXONOMY)
folds = training_folds(model, texts[train], labels[train])

with TemporaryDirectory() as folder:
    # This part would run on another machine: one file for each fold, and one for the test documents.
    splits = [(train[folds != fold], train[folds == fold]) for fold in np.unique(folds)]
    for number, (learned, scored) in enumerate([*splits, (train, test)]):
        bayes = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts[learned], labels[learned])
        np.savez(
            f"{folder}/{number}.npz",
            ids=ids[scored],
            classes=bayes.classes_,
            training_ids=ids[learned],
            scores=bayes.predict_proba(texts[scored]),
        )

    banks = score_models(
        model,
        texts[train],
        labels[train],
        texts[test],
        ids=ids[train],
        test_ids=ids[test],
        imported={"bayes": folder},
    )

router, _ = fit_bank(model, banks)
answers = banks.label_format.answers(predict_bank(model, banks, router).verdict.answers)
print(f"Base models: {', '.join(banks.members)}")
print(f"Accuracy: {np.mean(answers == labels[test]):.2f}")
