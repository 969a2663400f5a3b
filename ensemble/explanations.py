"""Why a document got its answer: votes, precedents, terms, rules and route."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from base_models.learners.linear_scorer import LinearScorer
from base_models.learners.neighbours import NeighbourScorer
from base_models.learners.rule_scorer import RuleScorer
from base_models.local_models import HierarchicalScorer, LocalModel
from base_models.text.language import split_words, stem_words
from base_models.views import TextViewer, Views
from ensemble.details import ranked_labels
from ensemble.router import Outcome
from ensemble.stack import BATCH_SIZE, Stack, view_rows
from hierarchy import LabelSets
from hierarchy.decoding import Decoder
from hierarchy.storable import storable

Kind = TypeVar("Kind")

N_SHOWN = 5


@storable("precedents")
@dataclass(frozen=True, eq=False)
class Precedents:
    """The training documents, in the order in which members learned them. Texts only where asked for."""

    ids: list[str]
    labels: LabelSets
    texts: list[str] | None


def explanations(stack: Stack, precedents: Precedents, X: Any, outcome: Outcome) -> list[dict[str, Any]]:
    batches = np.split(np.arange(X.shape[0]), range(BATCH_SIZE, X.shape[0], BATCH_SIZE))
    return [own for rows in batches for own in _explain(stack, precedents, X[rows], outcome[rows])]


def _explain(stack: Stack, precedents: Precedents, X: Any, outcome: Outcome) -> list[dict[str, Any]]:
    views, taxonomy = stack.viewer.views(X), stack.router.task.taxonomy
    votes = _votes(stack, views, stack.router.standard.models)
    routed = np.flatnonzero(outcome.routed)
    if stack.router.deferred and len(routed):
        for row, more in zip(
            routed.tolist(), _votes(stack, view_rows(views, routed), stack.router.deferred), strict=True
        ):
            votes[row] |= more
    similar = _precedents(stack, precedents, views)
    closed = taxonomy.close(outcome.verdict.answers)
    explained = []
    for row, answer in enumerate(np.split(closed.indices, closed.indptr[1:-1])):
        spell = _speller(stack, views, row)
        explained.append(
            {
                "route": _route_reason(stack, outcome, row, votes[row]),
                "votes": votes[row],
                "precedents": similar[row],
                "terms": _terms(stack, views, row, answer, spell),
                "rules": _rules(stack, views, row, answer, spell),
            }
        )
    return explained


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


def _scorers(stack: Stack, kind: type[Kind]) -> Iterator[tuple[str, HierarchicalScorer, LocalModel, Kind]]:
    """The local scorers of one kind, in the first member on a term matrix that has any."""
    for member in stack.members.values():
        if isinstance(member.scorer, HierarchicalScorer) and member.view in ("words", "grams", "input"):
            found = [
                (model, model.scorer) for model in member.scorer.models if isinstance(model.scorer, kind)
            ]
            if found:
                yield from ((member.view, member.scorer, model, scorer) for model, scorer in found)
                return


def _precedents(stack: Stack, precedents: Precedents, views: Views) -> list[list[dict[str, Any]]]:
    taxonomy = stack.router.task.taxonomy
    for view, whole, model, scorer in _scorers(stack, NeighbourScorer):
        # Only a search of all training rows numbers them as `precedents` does; nodes' names follow them.
        taught = whole.architecture.training_labels(whole.task, precedents.labels)
        wanted, held = taught[:, whole.layout.nodes[model.outputs]], scorer.labels[: len(precedents.ids)]
        if wanted.shape == held.shape and not (wanted != held).nnz:
            labels = taxonomy.decode(precedents.labels)
            return [
                [
                    {"id": precedents.ids[row], "labels": labels[row], "similarity": round(cosine, 4)}
                    | ({} if precedents.texts is None else {"text": precedents.texts[row]})
                    for row, cosine in zip(rows.tolist(), cosines.tolist(), strict=True)
                    if cosine > 0 and row < len(labels)
                ][:N_SHOWN]
                for rows, cosines in zip(*scorer.neighbours(model.inputs(views[view])), strict=True)
            ]
    return [[] for _ in range(views["words"].shape[0])]


def _terms(
    stack: Stack, views: Views, row: int, answer: np.ndarray, spell: Callable[[int], str | None]
) -> list[dict[str, Any]]:
    """What each term adds to the linear margins of the answer's nodes."""
    for view, whole, model, scorer in _scorers(stack, LinearScorer):
        targets = np.flatnonzero(np.isin(whole.layout.nodes[model.outputs], answer))
        columns, weights = scorer.contributions(views[view][[row]], targets)
        named = (
            (spell(int(columns[at])), float(weights[at])) for at in np.argsort(-weights) if weights[at] > 0
        )
        return [{"term": term, "weight": round(weight, 4)} for term, weight in named if term][:N_SHOWN]
    return []


def _rules(
    stack: Stack, views: Views, row: int, answer: np.ndarray, spell: Callable[[int], str | None]
) -> list[dict[str, Any]]:
    found = []
    for view, whole, model, scorer in _scorers(stack, RuleScorer):
        nodes = whole.layout.nodes[model.outputs]
        targets = np.flatnonzero(np.isin(nodes, answer))
        for rule in scorer.rules(model.inputs(views[view][[row]]), targets, N_SHOWN) if len(targets) else []:
            columns = rule.terms if model.features is None else model.features[list(rule.terms)].tolist()
            shown = {
                "terms": [spell(column) for column in columns],
                "label": whole.task.taxonomy.nodes[nodes[rule.target]],
                "confidence": round(rule.confidence, 4),
                "support": round(rule.support, 6),
            }
            found.append((rule.vote, shown))
    return [shown for _, shown in sorted(found, key=lambda pair: -pair[0])[:N_SHOWN]]


def _speller(stack: Stack, views: Views, row: int) -> Callable[[int], str | None]:
    """Names a column by the document's own words rather than by their stems."""
    if not isinstance(stack.viewer, TextViewer):
        return lambda column: f"feature {column}"
    features = stack.viewer.features
    words = split_words(views["text"][row])[::-1]
    word_of_stem = dict(zip(stem_words(words, features.language), words, strict=True))
    return lambda column: " ".join(word_of_stem.get(stem, stem) for stem in features.stems_of(column)) or None
