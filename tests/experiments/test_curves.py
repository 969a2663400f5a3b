import json
import os

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from base_models import CentroidClassifier, LinearSVMClassifier, NeighboursClassifier
from ensemble import RoutedStackingClassifier, Routing
from ensemble.stack import Stack
from experiments.cli import build_app
from experiments.trade_offs import BothRoutes
from hierarchy import InputError, hierarchical_scores
from tests.support import generated_documents, random_taxonomy

TAXONOMY = random_taxonomy(0)
TEXTS, LABELS = generated_documents(TAXONOMY, 400, max_labels=2, signal=0.3)
X, Y = TEXTS[250:], LABELS[250:]


def fitted(**settings):
    members = [
        ("centroid", CentroidClassifier()),
        ("knn", NeighboursClassifier()),
        ("svm", LinearSVMClassifier()),
    ]
    model = RoutedStackingClassifier(TAXONOMY, base_models=members, deferred=["svm"], n_jobs=1, **settings)
    return model.fit(TEXTS[:250], LABELS[:250])


@pytest.fixture(scope="module")
def model():
    return fitted(routing=Routing(cut=0.6))


@pytest.fixture(scope="module")
def both(model):
    return BothRoutes.of(model, X, Y)


def run_curves(model, folder, out="plots"):
    model.save(folder / "model")
    lines = [json.dumps({"text": text, "labels": labels}) for text, labels in zip(X, Y, strict=True)]
    (folder / "test.jsonl").write_text("\n".join(lines))
    arguments = [folder / "model", folder / "test.jsonl", "--out", folder / out, "--timed-documents", 10]
    return CliRunner().invoke(build_app(), ["curves", *map(str, arguments)], catch_exceptions=False)


def test_the_own_cut_gives_the_models_own_predictions(model, both):
    details, outcome = model.predict_details(X), both.evaluation().outcome
    assert 0 < outcome.routed.mean() < 1
    assert TAXONOMY.decode(outcome.verdict.answers) == details["labels"].tolist()
    np.testing.assert_allclose(outcome.confidence, details["confidence"], atol=1e-3)
    (row,) = both.scores().query("own_cut").itertuples()
    expected = hierarchical_scores(Y, model.predict(X), TAXONOMY)
    assert (row.micro_hf1, row.exact_match) == pytest.approx((expected.micro_f1, expected.exact_match))
    assert row.routed_share == (details["route"] == "specialist").mean()


def test_random_routing_is_the_mean_of_many_draws(both):
    scores, evaluation, rng = both.scores(), both.all_routed, np.random.default_rng(0)
    assert scores["routed_share"].iloc[[0, -1]].tolist() == [0, 1]
    row, draws = scores.iloc[10], []
    for _ in range(200):
        routed = rng.random(len(X)) < row["routed_share"]
        verdict = evaluation.plain.replaced(routed, evaluation.outcome.verdict[routed])
        draws.append(evaluation.scores(verdict.answers).micro_f1)
    assert row["random_micro_hf1"] == pytest.approx(np.mean(draws), abs=3 * np.std(draws) / 200**0.5)


def test_timing_routes_the_shares_it_reports_with_the_cache_off(model, both, monkeypatch):
    seen, predict, cache = set(), Stack.predict, os.environ["HARDSTACK_CACHE"]

    def spy(*arguments):
        result = predict(*arguments)
        seen.add((os.environ["HARDSTACK_CACHE"], result[0].routed.mean()))
        return result

    monkeypatch.setattr(Stack, "predict", spy)
    times = both.times(X, 20)
    assert seen == {("off", share) for share in times["routed_share"]}
    assert (os.environ["HARDSTACK_CACHE"], model.routing_.cut) == (cache, 0.6)


def test_the_command_writes_plots_and_their_figures(model, tmp_path):
    written = run_curves(model, tmp_path).stdout.splitlines()
    assert sorted(written) == sorted(map(str, (tmp_path / "plots").iterdir()))
    assert len(written) == 5
    last = pd.read_csv(tmp_path / "plots" / "review.csv").iloc[-1]
    exact = hierarchical_scores(Y, model.predict(X), TAXONOMY).exact_match
    assert (last["answered_share"], last["error"]) == pytest.approx((1, 1 - exact))


def test_without_a_specialist_there_is_only_the_review_plot(tmp_path):
    result = run_curves(fitted(routing="off", max_error=0.5), tmp_path)
    assert {file.name for file in (tmp_path / "plots").iterdir()} == {"review.png", "review.csv"}
    assert "no specialist" in result.stderr


def test_a_file_is_no_folder(model, tmp_path):
    with pytest.raises(InputError, match="cannot make the folder"):
        run_curves(model, tmp_path, out="test.jsonl")
