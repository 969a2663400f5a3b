"""`hardstack demo`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.commands.options import JobsOption, model_settings

if TYPE_CHECKING:
    from ensemble.evaluation import Evaluation

TRAIN, TEST, TAXONOMY, PHRASES, MODEL = (
    "train.csv",
    "test.csv",
    "taxonomy.csv",
    "phrases.csv",
    "demo.hardstack",
)
# Examples are taken at fixed ranks of difficulty, whether their answers are right or not.
EXAMPLES = {"Easy phrases": (0.1, 0.25, 0.4), "Difficult phrases": (0.7, 0.8, 0.9)}


def demo(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the data and model.")] = Path(
        "hardstack-demo"
    ),
    n_jobs: JobsOption = None,
) -> None:
    """Learn to code clinical phrases to ICD-10-CM, and leave the data and the model in a folder.

    It needs the extra `demo`, and ends with commands to try next.
    """
    from ensemble import RoutedStackingClassifier
    from ensemble.evaluation import evaluate
    from experiments import demo_data
    from experiments.demo_folder import claim_folder, recorded
    from experiments.evaluation_tables import print_scores
    from experiments.notes import model_notes, note
    from experiments.prediction_files import write_table
    from hierarchy.progress import show_progress

    with show_progress("Reading ICD-10-CM"):
        taxonomy, rows = demo_data.clinical_phrases()
    training, test = demo_data.split_rows(rows, taxonomy)
    phrases = [{"text": phrase} for phrase in demo_data.SUGGESTED_PHRASES]
    tables = {TRAIN: training, TEST: test, TAXONOMY: demo_data.taxonomy_rows(taxonomy), PHRASES: phrases}
    claim_folder(out, [*tables, MODEL])
    for name, table in tables.items():
        with recorded(out / name) as path:
            write_table(path, table)

    note(f"Learning ICD-10-CM's chapters, blocks and categories from {len(training):,} official phrases...")
    model = RoutedStackingClassifier(taxonomy, **model_settings(n_jobs=n_jobs))
    ids, texts, labels = ([row[name] for row in training] for name in ("id", "text", "labels"))
    new_texts = [row["text"] for row in test]
    with show_progress("Training and scoring"):
        model.fit(texts, labels, ids=ids)
        evaluation = evaluate(model, new_texts, [row["labels"] for row in test])
    with show_progress("Saving the model"), recorded(out / MODEL) as path:
        model.save(path)

    print(*model_notes(model), sep="\n")
    print(f"\nScores on {len(test):,} held-out phrases (levels: chapter, block, category)")
    print_scores(evaluation.summary())
    _print_examples(evaluation, new_texts)
    _print_next_steps(out)


def _print_examples(evaluation: "Evaluation", texts: list[str]) -> None:
    outcome, taxonomy = evaluation.outcome, evaluation.taxonomy
    order = outcome.difficulty.argsort(kind="stable")
    answers, wrong = taxonomy.decode(outcome.verdict.answers), evaluation.wrong(outcome.verdict.answers)

    def named(labels: list[str]) -> str:
        return "; ".join(f"{label} {taxonomy.name(label)}" for label in labels)

    for title, ranks in EXAMPLES.items():
        print(title)
        for row in (order[int(rank * len(order))] for rank in ranks):
            signs = [
                f"wrong, it is {named(evaluation.true_labels[row])}" if wrong[row] else "right",
                f"confidence {outcome.confidence[row]:.2f}",
                *["from the specialist"] * bool(outcome.routed[row]),
                *["flagged for review"] * bool(evaluation.review[row]),
            ]
            print(f'  "{texts[row]}"\n    -> {named(answers[row])}\n       {"; ".join(signs)}')
        print()


def _print_next_steps(folder: Path) -> None:
    train, test, taxonomy, phrases, model, answers, bounded = (
        shlex.quote(str(folder / name))
        for name in (TRAIN, TEST, TAXONOMY, PHRASES, MODEL, "answers.csv", "bounded.hardstack")
    )
    hardstack = f"{shlex.quote(sys.executable)} -m experiments"
    print(
        f"The data and the model are in {folder}. To go on:",
        f"\n# Code the clinical phrases in {PHRASES}, or a copy with your own",
        f"{hardstack} predict {model} {phrases} --keep-columns --out {answers}",
        "\n# See the detector, routing and review",
        f"{hardstack} evaluate {model} {test}",
        "\n# Bound the error of the answers that skip review",
        f"{hardstack} train {train} --taxonomy {taxonomy} --max-error 0.1 --out {bounded}",
        sep="\n",
    )
