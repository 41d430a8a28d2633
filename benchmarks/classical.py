"""The classical methods beside their peers, through `controlarm.discover`: same data, same work, one thread.

Usage: python benchmarks/classical.py [METHOD ...]. The exit status is 1 if answers differ or a floor is missed.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from peers import PEERS
from targets import Table, times
from timing import duration, race
from var3 import MAX_LAG, var3

import controlarm as ca
from controlarm.core.series import Series
from controlarm.methods.catalogue import builtin
from controlarm.methods.linear.lagged import Lagged


@dataclass(frozen=True)
class Row:
    method: str
    peer: str
    depth: int = MAX_LAG  # of the cross-products that it needs
    floor: int | None = None
    tolerance: float = 1e-8
    checked: bool = True  # through `discover`, or else as an audit calls it, on data that needs no checks
    params: dict[str, str] = field(default_factory=dict)


# scikit-learn's descent stops at its default tolerance; the tests run it to the end, and then agree to 1e-8.
ROWS = [
    Row("pcmci", "tigramite", 2 * MAX_LAG, floor=1500),
    Row("granger", "statsmodels", floor=1300),
    Row("granger", "statsmodels", floor=1800, checked=False),
    Row("granger", "statsmodels", floor=1600, params={"orders": "all"}),
    Row("lasso", "scikit-learn", floor=20, tolerance=5e-3),
    Row("group-lasso", "scikit-learn", tolerance=5e-3),
    Row("ridge", "scikit-learn"),
    Row("rrr", "scikit-learn"),
    Row("spline-granger", "statsmodels"),
    Row("ols", "scikit-learn"),
]


def cross_products(x: np.ndarray, depth: int) -> Callable[[], object]:
    """The limit: standardise the columns and form the covariance of their lag windows."""

    def form() -> object:
        lagged = Lagged(Series.of(x), MAX_LAG)
        return lagged.moments(lagged.windows(depth), depth)

    return form


def measure(row: Row, x: np.ndarray, table: Table) -> None:
    discover = partial(ca.discover, x, method=row.method, max_lag=MAX_LAG, **row.params)
    fit_alone = partial(builtin(row.method, **row.params).run, Series.of(x), MAX_LAG, 0)
    timed = race(
        {
            "peer": partial(PEERS[row.method], x, MAX_LAG, **row.params),
            "ours": discover if row.checked else fit_alone,
            "limit": cross_products(x, row.depth),
        },
        rounds=3,
        clock=time.process_time,  # On a busy machine, wall time would charge the peer's long calls for others' work.
    )
    peer, ours, limit = (timed[name].seconds for name in ("peer", "ours", "limit"))
    difference = np.abs(np.minimum(timed["ours"].result.values, 300) - timed["peer"].result).max()
    settings = "".join(f', `{name}="{value}"`' for name, value in row.params.items())
    table.add(
        f"`{row.method}`{settings}" + ", unchecked" * (not row.checked),
        row.peer,
        duration(ours),
        times(peer / ours),
        times(row.floor) if row.floor else "",
        f"{ours / limit:.1f}",
        f"{difference:.0e}",
        met=difference <= row.tolerance and peer / ours >= (row.floor or 0),
    )


def main(methods: list[str]) -> int:
    if unknown := set(methods) - {row.method for row in ROWS}:
        sys.exit(f"No row for {', '.join(sorted(unknown))}.\n{__doc__}")
    x, table = var3(), Table("speed-linear", "Method", "Peer", "Ours", "Ratio", "Floor", "Ours ÷ limit", "Difference")
    for row in ROWS:
        if row.method in methods or not methods:
            measure(row, x, table)
    return int(not table.finish(whole=not methods))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
