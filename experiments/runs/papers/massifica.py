"""The tables and figures of Orair (2009), chapter 6."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import logit

from base_models import LinearSVMClassifier
from base_models.architectures import ROOT, Architecture, Layout, Problem, TopDown
from experiments import plots
from experiments.result_tables import Row, Table
from experiments.runs.comparison import F1, MACRO
from experiments.runs.outputs import Reproduction
from experiments.runs.results import Results, metric_name
from hierarchy import Task

SWEPT = ("micro_precision", *F1)
LEADERS = ("SVM top-down", "AdaBoost top-down", "M-LAC flat")
SIZE_BINS = (0, 5, 10, 20, 50, 100, 500)
DEPARTURES = (
    "The dissertation's figures are for 87,789 private company descriptions in 1,784 nodes: compare the "
    "systems' order, not their scores. It chose thresholds from tables 6.1 and 6.2; here each fold chooses "
    "by micro plus macro F1 on a held-out tenth of its training documents, and learns from the rest. Our "
    "intervals allow for overlapping folds, which at 10 makes them 1.45 times as wide as plain t intervals."
)


@dataclass(frozen=True)
class BlockingTopDown(Architecture):
    """A node gets the lowest local score on its path, so at any threshold a refusal blocks all below."""

    def problems(self, task: Task) -> list[Problem]:
        return TopDown().problems(task)

    def join(self, task: Task, layout: Layout, local: np.ndarray) -> np.ndarray:
        scores = np.ones((len(task.taxonomy), len(local)), np.float32)
        for own, scope, node in zip(local.T, layout.scopes, layout.nodes, strict=True):
            scores[node] = np.minimum(scores[node], own if scope == ROOT else np.minimum(own, scores[scope]))
        return scores.T


def adapt(table: dict[str, Any]) -> list[str]:
    """The experiment suits any machine as it is."""
    return [DEPARTURES]


def present(results: Results, notes: list[str]) -> Reproduction:
    published = tomllib.loads(Path(__file__).with_name("massifica-published.toml").read_text("utf-8"))
    sweep_note = (
        "Means over the folds, for all levels and for the last. The dissertation's accuracy stands under "
        "precision, as both rise with the threshold. "
    )
    tables = [
        Table(
            "table-6.1",
            "Table 6.1: thresholds of the SVM",
            [*_sweep(results, "SVM", published["sweeps"])],
            sweep_note + "Thresholds are margins.",
        ),
        Table(
            "table-6.2",
            "Table 6.2: thresholds of AdaBoost",
            [*_sweep(results, "AdaBoost", published["sweeps"])],
            sweep_note + "Our thresholds are scores from 0 to 1, and not on the dissertation's scale.",
        ),
        Table("table-6.3", "Table 6.3: macro averages", [*_levels(results, MACRO, published["levels"])]),
        Table("table-6.4", "Table 6.4: F1", [*_levels(results, F1, published["levels"])]),
        sizes := Table(
            "figure-6.4", "Figure 6.4: mean F1 of nodes, by training documents", [*_sizes(results)]
        ),
    ]
    return Reproduction(notes, tables, _figures(results, sizes))


def _sweep(results: Results, learner: str, published: dict[str, list[list[float]]]) -> Iterator[Row]:
    columns = [f"{metric_name(metric)}{part}" for part in ("", ", last level") for metric in SWEPT]
    for system in (f"{learner} flat", f"{learner} top-down"):
        trials = results.trials[system]
        for threshold in trials[0].sweep:
            answers = results.pooled(trial.sweep[threshold] for trial in trials)
            parts = (results.measure(answers), results.measure_levels(answers)[-1])
            means = [float(part[metric].mean()) for part in parts for metric in SWEPT]
            shown = round(logit(threshold) / LinearSVMClassifier.slope, 2) if learner == "SVM" else threshold
            chosen = sum(trial.threshold == threshold for trial in trials)
            row: Row = {"system": system, "source": "ours", "threshold": f"{shown:g}"}
            yield row | dict(zip(columns, means, strict=True)) | {"folds that chose it": chosen}
        for threshold, *scores in published[system]:
            row = {"system": system, "source": "published", "threshold": f"{threshold:g}"}
            yield row | dict(zip(columns, map(str, scores), strict=True))


def _levels(results: Results, metrics: tuple[str, ...], published: dict[str, Any]) -> Iterator[Row]:
    for system, levels in results.level_scores.items():
        for level, samples in enumerate([results.scores[system], *levels]):
            row: Row = {"system": system, "level": str(level or "all")}
            for metric, (name, ours) in zip(
                metrics, results.estimates(samples, metrics).items(), strict=True
            ):
                theirs = published[system][metric]
                row |= {name: ours, f"published {name}": theirs[level] if level < len(theirs) else ""}
            yield row


def _sizes(results: Results) -> Iterator[Row]:
    bins = np.digitize(results.training_sizes, SIZE_BINS) - 1
    f1 = {system: 100 * results.node_scores(system, "f1") for system in LEADERS}
    for at in np.unique(bins):
        span = f"{SIZE_BINS[at]}+" if at + 1 == len(SIZE_BINS) else f"{SIZE_BINS[at]}-{SIZE_BINS[at + 1] - 1}"
        row: Row = {"training documents": span, "nodes": int((bins == at).sum())}
        yield row | {system: float(scores[bins == at].mean()) for system, scores in f1.items()}


def _figures(results: Results, by_size: Table) -> dict[str, tuple[str, Figure]]:
    sizes, boosted = results.training_sizes, LEADERS[1]

    def of_leaders(*metrics: str) -> Figure:
        pairs = [(system, metric) for metric in metrics for system in LEADERS]
        scores = {f"{system}, {metric_name(own)}": results.node_scores(system, own) for system, own in pairs}
        return plots.node_scores_by_size(sizes, scores)

    figures = {
        "figure-6.1": (
            "Figure 6.1: precision and recall by training documents",
            of_leaders("precision", "recall"),
        ),
        "figure-6.2": ("Figure 6.2: F1 by training documents", of_leaders("f1")),
    }
    levels, f1 = results.data.taxonomy.levels[results.tested_nodes] + 1, results.node_scores(boosted, "f1")
    for level in np.unique(levels):
        figure = plots.node_scores_by_size(sizes[levels == level], {"F1": f1[levels == level]})
        figures[f"figure-6.3-level-{level}"] = f"Figure 6.3: {boosted}, level {level}", figure
    axes = (bars := Figure((5.6, 3.7), layout="constrained")).add_subplot()
    axes.bar(*(np.array([row[column] for row in by_size.rows]) for column in ("training documents", boosted)))
    axes.set(xlabel="Training documents of the node", ylabel="Mean F1 (%)")
    return figures | {"figure-6.4": (f"Figure 6.4: F1 of {boosted} by training documents", bars)}
