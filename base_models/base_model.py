"""A learner under an architecture, as a member of the stack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from base_models.architectures import Architecture, resolve_architecture
from base_models.learners.centroid import CentroidClassifier
from base_models.learners.sklearn_adapter import as_learners
from base_models.local_models import HierarchicalScorer
from base_models.member import Examples, Member
from base_models.selection import TermSelector
from hierarchy import SettingError
from hierarchy.estimators import reads_text
from hierarchy.settings import check_choice
from hierarchy.storable import storable


@storable("base_model")
class BaseModel(Member):
    """
    learner: one of our learners, any scikit-learn classifier or pipeline, or a list of these with one
        for each level.
    architecture: "leaves", "all_nodes", "by_level", "top_down", or a `TopDown(...)`.
    selector, select_at: feature selection, done once ("global") or for each local problem ("parent").

    The other parameters are `Member`'s.
    """

    def __init__(
        self,
        learner: Any,
        architecture: str | Architecture = "leaves",
        *,
        view: str = "words",
        learns_from: str = "both",
        deferred: bool = False,
        calibration: str = "isotonic",
        selector: TermSelector | None = None,
        select_at: str = "global",
    ) -> None:
        self.learner = learner
        self.architecture = architecture
        self.view = view
        self.learns_from = learns_from
        self.deferred = deferred
        self.calibration = calibration
        self.selector = selector
        self.select_at = select_at

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("select_at", self.select_at, ("global", "parent"))
        resolve_architecture(self.architecture)
        for learner in as_learners(self.learner):
            learner.check_settings()
        if self.selector is not None:
            self.selector.check_settings()

    def learn(self, examples: Examples) -> HierarchicalScorer:
        return HierarchicalScorer.learn(
            resolve_architecture(self.architecture),
            as_learners(self.learner, examples.seed),
            examples,
            self.selector,
            self.select_at == "parent",
        )


def node_name_similarity(view: str = "grams", deferred: bool = False) -> BaseModel:
    """A document's cosine to each node's name and description, which needs no training documents."""
    return BaseModel(CentroidClassifier(), "leaves", view=view, learns_from="names", deferred=deferred)


def as_members(base_models: Sequence[tuple[str, Any]]) -> dict[str, Member]:
    """Members by name, from pairs of a name and a member, a learner or a scikit-learn classifier."""
    if not isinstance(base_models, list | tuple):
        raise SettingError(f"base_models must be a list of (name, estimator) pairs, not {base_models!r}")
    members: dict[str, Member] = {}
    for entry in base_models:
        if not (isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[0], str)):
            raise SettingError(f"base_models holds (name, estimator) pairs, not {entry!r}")
        name, model = entry
        if name in members:
            raise SettingError(f"base_models has two models named {name!r}")
        if not isinstance(model, Member):
            model = BaseModel(model, view="text" if reads_text(model) else "input", learns_from="documents")
        members[name] = model
    return members
