"""A transformer encoder that is fine-tuned on the task, as a member of the stack."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.preprocessing import normalize

from base_models.architectures import Layout, Leaves
from base_models.member import Examples, Member
from base_models.neural.checkpoint import DEFAULT_MAX_TOKENS, ENGLISH_ENCODER, Checkpoint, seeded
from base_models.neural.checkpoint_files import checkpoint_files, restore_checkpoint
from hierarchy import LabelSets, Task
from hierarchy.folds import document_groups
from hierarchy.settings import check_integer, check_number
from hierarchy.storable import storable

# Wider networks need smaller steps: this gives BERT-base 6.5e-5.
RATE_TIMES_WIDTH = 0.05
DEFAULT_EPOCHS = 2
MIN_DEFAULT_STEPS = 300
MAX_DEFAULT_EPOCHS = 10
# Enough to compare checkpoints and to fit one temperature; further documents are better spent on training.
MAX_VALIDATION_ROWS = 500
MIN_VALIDATION_ROWS = 10


@storable("fine_tuned")
class FineTunedClassifier(Member):
    """
    encoder: a Hugging Face encoder's name or folder.
    max_tokens: where texts are cut.
    max_epochs: the passes over the texts, unless validation stops them sooner. None takes 2, or on few
        texts as many, up to 10, as make 300 steps. 0 leaves the encoder as it is.
    learning_rate: the encoder's highest. None takes 0.05 / its width.
    frozen_share: the lower layers that stay as they are, as the token embeddings always do.
    batch_size: the texts in a step.
    validation_share: the documents, 500 at most, held out for early stopping and temperature scaling.
    deferred: as for `Member`.
    """

    view = "text"
    learns_from = "both"
    calibration = "temperature"
    uses_all_cores = True

    def __init__(
        self,
        encoder: str = ENGLISH_ENCODER,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        *,
        max_epochs: int | None = None,
        learning_rate: float | None = None,
        frozen_share: float = 0.5,
        batch_size: int = 32,
        validation_share: float = 0.1,
        deferred: bool = True,
    ) -> None:
        self.encoder = encoder
        self.max_tokens = max_tokens
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.frozen_share = frozen_share
        self.batch_size = batch_size
        self.validation_share = validation_share
        self.deferred = deferred

    def check_settings(self) -> None:
        super().check_settings()
        check_integer("max_tokens", self.max_tokens, 4)
        check_integer("batch_size", self.batch_size, 1)
        check_number("frozen_share", self.frozen_share, 0, 0.99)
        check_number("validation_share", self.validation_share, 0, 0.5)
        if self.max_epochs is not None:
            check_integer("max_epochs", self.max_epochs, 0)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 0, 1, exclusive=True)
        Checkpoint.load(str(self.encoder))

    def learn(self, examples: Examples) -> FineTunedScorer:
        checkpoint = Checkpoint.load(str(self.encoder))
        # Only now is torch known to be installed.
        from base_models.neural.cosine_head import Targets
        from base_models.neural.fine_tuning import Rows, Schedule, fine_tune, freeze_lower_layers

        task, rng = examples.task, np.random.default_rng(examples.seed)
        labels = examples.labels[:, np.flatnonzero(task.assignable)]
        outputs = np.unique(labels.indices)
        weights = examples.weights / examples.weights.mean()
        rows = Rows(
            np.fromiter(checkpoint.tokenize(examples.X, self.max_tokens), object),
            Targets(labels[:, outputs], weights, task.multi_label),
        )
        held = validation_rows(examples, labels, self.validation_share, rng)
        schedule = Schedule(
            self._n_steps(int((~held).sum())),
            self.batch_size,
            self.learning_rate or RATE_TIMES_WIDTH / checkpoint.network.config.hidden_size,
        )
        freeze_lower_layers(checkpoint.network, self.frozen_share)
        with seeded(examples.seed):
            head = fine_tune(checkpoint, rows[~held], rows[held], schedule, rng)
        centre, coefficients, bias = (
            part.detach().cpu().numpy() for part in (head.centre, head.coefficients(), head.bias)
        )
        files = checkpoint_files(checkpoint)
        return FineTunedScorer(task, files, self.max_tokens, outputs, centre, coefficients, bias)

    def _n_steps(self, n_rows: int) -> int:
        epoch = math.ceil(n_rows / self.batch_size)
        if self.max_epochs is not None:
            return self.max_epochs * epoch
        return min(max(DEFAULT_EPOCHS * epoch, MIN_DEFAULT_STEPS), MAX_DEFAULT_EPOCHS * epoch)


@storable("fine_tuned_scorer")
@dataclass(frozen=True, eq=False)
class FineTunedScorer:
    """`files` holds the encoder. The head scores `outputs`: the assignable nodes that had an example."""

    task: Task
    files: dict[str, bytes] = field(repr=False)
    max_tokens: int
    outputs: np.ndarray
    centre: np.ndarray
    coefficients: np.ndarray
    bias: np.ndarray

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, own.name) for own in fields(self))

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return restore_checkpoint(self.files)

    def scores(self, X: Any) -> np.ndarray:
        """Scores of the texts `X`, of shape (documents, nodes); no child exceeds a parent."""
        layout = Layout.of(Leaves().problems(self.task))
        local = np.zeros((len(X), len(layout.nodes)), np.float32)
        if len(X) and len(self.outputs):
            embeddings = self.checkpoint.embed(self.checkpoint.tokenize(X, self.max_tokens))
            odds = normalize(embeddings - self.centre) @ self.coefficients.T + self.bias
            local[:, self.outputs] = expit(odds) if self.task.multi_label else softmax(odds, axis=1)
        return Leaves().join(self.task, layout, local)


def validation_rows(
    examples: Examples, labels: LabelSets, share: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of random documents, or of none where they would be too few to tell anything.

    Names, texts that occur twice and one document of each label stay in training.
    """
    groups = document_groups(examples.X)
    documents = rng.permutation(np.flatnonzero(~examples.is_name))
    by_label = labels[documents].tocsc()
    spare = np.bincount(groups)[groups[documents]] == 1
    spare[by_label.indices[by_label.indptr[:-1][np.diff(by_label.indptr) > 0]]] = False
    # From the far end, where the order is not thinned of the rare labels that were just kept back.
    chosen = documents[spare][::-1][: min(int(share * len(documents)), MAX_VALIDATION_ROWS)]
    held = np.zeros(len(groups), bool)
    held[chosen] = len(chosen) >= MIN_VALIDATION_ROWS
    return held
