"""A model's flat micro F1 on the labels that occur in both splits, as papers score the 90 Reuters topics.

Usage: python flat_labels.py DATA_FOLDER MODEL
"""

import sys
from pathlib import Path

from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from ensemble import RoutedStackingClassifier
from experiments.documents import Layout, read_labelled

folder, model = Path(sys.argv[1]), RoutedStackingClassifier.load(sys.argv[2])
train, test = (
    read_labelled(sorted(folder.glob(f"{part}.*")), Layout(), model.taxonomy_) for part in ("train", "test")
)
shared = set().union(*train.labels) & set().union(*test.labels)
binarizer = MultiLabelBinarizer(classes=sorted(shared))
truth, answers = (
    binarizer.fit_transform([shared.intersection(own) for own in labels])
    for labels in (test.labels, model.predict_details(test.inputs).labels)
)
print(f"Micro F1 on {len(shared)} labels: {100 * f1_score(truth, answers, average='micro'):.2f}")
