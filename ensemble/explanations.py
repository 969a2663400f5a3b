"""Why a document got its answer: votes, precedents, terms, rules and route."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from base_models.learners.linear_scorer import LinearScorer
from base_models.learners.neighbours import NeighbourScorer
from base_models.learners.rule_scorer import RuleScorer
from base_models.local_models import HierarchicalScorer, LocalModel
from base_models.text.language import split_words, stem_words
from base_models.views import TextViewer, Views
from ensemble.details import ranked_labels
from ensemble.outcome import Outcome
from ensemble.stack import Stack, view_rows
from hierarchy import LabelSets, Taxonomy
from hierarchy.decoding import Decoder
from hierarchy.storable import storable

Kind = TypeVar("Kind")
# A member's view and scorer, one of its local models, and that model's scorer.
Local = tuple[str, HierarchicalScorer, LocalModel, Kind]
Speller = Callable[[int], str | None]

N_SHOWN = 5


@storable("precedents")
@dataclass(frozen=True, eq=False)
class Precedents:
    """The training documents, in the order in which members learned them. Texts only where asked for."""

    ids: list[str]
    labels: LabelSets
    texts: list[str] | None


def explanations(
    stack: Stack, precedents: Precedents, X: Any, outcome: Outcome, n_jobs: int | None
) -> list[dict[str, Any]]:
    search, documents = _training_search(stack, precedents), np.arange(X.shape[0])

    def explain(rows: slice) -> list[dict[str, Any]]:
        return _explain(stack, precedents, search, X[rows], outcome[documents[rows]])

    return [own for batch in stack.in_batches(explain, len(documents), n_jobs, "Explaining") for own in batch]


def _explain(
    stack: Stack, precedents: Precedents, search: Local[NeighbourScorer] | None, X: Any, outcome: Outcome
) -> list[dict[str, Any]]:
    views, taxonomy = stack.viewer.views(X), stack.router.task.taxonomy
    votes = _votes(stack, views, stack.router.standard.models)
    routed = np.flatnonzero(outcome.routed)
    if stack.router.deferred and len(routed):
        for row, more in zip(
            routed.tolist(), _votes(stack, view_rows(views, routed), stack.router.deferred), strict=True
        ):
            votes[row] |= more
    similar = _precedents(taxonomy, precedents, search, views) if search else [[] for _ in votes]
    closed = taxonomy.close(outcome.verdict.answers)
    spellers = [_speller(stack, views, row) for row in range(len(votes))]
    terms, rules = _terms(stack, views, closed, spellers), _rules(stack, views, closed, spellers)
    return [
        {
            "route": _route_reason(stack, outcome, row, votes[row]),
            "votes": votes[row],
            "precedents": similar[row],
            "terms": terms[row],
            "rules": rules[row],
        }
        for row in range(len(votes))
    ]


def _votes(stack: Stack, views: Views, names: Any) -> list[dict[str, Any]]:
    task = stack.router.task
    by_model = {}
    for name, scores in stack.router.calibrate(stack.raw_scores(views, names)).items():
        by_model[name] = ranked_labels(
            task.taxonomy, scores.where(scores.among(Decoder.at(task).decode(scores)))
        )
    return [dict(zip(by_model, row, strict=True)) for row in zip(*by_model.values(), strict=True)]


def _route_reason(stack: Stack, outcome: Outcome, row: int, votes: dict[str, Any]) -> str:
    voters, report = stack.router.standard.models, stack.router.report
    answers = {frozenset(own["label"] for own in votes[name]) for name in voters}
    agreement = "agree" if len(answers) == 1 else f"give {len(answers)} different answers"
    side = "above" if outcome.routed[row] else "not above"
    decision = (
        report.note
        or f"its difficulty of {outcome.difficulty[row]:.2f} is {side} the cut of {report.cut:.2f}"
    )
    route = "specialist" if outcome.routed[row] else "standard"
    return f"{route}: the {len(voters)} voting models {agreement}, and {decision}"


def _scorers(stack: Stack, kind: type[Kind]) -> Iterator[Local[Kind]]:
    """The local scorers of one kind, in the first member on a term matrix that has any."""
    for member in stack.members.values():
        if isinstance(member.scorer, HierarchicalScorer) and member.view in ("words", "grams", "input"):
            found = [
                (model, model.scorer) for model in member.scorer.models if isinstance(model.scorer, kind)
            ]
            if found:
                yield from ((member.view, member.scorer, model, scorer) for model, scorer in found)
                return


def _training_search(stack: Stack, precedents: Precedents) -> Local[NeighbourScorer] | None:
    """Only a search of all training rows numbers them as `precedents` does; nodes' names follow them."""
    for view, whole, model, scorer in _scorers(stack, NeighbourScorer):
        if scorer.labels.shape[0] >= len(precedents.ids):
            taught = whole.architecture.training_labels(whole.task, precedents.labels)
            wanted, held = taught[:, whole.layout.nodes[model.outputs]], scorer.labels[: len(precedents.ids)]
            if wanted.shape == held.shape and not (wanted != held).nnz:
                return view, whole, model, scorer
    return None


