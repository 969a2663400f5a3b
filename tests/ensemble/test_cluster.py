import os
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

from base_models import BaseModel, CentroidClassifier, LinearSVMClassifier
from ensemble import RoutedStackingClassifier, score_models, use_scheduler
from hierarchy import SettingError
from tests.experiments.command_line import run, write_rows
from tests.support import generated_documents, random_taxonomy

distributed = pytest.importorskip("distributed")

TAXONOMY = random_taxonomy(0)
TEXTS, LABELS = generated_documents(TAXONOMY, 140)


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    # Without a dashboard the scheduler still serves its health pages, by default on a fixed port.
    pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs=pages, **settings
    ) as own:
        yield own


def stack(second=None):
    members = [
        ("svm", BaseModel(LinearSVMClassifier())),
        ("centroid", second or BaseModel(CentroidClassifier())),
    ]
    return RoutedStackingClassifier(TAXONOMY, base_models=members, cv=3, n_jobs=1)


def probabilities(model):
    return model.fit(TEXTS[:120], LABELS[:120]).predict_proba(TEXTS[120:])


def test_a_cluster_gives_local_results(cluster, monkeypatch):
    local, local_banks = probabilities(stack()), score_models(stack(), TEXTS[:120], LABELS[:120], TEXTS[120:])
    monkeypatch.setattr(BaseModel, "learn", lambda *_: pytest.fail("a model was fitted here"))
    with use_scheduler(cluster.scheduler_address):
        np.testing.assert_array_equal(probabilities(stack()), local)
        banks = score_models(stack(), TEXTS[:120], LABELS[:120], TEXTS[120:])
    np.testing.assert_array_equal(banks.test["svm"].to_dense(), local_banks.test["svm"].to_dense())


@pytest.mark.parametrize(
    "command",
    [
        "train train.csv --preset fast --out model",
        "tune train.csv --preset fast --trials 1 --out best.toml",
        "run experiment.toml --out results",
    ],
)
def test_commands_fit_on_the_cluster(cluster, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(
        "train.csv", [{"text": text, "labels": own[0]} for text, own in zip(TEXTS, LABELS, strict=True)]
    )
    experiment = "folds.count = 2\ndata.own.train = 'train.csv'\nsystems.fast.preset = 'fast'"
    Path("experiment.toml").write_text(experiment)
    monkeypatch.setattr(BaseModel, "learn", lambda *_: pytest.fail("a model was fitted here"))
    run(*command.split(), "--scheduler", cluster.scheduler_address)
    assert Path(command.split()[-1]).exists()


def test_workers_may_die(cluster, tmp_path):
    marks, here = [str(tmp_path / name) for name in ("first", "second")], os.getpid()

    class Fatal(BaseModel):
        """Ends the first two processes that fit it, so that no copy of the data need be left."""

        def learn(self, examples):
            for mark in marks if os.getpid() != here else []:
                try:
                    Path(mark).touch(exist_ok=False)
                except FileExistsError:
                    continue
                os._exit(1)
            return super().learn(examples)

    with use_scheduler(cluster.scheduler_address):
        remote = probabilities(stack(Fatal(CentroidClassifier())))
    assert all(Path(mark).exists() for mark in marks)
    np.testing.assert_array_equal(remote, probabilities(stack()))


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("ensemble.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(SettingError, match=f"cannot reach .* {address}"), use_scheduler(address):
            pass


def test_a_missing_dask_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SettingError, match=r"pip install .*\[dask\]"), use_scheduler("unused"):
        pass
