"""All fits of `controlarm audit bottleneck --protocol 1`, beside the same fits by the peers, on one thread.

Ours are all timed. The peers fit the first system of each scenario and arm, and their time is multiplied by the number
of systems. The bottleneck's twin and untrained copy have no peer: they count against us, and for nothing on their side.
The exit status is 1 if an AUROC differs, or the floor is missed.
"""

import sys
import time
from collections import Counter, defaultdict
from functools import partial

import numpy as np
import torch
from neural import eager_bottleneck
from peers import PEERS, granger
from targets import Table, times
from threadpoolctl import threadpool_limits
from timing import duration

import controlarm as ca
from controlarm.auditing.planning import make_plan
from controlarm.auditing.settings import Settings
from controlarm.engine.fit import Fit, Loaded, score

FLOOR, AGREEMENT = 80, 0.02


def data_sets() -> list[list[Fit]]:
    planned = make_plan("bottleneck", Settings("quick", protocol=1))
    groups: dict[str, dict[str, Fit]] = defaultdict(dict)
    for fit in planned.check + planned.listed:
        groups[fit.source.key].setdefault(fit.method.name, fit)
    return [list(group.values()) for group in groups.values()]


def our_seconds(groups: list[list[Fit]]) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for fits in groups:
        loaded = Loaded(fits[0].source.load(), fits[0].max_lag)
        for fit in fits:
            seconds[fit.method.name] += score(fit.method, loaded, fit.seed).seconds
    return seconds


def peer_seconds(groups: list[list[Fit]]) -> tuple[Counter[str], float]:
    """The scaled times, and the largest difference in AUROC from our own fit."""
    seconds: Counter[str] = Counter()
    systems = Counter((fits[0].stage, fits[0].scenario, fits[0].arm) for fits in groups)
    largest = 0.0
    for fit in (fit for fits in groups for fit in fits if fits[0].replicate == 0):
        peers = {**PEERS, "granger": partial(granger, orders="all")}
        peer = {**peers, "bottleneck": partial(eager_bottleneck, seed=fit.seed)}.get(fit.method.name)
        if peer is None:
            continue
        sample = fit.source.load()
        start = time.perf_counter()
        theirs = peer(sample.x, fit.max_lag, episode=sample.series.episode, intervened=sample.series.intervened)
        place = next((fits[0].stage, fit.scenario, fit.arm) for fits in groups if fit in fits)
        seconds[fit.method.name] += (time.perf_counter() - start) * systems[place]
        ours = fit.method.run(sample.series, fit.max_lag, fit.seed)
        largest = max(
            largest, abs(ca.evaluate(theirs, sample.truth)["auroc"] - ca.evaluate(ours, sample.truth)["auroc"])
        )
    return seconds, largest


def main() -> int:
    torch.set_num_threads(1)
    groups = data_sets()
    our_seconds(groups)
    with threadpool_limits(1):
        rounds = [our_seconds(groups) for _ in range(3)]
        peer_seconds(groups[:1])
        theirs, largest = peer_seconds(groups)
    ours = {name: float(np.median([seconds[name] for seconds in rounds])) for name in rounds[0]}
    for name, seconds in ours.items():
        print(f"{name}: {duration(seconds)}" + (f", and its peer {duration(theirs[name])}" if theirs[name] else ""))
    whole, table = sum(ours.values()), Table("speed-fits", "Work", "Ours", "Ratio", "Floor", "Difference in AUROC")
    cells = duration(whole), times(theirs.total() / whole), times(FLOOR), f"{largest:.3f}"
    table.add(f"{sum(map(len, groups)):,} fits", *cells, met=largest <= AGREEMENT and theirs.total() >= FLOOR * whole)
    return int(not table.finish())


if __name__ == "__main__":
    sys.exit(main())