def _precedents(
    taxonomy: Taxonomy, precedents: Precedents, search: Local[NeighbourScorer], views: Views
) -> list[list[dict[str, Any]]]:
    view, _, model, scorer = search
    rows, cosines = scorer.neighbours(model.inputs(views[view]))
    is_precedent = (cosines > 0) & (rows < len(precedents.ids))
    shown = is_precedent & (is_precedent.cumsum(axis=1) <= N_SHOWN)
    labels = taxonomy.decode(precedents.labels[rows[shown]])
    found = (
        {"id": precedents.ids[row], "labels": own, "similarity": round(cosine, 4)}
        | ({} if precedents.texts is None else {"text": precedents.texts[row]})
        for row, own, cosine in zip(rows[shown].tolist(), labels, cosines[shown].tolist(), strict=True)
    )
    return [list(islice(found, count)) for count in shown.sum(axis=1).tolist()]


def _terms(
    stack: Stack, views: Views, answers: LabelSets, spellers: list[Speller]
) -> list[list[dict[str, Any]]]:
    """What each term adds to the linear margins of the answer's nodes."""
    terms: list[list[dict[str, Any]]] = [[] for _ in spellers]
    for view, whole, model, scorer in islice(_scorers(stack, LinearScorer), 1):
        for row, targets in _targets(whole, model, answers):
            columns, weights = scorer.contributions(views[view][row : row + 1], targets)
            best = np.argsort(-weights)[: np.count_nonzero(weights > 0)]
            named = zip(map(spellers[row], columns[best].tolist()), weights[best].tolist(), strict=True)
            shown = ({"term": term, "weight": round(weight, 4)} for term, weight in named if term)
            terms[row] = list(islice(shown, N_SHOWN))
    return terms


def _rules(
    stack: Stack, views: Views, answers: LabelSets, spellers: list[Speller]
) -> list[list[dict[str, Any]]]:
    found: list[list[tuple[float, dict[str, Any]]]] = [[] for _ in spellers]
    for view, whole, model, scorer in _scorers(stack, RuleScorer):
        nodes = whole.layout.nodes[model.outputs]
        for row, targets in _targets(whole, model, answers):
            for rule in scorer.rules(model.inputs(views[view][row : row + 1]), targets, N_SHOWN):
                columns = rule.terms if model.features is None else model.features[list(rule.terms)].tolist()
                shown = {
                    "terms": [spellers[row](column) for column in columns],
                    "label": whole.task.taxonomy.nodes[nodes[rule.target]],
                    "confidence": round(rule.confidence, 4),
                    "support": round(rule.support, 6),
                }
                found[row].append((rule.vote, shown))
    return [[shown for _, shown in sorted(own, key=lambda pair: -pair[0])[:N_SHOWN]] for own in found]


def _targets(
    whole: HierarchicalScorer, model: LocalModel, answers: LabelSets
) -> Iterator[tuple[int, np.ndarray]]:
    """The documents whose answers hold any of a local model's targets, each with those targets."""
    held = answers[:, whole.layout.nodes[model.outputs]].sorted_indices()
    for row in np.flatnonzero(np.diff(held.indptr)).tolist():
        yield row, held.indices[held.indptr[row] : held.indptr[row + 1]]


def _speller(stack: Stack, views: Views, row: int) -> Speller:
    """Names a column by the document's own words rather than by their stems."""
    if not isinstance(stack.viewer, TextViewer):
        return lambda column: f"feature {column}"
    features = stack.viewer.features
    words = split_words(views["text"][row])[::-1]
    word_of_stem = dict(zip(stem_words(words, features.language), words, strict=True))
    return lambda column: " ".join(word_of_stem.get(stem, stem) for stem in features.stems_of(column)) or None
