"""The tables that every experiment gets."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from experiments.result_tables import Row, Table
from experiments.runs.results import Results, baseline_name, metric_name
from experiments.runs.statistics import N_RESAMPLES, holm
from experiments.runs.trial import ORACLE

F1 = ("micro_f1", "macro_f1")
HEADLINE = (*F1, "exact_match")
MACRO = ("macro_precision", "macro_recall", "macro_f1")

SCORES_NOTE = (
    "Hierarchical scores in percent, with 95% intervals: over folds, by the corrected variance of Nadeau and "
    f"Bengio; for one split, from {N_RESAMPLES} bootstrap samples of its documents."
)


def comparison_tables(results: Sequence[Results]) -> list[Table]:
    def table(name: str, title: str, rows: Callable[[Results], Iterator[Row]], note: str) -> Table:
        return Table(
            name, title, [{"data": own.data.name} | row for own in results for row in rows(own)], note
        )

    has_stacks = any(own.stacks for own in results)
    oracle = " An oracle reads the true labels: it is no system that one could use." * has_stacks
    return [
        table("scores", "Scores", _scores, SCORES_NOTE + oracle),
        table(
            "tests",
            "Paired tests",
            _tests,
            "The first system less the second, in points. Holm's p is adjusted over a data set's rows; "
            "the intervals are not.",
        ),
        table(
            "difficulty",
            "Easy and difficult documents",
            _by_difficulty,
            "A document is difficult when most of the first stack's voting models are wrong on it.",
        ),
        table("levels", "Scores by level", _by_level, "The top level is 1."),
        table("folds", "Folds", _folds, "Seconds are wall time, without the work that a score bank held."),
    ]


def _scores(results: Results) -> Iterator[Row]:
    for name, samples in results.scores.items():
        yield {"system": name, **results.estimates(samples, HEADLINE)}


def _tests(results: Results) -> Iterator[Row]:
    """Every pair of systems, and each stack against its baselines."""
    pairs = list(combinations(results.trials, 2))
    for system, trials in results.trials.items():
        pairs += [(system, baseline_name(system, kind)) for kind in trials[0].baselines if kind != ORACLE]
    tests = [(first, second, metric) for first, second in pairs for metric in F1]
    gaps = [results.scores[first][metric] - results.scores[second][metric] for first, second, metric in tests]
    p_values = [results.sampling.p_value(gap) for gap in gaps]
    for (first, second, metric), gap, p, adjusted in zip(tests, gaps, p_values, holm(p_values), strict=True):
        names: Row = {"first": first, "second": second, "metric": metric_name(metric)}
        yield names | {"difference": results.sampling.estimate(gap), "p": p, "Holm's p": adjusted}


def _by_difficulty(results: Results) -> Iterator[Row]:
    for stack in results.stacks[:1]:
        difficult = results.difficult(stack)
        for part, among in (("easy", ~difficult), ("difficult", difficult)):
            for name, answers in results.answers.items():
                scores = results.estimates(results.measure(answers, among), HEADLINE)
                yield {"part": part, "documents": int(among.sum()), "system": name, **scores}


def _by_level(results: Results) -> Iterator[Row]:
    if results.data.taxonomy.depth > 1:
        for system, levels in results.level_scores.items():
            for level, samples in enumerate(levels, 1):
                yield {"system": system, "level": level, **results.estimates(samples, ("micro_f1", *MACRO))}


def _folds(results: Results) -> Iterator[Row]:
    for system, trials in results.trials.items():
        for at, (split, trial) in enumerate(zip(results.splits, trials, strict=True)):
            row: Row = {"system": system, "fold": split.fold, "seconds": trial.seconds}
            row |= {metric_name(metric): results.scores[system][metric][at] for metric in F1}
            if trial.stack:
                row |= {"routed %": 100 * float(np.mean(trial.stack.routed))}
                row |= {"best single model": trial.stack.best_single, "routing": trial.stack.routing}
            yield row if trial.threshold is None else row | {"threshold": trial.threshold}
