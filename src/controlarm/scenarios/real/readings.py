"""The graphs that one card can be read as, from the strictest to the most generous."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Mask
from controlarm.core.truth import Truth
from controlarm.scenarios.real.cards import Card, Edge

# Each reading counts the statuses of those before it, too.
ADDED_STATUSES = {
    "strict": ("exact", "physical", "literature"),
    "plus heuristic": ("heuristic",),
    "plus definitional": ("definitional",),
    "plus disputed": ("disputed",),
}


@dataclass(frozen=True, eq=False)
class Reading:
    """The `edges` that count as true. The card's other edges, and its indirect pairs, are in `truth.excluded`."""

    name: str
    truth: Truth
    edges: tuple[Edge, ...]


def readings(card: Card, names: Sequence[str]) -> list[Reading]:
    """The card's readings over the variables `names`, strictest first. One that adds no edge is left out."""
    card.check_names(names)
    found: list[Reading] = []
    counted: set[str] = set()
    for name, statuses in ADDED_STATUSES.items():
        counted.update(statuses)
        if any(edge.status in statuses for edge in card.edges):
            edges = tuple(edge for edge in card.edges if edge.status in counted)
            found.append(Reading(name, _truth(card, edges, names), edges))
    return found


def _truth(card: Card, edges: tuple[Edge, ...], names: Sequence[str]) -> Truth:
    column = {name: index for index, name in enumerate(names)}

    def cells(pairs: Iterable[tuple[str, str]]) -> Mask:
        marked = np.zeros((len(names), len(names)), bool)
        for cause, effect in pairs:
            marked[column[cause], column[effect]] = True
        return marked

    present = cells((edge.cause, edge.effect) for edge in edges)
    by_lag = None
    if all(edge.lag for edge in edges):
        lags = range(1, card.max_lag + 1)
        by_lag = np.stack([cells((e.cause, e.effect) for e in edges if e.lag == lag) for lag in lags], axis=2)
    return Truth(present, by_lag, cells(card.pairs + card.indirect) & ~present)
