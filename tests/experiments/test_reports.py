from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

from base_models import CentroidClassifier, LinearSVMClassifier, NeighboursClassifier
from ensemble import RoutedStackingClassifier
from ensemble.evaluation import evaluate
from experiments.reports import Section, evaluation_sections, write_evaluation_report, write_report
from hierarchy import Taxonomy
from tests.support import generated_documents, lineage, random_taxonomy

MARKUP = '"><script>alert(1)</script> {{ 7 * 7 }} & ação'
MODELS = [("svm", LinearSVMClassifier()), ("knn", NeighboursClassifier()), (MARKUP, CentroidClassifier())]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.texts = Counter(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def fitted(max_labels=1, **settings):
    plain = random_taxonomy(0)
    edges = [(plain.nodes[up], plain.nodes[down]) for up, down in zip(*plain.edges, strict=True)]
    taxonomy = Taxonomy.from_edges(edges, dict.fromkeys(plain.nodes, MARKUP))
    texts, labels = generated_documents(taxonomy, 300, max_labels=max_labels, signal=0.3)
    model = RoutedStackingClassifier(taxonomy, base_models=MODELS, n_jobs=1, **settings)
    return model.fit(texts[:200], labels[:200]), labels[:200], texts[200:], labels[200:]


@pytest.fixture(scope="module")
def case():
    model, training_labels, texts, labels = fitted()
    sections = {own.title: own.parts for own in evaluation_sections(evaluate(model, texts, labels))}
    return model, training_labels, texts, labels, sections


def test_every_place_for_text_is_escaped(tmp_path):
    table = pd.DataFrame({MARKUP: [MARKUP, None], "count": [1200, 3], "score": [0.126, np.nan]})
    write_report(tmp_path / "page.html", MARKUP, [Section(MARKUP, [MARKUP, table])])
    page = Page(tmp_path / "page.html")
    assert "script" not in page.tags
    assert page.texts.count(MARKUP) == len(["title", "h1", "link", "h2", "paragraph", "column", "cell"])
    assert {"1,200", "0.13"} <= set(page.texts)
    assert not {"nan", "None"} & set(page.texts)


def test_an_evaluation_is_one_escaped_file(case, tmp_path):
    model, _, texts, labels, _ = case
    evaluation = evaluate(model, texts, [[f"unknown {MARKUP}"], *labels[1:]])
    ids, quoted = [f"id {MARKUP}"] * 100, [f"text {MARKUP}"] * 100
    write_evaluation_report(tmp_path / "page.html", model, evaluation, ids, quoted)
    page = Page(tmp_path / "page.html")
    assert "script" not in page.tags
    assert {MARKUP, ids[0], quoted[0], f"unknown {MARKUP}"} <= set(page.texts)
    assert page.tags["img"] == 5
    assert all(address.startswith(("#", "data:image/png")) for address in page.addresses)


def test_tables_agree_with_the_predictions(case):
    model, _, texts, labels, sections = case
    true, said = np.ravel(labels), np.ravel(model.predict(texts))
    assert sections["Scores"][1]["Exact match"][0] == pytest.approx(100 * accuracy_score(true, said))
    pairs = Counter(zip(true[true != said], said[true != said], strict=True))
    confused = sections["Most confused nodes"][1]
    assert confused["Documents"].tolist() == sorted(pairs.values(), reverse=True)[:20]
    assert all(pairs[missed.split()[0], given.split()[0]] == n for missed, given, n in confused.to_numpy())
    hardest = sections["Hardest documents"][1]
    assert (true != said)[hardest["Id"].astype(int) - 1].all()
    assert hardest["Wrong models"].is_monotonic_decreasing


def test_nodes_are_plotted_at_their_training_size(case):
    model, training_labels, *_, sections = case
    sizes = Counter(node for (label,) in training_labels for node in lineage(model.taxonomy_, label))
    dots = sections["Nodes by training size"][1].axes[0].collections[0].get_offsets()
    assert sorted(dots[:, 0]) == sorted(sizes.values())


@pytest.mark.parametrize(
    ("settings", "n_bars"),
    [({}, 8), ({"routing": "published"}, 7), ({"max_labels": 2}, 8), ({"detector": LogisticRegression()}, 0)],
)
def test_importances_are_those_of_the_forest(settings, n_bars):
    model, _, texts, labels = fitted(**settings)
    figures = evaluation_sections(evaluate(model, texts, labels))[1].parts[2:]
    widths = [bar.get_width() for figure in figures for bar in figure.axes[0].patches]
    assert len(widths) == n_bars
    assert sum(widths) == pytest.approx(1 if n_bars else 0)


def test_a_model_without_errors_has_no_lists_of_them(case):
    model, _, texts, _, sections = case
    titles = [own.title for own in evaluation_sections(evaluate(model, texts, model.predict(texts)))]
    assert titles == list(sections)[:-2]
