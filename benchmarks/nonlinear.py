"""The forest and the nearest-neighbour comparators beside their peers: K 10, T 500, lag 3, one thread.

Usage: python benchmarks/nonlinear.py [METHOD ... | auroc]. The exit status is 1 if answers differ or a floor is missed.
`auroc` times nothing, and runs only when named: it compares the forest's accuracy with scikit-learn's on 50 replicates.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import nonlinear_peers as peers
import numpy as np
from targets import Table, times
from timing import duration, race

import controlarm as ca
from controlarm.stats.ranking import auroc, between_variables

MAX_LAG, ALLOWED_LOSS, REPLICATES = 3, 0.005, 10
SYSTEMS = {
    "random": {"coupling": 0.3},
    "additive": {"coupling": 0.45},
    "random-interactions": {"coupling": 0.8},
    "lorenz96": {"observation_noise": 1.2},
    "logistic-maps": {"observation_noise": 0.4},
}


def draw(system: str, seed: int):
    return ca.simulate(system, seed=seed, variables=10, rows=500, **SYSTEMS[system])


@dataclass(frozen=True)
class Row:
    method: str
    peer: str
    function: Callable
    floor: int
    oracle: Callable | None = None


ROWS = [
    Row("forest", "scikit-learn", peers.extra_trees, 25),
    Row("ccm", "kEDM, at one lag", peers.cross_map_at_once, 1, peers.cross_map),
    Row("transfer-entropy", "infomeasure", peers.transfer_entropy, 10, peers.transfer_entropy),
]


def measure(row: Row, x: np.ndarray, table: Table) -> None:
    ours = partial(ca.discover, x, method=row.method, max_lag=MAX_LAG)
    timed = race({"peer": partial(row.function, x, MAX_LAG), "ours": ours}, rounds=3, clock=time.process_time)
    ratio = timed["peer"].seconds / timed["ours"].seconds
    difference = np.abs(timed["ours"].result.values - row.oracle(x, MAX_LAG)).max() if row.oracle else 0.0
    cells = duration(timed["ours"].seconds), times(ratio), times(row.floor), f"{difference:.0e}" if row.oracle else ""
    table.add(f"`{row.method}`", row.peer, *cells, met=ratio >= row.floor and difference < 1e-3)


def compare_forests() -> bool:
    print("| System | Our forest's AUROC | scikit-learn's |\n|---|--:|--:|")
    found = []
    for system in SYSTEMS:
        for seed in range(REPLICATES):
            sample = draw(system, 7000 + seed)
            both = ca.discover(sample.x, method="forest", max_lag=MAX_LAG).values, peers.extra_trees(sample.x, MAX_LAG)
            edges = between_variables(sample.truth.edges)
            found.append([auroc(between_variables(values.max(axis=2)), edges) for values in both])
        print("| `{}` | {:.3f} | {:.3f} |".format(system, *np.mean(found[-REPLICATES:], axis=0)), flush=True)
    (ours, theirs), error = np.mean(found, axis=0), np.diff(found).std(ddof=1) / np.sqrt(len(found))
    print(f"| All {len(found)} | {ours:.4f} | {theirs:.4f} |\n\nThe difference has a standard error of {error:.4f}.")
    return ours >= theirs - ALLOWED_LOSS


def main(wanted: list[str]) -> int:
    if unknown := set(wanted) - {"auroc", *(row.method for row in ROWS)}:
        sys.exit(f"No row for {', '.join(sorted(unknown))}.\n{__doc__}")
    passed = []
    if rows := [row for row in ROWS if row.method in wanted or not wanted]:
        table = Table("speed-nonlinear", "Method", "Peer", "Ours", "Ratio", "Floor", "Difference")
        for row in rows:
            measure(row, draw("additive", 0).x, table)
        passed.append(table.finish(whole=rows == ROWS))
    if "auroc" in wanted:
        passed.append(compare_forests())
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
