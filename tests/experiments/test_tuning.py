import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from optuna.trial import TrialState
from typer.testing import CliRunner

from ensemble import RoutedStackingClassifier, fit_bank, score_models
from ensemble.presets import preset_stacker
from ensemble.recipe import resolve_recipe
from experiments.cli import build_app
from experiments.parameters import estimator_parameters, read_parameters, write_parameters
from experiments.tuning.objective import TuningData
from experiments.tuning.spaces import STAGES, search_space, with_values
from experiments.tuning.study import run_study
from hierarchy import SettingError, hierarchical_scores
from tests.experiments.command_line import run, write_rows
from tests.support import generated_documents, random_taxonomy

TAXONOMY = random_taxonomy(0)
TEXTS, LABELS = generated_documents(TAXONOMY, 90, signal=0.3)
DATA = TuningData(TEXTS, LABELS, TAXONOMY)
START = {
    "cv": 2,
    "detector": {"use": "sklearn.tree:DecisionTreeClassifier", "max_depth": 2},
    "base_models": {
        "svm": {"use": "base_models:BaseModel", "learner": {"use": "base_models:LinearSVMClassifier"}},
        "knn": "base_models:NeighboursClassifier",
    },
}


def study(folder, n_trials, data=DATA, **settings):
    defaults = {
        "bank": folder / "bank",
        "storage": f"sqlite:///{folder}/study.db",
        "start": START,
        "n_jobs": 1,
    }
    return run_study(data, n_trials, **defaults | settings)


def macro_f1(table):
    model = RoutedStackingClassifier(TAXONOMY, n_jobs=1, **estimator_parameters(table))
    _, outcome = fit_bank(model, score_models(model, TEXTS, LABELS))
    return hierarchical_scores(LABELS, outcome.verdict.answers, TAXONOMY).macro_f1


def test_a_study_starts_from_the_defaults_and_reuses_the_bank(tmp_path, capfd):
    tuning = study(tmp_path, 10, metric="macro_f1", storage=None)
    assert tuning.start.number == 0 and tuning.start.value == pytest.approx(macro_f1(START))
    assert tuning.best().value == pytest.approx(macro_f1(tuning.parameters()))
    fits = Counter(name for trial in tuning.complete for name in trial.user_attrs["fitted"])
    tried = {"svm": "svm.C", "knn": "knn.n_neighbors"}
    assert fits == {
        name: len({trial.params[key] for trial in tuning.complete}) for name, key in tried.items()
    }
    assert min(fits.values()) > 1 and capfd.readouterr() == ("", "")


def test_a_resumed_study_goes_on_as_it_would_have(tmp_path):
    whole = study(tmp_path, 4, storage=None)
    assert [study(tmp_path, count).n_finished for count in (2, 4, 4)] == [2, 4, 4]
    assert [trial.params for trial in study(tmp_path, 4).complete] == [own.params for own in whole.complete]
    for change, message in [
        ({"data": TuningData(TEXTS[1:], LABELS[1:], TAXONOMY)}, "other documents"),
        ({"metric": "exact_match"}, "another metric"),
        ({"cost": True}, "second objective"),
        ({"stages": ["stacker"]}, "other stages"),
    ]:
        with pytest.raises(SettingError, match=message):
            study(tmp_path, 5, **change)


def test_workers_share_a_study(tmp_path):
    study(tmp_path, 1)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: study(tmp_path, 5), range(2)))
    trials = study(tmp_path, 1).complete
    assert len(trials) in (5, 6) and len({str(trial.params) for trial in trials}) == len(trials)


def test_poor_trials_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.tuning.objective.MIN_PREVIEW_DOCUMENTS", 10)
    # On fewer documents most previews tie with the median.
    data = TuningData(*generated_documents(TAXONOMY, 200, signal=0.3), TAXONOMY)
    trials = study(tmp_path, 14, data, storage=None).study.trials
    pruned = [trial for trial in trials if trial.state == TrialState.PRUNED]
    assert pruned and len(trials) == 14
    best_preview = max(trial.intermediate_values[0] for trial in trials)
    assert all(trial.intermediate_values[0] < best_preview for trial in pruned)


def test_a_cost_lets_models_be_dropped(tmp_path):
    tuning = study(tmp_path, 8, cost=True, stages=["base_models"], storage=None)
    sizes = {
        len(estimator_parameters(own.user_attrs["parameters"])["base_models"]) for own in tuning.complete
    }
    assert sizes == {1, 2}
    assert tuning.best(1.0).values[1] == min(trial.values[1] for trial in tuning.complete) > 0
    assert tuning.best().values[0] == max(trial.values[0] for trial in tuning.complete)


