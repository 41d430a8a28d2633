"""A board as data: what `report.json` holds of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from controlarm.core.findings import Failure, Flag
from controlarm.core.migrations import FORMAT
from controlarm.core.record import FitCounts, from_stored, to_plain

KIND = "board"
ALL = "all"
LEVEL = 0.05


@dataclass(frozen=True)
class Scope:
    """A column: `all` of the mixed scenario, one of its families, or a real data set."""

    name: str
    metric: str
    replicates: int
    real: bool


@dataclass(frozen=True)
class Cell:
    """A method's mean over the `n` fits that finished. One with a `failed` fit has no place.

    `best_place` and `worst_place` take in the rivals that a paired test can't tell from it.
    """

    method: str
    scope: str
    mean: float | None
    low: float | None
    high: float | None
    n: int
    failed: int
    place: int | None
    best_place: int | None
    worst_place: int | None


@dataclass(frozen=True)
class Lead:
    """`method` less `rival`, over `n` paired replicates. `standing` is "ahead", "behind" or "undecided"."""

    method: str
    rival: str
    scope: str
    mean: float
    low: float | None
    high: float | None
    n: int
    standing: str


@dataclass(frozen=True)
class MethodOnBoard:
    """It was `named` by the user, and `tuned` if a grid chose its settings."""

    seconds: float | None
    settings: Mapping[str, str]
    versions: Mapping[str, str]
    named: bool
    tuned: bool


@dataclass(frozen=True, repr=False)
class BoardRecord:
    """The `methods` are in the order of their places overall. `leads` are those of the named ones."""

    version: str
    protocol: int
    processor: str
    methods: Mapping[str, MethodOnBoard]
    scopes: tuple[Scope, ...]
    cells: tuple[Cell, ...]
    leads: tuple[Lead, ...]
    notes: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    failures: tuple[Failure, ...] = ()
    fits: FitCounts = field(default_factory=lambda: FitCounts(0, 0, 0, 0))
    rerun: str = "controlarm board"

    @property
    def named(self) -> list[str]:
        return [name for name, method in self.methods.items() if method.named]

    def column(self, scope: str) -> dict[str, Cell]:
        """By method. One that was not run there is left out."""
        return {cell.method: cell for cell in self.cells if cell.scope == scope}

    def to_dict(self) -> dict[str, Any]:
        """The content of `report.json`. A board gives no verdicts, so it has no claims."""
        return {"format": FORMAT, "kind": KIND, "claims": [], **to_plain(self)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return from_stored(cls, stored)
