"""What each preset holds.

Couplings and noise are set so that the best control averages an AUROC of 0.75 to 0.95, which leaves a better method
room to lead. They were sized on the controls alone, on seeds that no audit uses: `benchmarks/sizing.py` repeats that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from controlarm.core.errors import unknown
from controlarm.stages.scenarios import Scenario

# With fewer systems, a method that now and then collapses survives too often.
FEWEST_FINAL_SYSTEMS = 50


@dataclass(frozen=True)
class Sweep:
    """One scenario along `axis`. The first point is the easy end."""

    name: str
    axis: str
    points: tuple[tuple[float, Scenario], ...]


@dataclass(frozen=True)
class Preset:
    name: str
    summary: str
    systems: int  # replicates of each scenario
    scenarios: tuple[Scenario, ...]
    intervention_scenarios: tuple[Scenario, ...]
    resamples: int  # block resamples of a real series whose card is large enough to decide
    sweeps: tuple[Sweep, ...] = ()
    other_networks: tuple[str, ...] = ()

    @property
    def provisional(self) -> bool:
        return self.name == "quick" or self.systems < FEWEST_FINAL_SYSTEMS

    def resized(self, names: Sequence[str], systems: int | None, variables: int | None, rows: int | None) -> "Preset":
        """With a user's sizes, and of each kind of scenario (observed, intervened) only those named, if any are."""
        every = PRESETS["full"]
        known = [scenario.name for scenario in every.scenarios + every.intervention_scenarios]
        for name in names:
            if name not in known:
                raise unknown("scenario", name, known)

        def chosen(ours: tuple[Scenario, ...], offered: tuple[Scenario, ...]) -> tuple[Scenario, ...]:
            picked = [scenario for scenario in offered if scenario.name in names] or ours
            return tuple(scenario.resized(variables, rows) for scenario in picked)

        def along(sweep: Sweep) -> Sweep:
            length = None if sweep.axis == "rows" else rows
            return replace(sweep, points=tuple((at, point.resized(variables, length)) for at, point in sweep.points))

        return replace(
            self,
            systems=systems or self.systems,
            scenarios=chosen(self.scenarios, every.scenarios),
            intervention_scenarios=chosen(self.intervention_scenarios, every.intervention_scenarios),
            sweeps=tuple(map(along, self.sweeps)),
        )


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    return PRESETS[name]


def _scenario(system: str, variables: int = 10, rows: int = 500, max_lag: int = 3, **params: Any) -> Scenario:
    return Scenario(system, system, {"variables": variables, "rows": rows, **params}, max_lag)


def _larger(system: str, **params: Any) -> Scenario:
    return replace(_scenario(system, 20, 1000, **params), name=f"{system}-large")


def _sweep(name: str, axis: str, base: Scenario, values: tuple[float, ...]) -> Sweep:
    def at(value: float) -> Scenario:
        point = replace(base, name=f"{name}={value:g}", lineage=name)
        if axis == "corruption":
            return replace(point, corruption=value)
        return replace(point, params={**base.params, axis: value})

    return Sweep(name, axis, tuple((value, at(value)) for value in values))


_CORE = (
    _scenario("random", coupling=0.3),
    _scenario("causeme-linear", coupling=0.35),
    _scenario("additive", coupling=0.45),
    _scenario("product"),
    _scenario("lorenz96", observation_noise=0.7),
)
_FURTHER = (
    _scenario("chain", coupling=0.25),
    _scenario("fork", coupling=0.3),
    _scenario("var2", coupling=0.6),
    _scenario("regime", coupling=0.4),
    _scenario("block", max_lag=5, coupling=0.4),
    _scenario("delayed", max_lag=4, coupling=0.2),
    _scenario("causeme-nonlinear", coupling=0.3),
    _scenario("lorenz63", variables=3, observation_noise=0.6),
)
_LARGER = (
    _larger("random", coupling=0.25),
    _larger("causeme-linear", coupling=0.25),
    _larger("additive", coupling=0.3),
    _larger("product"),
    _larger("lorenz96", observation_noise=1.3),
)
# Sized between both ends: the matched arm must show something, and strong forcing must still leave room.
_INTERVENED = (_scenario("intervention-var", coupling=0.33), _scenario("hidden-cause", coupling=0.35))
_SWEEPS = (
    _sweep("nonlinearity", "nonlinearity", _scenario("blend", coupling=0.3), (0.0, 0.3, 0.6, 1.0)),
    _sweep("sample-efficiency", "rows", _scenario("random", coupling=0.3), (1000, 500, 250, 125)),
    _sweep("target-corruption", "corruption", _scenario("random", coupling=0.3), (0.0, 0.02, 0.05, 0.1)),
)

_STANDARD = Preset(
    "standard",
    "Every scenario and stage",
    systems=50,
    scenarios=_CORE + _FURTHER,
    intervention_scenarios=_INTERVENED,
    resamples=100,
    sweeps=_SWEEPS,
    other_networks=("mlp", "lstm", "transformer"),
)
PRESETS = {
    "quick": Preset("quick", "A first look, with provisional verdicts", 8, _CORE, _INTERVENED[:1], resamples=20),
    "standard": _STANDARD,
    "full": replace(
        _STANDARD,
        name="full",
        summary="The same, with larger systems too",
        systems=100,
        scenarios=_CORE + _FURTHER + _LARGER,
        intervention_scenarios=(*_INTERVENED, _larger("intervention-var", coupling=0.28)),
        resamples=200,
    ),
}
