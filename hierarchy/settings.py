"""Range checks for estimator parameters, which refuse a value by the parameter's name."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from hierarchy.errors import SettingError


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(value == choice for choice in choices):
        raise SettingError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_integer(name: str, value: object, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise SettingError(f"{name} must be a whole number {bounds}, not {value!r}")


def check_number(
    name: str, value: object, low: float, high: float = math.inf, *, exclusive: bool = False
) -> None:
    """Require a finite number between the bounds, which `exclusive` leaves out."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not math.isfinite(number) or not (low < number < high if exclusive else low <= number <= high):
        lower, upper = ("above", "below") if exclusive else ("at least", "at most")
        bounds = f"{lower} {low}" + ("" if high == math.inf else f" and {upper} {high}")
        raise SettingError(f"{name} must be a number {bounds}, not {value!r}")
