import multiprocessing

import pytest
from joblib import cpu_count

from ensemble.workers import thread_count
from hierarchy import SettingError


def test_a_daemon_process_such_as_a_dask_worker_keeps_its_threads(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    thread_count.cache_clear()
    assert [thread_count(n_jobs) for n_jobs in (3, -1, None)] == [3, cpu_count(), cpu_count()]


def test_negative_numbers_leave_cores_free_but_never_all():
    assert (thread_count(-2), thread_count(-10_000)) == (max(cpu_count() - 1, 1), 1)
    with pytest.raises(SettingError, match="not 0"):
        thread_count(0)
