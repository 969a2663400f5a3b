"""Runs work in a fresh process, and watches its time and memory from outside."""

import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, TypeAlias

import psutil

Steps: TypeAlias = Iterator[tuple[str, Any]]
"""Work that yields each step's name and result as that step ends."""

SAMPLE_SECONDS = 0.05
MEGABYTE = 1e6


@dataclass
class Record:
    """Each finished step's result and its peak memory, which counts worker processes too."""

    results: dict[str, Any] = field(default_factory=dict)
    peak_mb: dict[str, float] = field(default_factory=dict)
    failure: str = ""


def run_isolated(work: Callable[[], Steps], timeout: float) -> Record:
    """An exception, a crash or the end of the time stops the work, and is recorded as its failure."""
    with TemporaryDirectory() as folder:
        # Sent as an argument, large work would block us for ever if the process died while reading it.
        path = Path(folder) / "work.pickle"
        path.write_bytes(pickle.dumps(work))
        return _watch(path, timeout)


def _watch(work: Path, timeout: float) -> Record:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(work, theirs))
    # Ctrl-C reaches the child too. It inherits this deafness, and so prints no traceback before we end it.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        child.start()
    finally:
        signal.signal(signal.SIGINT, handler)
    theirs.close()
    process, record, peak = psutil.Process(child.pid), Record(), 0.0
    deadline = monotonic() + timeout
    try:
        while monotonic() < deadline:
            has_news = ours.poll(SAMPLE_SECONDS)
            peak = max(peak, _memory(process))
            if not has_news:
                continue
            step, result = ours.recv()
            if step is None:
                record.failure = result
                return record
            record.results[step], record.peak_mb[step], peak = result, peak / MEGABYTE, 0.0
            ours.send(None)
        record.failure = f"not finished in {timeout:g} s"
    except (EOFError, ConnectionError):
        child.join(1)
        record.failure = f"the process died with status {child.exitcode}, at {peak / MEGABYTE:,.0f} MB"
    finally:
        for member in _family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        child.join()
        ours.close()
    return record


def _serve(work: Path, parent: Connection) -> None:
    # What a peer prints must not end up among the results.
    os.dup2(2, 1)
    failure = ""
    try:
        for step in pickle.loads(work.read_bytes())():
            parent.send(step)
            # Waiting lets the parent see the memory of even the shortest step.
            parent.recv()
    except Exception as error:
        failure = f"{type(error).__name__}: {' '.join(str(error).split())}"
    parent.send((None, failure))


def _family(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def _memory(process: psutil.Process) -> float:
    total = 0.0
    for member in _family(process):
        with suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total
