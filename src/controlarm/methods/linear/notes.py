"""Sentences that name the columns a fit could not treat as usual."""

from collections.abc import Iterable

import numpy as np

from controlarm.core.arrays import Floats, Mask
from controlarm.core.kernels import kernel
from controlarm.core.series import NEAR_MULTIPLE
from controlarm.core.text import listing
from controlarm.methods.linear.algebra import FRAGILE
from controlarm.methods.linear.lagged import Lagged

MOST_NAMED = 12


class Notes:
    """Collects what is unusual in the covariances that one fit uses."""

    def __init__(self, lagged: Lagged) -> None:
        self._lagged = lagged
        self._flat, self._multiples = np.zeros((2, lagged.series.variables), dtype=bool)
        self._tangled: set[int] = set()

    def inspect(self, cov: Floats, tangled: Mask | None = None) -> None:
        """Look for constants and multiples among lag windows' columns, and for what determines the `tangled` ones."""
        variables = self._lagged.series.variables
        _mark(cov, self._flat, self._multiples)
        for column in () if tangled is None else tangled.nonzero()[0]:
            if column % variables not in self._tangled:
                self.tangled(other % variables for other in _determining(cov, int(column)))

    def tangled(self, variables: Iterable[int]) -> None:
        """Name these variables as linearly dependent."""
        self._tangled.update(variables)

    def sentences(self) -> tuple[str, ...]:
        lagged, never = self._lagged, set()
        if lagged.series.intervened is not None:
            never = set(range(lagged.series.variables)).difference(*(group.targets for group in lagged.groups))
        flat, multiples = (set(marks.nonzero()[0].tolist()) for marks in (self._flat, self._multiples))
        constant = {variable for variable in flat if lagged.scaling[1][variable] == 0}
        found = (
            (constant, "Constant, and scored 0: {}."),
            (flat - constant, "Constant on the rows that a fit uses, and scored 0 in that fit: {}."),
            (never, "Always intervened on, so scored 0 as an effect: {}."),
            (multiples, "Exact or near multiples, whose edges can't be told apart: {}. Keep one of each set."),
            (
                set() if self._tangled <= multiples else self._tangled,
                "Linearly dependent, or nearly so, at some lags (copies, sums or a series without noise): {}. "
                "Their edges are hard to tell apart, and their scores have fewer correct digits.",
            ),
        )
        return tuple(sentence.format(self._names(variables)) for variables, sentence in found if variables)

    def _names(self, variables: set[int]) -> str:
        names = [f'"{self._lagged.series.names[variable]}"' for variable in sorted(variables)]
        return listing(names if len(names) <= MOST_NAMED else [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} more"])


@kernel()
def _mark(cov: Floats, flat: Mask, multiples: Mask) -> None:
    for a in range(len(cov)):
        if cov[a, a] == 0:
            flat[a % len(flat)] = True
    for a in range(len(flat)):
        for b in range(a):
            if cov[a, b] ** 2 > (1 - NEAR_MULTIPLE) * cov[a, a] * cov[b, b]:
                multiples[a] = multiples[b] = True


def _determining(cov: Floats, column: int) -> list[int]:
    """`column` and a few others that determine it, chosen greedily."""
    variance = cov.diagonal()
    left, shared, loads = variance.copy(), cov[column].copy(), np.zeros((0, len(cov)))
    found = [column]
    while left[column] >= FRAGILE * variance[column]:
        usable = left > FRAGILE**2 * variance
        usable[found] = False
        if not usable.any():
            break
        best = int(np.argmax(np.where(usable, shared**2, -1.0) / np.where(usable, left, 1.0)))
        load = (cov[best] - loads[:, best] @ loads) / np.sqrt(left[best])
        left, shared, loads = left - load**2, shared - load[column] * load, np.vstack([loads, load])
        found.append(best)
    weights = np.linalg.lstsq(cov[np.ix_(found[1:], found[1:])], cov[found[1:], column], rcond=None)[0]
    needed = weights**2 * variance[found[1:]] > FRAGILE * variance[column]  # An early pick can prove needless.
    return [column, *np.array(found[1:])[needed]]
