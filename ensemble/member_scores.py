"""Each base model's scores, read from a bank folder where it has them, and fitted otherwise."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from base_models import Member
from base_models.learners.learner import Scorer
from base_models.neural.checkpoint import Checkpoint
from base_models.neural.encoder import FrozenEncoder
from base_models.neural.fine_tuned import FineTunedClassifier
from ensemble.bank_folder import BankEntry, BankFolder
from ensemble.digests import digest, scoring_code_digest
from ensemble.fits import TimedScores
from ensemble.out_of_fold import fit_members
from ensemble.recipe import Recipe
from ensemble.training import Documents, training_set
from ensemble.workers import thread_limit
from hierarchy import Task

# These act only above the base models.
NOT_IN_SCORES = ("deferred", "calibration")


def member_digest(member: Member) -> str:
    """Covers the member's parameters and a user's own code."""
    settings = {name: value for name, value in vars(member).items() if name not in NOT_IN_SCORES}
    return digest(type(member), sorted(settings.items()))


def encoder_mark(member: Member, frozen: FrozenEncoder | None) -> Any:
    """Stands for the encoder that a member reads. Other weights can come under the same name."""
    if isinstance(member, FineTunedClassifier):
        return Checkpoint.load(str(member.encoder)).fingerprint()
    return (frozen.fingerprint, frozen.max_tokens) if frozen and member.reads_encoder else None


@dataclass(eq=False)
class MemberScores:
    """`gather` fills `found`, by name and part ("train" or "test"), and `fitted`."""

    recipe: Recipe
    task: Task
    documents: Documents
    folds: np.ndarray
    X_test: Any
    test_ids: list[str]
    count: int
    folder: BankFolder | None
    found: dict[tuple[str, str], TimedScores] = field(default_factory=dict)
    fitted: list[str] = field(default_factory=list)

    def gather(self, members: Mapping[str, Member]) -> None:
        parts = ["train"] if self.X_test is None else ["train", "test"]
        keys: dict[tuple[str, str], str] = {}
        if self.folder is not None:
            self.folder.create()
            scored = {"train": digest(self.folds), "test": digest(self.X_test)}
            for name, member in members.items():
                own = self._key(member)
                keys |= {(name, part): digest(own, part, scored[part]) for part in parts}
            for place, key in keys.items():
                entry = self.folder.read(key)
                if entry is not None and entry.count >= self.count:
                    self.found[place] = entry.timed
        crossed, whole = (
            {name: own for name, own in members.items() if part in parts and (name, part) not in self.found}
            for part in ("train", "test")
        )
        self.fitted = [name for name in members if name in crossed or name in whole]
        if self.fitted:
            self._fit(crossed, whole, keys)

    def _fit(
        self, crossed: dict[str, Member], whole: dict[str, Member], keys: dict[tuple[str, str], str]
    ) -> None:
        members = crossed | whole
        recipe = replace(self.recipe, members=members)
        if not any(member.reads_encoder for member in members.values()):
            recipe = replace(recipe, encoder=None)
        viewer, training = training_set(recipe, self.task, self.documents, self.folds)
        with thread_limit(recipe.n_jobs):
            needed = {member.view for member in whole.values()}
            views = viewer.extend(viewer.views(self.X_test), needed) if whole else {}

        def keep(name: str, timed: TimedScores, part: str = "train") -> None:
            self.found[name, part] = timed
            if self.folder is not None:
                ids = self.documents.ids.tolist() if part == "train" else self.test_ids
                model, nodes = " ".join(repr(members[name]).split()), list(self.task.taxonomy.nodes)
                entry = BankEntry(part, name, model, self._data_digest, self.count, ids, nodes, timed)
                self.folder.write(keys[name, part], entry)

        def score_test(name: str, scorer: Scorer, seconds: float) -> None:
            member = members[name]
            timed = TimedScores.of(self.task, member, scorer, views[member.view], self.count, seconds)
            keep(name, timed, "test")

        fit_members(crossed, whole, training, self.count, recipe.n_jobs, keep, score_test)

    def _key(self, member: Member) -> str:
        """Covers all that a fit depends on, but for the documents that it leaves out or scores."""
        return digest(
            scoring_code_digest(),
            self._data_digest,
            self.recipe.seed,
            self.recipe.language,
            encoder_mark(member, self.recipe.encoder),
            member_digest(member),
        )

    @cached_property
    def _data_digest(self) -> str:
        task, documents = self.task, self.documents
        answers = (task.multi_label, task.assignable, task.allows_empty)
        return digest(documents.X, documents.labels, documents.weights, astuple(task.taxonomy), answers)
