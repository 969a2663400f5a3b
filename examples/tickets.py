"""Generated support tickets for the examples, from model-written word lists."""

import numpy as np

from hierarchy import Taxonomy

WORDS = {
    "billing/invoice": "invoice receipt statement tax address copy",
    "billing/refund": "refund charged twice money return cancel",
    "account/password": "password reset locked login forgot code",
    "account/closure": "close delete leave data remove cancel",
    "delivery/late": "late waiting tracking courier delayed address",
    "delivery/damaged": "broken dented cracked box photo return",
}
TAXONOMY = Taxonomy.from_paths(WORDS)


def tickets(count: int) -> tuple[list[str], np.ndarray]:
    """Texts in which about half of the words belong to the label, and their labels."""
    rng = np.random.default_rng(0)
    labels, everything = rng.choice(list(WORDS), count), " ".join(WORDS.values()).split()
    texts = [
        " ".join(rng.choice(WORDS[label].split() if rng.random() < 0.5 else everything) for _ in range(8))
        for label in labels
    ]
    return texts, labels
