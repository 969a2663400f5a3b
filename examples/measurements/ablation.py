"""What each base model and stage adds to the default preset, out of fold on a data folder's training file.

Usage: python ablation.py DATA_FOLDER [LANGUAGE]
"""

import sys
from pathlib import Path

from joblib import Parallel, delayed
from sklearn.base import clone

from ensemble import PairStacker, RoutedStackingClassifier, fit_bank, preset_models, score_models
from experiments.documents import Layout, read_labelled
from hierarchy import Taxonomy, hierarchical_scores

folder = Path(sys.argv[1])
taxonomy = Taxonomy.read(folder / "hierarchy.tsv")
documents = read_labelled(sorted(folder.glob("train.*")), Layout(), taxonomy)
model = RoutedStackingClassifier(taxonomy, language=[*sys.argv[2:], "en"][0], routing="off")
banks = score_models(model, documents.inputs, documents.labels)

members = [(name, member) for name, member in preset_models("lexical") if name in banks.train.scores]
variants = {"all": {}, "trees": {"stacker": PairStacker(n_trees=0)}, "favour": {"favour": "exact"}}
variants |= {name: {"base_models": [pair for pair in members if pair[0] != name]} for name, _ in members}


def row(name, settings):
    _, outcome = fit_bank(clone(model).set_params(n_jobs=1, **settings), banks)
    scores = hierarchical_scores(banks.train.labels, outcome.verdict.answers, taxonomy)
    return (
        f"{name}\t{100 * scores.micro_f1:.2f}\t{100 * scores.macro_f1:.2f}\t{banks.seconds.get(name, 0):.1f}"
    )


print("without\tmicro hF1\tmacro hF1\tCPU seconds")
print(*Parallel(-1, prefer="threads")(delayed(row)(*variant) for variant in variants.items()), sep="\n")
