"""What a benchmarked system is given, and how it is timed. A peer's process loads none of our library."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from experiments.bench.isolation import MEGABYTE, Steps
from experiments.timing import timed

N_SINGLE_DOCUMENTS = 100
SINGLE_DOCUMENT_SECONDS = 5.0


@dataclass(frozen=True)
class Problem:
    """`labels` are the most specific nodes, and `closed` adds their ancestors. `parents` has every node."""

    texts: list[str]
    labels: list[list[str]]
    closed: list[list[str]]
    test_texts: list[str]
    parents: dict[str, list[str]]
    names: dict[str, str]
    descriptions: dict[str, str]
    multi_label: bool
    language: str | None
    encoder: str
    max_tokens: int


class System(ABC):
    """`prepare` is not timed: it imports and warms up. `folder` is empty, for the model's files."""

    def __init__(self, problem: Problem, folder: Path) -> None:
        self.problem, self.folder = problem, folder

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def predict(self, texts: list[str]) -> Any:
        """A list of labels for each text or, from an encoder, a vector."""


class Classifier(System):
    @abstractmethod
    def fit(self) -> None: ...

    @abstractmethod
    def save(self) -> None:
        """Leave all that predictions need in `folder`."""


def measure(build: Callable[[Problem, Path], System], problem: Problem, folder: Path) -> Steps:
    system, texts = build(problem, folder), problem.test_texts
    yield "prepare", system.prepare()
    if isinstance(system, Classifier):
        yield "fit_seconds", timed(system.fit)[0]
    seconds, answers = timed(system.predict, texts)
    yield "predict_seconds", seconds
    latencies: list[float] = []
    for text in texts[:: max(1, len(texts) // N_SINGLE_DOCUMENTS)]:
        latencies.append(timed(system.predict, [text])[0])
        if sum(latencies) > SINGLE_DOCUMENT_SECONDS:
            break
    yield "latency_ms", 1000 * median(latencies)
    if isinstance(system, Classifier):
        yield "answers", [list(map(str, own)) for own in answers]
        system.save()
        yield "model_mb", sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / MEGABYTE
