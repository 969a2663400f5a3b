import sys
import tomllib

import pytest

from base_models import LinearSVMClassifier
from ensemble import PairStacker, RoutedStackingClassifier, Routing, preset_models
from experiments.parameters import estimator_parameters, read_parameters
from hierarchy import InputError, SettingError
from tests.support import generated_documents, random_taxonomy

NAMES = [name for name, _ in preset_models("lexical")]


def parse(text):
    return estimator_parameters(tomllib.loads(text))


def test_stages_nest():
    parameters = parse("""
        language = "None"
        routing = {cut = 0.4}
        specialist = {n_leaves = 5}
        stacker = {use = "ensemble:PairStacker", n_trees = 200}
        detector = {use = "sklearn.tree:DecisionTreeClassifier", class_weight = {a = 2}}
        [base_models.svm]
        use = "base_models:BaseModel"
        learner = {use = "base_models:LinearSVMClassifier", C = 0.5}
        [base_models.bayes]
        use = "sklearn.pipeline:Pipeline"
        steps = [
            ["words", {use = "sklearn.feature_extraction.text:CountVectorizer", ngram_range = [1, 2], preprocessor = {function = "builtins:str.upper"}}],
            ["bayes", {use = "sklearn.naive_bayes:MultinomialNB"}],
        ]
    """)  # noqa: E501
    models = dict(parameters["base_models"])
    assert parameters["language"] is None and parameters["routing"] == Routing(cut=0.4)
    assert vars(parameters["specialist"]) == vars(PairStacker(n_trees=200, n_leaves=5))
    assert parameters["detector"].class_weight == {"a": 2}
    assert vars(models["svm"].learner) == vars(LinearSVMClassifier(C=0.5))
    assert (models["bayes"][0].ngram_range, models["bayes"][0].preprocessor) == ((1, 2), str.upper)


def test_the_specialist_starts_from_a_stacker_that_is_an_ensemble():
    parameters = parse('stacker = "sklearn.ensemble:RandomForestClassifier"\nspecialist.max_depth = 3')
    assert (parameters["stacker"].max_depth, parameters["specialist"].max_depth) == (None, 3)


def test_a_preset_is_changed_in_part():
    models = dict(
        parse(f"""
        [preset_models]
        {NAMES[0]}.calibration = "temperature"
        {NAMES[1]} = false
        bayes = "sklearn.naive_bayes:MultinomialNB"
    """)["base_models"]
    )
    assert list(models) == [NAMES[0], *NAMES[2:], "bayes"]
    assert repr(models[NAMES[0]]) == repr(
        preset_models("lexical")[0][1].set_params(calibration="temperature")
    )


def test_a_changed_preset_still_leaves_out_what_the_data_cannot_serve(tmp_path):
    taxonomy = random_taxonomy(0)
    model = RoutedStackingClassifier(taxonomy, cv=2, n_jobs=1, **parse(f"preset_models.{NAMES[0]} = false"))
    model.fit(*generated_documents(taxonomy, 40)).save(tmp_path / "model")
    assert "node_names" in dict(model.base_models) and "node_names" not in model.stack_.members


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("staker = 1", "'staker'; did you mean 'stacker'"),
        ("stacker.n_tree = 5", "'stacker.n_tree'; did you mean 'n_trees'"),
        ("routing.cutt = 0.5", "'routing.cutt'"),
        (f"preset_models.{NAMES[0]}x = false", f"did you mean '{NAMES[0]}'"),
        (f"preset_models.{NAMES[0]}.learner.zzz = 1", f"'preset_models.{NAMES[0]}.learner.zzz'"),
        (
            "base_models.a = {use='base_models:BaseModel', learner={use='sklearn.svm:LinearSVC', c=1}}",
            "'base_models.a.learner.c'; did you mean 'C'",
        ),
        (
            "base_models.a = {use='base_models:BaseModel', learner={uses='sklearn.svm:LinearSVC'}}",
            "base_models.a.learner.uses",
        ),
        ("stacker = {use='lightgbm:LGBMClassifier', n_estimator=5}", "did you mean 'n_estimators'"),
        ("base_models.a = {use='base_models:BaseModel'}", "base_models.a: .*'learner'"),
        ("detector.max_depth = 3", "detector needs use"),
        ("stacker = 'ensemble:PairStaker'", "did you mean 'PairStacker'"),
        ("stacker = 'no_such_module:Stacker'", "cannot import no_such_module"),
        ("stacker = 'ensemble.PairStacker'", "module:name"),
        ("base_models = ['a']", "one table for each model"),
        ("base_models = {}\npreset_models = {}", "cannot go with"),
    ],
)
def test_mistakes_are_refused_by_name(text, message):
    with pytest.raises(SettingError, match=message):
        parse(text)


def test_code_and_the_taxonomy_are_found_beside_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "stages_beside.py").write_text("def answer(votes): return 42")
        (tmp_path / name / "tree.csv").write_text("node,parent\na,\nb,a\n")
        (tmp_path / name / "p.toml").write_text(
            'taxonomy = "tree.csv"\nmeta_features = ["stages_beside:answer"]'
        )
    parameters = read_parameters(tmp_path / "first" / "p.toml")
    assert parameters["meta_features"][0](None) == 42 and parameters["taxonomy"].nodes == ("a", "b")
    with pytest.raises(SettingError, match=r"p\.toml: .* has the same name as"):
        read_parameters(tmp_path / "second" / "p.toml")


def test_unreadable_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*p\.toml"):
        read_parameters(tmp_path / "p.toml")
    (tmp_path / "p.toml").write_text("cv = ")
    with pytest.raises(InputError, match="not valid TOML"):
        read_parameters(tmp_path / "p.toml")
