"""A scorer in plain Python, to check ours against."""

from collections import Counter
from statistics import mean

from tests.support import lineage


def closed(taxonomy, labels):
    return set().union(*(lineage(taxonomy, own) if own in taxonomy.index else {own} for own in labels))


def scores_by_hand(taxonomy, truth, answers):
    truth, answers = ([closed(taxonomy, labels) for labels in side] for side in (truth, answers))
    true, said = (Counter(node for nodes in side for node in nodes) for side in (truth, answers))
    hit = Counter(node for one, other in zip(truth, answers, strict=True) for node in one & other)
    return {
        "micro_hf1": 200 * hit.total() / (true.total() + said.total()),
        "macro_hf1": 200 * mean([hit[node] / (true[node] + said[node]) for node in true]),
        "exact_match": 100 * mean([one == other for one, other in zip(truth, answers, strict=True)]),
    }
