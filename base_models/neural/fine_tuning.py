"""The training loop for an encoder and its head. Importing this module imports torch."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

import numpy as np
import torch

from base_models.neural.checkpoint import Checkpoint
from base_models.neural.cosine_head import CosineHead, Targets, Temperature
from hierarchy import SettingError
from hierarchy.progress import track

HEAD_RATE = 3e-3
WARM_UP_SHARE = 0.1
BATCHES_PER_POOL = 32
N_CHECKS = 6
PATIENCE = 3
SCALING_ROWS = 512


@dataclass(frozen=True, eq=False)
class Rows:
    """Tokenised texts, in an object array, and their targets."""

    tokens: np.ndarray
    targets: Targets

    def __getitem__(self, rows: np.ndarray) -> Rows:
        return Rows(self.tokens[rows], self.targets[rows])

    def __len__(self) -> int:
        return len(self.tokens)


@dataclass(frozen=True)
class Schedule:
    n_steps: int
    batch_size: int
    learning_rate: float

    def share_of_rate(self, step: int) -> float:
        """A linear rise to 1, and a linear fall."""
        rise = math.ceil(WARM_UP_SHARE * self.n_steps)
        return min((step + 1) / max(1, rise), (self.n_steps - step) / max(1, self.n_steps - rise))


def freeze_lower_layers(network: torch.nn.Module, share: float) -> None:
    """Spare the backward pass the token embeddings, this share of the layers, and all that precedes them."""
    depth = getattr(network.config, "num_hidden_layers", 0)
    stacks = (own for own in network.modules() if isinstance(own, torch.nn.ModuleList) and len(own) == depth)
    if layers := next(stacks, None):
        first_trained = next(layers[int(share * depth)].parameters())
        for weights in takewhile(lambda own: own is not first_trained, network.parameters()):
            weights.requires_grad_(False)
    else:
        # Layers that share their weights, as ALBERT's do, form no such stack.
        network.get_input_embeddings().requires_grad_(False)


def fine_tune(
    checkpoint: Checkpoint, training: Rows, validation: Rows, schedule: Schedule, rng: np.random.Generator
) -> CosineHead:
    """Train the checkpoint's network in place, and return its head.

    Both end as they were at the lowest validation loss, which may be before the first step. That loss is
    taken at the best temperature, so growing overconfidence alone does not stop the training.
    """
    network = checkpoint.network
    head = _starting_head(checkpoint, training, rng)
    trained = [own for own in (*network.parameters(), *head.parameters()) if own.requires_grad]
    steps = _steps(checkpoint, head, training, schedule, rng)
    if not len(validation):
        list(steps)
        return head

    def check() -> Temperature:
        return head.temperature(checkpoint.embed(validation.tokens.tolist()), validation.targets)

    def snapshot() -> list[torch.Tensor]:
        return [own.detach().to("cpu", copy=True) for own in trained]

    best, best_weights, failures = check(), snapshot(), 0
    while failures < PATIENCE and list(islice(steps, math.ceil(schedule.n_steps / N_CHECKS))):
        latest = check()
        if latest.loss < best.loss:
            best, best_weights, failures = latest, snapshot(), 0
        else:
            failures += 1
    with torch.no_grad():
        for own, saved in zip(trained, best_weights, strict=True):
            own.copy_(saved)
    head.rescale(best)
    return head


def shuffled_batches(lengths: np.ndarray, batch_size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Epoch after epoch of batches of like length. Sorting within random pools varies their company."""
    pools = np.arange(len(lengths)) // (batch_size * BATCHES_PER_POOL)
    while True:
        order = rng.permutation(len(lengths))
        order = order[np.lexsort((lengths[order], pools))]
        for start in rng.permutation(np.arange(0, len(order), batch_size)):
            yield order[start : start + batch_size]


def _starting_head(checkpoint: Checkpoint, training: Rows, rng: np.random.Generator) -> CosineHead:
    embeddings = checkpoint.embed(training.tokens.tolist())
    head = CosineHead(embeddings, training.targets).to(checkpoint.network.device)
    if training.targets.multi_label:
        # Unlike a softmax, independent odds need the right offset, or the first steps only look for it.
        rows = rng.permutation(len(training))[:SCALING_ROWS]
        head.rescale(head.temperature(embeddings[rows], training.targets[rows]))
    return head


def _steps(
    checkpoint: Checkpoint, head: CosineHead, training: Rows, schedule: Schedule, rng: np.random.Generator
) -> Iterator[None]:
    """Take one step at a time, leaving the network ready for inference between them."""
    network = checkpoint.network
    weights = [own for own in network.parameters() if own.requires_grad]
    groups = [{"params": weights}, {"params": head.parameters(), "lr": HEAD_RATE, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(
        groups, schedule.learning_rate, fused=network.device.type in ("cpu", "cuda")
    )
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, schedule.share_of_rate)
    batches = shuffled_batches(np.array([len(text) for text in training.tokens]), schedule.batch_size, rng)
    for rows in track(islice(batches, schedule.n_steps), "Fine-tuning", schedule.n_steps):
        batch = training[rows]
        network.train()
        batch.targets.loss(head(checkpoint.pool(batch.tokens.tolist()))).backward()
        network.eval()
        if not torch.nn.utils.clip_grad_norm_(weights, 1.0).isfinite():
            raise SettingError(f"fine-tuning diverged: set learning_rate below {schedule.learning_rate:.2g}")
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
        yield
