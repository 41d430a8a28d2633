"""Named columns as a file or a data frame holds them, before any is understood."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa
from numpy.typing import NDArray

from controlarm.core.arrays import Indices
from controlarm.core.errors import InputError, unknown
from controlarm.files.disk import composed

Texts: TypeAlias = pa.Array  # of strings, trimmed, with null for an empty cell
Cells: TypeAlias = Texts | NDArray[Any]  # text, or floats, or datetime64


class UnknownColumn(InputError):
    """A column was asked for by a name that the data lacks."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """`lines` has each row's number as its user sees it, and `unit` is what they call it.

    `separator` is None unless the cells come from delimited text. `captions` are the cells above the header.
    The `index` columns label the rows, and are never variables.
    """

    source: str
    columns: dict[str, Cells]
    lines: Indices
    unit: str = "row"
    separator: str | None = None
    notes: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    index: tuple[str, ...] = ()

    def place(self, row: int, column: str) -> str:
        return f'{self.source}, {self.unit} {self.lines[row]}, column "{column}"'

    def require(self, name: str) -> str:
        if name not in self.columns:
            raise unknown_column(self.source, name, self.columns)
        return name


def unknown_column(source: str, name: str, known: Iterable[str]) -> UnknownColumn:
    return UnknownColumn(f"{source}: {unknown('column', name, known)}")


def distinct(names: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    """The names with a number after each repeat, and a note if there is one."""
    taken: dict[str, None] = {}
    seen: Counter[str] = Counter()
    renamed = []
    for name in map(composed, names):
        unique = name
        while unique in taken:
            seen[name] += 1
            unique = f"{name} ({seen[name] + 1})"
        taken[unique] = None
        if unique != name:
            renamed.append(f'"{unique}"')
    return list(taken), (f"Numbered the repeated column names: {', '.join(renamed)}.",) if renamed else ()


def shown(cell: object) -> str:
    """A cell for a message."""
    text = str(cell).replace("\n", " ")
    return f'"{text[:40]}…"' if len(text) > 40 else f'"{text}"'
