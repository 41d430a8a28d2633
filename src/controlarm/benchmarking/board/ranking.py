"""From each replicate's metric to means, places and paired leads. It is a pure function of those numbers."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from controlarm.benchmarking.board.record import ALL, LEVEL, Cell, Lead, Scope
from controlarm.benchmarking.board.stored import DataSet, Entrant
from controlarm.core.arrays import Floats, Mask
from controlarm.core.findings import finite
from controlarm.stats.paired import ROUNDING, Estimate, estimate, holm, within_strata


@dataclass(frozen=True)
class Column:
    """`values` is `(method, replicate)`. Two of them are paired only if they have the same `origin` there.

    The replicates take equal turns at so many `systems`.
    """

    scope: Scope
    methods: list[str]
    values: Floats
    origin: Mask
    systems: int


def columns(
    name: str, data: DataSet, entrants: Mapping[str, Entrant], fitted_here: Collection[str], differs: Mask
) -> Iterator[Column]:
    """Those of one data set. Where a replicate `differs`, a method that was fitted here saw other data."""
    methods = [method for method, entrant in entrants.items() if name in entrant.results]
    values = np.array([entrants[method].results[name].values(data.metric) for method in methods])
    origin = np.outer([method in fitted_here for method in methods], differs)
    if not data.systems:
        scored = ~np.isnan(values).all(axis=0)  # A recording with no edge has no AUROC, for any method.
        yield Column(
            Scope(name, data.metric, int(scored.sum()), True), methods, values[:, scored], origin[:, scored], 1
        )
        return
    families = np.array(list(data.systems.values()))
    for scope in (ALL, *dict.fromkeys(data.systems.values())):
        own = (families == scope) | (scope == ALL)
        taken = np.resize(own, len(differs))
        described = Scope(scope, data.metric, int(taken.sum()), False)
        yield Column(described, methods, values[:, taken], origin[:, taken], int(own.sum()))


def rank(column: Column, named: Collection[str]) -> tuple[list[Cell], list[Lead]]:
    """Each method's cell, and the leads of the `named` ones.

    A method whose fit failed is compared with none: its mean leaves that replicate out, perhaps the hardest.
    """
    values, origin = column.values, column.origin
    failed = np.isnan(values).sum(axis=1)
    means = replace(_estimate(values, column.systems), skew=0.0)
    cells, leads = [], []
    for own, (method, *interval) in enumerate(zip(column.methods, *means.interval(LEVEL), strict=True)):
        paired = (origin == origin[own]) & (failed == 0)[:, None] & (failed[own] == 0)
        paired[own] = False
        rivals = np.flatnonzero(paired.any(axis=1))
        differences = np.where(paired, values[own] - values, np.nan)[rivals]
        lead, loss = _estimate(differences, column.systems), _estimate(-differences, column.systems)
        clear = holm(2 * np.minimum(lead.p_above_zero(), loss.p_above_zero())) <= LEVEL
        ahead, behind = clear & (lead.mean > 0), clear & (lead.mean < 0)
        places: list[int | None] = [None] * 3
        if len(rivals):
            places = [1 + int(each.sum()) for each in (lead.mean < -ROUNDING, behind, ~ahead)]
        low, high = (finite(np.clip(end, 0, 1)) for end in interval)
        size = int(means.n[own]), int(failed[own])
        cells.append(Cell(method, column.scope.name, finite(means.mean[own]), low, high, *size, *places))
        if method in named:
            standings = np.select([ahead, behind], ["ahead", "behind"], "undecided").tolist()
            leads += [
                Lead(method, column.methods[rival], column.scope.name, float(mean), finite(lo), finite(hi), int(n), is_)
                for rival, mean, lo, hi, n, is_ in zip(
                    rivals, lead.mean, *lead.interval(LEVEL), lead.n, standings, strict=True
                )
            ]
    return cells, leads


def _estimate(values: Floats, systems: int) -> Estimate:
    """As in an audit: the systems are fixed, so the differences between them are no part of the error."""
    found = estimate(values, cautious=True)
    return within_strata(found, values, systems) if systems > 1 else found
