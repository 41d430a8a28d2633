"""Checks of the methods' parameters."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

from controlarm.core.errors import InputError, unknown


def choice(name: str, value: Any, known: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in known:
        raise unknown(f"value of {name}", value, known)


def positive(name: str, value: Any, most: float = math.inf) -> float:
    """`value` as a float, refused unless it is finite, above 0 and at most `most`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not (0 < float(value) <= most and math.isfinite(value))
    ):
        limit = f" and at most {most:g}" if math.isfinite(most) else ""
        raise InputError(f"{name} must be a number above 0{limit}, not {value!r}.")
    return float(value)


def several(name: str, values: Any) -> list[Any]:
    """One value or many, as a list that isn't empty."""
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{name} is empty. Give at least one value, or leave it out.")
    return listed
