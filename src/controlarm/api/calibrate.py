"""The verdict rule's error rates and power under each preset."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from loky import ProcessPoolExecutor

from controlarm.api.planning import by_source
from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError, whole_number
from controlarm.core.seeds import generator
from controlarm.engine.run import Execution, open_run
from controlarm.fits import Results
from controlarm.stages import baselines
from controlarm.stages.comparisons import by_family, leads_over
from controlarm.stages.design import Design, control
from controlarm.stages.presets import PRESETS, preset_named
from controlarm.stats.calibration import MIXTURES, Rates, rates

log = logging.getLogger("controlarm")


def calibrate(
    presets: Sequence[str], resamples: int, pool: int, seed: int, execution: Execution, folder: Path | None = None
) -> dict[str, list[Rates]]:
    """Fit the bottleneck and the baselines on `pool` systems of each scenario, once, and resample their differences."""
    chosen = [preset_named(name) for name in presets or PRESETS]
    resamples, pool = whole_number("resamples", resamples, 1), whole_number("pool", pool, 20)
    scenarios = {scenario.name: scenario for preset in chosen for scenario in preset.scenarios}
    # Under a name of its own, the pool shares no seed with any audit.
    sizes = replace(chosen[0], name="calibration", systems=pool, scenarios=tuple(scenarios.values()))
    design = Design(control("bottleneck"), sizes, seed)
    fits = baselines.plan(design)
    with open_run(folder) as run:
        run.record_plan({"calibration": list(scenarios), "systems": pool, "seed": seed}, seeds="calibration")
        tally = run.execute(by_source(fits), execution)
        results = run.results(fits)
    if tally.failed or tally.timeout:
        cause = next(result.cause for _, result in results if result and result.cause)
        raise InputError(f"{tally.failed + tally.timeout} of the pool's fits failed. The first: {cause}")

    workers, running = ProcessPoolExecutor(execution.jobs), {}
    try:
        for preset in chosen:
            pools = {family: _pool(design, results, names) for family, names in by_family(preset.scenarios).items()}
            for mixture in MIXTURES:
                arguments = (pools, mixture, preset.systems, resamples, design.rule)
                running[preset.name, mixture] = workers.submit(rates, *arguments, generator(seed, preset.name, mixture))
        found: dict[str, list[Rates]] = {}
        for done, ((name, mixture), future) in enumerate(running.items()):
            log.info("Resampling %s, %s (%d of %d)", name, mixture, done + 1, len(running))
            found.setdefault(name, []).extend(future.result())
        return found
    finally:
        workers.shutdown(kill_workers=True)


def _pool(design: Design, results: Results, scenarios: Sequence[str]) -> Floats:
    return np.stack([comparison.leads.known for comparison in leads_over(results, scenarios, design.baselines)])
