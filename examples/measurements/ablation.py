"""What each base model and stage adds to a preset, and costs, out of fold on training files.

Usage: python ablation.py DATA_FOLDER[,LANGUAGE]... [--preset neural]

For `neural`, only the models that it adds to `lexical` are left out in turn.
"""

import argparse
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from ensemble import PairStacker, RoutedStackingClassifier, Routing, fit_bank, preset_models, score_models
from ensemble.calibration import Calibrator
from experiments.documents import Layout, read_labelled
from experiments.result_tables import Table
from hierarchy import Taxonomy, hierarchical_scores
from hierarchy.decoding import Decoder


def f1s(bank, answers):
    scores = hierarchical_scores(bank.labels, answers, bank.task.taxonomy)
    return 100 * np.array([scores.micro_f1, scores.macro_f1])


def alone(bank, name):
    """One model's F1s, with the calibration and the decoding that a stack would give it."""
    taxonomy = bank.task.taxonomy
    _, scores = Calibrator.learn(
        taxonomy,
        bank.scores[name],
        taxonomy.close(bank.labels),
        bank.weights,
        bank.folds,
        bank.calibrations[name],
    )
    return f1s(bank, Decoder.learn(bank.task, scores, bank.labels).decode(scores))


def ablate(folder, language, preset):
    """The F1s of the whole and of each variant, and each model's seconds."""
    taxonomy = Taxonomy.read(folder / "hierarchy.tsv")
    documents = read_labelled(sorted(folder.glob("train.*")), Layout(), taxonomy)
    model = RoutedStackingClassifier(taxonomy, preset, language=language, routing="off")
    banks = score_models(model, documents.inputs, documents.labels)
    members = [pair for pair in preset_models(preset) if pair[0] in banks.members]
    variants = {"nothing": {}, "its trees": {"stacker": PairStacker(n_trees=0)}}
    variants["decoding for F1"] = {"favour": "exact"}
    variants["the idle models"] = {"routing": Routing(defer=False, cut=None)}
    for name, member in members:
        if member.is_neural or preset != "neural":
            variants[name] = {"base_models": [pair for pair in members if pair[0] != name]}

    def stacked(settings):
        _, outcome = fit_bank(clone(model).set_params(n_jobs=1, **settings), banks)
        return f1s(banks.train, outcome.verdict.answers)

    scores = Parallel(-1, prefer="threads")(map(delayed(stacked), variants.values()))
    best = max((alone(banks.train, name) for name, _ in members), key=sum)
    return {"nothing": None, "the stacker": best} | dict(zip(variants, scores, strict=True)), banks


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folders", nargs="+", metavar="DATA_FOLDER[,LANGUAGE]")
parser.add_argument("--preset", choices=("lexical", "fast", "neural"), default="lexical")
options = parser.parse_args()

changes, costs = {}, {}
for argument in options.folders:
    folder, _, language = argument.partition(",")
    scores, banks = ablate(Path(folder), language or "en", options.preset)
    for name, own in scores.items():
        changes.setdefault(name, {})[Path(folder).name] = own - scores["nothing"] * (name != "nothing")
        if name in banks.seconds:
            costs.setdefault(name, []).append([banks.seconds[name], 1e6 * banks.document_seconds[name]])

rows = []
for name, by_set in changes.items():
    by_set["Mean"] = np.mean(list(by_set.values()), axis=0)
    form = "{:.1f} / {:.1f}" if name == "nothing" else "{:+.1f} / {:+.1f}"
    cost = "{:.1f} s, {:.0f} µs".format(*np.mean(costs[name], axis=0)) if name in costs else ""
    rows.append({"Without": name} | {key: form.format(*own) for key, own in by_set.items()} | {"Cost": cost})
print(Table("ablation", f"Micro / macro hF1 of {options.preset}, and its changes", rows).markdown())
