"""The board's replicates, and a method's results on them. A rival and a user's method go the same way."""

from collections.abc import Sequence

import numpy as np

from controlarm.auditing.protocols.three import THREE
from controlarm.benchmarking.board.stored import DataSet, Results
from controlarm.core.seeds import digest
from controlarm.engine.fit import Fit
from controlarm.methods.method import SUPPLIED, Method, signature
from controlarm.scenarios.catalogue import as_scenario
from controlarm.scenarios.crossing import Roles, Seeds, cross
from controlarm.scenarios.draws import OBSERVED, VisibleLabels, draws
from controlarm.scenarios.mixed.systems import SYSTEMS
from controlarm.scenarios.scenario import Scenario
from controlarm.stats.table import FitTable

STAGE = "board"
PROTOCOL = THREE
MIXED = "mixed"
SEEDS = Seeds(0, "quick")  # Those of the default audit, so that the two share a published method's fits.
USUAL_VARIABLES = 10
METRICS = ("auroc", "directed_auroc", "average_precision")
VISIBLE = VisibleLabels(episode=False, intervened=False)  # Every method gets the same rows, whatever it takes.
_HASHED_DECIMALS = 6  # Another processor may round the last bits otherwise, and that changes no result.
_KEPT_DECIMALS = 6


def scenario_named(name: str) -> Scenario:
    """It raises `InputError` for a real data set that isn't on this machine."""
    return as_scenario(name, PROTOCOL.scenarios, None, None).for_verdicts


def fits_on(scenario: Scenario, replicates: int, roles: Roles) -> list[Fit]:
    return cross(STAGE, roles, [scenario], replicates, SEEDS, VISIBLE)


def as_drawn_here(scenario: Scenario, replicates: int) -> DataSet:
    samples = [draw.load() for draw in draws(scenario, SEEDS.replicates(scenario, replicates), OBSERVED, VISIBLE)]
    # Adding zero turns a −0 into 0.
    hashes = (digest(s.series.x.round(_HASHED_DECIMALS) + 0.0, s.truth.edges, scenario.max_lag)[:12] for s in samples)
    return DataSet(
        scenario.description,
        "auroc" if scenario.systems else "directed_auroc",
        tuple(hashes),
        tuple(sample.series.variables for sample in samples),
        {system: SYSTEMS[system].family for system in scenario.systems},
    )


def results_of(table: FitTable[Fit], scenario: str, role: str, replicates: int) -> Results:
    """A replicate that has no fit in the table gets None, as a failed one does."""
    found = {fit.replicate: r for fit, r in table if r and (fit.scenario, fit.role) == (scenario, role)}

    def value(replicate: int, metric: str) -> float | None:
        number = found[replicate].metrics.get(metric) if replicate in found else None
        return None if number is None else round(number, _KEPT_DECIMALS)

    metrics = {metric: tuple(value(replicate, metric) for replicate in range(replicates)) for metric in METRICS}
    return Results(metrics, tuple(dict.fromkeys(r.cause for r in found.values() if r.status != "ok")))


def usual_seconds(table: FitTable[Fit], role: str, variables: Sequence[int]) -> float | None:
    """The median time of a fit on those replicates of `mixed` that have the usual number of `variables`."""
    ended = ((fit, r) for fit, r in table if r and r.status == "ok" and (fit.scenario, fit.role) == (MIXED, role))
    times = [result.seconds for fit, result in ended if variables[fit.replicate] == USUAL_VARIABLES]
    return float(f"{np.median(times):.3g}") if times else None


def settings_of(method: Method) -> dict[str, str]:
    """All that are in effect, the defaults too."""
    parameters = signature(method.function).parameters.values()
    defaults = {p.name: repr(p.default) for p in parameters if p.default is not p.empty and p.name not in SUPPLIED}
    return defaults | {name: repr(value) for name, value in method.params.items()}
