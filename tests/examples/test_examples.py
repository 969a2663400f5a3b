import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
EXPECTED = {
    "optuna_study": "fitted: no base model",
    "own_base_model": "Accuracy",
    "own_meta_feature": "difficulty of wrong answers",
    "own_specialist": r"Dissenter, on [1-9]\d* routed",
    "precomputed_probabilities": "Base models: .*, bayes",
}


@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.glob("*.py")} - {"tickets"}))
def test_an_example_runs_and_learns(name, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.search(EXPECTED[name], printed)
    # Guessing scores one in six.
    assert min(map(float, re.findall(r"Accuracy: (\S+)", printed))) > 0.6
