"""A preset's time and memory on generated data of a given size."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ensemble import RoutedStackingClassifier
from experiments.bench.generated import generated_documents, generated_taxonomy
from experiments.bench.isolation import Steps, run_isolated
from experiments.bench.ours import N_WARM_UP, warm_up
from experiments.timing import environment, timed

MIN_NODES = 50
FIRST_RUN_SIZE = (N_WARM_UP, MIN_NODES)


def measure_size(preset: str, size: tuple[int, int], timeout: float) -> list[dict[str, Any]]:
    """`size` is (documents, nodes). A second process loads the model, free of the fit's memory."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.hardstack"
        rows = _rows(partial(_train, preset, size, path), ("fit", "save"), preset, size, timeout)
        return rows + _rows(partial(_serve, size, path), ("load", "predict"), preset, size, timeout)


def measure_first_run(preset: str, timeout: float) -> list[dict[str, Any]]:
    """A small fit and prediction without compiled kernels, then with them: the difference is compiling."""
    with TemporaryDirectory() as folder, environment(NUMBA_CACHE_DIR=folder):
        return [
            row
            for step in ("first run", "second run")
            for row in _rows(partial(_small_run, preset, step), (step,), preset, FIRST_RUN_SIZE, timeout)
        ]


def _rows(
    work: Callable[[], Steps], steps: tuple[str, ...], preset: str, size: tuple[int, int], timeout: float
) -> list[dict[str, Any]]:
    with environment(HARDSTACK_CACHE="off"):
        record = run_isolated(work, timeout)
    return [
        {"preset": preset, "documents": size[0], "nodes": size[1], "step": step}
        | (
            {"seconds": record.results[step], "peak_mb": record.peak_mb[step]}
            if step in record.results
            else {"failure": record.failure}
        )
        for step in steps
    ]


def _unfitted(
    preset: str, size: tuple[int, int]
) -> tuple[RoutedStackingClassifier, list[str], list[list[str]]]:
    taxonomy = generated_taxonomy(size[1])
    return RoutedStackingClassifier(taxonomy, preset), *generated_documents(taxonomy, size[0], seed=1)


def _small_run(preset: str, step: str) -> Steps:
    yield step, timed(warm_up, *_unfitted(preset, FIRST_RUN_SIZE))[0]


def _train(preset: str, size: tuple[int, int], path: Path) -> Steps:
    model, texts, labels = _unfitted(preset, size)
    warm_up(model, texts, labels)
    yield "prepare", None
    yield "fit", timed(model.fit, texts, labels)[0]
    yield "save", timed(model.save, path)[0]


def _serve(size: tuple[int, int], path: Path) -> Steps:
    seconds, model = timed(RoutedStackingClassifier.load, path)
    yield "load", seconds
    texts, _ = generated_documents(model.taxonomy_, size[0] // 4, seed=2)
    yield "prepare", model.predict(texts[:100])
    yield "predict", timed(model.predict, texts)[0]
