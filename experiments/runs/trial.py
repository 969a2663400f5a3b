"""What one system leaves behind on one fold. It is stored as JSON."""

from typing import Any

from pydantic import BaseModel

BEST_SINGLE = "best single model"
MAJORITY_VOTE = "majority vote"
PLAIN_STACKING = "plain stacking"
ORACLE = "perfect detector (oracle)"

Answers = list[list[str]]


class StackRecord(BaseModel):
    """The lists follow the test documents. `wrong_models` counts among the `n_models` that vote.

    `wrong` and `stacker_wrong` judge the final answers and the standard stacker's, by `right_f1`.
    `findings` holds a note and a table's rows for each of the report's titles about single errors.
    """

    best_single: str
    routing: str
    n_models: int
    right_f1: float
    wrong_models: list[int]
    wrong: list[bool]
    stacker_wrong: list[bool]
    confidence: list[float]
    difficulty: list[float]
    routed: list[bool]
    importances: dict[str, float]
    findings: dict[str, tuple[str, list[dict[str, Any]]]]


class Trial(BaseModel):
    """A stack has `baselines`. A sweep has answers for each threshold, and the `threshold` that it chose."""

    answers: Answers
    baselines: dict[str, Answers] = {}
    stack: StackRecord | None = None
    sweep: dict[float, Answers] = {}
    threshold: float | None = None
    seconds: float = 0.0
