"""The default stack beside its best base model, trained on small samples of training files.

Usage: python small_data.py DATA_FOLDER[,LANGUAGE]... [--sizes 250 1000]

Both are scored on up to 2,000 other training documents. The best model is picked by that score, which
favours it.
"""

import argparse
from pathlib import Path

import numpy as np

from ensemble import RoutedStackingClassifier, evaluate
from experiments.documents import Layout, read_labelled
from experiments.result_tables import Table
from hierarchy import Taxonomy

N_SCORED = 2000


def compare(folder, language, sizes):
    taxonomy = Taxonomy.read(folder / "hierarchy.tsv")
    documents = read_labelled(sorted(folder.glob("train.*")), Layout(), taxonomy)
    order = np.random.default_rng(0).permutation(len(documents))
    texts, labels = ([part[row] for row in order] for part in (documents.inputs, documents.labels))
    unseen, row = slice(max(sizes), max(sizes) + N_SCORED), {"Set": folder.name}
    for size in sizes:
        model = RoutedStackingClassifier(taxonomy, language=language).fit(texts[:size], labels[:size])
        stack = evaluate(model, texts[unseen], labels[unseen]).summary()
        best = max(stack["base_models"].values(), key=lambda own: own["micro_hf1"] + own["macro_hf1"])
        for name, own in (("stack", stack), ("best model", best)):
            row[f"{size:,}: {name}"] = f"{own['micro_hf1']:.1f} / {own['macro_hf1']:.1f}"
    return row


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folders", nargs="+", metavar="DATA_FOLDER[,LANGUAGE]")
parser.add_argument("--sizes", nargs="+", type=int, default=[250, 1000])
options = parser.parse_args()
parts = (argument.partition(",") for argument in options.folders)
rows = [compare(Path(folder), language or "en", options.sizes) for folder, _, language in parts]
print(Table("small-data", "Micro / macro hF1 by number of training documents", rows).markdown())
