"""An audit as it is fixed before the first fit, and what a stage hands back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from controlarm.core.errors import InputError
from controlarm.core.exhibits import Exhibit
from controlarm.core.findings import CANDIDATE, Claim, Flag
from controlarm.core.seeds import derive_seed
from controlarm.datasets.catalogue import DataSet
from controlarm.fits import Fit
from controlarm.methods.catalogue import builtin
from controlarm.methods.method import Method
from controlarm.stages.presets import Preset
from controlarm.stages.scenarios import OBSERVED, Draw, Scenario, Sight
from controlarm.stats.verdict import Rule

CLASSICAL = ("ols-lag1", "ols", "ridge", "lasso", "group-lasso", "rrr", "granger", "spline-granger", "pcmci")
TRIVIAL = ("correlation", "r2-order")

Roles = Mapping[str, Method]


def control(name: str) -> Method:
    """A built-in method as audits run it."""
    return builtin(name, orders="all") if name == "granger" else builtin(name)


def controls(names: Iterable[str]) -> dict[str, Method]:
    return {name: control(name) for name in names}


def require_rows(where: str, variables: int, windows: int, max_lag: int, remedy: str) -> None:
    """Refuse data on which a control would fail. Spline Granger needs the most: two terms a lag, and some to spare."""
    needed = 2 * variables * max_lag + 11
    if windows < needed:
        raise InputError(
            f"{where} has {max(windows, 0):,} rows with a full lag window, and the controls need {needed:,} for "
            f"{variables} variables at max_lag {max_lag}. {remedy}"
        )


@dataclass(frozen=True)
class Design:
    """`rivals` are the user's further controls. `absent` gives the remedy for each real data set that isn't there."""

    candidate: Method
    preset: Preset
    seed: int
    rule: Rule = field(default_factory=Rule)
    rivals: Roles = field(default_factory=dict)
    datasets: tuple[DataSet, ...] = ()
    absent: Mapping[str, str] = field(default_factory=dict)

    @property
    def baselines(self) -> dict[str, Method]:
        return {**controls(CLASSICAL), **self.rivals}

    @property
    def sight(self) -> Sight:
        return Sight(self.candidate.takes("episode"), self.candidate.takes("intervened"))

    def beside(self, others: Roles) -> dict[str, Method]:
        """The candidate, then `others`."""
        return {CANDIDATE: self.candidate, **others}

    def seed_for(self, *names: object) -> int:
        """The preset's name is part of every seed, so that `standard` is a fresh run after `quick`."""
        return derive_seed(self.seed, self.preset.name, *names)

    def fits(
        self, stage: str, scenarios: Iterable[Scenario], roles: Roles, arm: str = OBSERVED, systems: int | None = None
    ) -> list[Fit]:
        """Each of `roles` on this arm of each replicate. They share a seed, so that twins start and train alike."""
        fits = []
        for scenario in scenarios:
            if {"variables", "rows"} <= scenario.params.keys():
                size = scenario.params["variables"], scenario.params["rows"] - scenario.max_lag
                require_rows(scenario.name, *size, scenario.max_lag, "Raise rows, or lower variables.")
            for replicate in range(systems or self.preset.systems):
                names = (scenario.lineage or scenario.name, replicate)
                draw = Draw(scenario, self.seed_for(*names, "data"), arm, self.sight)
                seed = self.seed_for(*names, "method")
                fits += [
                    Fit(stage, scenario.name, arm, replicate, role, method, draw, scenario.max_lag, seed)
                    for role, method in roles.items()
                ]
        return fits


@dataclass(frozen=True)
class Findings:
    claims: tuple[Claim, ...]
    flags: tuple[Flag, ...] = ()
    exhibits: tuple[Exhibit, ...] = ()
    notes: tuple[str, ...] = ()

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.claims + other.claims,
            self.flags + other.flags,
            self.exhibits + other.exhibits,
            self.notes + other.notes,
        )