def test_the_time_limit_ends_a_study(tmp_path):
    assert study(tmp_path, 10_000, time_limit=0.05, storage=None).n_finished < 10_000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "f1"}, "metric must be one of"),
        ({"stages": ["staker"]}, "'staker'"),
        ({"storage": "study.db"}, "sqlite:///study.db"),
        ({"stages": ["specialist"], "start": START | {"routing": "off"}}, "nothing to tune"),
    ],
)
def test_mistakes_are_refused_before_any_fit(settings, message, tmp_path):
    with pytest.raises(SettingError, match=message):
        study(tmp_path, 2, **settings)
    assert not (tmp_path / "bank").exists()


def test_train_takes_what_tune_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [json.dumps({"text": text, "labels": own}) for text, own in zip(TEXTS, LABELS, strict=True)]
    (tmp_path / "train.jsonl").write_text("\n".join(rows))
    write_parameters("start.toml", {"cv": 2})
    for command in (
        "tune train.jsonl --params start.toml --language none --n-jobs 1 --trials 3 --out best.toml",
        "train train.jsonl --params best.toml --n-jobs 1 --out model",
    ):
        assert CliRunner().invoke(build_app(), command, catch_exceptions=False).exit_code == 0
    best, model = read_parameters("best.toml"), RoutedStackingClassifier.load("model")
    assert (model.cv, model.language, vars(model.stacker)) == (2, None, vars(best["stacker"]))
    assert "n_jobs" not in best and (tmp_path / "best-study.db").exists()


def tuned(start, changes=(), cost=False):
    """The parameters of a trial that keeps the starting values, but for `changes`."""
    model = RoutedStackingClassifier(**estimator_parameters(start))
    members = resolve_recipe(model.get_params(deep=False), has_text=False).members
    space = search_space(model, members, STAGES, cost)
    values = {own.name: own.start for own in space}
    assert set(changes) <= set(values)
    return estimator_parameters(with_values(start, space, values | dict(changes)))


def test_the_detector_is_tuned_through_the_routing():
    parameters = tuned(
        {"routing": "published"}, {"routing.target": "stacker_errors", "routing.margins": True}
    )
    routing = parameters["routing"]
    assert (routing.target, routing.margins, routing.cut) == ("stacker_errors", True, 0.5)
    assert "detector" not in parameters


def test_stackers_start_from_the_presets():
    fast = vars(preset_stacker("fast"))
    assert vars(tuned({"preset": "fast"})["stacker"]) == fast
    for key in ("stacker", "specialist"):
        assert vars(estimator_parameters({key: {"n_trees": 7}, "preset": "fast"})[key]) == fast | {
            "n_trees": 7
        }


@pytest.mark.parametrize("stage", ["stacker", "specialist"])
def test_a_forest_as_a_stacker_is_left_as_it_is(stage):
    forest = {"use": "sklearn.ensemble:RandomForestClassifier", "n_estimators": 7}
    assert tuned(START | {stage: forest})[stage].n_estimators == 7


def test_no_value_that_a_learner_refuses_is_tried():
    start = {"base_models": {"mlac": {"use": "base_models:MLACClassifier", "max_terms": 50}}}
    model = RoutedStackingClassifier(**estimator_parameters(start))
    members = resolve_recipe(model.get_params(deep=False), has_text=False).members
    (dimension,) = search_space(model, members, ["base_models"], cost=False)
    assert (dimension.start, dimension.choices) == (50, (25,))


def test_roles_replace_a_deferred_list_of_none():
    assert tuned(START | {"deferred": "None"}, {"knn.role": "deferred"}, cost=True)["deferred"] == ["knn"]


def test_a_specialist_is_written_only_where_one_would_be_trained_anyway():
    deferring = START | {"deferred": ["knn"]}
    assert "specialist" not in tuned(START)
    assert "specialist" not in tuned(deferring, {"knn.role": "standard"}, cost=True)
    assert "specialist" in tuned(deferring)
    assert "specialist" in tuned(START, {"knn.role": "deferred"}, cost=True)
    assert "specialist" in tuned(START | {"routing": {"cut": 0.5}})


@pytest.mark.parametrize(("out", "is_noted"), [("conf/best.toml", False), ("best.toml", True)])
def test_tune_says_when_its_output_is_parted_from_own_modules(tmp_path, monkeypatch, out, is_noted):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    write_rows(
        "train.csv", [{"text": text, "labels": own[0]} for text, own in zip(TEXTS, LABELS, strict=True)]
    )
    module = f"own_tree_{is_noted}"
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf" / f"{module}.py").write_text("from sklearn.tree import DecisionTreeClassifier as Tree")
    write_parameters("conf/start.toml", START | {"detector": f"{module}:Tree"})
    result = run(
        "tune", "train.csv", "--params", "conf/start.toml", "--trials", 1, "--n-jobs", 1, "--out", out
    )
    assert (f"names code in conf ('{module}')" in result.err) == is_noted
