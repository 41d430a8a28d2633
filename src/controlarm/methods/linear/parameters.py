"""Checks of the methods' parameters."""

from collections.abc import Iterable
from typing import Any

from controlarm.core.errors import InputError, unknown


def choice(name: str, value: Any, known: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in known:
        raise unknown(f"value of {name}", value, known)


def several(name: str, values: Any) -> list[Any]:
    """One value or many, as a list that isn't empty."""
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{name} is empty. Give at least one value, or leave it out.")
    return listed
