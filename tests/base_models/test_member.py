import pytest

from base_models import Member
from ensemble import RoutedStackingClassifier
from hierarchy import SettingError


class Own(Member):
    def learn(self, examples):
        raise AssertionError("settings are checked before any training")


@pytest.mark.parametrize(
    ("name", "value"), [("view", "texts"), ("learns_from", "document"), ("calibration", "platt")]
)
def test_a_misspelt_attribute_of_an_own_member_is_refused(name, value):
    member = type("Misspelt", (Own,), {name: value})()
    model = RoutedStackingClassifier(base_models=[("own", member)], n_jobs=1)
    with pytest.raises(SettingError, match=f"base model 'own': {name} must be one of"):
        model.fit(["red", "green", "blue", "pink"], ["a", "a", "b", "b"])
