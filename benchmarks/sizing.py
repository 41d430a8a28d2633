"""Does each scenario leave room? Prints the best control's mean AUROC, on seeds that no audit uses.

python benchmarks/sizing.py [SYSTEMS]
"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

from controlarm.core.seeds import derive_seed
from controlarm.judging.plan import CLASSICAL, controls
from controlarm.methods.linear.lagged import Lagged
from controlarm.protocols.one import PRESETS
from controlarm.scenarios.draws import OBSERVED, Draw, Scenario, VisibleLabels
from controlarm.stats.evaluate import evaluate


def mean_aurocs(scenario: Scenario, arm: str, systems: int) -> dict[str, float]:
    methods = controls(CLASSICAL)
    aurocs: dict[str, list[float]] = {name: [] for name in methods}
    for replicate in range(systems):
        seed = derive_seed("sizing", scenario.lineage or scenario.name, replicate)
        sample = Draw(scenario, seed, arm, VisibleLabels(episode=True, intervened=True)).load()
        lagged = Lagged(sample.series, scenario.max_lag)
        for name, method in methods.items():
            scores = method.run(sample.series, scenario.max_lag, 0, lagged)
            aurocs[name].append(evaluate(scores, sample.truth)["auroc"])
    return {name: float(np.mean(values)) for name, values in aurocs.items()}


def main(systems: int) -> None:
    preset = PRESETS["full"]
    places = [(scenario, OBSERVED) for scenario in preset.scenarios]
    places += [(scenario, arm) for scenario in preset.intervention_scenarios for arm in ("matched", "random-forcing")]
    places += [(scenario, OBSERVED) for sweep in preset.sweeps for _, scenario in sweep.points]
    print("| Scenario | Setting | Best control | Its AUROC | Lasso's |\n|---|---|---|---|---|")
    for scenario, arm in places:
        means = mean_aurocs(scenario, arm, systems)
        best = max(means, key=means.__getitem__)
        setting = ", ".join(f"{key} {value:g}" for key, value in scenario.params.items())
        setting += "" if arm == OBSERVED else f"; {arm} arm"
        print(f"| `{scenario.name}` | {setting} | `{best}` | {means[best]:.2f} | {means['lasso']:.2f} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
