"""What a routed stack has to beat, from the same base models' scores."""

from collections.abc import Mapping

import numpy as np

from ensemble.evaluation import Evaluation
from ensemble.router import Router
from ensemble.score_bank import ScoreBank
from ensemble.verdict import Verdict
from hierarchy import LabelSets, NodeScores, Task, hierarchical_scores
from hierarchy.decoding import Decoder

Scores = Mapping[str, NodeScores]


def single_models(
    router: Router, bank: ScoreBank, test: Scores, favour: str
) -> tuple[dict[str, LabelSets], str]:
    """Each model's answers to the calibrated `test` scores, and the best model by micro F1.

    Thresholds and the best model are chosen out of fold.
    """
    answers, f1 = {}, {}
    for name, scores in router.calibrate(bank.scores).items():
        decoder = Decoder.learn(bank.task, scores, bank.labels, favour)
        f1[name] = hierarchical_scores(bank.labels, decoder.decode(scores), bank.task.taxonomy).micro_f1
        answers[name] = decoder.decode(test[name])
    return answers, max(f1, key=f1.__getitem__)


def majority_vote(task: Task, answers: Mapping[str, LabelSets], calibrated: Scores) -> LabelSets:
    """The label with most votes, ties going to the more probable; or all nodes that most models assign."""
    taxonomy = task.taxonomy
    cast = [(taxonomy.close(own) if task.multi_label else own).astype(np.float32) for own in answers.values()]
    votes = NodeScores.from_sparse(sum(cast[1:], cast[0]))
    if task.multi_label:
        return taxonomy.most_specific(votes.labels(votes.values > len(cast) / 2))
    chances = np.mean([scores.at(votes, 0.0) for scores in calibrated.values()], axis=0)
    return votes.with_values(votes.values + chances / 2).top(1).labels()


def perfectly_routed(evaluation: Evaluation, specialist: Verdict) -> LabelSets:
    """The answers if the detector knew its target, which takes the true labels. `specialist` judged all."""
    plain = evaluation.plain
    by_majority = evaluation.router.routing.target == "majority"
    difficult = evaluation.majority_wrong if by_majority else evaluation.wrong(plain.answers)
    return plain.replaced(difficult, specialist[difficult]).answers
