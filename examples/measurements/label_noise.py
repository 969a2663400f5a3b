"""Change 5% of a data folder's training labels at random, and count how many of them `audit` ranks first.

Usage: python label_noise.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from ensemble import RoutedStackingClassifier
from experiments.documents import Layout, read_labelled
from hierarchy import Taxonomy

folder = Path(sys.argv[1])
taxonomy = Taxonomy.read(folder / "hierarchy.tsv")
documents = read_labelled(sorted(folder.glob("train.*")), Layout(), taxonomy)
labels = np.array([own[0] for own in documents.labels], object)
classes = np.unique(labels)

rng = np.random.default_rng(0)
changed = rng.choice(len(labels), len(labels) // 20, replace=False)
labels[changed] = [rng.choice(classes[classes != label]) for label in labels[changed]]

suspects = RoutedStackingClassifier(taxonomy).audit(documents.inputs, labels)
found = np.isin(suspects.index[: len(changed)], changed).sum()
print(f"{found} of the top {len(changed)} suspects are changed labels: {found / len(changed):.1%}")
