"""What the package ships of the board: each replicate's metrics, and what it takes to pair a method with them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.record import from_plain

FILE = Path(__file__).with_name("board.json")


@dataclass(frozen=True)
class DataSet:
    """A scenario's replicates as they were drawn. `metric` ranks the methods on it.

    The replicates of a mixed scenario take turns at its `systems`, each of which is given with its family.
    """

    description: str
    metric: str
    hashes: tuple[str, ...]
    variables: tuple[int, ...]
    systems: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    """One method on one data set: each metric by replicate, with None for a fit that failed, and why those failed."""

    metrics: Mapping[str, tuple[float | None, ...]]
    causes: tuple[str, ...] = ()

    def values(self, metric: str) -> Floats:
        return np.array(self.metrics[metric], dtype=float)


@dataclass(frozen=True)
class Trial:
    """One setting of a grid, with its mean AUROC over so many development replicates; None if a fit failed."""

    setting: Mapping[str, str]
    auroc: float | None
    replicates: int


@dataclass(frozen=True)
class Entrant:
    """`results` lacks the data sets that it could not afford. Each of `settings` is as Python spells it.

    `seconds` is the median time of a fit on the replicates that have the usual number of variables.
    """

    results: Mapping[str, Results]
    seconds: float | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    trials: tuple[Trial, ...] = ()


@dataclass(frozen=True)
class StoredBoard:
    protocol: int
    seed: int
    processor: str
    data: Mapping[str, DataSet]
    entrants: Mapping[str, Entrant]


@cache
def shipped() -> StoredBoard:
    return from_plain(StoredBoard, json.loads(FILE.read_bytes()))
