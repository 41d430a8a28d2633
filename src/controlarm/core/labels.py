"""Matching the labels of a square table, such as a data frame of scores, to variables."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np

from controlarm.core.errors import InputError
from controlarm.core.text import listing

Labels = tuple[Any, ...]

_NUMBERED = re.compile(r"(\D*)(\d{1,9})(\D*)")


def axis_labels(table: Any) -> tuple[Labels, Labels] | None:
    """The row and column labels of a square data frame or xarray array. Anything else has none."""
    if hasattr(table, "get_index") and table.ndim >= 2:
        axes = [table.get_index(dimension) for dimension in table.dims[:2]]
    elif hasattr(table, "columns"):
        axes = [getattr(table, "index", range(len(table))), table.columns]
    else:
        return None
    if [getattr(axis, "name", None) for axis in axes] == ["effect", "cause"]:
        raise InputError('the rows are labelled "effect" and the columns "cause". Transpose them: causes come first.')
    return (tuple(axes[0]), tuple(axes[1])) if len(axes[0]) == len(axes[1]) else None


def column_names(table: Any) -> tuple[str, ...]:
    """A square table's column labels, if they are all text and all different."""
    columns = (axis_labels(table) or ((), ()))[1]
    return columns if all(isinstance(label, str) for label in columns) and len(set(columns)) == len(columns) else ()


def places(labels: Labels, names: Sequence[str], *, guessed: bool) -> list[int] | None:
    """Where each variable is among `labels`, or None if they neither name nor count the variables.

    `guessed` labels come from a method, which saw no names: its "x1" may mean column 1 or the column named so.
    """
    index = {str(label): place for place, label in enumerate(labels)}
    named = [index[name] for name in names] if sorted(map(str, labels)) == sorted(set(names)) else None
    counted = _counted(labels)
    if guessed and named and counted and named != counted:
        raise InputError(
            f"the scores are labelled {_some(labels)}, which may count the columns or name them, and the data's "
            f"columns are {_some(names)}. A method gets a plain array: return one, in the order of its columns."
        )
    return named or counted


def in_order(table: Any, names: Sequence[str], what: str, *, guessed: bool = False) -> Any:
    """A labelled table's cells, with both axes in the order of `names`. Anything else is returned as it is."""
    if not (axes := axis_labels(table)) or (names and len(axes[0]) != len(names)):
        return table
    rows, columns = (_places_or_refuse(labels, names, what, guessed) for labels in axes)
    bare = [labels == tuple(range(len(labels))) for labels in axes]
    if rows != columns and any(bare) and any(isinstance(label, str) for labels in axes for label in labels):
        if guessed:
            raise InputError(f"{what} are reordered on one axis and unlabelled on the other. Label both, or neither.")
        rows = columns = columns if bare[0] else rows
    return np.asarray(table)[np.ix_(rows, columns)]


def _places_or_refuse(labels: Labels, names: Sequence[str], what: str, guessed: bool) -> list[int]:
    if labels == tuple(range(len(labels))):
        return list(labels)
    if (found := places(labels, names, guessed=guessed)) is None:
        raise InputError(
            f"{what} are labelled {_some(labels)}, which can't be matched to the data's columns. Label both axes "
            "0, 1, 2, … or x0, x1, x2, … by those columns; or, if they are in that order, pass frame.to_numpy()."
        )
    return found


def _counted(labels: Labels) -> list[int] | None:
    """The order of labels that count from 0 or 1, such as "V1", "V2", or from "a"."""
    texts = [str(label) for label in labels]
    parts = [match for text in texts if (match := _NUMBERED.fullmatch(text))]
    if len(parts) == len(texts) and len({part.group(1, 3) for part in parts}) == 1:
        numbers = [int(part[2]) for part in parts]
    elif all(len(text) == 1 for text in texts):
        numbers = [ascii_lowercase.find(text.lower()) for text in texts]
    else:
        return None
    if sorted(numbers) not in (list(range(len(texts))), list(range(1, len(texts) + 1))):
        return None
    return np.argsort(numbers).tolist()


def _some(labels: Sequence[Any]) -> str:
    return listing([repr(label) for label in labels[:4]] + ["more"] * (len(labels) > 4))
