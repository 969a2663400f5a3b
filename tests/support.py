"""Generated taxonomies and documents, and the public data sets where they are present."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from hierarchy import Taxonomy

DATA = Path(os.environ.get("HARDSTACK_DATA", Path(__file__).parents[2] / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="set HARDSTACK_DATA to the public data sets")


def read_split(name, split):
    with gzip.open(DATA / name / f"{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row["labels"] for row in rows]


def random_taxonomy(seed, size=14, dag=False):
    rng = np.random.default_rng(seed)
    edges = [(None, f"n{node}") for node in range(3)]
    for node in range(3, size):
        count = 2 if dag and rng.random() < 0.4 else 1
        edges += [(f"n{parent}", f"n{node}") for parent in rng.choice(node, count, replace=False)]
    return Taxonomy.from_edges(edges)


def lineage(taxonomy, node):
    """A node and its ancestors, by plain recursion."""
    parents = taxonomy.parents[taxonomy.index[node]]
    return {node}.union(*(lineage(taxonomy, taxonomy.nodes[parent]) for parent in parents))


def generated_documents(taxonomy, count, seed=0, max_labels=1, signal=0.5, inner_nodes=False):
    """Texts in which each word comes, with probability `signal`, from a label or one of its ancestors."""
    rng = np.random.default_rng(seed)
    pool = [node for node, leaf in zip(taxonomy.nodes, taxonomy.is_leaf, strict=True) if leaf or inner_nodes]
    texts, labels = [], []
    for _ in range(count):
        chosen = rng.choice(pool, rng.integers(1, max_labels + 1), replace=False).tolist()
        topics = sorted(taxonomy.index[node] for label in chosen for node in lineage(taxonomy, label))
        topics += [taxonomy.index[label] for label in chosen]
        words = [
            f"t{rng.choice(topics)}w{rng.integers(6)}" if rng.random() < signal else f"x{rng.integers(200)}"
            for _ in range(10 * len(chosen))
        ]
        texts.append(" ".join(words))
        labels.append(chosen)
    return texts, labels


def term_matrix(texts):
    return sparse.csr_array(TfidfVectorizer(dtype=np.float32).fit_transform(texts).sorted_indices())


def assert_no_child_above_parent(taxonomy, scores):
    """`scores` is dense, of shape (documents, nodes)."""
    for child, parents in enumerate(taxonomy.parents):
        for parent in parents:
            assert (scores[:, child] <= scores[:, parent] + 1e-6).all(), taxonomy.nodes[child]


def waived_weight_checks(reason):
    """scikit-learn's checks that a weight of two equals a repeated row, where `reason` waives them."""
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if reason else {}


WAIVED_LABEL_CHECKS = {
    "check_classifiers_multilabel_representation_invariance": "a list of lists holds labels, never 0/1 marks",
    "check_supervised_y_2d": "a column of labels is a list of one label each, and needs no warning",
}
