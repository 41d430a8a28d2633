"""A violation: a change to a scenario that has a level."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace

from numpy.random import Generator

from controlarm.core.errors import InputError
from controlarm.core.seeds import digest, generator
from controlarm.core.truth import Sample
from controlarm.scenarios.checked import as_sample
from controlarm.scenarios.scenario import Replicate, Scenario

Change = Callable[[Sample, float, Generator], Sample]


@dataclass(frozen=True)
class Violation:
    """`change(sample, level, rng)` gives the changed sample. At the level `neutral`, nothing changes."""

    name: str
    change: Change
    _: KW_ONLY
    sentence: str = ""
    range: tuple[float, float] = (0.0, 1.0)
    neutral: float = 0.0

    def __call__(self, scenario: Scenario, level: float) -> Scenario:
        """`scenario` at this level. It keeps its seeds, so that all levels are paired."""
        if not self.range[0] <= level <= self.range[1]:
            raise InputError(f"{self.name} takes a level from {self.range[0]:g} to {self.range[1]:g}, not {level:g}.")
        named = replace(scenario, name=f"{scenario.name}+{self.name}={level:g}")
        if level == self.neutral:
            return named
        ours = self.change.__module__.startswith("controlarm.")  # Workers can run our code, and it has a version.
        return replace(
            named,
            draw=_Changed(scenario.draw, self, level),
            key=digest(scenario.key, self.name, level) if scenario.key and ours else None,
            arms=None,
            params={**scenario.params, self.name: level},
        )


@dataclass(frozen=True)
class _Changed:
    draw: Callable[[Replicate], object]
    violation: Violation
    level: float

    def __call__(self, replicate: Replicate) -> Sample:
        drawn = self.draw(replicate)
        sample = drawn if isinstance(drawn, Sample) else as_sample(drawn)
        return self.violation.change(sample, self.level, generator(replicate.seed, self.violation.name))
