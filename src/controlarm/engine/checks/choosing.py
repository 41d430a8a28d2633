"""Which of a method's stored fits to repeat."""

from collections.abc import Sequence

from controlarm.engine.store.writer import Stored
from controlarm.fits import Fit

FEW = 4  # for a user's method, in one call of `execute`
Trait = tuple[str, object]


def choose(stored: Sequence[tuple[Stored, Fit]], covered: set[Trait]) -> list[tuple[Stored, Fit]]:
    """The first fit from each earlier run, as the method may have changed between two of them.

    For a user's method, also the last of all, and then those least like the ones before. `covered` holds the traits
    of the fits that this run has repeated already, and is updated.
    """
    by_age = sorted(stored, key=lambda pair: pair[0].row)
    chosen = []

    def take(pair: tuple[Stored, Fit]) -> None:
        chosen.append(pair)
        covered.update(_traits(*pair))

    for pair in by_age:
        if ("run", pair[0].run) not in covered:
            take(pair)
    if by_age[0][1].method.kind == "user":
        if by_age[-1] not in chosen:
            take(by_age[-1])
        while len(chosen) < FEW:
            # A list of booleans sorts by its first: the traits that a method can see for itself come first.
            novel = max(by_age, key=lambda pair: [trait not in covered for trait in _traits(*pair)])
            if covered.issuperset(_traits(*novel)):
                break
            take(novel)
    return chosen


def _traits(stored: Stored, fit: Fit) -> tuple[Trait, ...]:
    seen = ("variables", stored.variables), ("max_lag", fit.max_lag), ("arm", fit.arm)
    return *seen, ("scenario", fit.scenario), ("run", stored.run)
