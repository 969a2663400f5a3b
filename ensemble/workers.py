"""One thread budget for all the work of a fit or a prediction."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from hierarchy import SettingError
from hierarchy.progress import track

Result = TypeVar("Result")

_limits: list[Any] = []
_limits_lock = Lock()


def run_jobs(jobs: Sequence[Callable[[], Result]], n_jobs: int | None, description: str) -> list[Result]:
    """The jobs' results, in order. Each job gets one thread, so results do not depend on `n_jobs`."""
    threads = min(len(jobs), thread_count(n_jobs))
    with thread_limit(1):
        if threads <= 1:
            return [job() for job in track(jobs, description)]
        # OpenMP keeps its limit for each thread apart.
        pool = ThreadPoolExecutor(
            threads,
            initializer=lambda: _thread_pools("torch" in sys.modules).limit(limits=1, user_api="openmp"),
        )
        try:
            return [future.result() for future in track([pool.submit(job) for job in jobs], description)]
        finally:
            pool.shutdown(cancel_futures=True)


def run_in_turn(jobs: Sequence[Callable[[], Result]], n_jobs: int | None, description: str) -> list[Result]:
    """The same for jobs that spread over the threads by themselves, as torch does."""
    with thread_limit(n_jobs):
        return [job() for job in track(jobs, description)]


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Hold BLAS and OpenMP, and so torch, to the budget."""
    with _limits_lock:
        _limits.append(_thread_pools("torch" in sys.modules).limit(limits=thread_count(n_jobs)))
    try:
        yield
    finally:
        # Callers on several threads may leave in any order: undoing the latest limit ends at the original.
        with _limits_lock:
            _limits.pop().restore_original_limits()


@cache
def thread_count(n_jobs: int | None) -> int:
    if n_jobs == 0:
        raise SettingError("n_jobs must be a number of threads, or -1 for all cores, not 0")
    # Not joblib's effective_n_jobs, which counts processes, and so gives 1 in a daemon such as a Dask worker.
    wanted = -1 if n_jobs is None else n_jobs
    return int(wanted if wanted > 0 else max(cpu_count() + 1 + wanted, 1))


@cache
def _thread_pools(with_torch: bool) -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, which one-document predictions cannot spare.
    # The argument only makes us look again once torch has brought its own.
    return ThreadpoolController()
