"""Running the trials that an output folder does not hold yet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter

from ensemble.workers import run_jobs
from experiments.result_tables import write_text
from experiments.runs.config import Experiment
from experiments.runs.datasets import DataSet, load_data_set
from experiments.runs.results import Results
from experiments.runs.singles import run_single, term_matrices
from experiments.runs.splits import Split, make_splits
from experiments.runs.stacks import run_stack
from experiments.runs.systems import Contender, contenders
from experiments.runs.trial import Trial
from hierarchy.progress import track


def run_experiment(experiment: Experiment, folder: Path, out: Path, n_jobs: int | None) -> list[Results]:
    """`folder` is that of the experiment file. Every data set and system is checked before the first fit."""
    plans = []
    for name, settings in experiment.data.items():
        data = load_data_set(name, settings)
        splits, systems = make_splits(experiment, data), contenders(experiment, data, folder, n_jobs)
        files = {
            (own, split): out / "trials" / f"{own.key(split)}.json" for own in systems for split in splits
        }
        plans.append(_Plan(data, splits, systems, files))
    return [plan.carry_out(out / "banks", n_jobs) for plan in plans]


@dataclass(frozen=True)
class _Plan:
    data: DataSet
    splits: list[Split]
    systems: list[Contender]
    files: dict[tuple[Contender, Split], Path]

    def carry_out(self, banks: Path, n_jobs: int | None) -> Results:
        stored = {place: trial for place, file in self.files.items() if (trial := _read(file))}

        def run(own: Contender, split: Split, work: Callable[[], Trial]) -> None:
            start = perf_counter()
            trial = stored[own, split] = work()
            trial.seconds = perf_counter() - start
            write_text(self.files[own, split], trial.model_dump_json())

        def run_singles(split: Split) -> None:
            missing = [own for own in self.systems if (own, split) not in stored]
            matrices = term_matrices(split) if missing else ()
            for own in missing:
                run(own, split, partial(run_single, own.model, own.system.thresholds, split, *matrices))

        # A stack spreads its own work over the threads, while a single classifier uses one.
        stacks = [
            (own, split) for own, split in self.files if own.system.is_stack and (own, split) not in stored
        ]
        for own, split in track(stacks, "Stacks x folds"):
            run(own, split, partial(run_stack, own.model, own.imported(split), split, banks))
        run_jobs([partial(run_singles, split) for split in self.splits], n_jobs, "Folds")
        trials = {own.name: [stored[own, split] for split in self.splits] for own in self.systems}
        return Results(self.data, self.splits, trials)


def _read(file: Path) -> Trial | None:
    """None where the trial is absent or damaged."""
    try:
        return Trial.model_validate_json(file.read_bytes())
    except (OSError, ValueError):
        return None
