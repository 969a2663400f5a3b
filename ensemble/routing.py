"""The settings of routing, and the choice of the cut."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from hierarchy.settings import check_choice, check_number
from hierarchy.storable import storable

# What the documents left to the standard stacker may lose: this share of the specialist's whole gain, or
# this much mean hierarchical F1 if that is more.
SPARED_SHARE = 0.06
SPARED_F1 = 0.0002
N_CUTS = 50


@storable("routing")
@dataclass(frozen=True)
class Routing:
    """The defaults are those of `routing="validated"`.

    target: what the detector learns, "stacker_errors" or the paper's "majority".
    margins: whether it also reads the standard stacker's margins.
    sample: the specialist trains on "all" documents, or on a "balanced" sample of difficult and easy ones.
    informed: whether the specialist reads a wider list of candidates, and the caller's own meta-features.
    described: whether it also reads the detector's built-in ones.
    defer: whether deferred models are left to the specialist; if not, all run on every document.
    cut: documents whose difficulty is above it are routed. "validated" chooses it out of fold; None
        trains no specialist.
    skip_idle: whether base models that add nothing out of fold are left out of predictions. All stay where
        the caller gives a stacker, a specialist or meta-features of another kind than ours.
    """

    target: str = "stacker_errors"
    margins: bool = True
    sample: str = "all"
    informed: bool = True
    described: bool = False
    defer: bool = True
    cut: float | str | None = "validated"
    skip_idle: bool = True

    def __post_init__(self) -> None:
        check_choice("target", self.target, ("stacker_errors", "majority"))
        check_choice("sample", self.sample, ("all", "balanced"))
        for name in ("margins", "informed", "described", "defer", "skip_idle"):
            check_choice(name, getattr(self, name), (True, False))
        if self.cut not in (None, "validated"):
            check_number("cut", self.cut, 0, 1)

    def needs_no_deferral(self, own_specialist: bool, own_meta_features: bool) -> bool:
        """Whether a specialist is worth training even where no base model is deferred."""
        # A wider list of candidates alone has never repaid a second stacker.
        differs = own_specialist or own_meta_features or self.sample != "all" or self.described
        return differs or self.cut != "validated"


ROUTINGS = {
    "validated": Routing(),
    "published": Routing(
        "majority", margins=False, sample="balanced", informed=False, defer=False, cut=0.5, skip_idle=False
    ),
    "off": Routing(defer=False, cut=None, skip_idle=False),
}


def resolve_routing(routing: str | Routing) -> Routing:
    if isinstance(routing, Routing):
        return routing
    check_choice("routing", routing, ROUTINGS)
    return ROUTINGS[routing]


@storable("routing_report")
@dataclass(frozen=True)
class RoutingReport:
    """The cut, with its out-of-fold routed share and gain in mean hierarchical F1."""

    cut: float
    share: float
    gain: float
    note: str

    def __str__(self) -> str:
        return self.note or (
            f"{self.share:.1%} of documents go to the specialist, for {100 * self.gain:+.2f} points of "
            "mean hierarchical F1 out of fold"
        )


def nothing_routed(reason: str) -> RoutingReport:
    return RoutingReport(1.0, 0.0, 0.0, f"nothing is routed: {reason}")


def choose_cut(
    cut: float | str, difficulty: np.ndarray, gains: np.ndarray, max_share: float
) -> RoutingReport:
    """`gains` is the specialist's F1 less the standard stacker's, for each out-of-fold document.

    The validated cut routes the fewest documents such that the others, with one standard error added,
    lose next to nothing. Taking the share with the best gain would chase noise.
    """
    order = np.argsort(-difficulty, kind="stable")
    ranked, totals = np.append(difficulty[order], -1.0), np.concatenate([[0], np.cumsum(gains[order])])
    most = math.floor(max_share * len(order))
    if isinstance(cut, str):
        counts = np.linspace(0, len(order), N_CUTS + 1).astype(int)
        squares = np.append(0, np.cumsum(gains[order] ** 2))
        rest = totals[-1] - totals[counts] + np.sqrt(squares[-1] - squares[counts])
        peak = totals[counts].max()
        lost = np.maximum(rest, peak - totals[counts])
        best = min(
            most, counts[np.argmax(lost <= max(SPARED_SHARE * peak, SPARED_F1 * len(order), lost.min()))]
        )
        if totals[best] <= 0:
            return nothing_routed("out of fold, the specialist adds next to nothing to the standard stacker")
        cut = float(ranked[best])
    cut = max(float(cut), float(ranked[most]))
    routed = difficulty > cut
    return RoutingReport(cut, float(routed.mean()), float(gains[routed].sum() / len(gains)), "")


def balanced_sample(difficult: np.ndarray, seed: int) -> np.ndarray:
    """A mask with as many easy documents as difficult ones."""
    rng = np.random.default_rng(seed)
    sample = np.zeros(len(difficult), bool)
    count = min(difficult.sum(), (~difficult).sum())
    for side in (difficult, ~difficult):
        sample[rng.choice(np.flatnonzero(side), count, replace=False)] = True
    return sample
