"""Each comparator's AUROC and CPU time beside the Lasso's, at K 10, T 500 and lag 3. Prints a Markdown table."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from controlarm.scenarios.systems.catalogue import simulate
from controlarm.stats.evaluate import evaluate
from controlarm.studies.discover.fit import discover

METHODS = ("lasso", "pcmci-plus", "var-lingam", "dynotears", "cmlp")
SYSTEMS = {
    "random": {"coupling": 0.3},
    "causeme-linear": {"coupling": 0.35},
    "additive": {"coupling": 0.45},
    "product": {},
    "lorenz96": {"observation_noise": 0.6},
}
SEEDS = range(8)


def row(method: str) -> str:
    discover(simulate("chain", rows=100).x, method)  # Imports and compiles.
    cells, seconds = [], []
    for system, setting in SYSTEMS.items():
        aurocs = []
        for seed in SEEDS:
            data = simulate(system, seed, variables=10, rows=500, **setting)
            with threadpool_limits(1):
                start = time.process_time()
                scores = discover(data.x, method, max_lag=3, seed=seed)
                seconds.append(time.process_time() - start)
            aurocs.append(evaluate(scores, data.truth)["auroc"])
        cells.append(f"{np.mean(aurocs):.2f}")
    return f"| `{method}` | {' | '.join(cells)} | {np.median(seconds):.2g} |"


if __name__ == "__main__":
    print(f"| Method | {' | '.join(f'`{system}`' for system in SYSTEMS)} | Seconds a fit |")
    print("|---" * (len(SYSTEMS) + 2) + "|")
    for method in METHODS:
        print(row(method), flush=True)
