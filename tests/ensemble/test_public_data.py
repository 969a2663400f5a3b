import pytest

from ensemble import RoutedStackingClassifier
from hierarchy import Taxonomy, hierarchical_scores
from tests.support import DATA, needs_data, read_split

# The best micro and macro F1 among the libraries that docs/results.md lists.
BEST_PEER = {"chemexposure": (0.831, 0.673), "naics2022": (0.809, 0.677)}


@needs_data
@pytest.mark.parametrize(("name", "preset"), [("chemexposure", "lexical"), ("naics2022", "fast")])
def test_the_defaults_beat_the_best_peer(name, preset):
    taxonomy = Taxonomy.read(DATA / name / "hierarchy.tsv")
    model = RoutedStackingClassifier(taxonomy, preset).fit(*read_split(name, "train"))
    texts, labels = read_split(name, "test")
    scores = hierarchical_scores(labels, model.predict(texts), taxonomy)
    assert scores.micro_f1 > BEST_PEER[name][0]
    assert scores.macro_f1 > BEST_PEER[name][1]
