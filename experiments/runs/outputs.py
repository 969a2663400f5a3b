"""The output folder of an experiment."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments import plots
from experiments.files.table_writers import open_table
from experiments.outputs import prepare_folder
from experiments.reports import Section, right_rule, write_report
from experiments.result_tables import Table, escape_markdown, export_tables, write_text
from experiments.runs.comparison import comparison_tables
from experiments.runs.config import Experiment
from experiments.runs.results import Results, metric_name
from experiments.runs.systems import versions

FOLDS, PREDICTIONS, RECORD, REPORT, SUMMARY = FILES = (
    "folds.jsonl",
    "predictions.jsonl.gz",
    "run.json",
    "report.html",
    "summary.md",
)
N_IMPORTANCES = 20
STACK_COLUMNS = ("confidence", "difficulty", "routed", "wrong_models")


@dataclass(frozen=True)
class Reproduction:
    """A paper's tables and figures. A figure goes by its file's name, and has a title."""

    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, tuple[str, Figure]] = field(default_factory=dict)


def prepare_run(out: Path, experiment: Experiment, file: Path) -> None:
    """Make the folders, and refuse an output that would replace the experiment's `file` or its data."""
    inputs = [file, *(path for data in experiment.data.values() for path in data.paths)]
    prepare_folder(out, FILES, inputs)
    prepare_folder(out / "tables", [name for own in comparison_tables([]) for name in own.file_names], inputs)
    prepare_folder(out / "trials", [])


def write_outputs(out: Path, experiment: Experiment, results: Sequence[Results], paper: Reproduction) -> str:
    """Returns the summary: a paper's tables, and the scores and tests of any experiment."""
    comparison = comparison_tables(results)
    export_tables([*paper.tables, *comparison], out / "tables")
    _write_predictions(out / PREDICTIONS, results)
    record = {"experiment": experiment.model_dump(mode="json"), "versions": versions()}
    write_text(out / RECORD, json.dumps(record, indent=2, ensure_ascii=False))
    for name, (_, figure) in paper.figures.items():
        plots.save_figure(figure, out / f"{name}.png")

    notes = [*(_describe(own) for own in results), *paper.notes]
    sections = [Section("Set-up", notes), *_table_sections(paper.tables)]
    sections += [Section(title, [figure]) for title, figure in paper.figures.values()]
    sections += _table_sections(comparison)
    sections += [section for own in results for system in own.trials for section in _diagnosis(own, system)]
    write_report(out / REPORT, experiment.title, sections)

    tables = [table.markdown() for table in (*paper.tables, *comparison[:2]) if table.rows]
    summary = "\n\n".join([f"# {escape_markdown(experiment.title)}", *map(escape_markdown, notes), *tables])
    write_text(out / SUMMARY, summary)
    return summary


def importance_figure(results: Results, stack: str) -> Figure:
    best = list(results.importances(stack).items())[:N_IMPORTANCES]
    figure = plots.meta_feature_importances(dict(best))
    figure.set_figheight(1.5 + 0.2 * len(best))
    return figure


def errors_figure(results: Results, stack: str) -> Figure:
    wrong_models, n_models = (results.recorded(stack, name) for name in ("wrong_models", "n_models"))
    return plots.errors_by_wrong_models(wrong_models, results.stacker_errors(stack), n_models[0])


def _describe(results: Results) -> str:
    data, first, count = results.data, results.splits[0], len(results.splits)
    note = (
        f"Data set {data.name}: {len(data.is_test):,} documents, {len(data.taxonomy):,} nodes, depth "
        f"{data.taxonomy.depth}; {f'{count} folds' if count > 1 else 'one split'}, seed {first.seed}."
    )
    if data.n_skipped:
        note += f" Rows without a label, and so left out: {data.n_skipped:,}."
    if results.stacks:
        note += f" Stacks use {first.n_inner} inner folds."
    if copies := sum(np.isin(split.test.groups, split.train.groups).sum() for split in results.splits):
        note += f" {copies:,} test documents have a duplicate, or another of their group, in training."
    return note


def _table_sections(tables: Iterable[Table]) -> Iterator[Section]:
    for table in tables:
        if table.rows:
            header, *body = table.cells()
            yield Section(table.title, [table.note, pd.DataFrame(body, columns=header)])


def _diagnosis(results: Results, system: str) -> Iterator[Section]:
    title, record = f"{results.data.name}, {system}", results.trials[system][0].stack
    scores = {metric_name(own): results.node_scores(system, own) for own in ("precision", "recall", "f1")}
    figures = [plots.node_scores_by_size(results.training_sizes, scores)]
    note = "Over all test documents."
    if record:
        confidence, wrong = (results.recorded(system, name) for name in ("confidence", "wrong"))
        note += f" A right answer has {right_rule(record.right_f1)}."
        figures += [
            errors_figure(results, system),
            *([importance_figure(results, system)] if results.importances(system) else []),
            plots.reliability_diagram(confidence, ~wrong),
            plots.error_by_share_answered({"by confidence": (confidence, wrong)}),
        ]
    yield Section(title, [note, *figures])
    for name, (note, rows) in record.findings.items() if record else ():
        yield Section(f"{title}: {name.lower()}", [f"In the first fold. {note}", pd.DataFrame(rows)])


def _write_predictions(path: Path, results: Sequence[Results]) -> None:
    with open_table(path, "|") as table:
        table.header(["data", "system", "fold", "id", "truth", "labels", *STACK_COLUMNS])
        for own in results:
            decode, count = own.data.taxonomy.decode, len(own.rows)
            shared = (own.sampling.folds.tolist(), own.data.documents.ids[own.rows], decode(own.truth))
            for name, answers in own.answers.items():
                details = [
                    own.recorded(name, key) if name in own.stacks else [None] * count for key in STACK_COLUMNS
                ]
                for cells in zip(*shared, decode(answers), *details, strict=True):
                    table.row([own.data.name, name, *cells])
