"""The manual's Python blocks run, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensemble import RoutedStackingClassifier
from experiments.demo_data import taxonomy_rows
from experiments.prediction_files import write_table
from tests.support import generated_documents, random_taxonomy, term_matrix

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
RUN = [
    "README.md",
    "docs/adaboost.md",
    "docs/api.md",
    "docs/base-models.md",
    "docs/feature-selection.md",
    "docs/m-lac.md",
    "docs/metrics.md",
    "docs/model-files.md",
    "docs/neural-models.md",
    "docs/reports.md",
    "docs/score-banks.md",
]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|\b(?:src|href)=\"([^\"]+)\"")

TAXONOMY = random_taxonomy(0)
TEXTS, LABELS = generated_documents(TAXONOMY, 120)
TEST_TEXTS, TEST_LABELS = generated_documents(TAXONOMY, 20, seed=1)


def read(page):
    return (ROOT / page).read_text("utf-8")


def fit_and_score(training_ids, scored_ids):
    """Stands for a model that is trained elsewhere."""
    classes = sorted({own[0] for own in LABELS})
    return pd.DataFrame(1 / len(classes), scored_ids, classes)


@pytest.fixture(scope="module")
def fitted():
    return RoutedStackingClassifier(TAXONOMY, preset="fast", cv=2, n_jobs=1).fit(TEXTS, LABELS)


@pytest.fixture
def presumed(fitted, tmp_path, monkeypatch):
    """The names and files that pages take for granted."""
    monkeypatch.chdir(tmp_path)
    write_table("hierarchy.tsv", taxonomy_rows(TAXONOMY))
    return {
        "taxonomy": TAXONOMY,
        "texts": TEXTS,
        "labels": LABELS,
        "ids": np.array([f"train{row}" for row in range(len(TEXTS))]),
        "test_texts": TEST_TEXTS,
        "test_labels": TEST_LABELS,
        "test_ids": np.array([f"test{row}" for row in range(len(TEST_TEXTS))]),
        "X": term_matrix(TEXTS),
        "y": [own[0] for own in LABELS],
        "model": fitted,
        "fit_and_score": fit_and_score,
    }


@pytest.mark.parametrize("page", RUN)
def test_a_pages_python_blocks_run_in_turn(page, presumed):
    text = read(page)
    blocks = [block for block in FENCED.finditer(text) if block[1] == "python"]
    assert blocks, f"{page} has no Python block"
    for block in blocks:
        # Padded, so that a traceback gives the page's own line.
        source = "\n" * text.count("\n", 0, block.start(2)) + block[2]
        exec(compile(source, ROOT / page, "exec"), presumed)


def anchors(page):
    """The headings' addresses, as GitHub makes them."""
    headings = re.findall(r"^#+ (.+)$", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = (ROOT / page).parent / name if name else ROOT / page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_lead_to_a_file_and_heading(page):
    links = [marked or tagged for marked, tagged in LINK.findall(FENCED.sub("", read(page)))]
    relative = [link for link in links if not re.match(r"[a-z]+:", link)]
    assert [link for link in relative if not leads_somewhere(page, link)] == []
