"""Sending the fits of base models to a Dask cluster."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ensemble.fits import Fit
from ensemble.training_set import TrainingSet
from ensemble.workers import thread_limit
from hierarchy import SettingError
from hierarchy.progress import track

CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 60

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def use_scheduler(address: str | None) -> Iterator[None]:
    """Fit base models on the Dask cluster at `address` while inside; None changes nothing.

    Dask exchanges pickles, so use it only on a network that you trust.
    """
    if address is None:
        yield
        return
    with _connect(address) as client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise SettingError(
                f"the Dask scheduler at {address} has no workers: start some with `dask worker {address}`"
            ) from None
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def has_scheduler() -> bool:
    return _client.get() is not None


def run_on_cluster(fits: Sequence[Fit], training: TrainingSet, collect: Callable[[Fit, Any], None]) -> None:
    """Hand each fit's result to `collect` as it arrives."""
    from distributed import as_completed

    client = _client.get()
    with warnings.catch_warnings():
        # Dask advises scattering, but scattered data is lost with its workers. The result of a task is
        # copied once to each worker too, and the scheduler can make it again.
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_unchanged, training, pure=False)
    pending = {client.submit(_run, fit, shared, pure=False): fit for fit in fits}
    try:
        for future in track(as_completed(pending, loop=client.loop), "Base models", len(fits)):
            result = future.result()
            with thread_limit(None if pending[future].member.uses_all_cores else 1):
                collect(pending.pop(future), result)
            future.release()
    finally:
        client.cancel([*pending, shared])


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise SettingError(
            "a scheduler needs Dask: run pip install '.[dask]' in hardstack's folder"
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingError(
            f"cannot reach a Dask scheduler at {address} ({error}): "
            "give the address that `dask scheduler` prints"
        ) from None


def _unchanged(training: TrainingSet) -> TrainingSet:
    return training


def _run(fit: Fit, training: TrainingSet) -> Any:
    # One thread for each fit, as in a local run, gives the same sums and so the same results.
    with thread_limit(None if fit.member.uses_all_cores else 1):
        return fit(training)
