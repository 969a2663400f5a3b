import pytest

from hierarchy import Task
from hierarchy.storable import STORABLE, storable


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr("hierarchy.storable.STORABLE", dict(STORABLE))


def test_a_name_that_another_class_has_is_refused():
    with pytest.raises(ValueError, match=r"'task' is taken by hierarchy\.task\.Task"):
        storable("task")(type("Copied", (), {}))


def test_a_class_may_be_defined_again_as_in_a_notebook():
    again = type("Task", (), {"__module__": Task.__module__})
    assert storable("task")(again) is again
