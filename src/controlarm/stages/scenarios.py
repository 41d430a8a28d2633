"""Scenarios, and the recipes by which a worker draws their data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from controlarm.core.seeds import digest, generator
from controlarm.core.series import Series, default_names
from controlarm.core.truth import Sample
from controlarm.stats.nulls import shift_columns
from controlarm.systems.arms import ARMS, draw_arm
from controlarm.systems.catalogue import SYSTEMS, simulate

OBSERVED = "observed"
SHIFTED = "shifted"
HOLDOUT_ROWS = 250
CORRUPTION_SIZE = 3.0  # in standard deviations


@dataclass(frozen=True)
class Scenario:
    """A system at one setting. `params` go to `simulate`; `corruption` is the share of cells overwritten at random.

    Scenarios of one `lineage` draw from the same seeds, which pairs the points of a sweep.
    """

    name: str
    system: str
    params: Mapping[str, Any] = field(default_factory=dict)
    max_lag: int = 3
    corruption: float = 0.0
    lineage: str | None = None

    @property
    def family(self) -> str:
        return SYSTEMS[self.system].family

    def resized(self, variables: int | None, rows: int | None) -> "Scenario":
        """At these sizes, where given. A system with a fixed number of variables keeps it."""
        system = SYSTEMS[self.system]
        sizes = {"variables": None if system.fewest == system.most else variables, "rows": rows}
        if not any(sizes.values()):
            return self
        params = {**self.params, **{key: size for key, size in sizes.items() if size}}
        simulate(self.system, **params)  # A size that the system refuses is bad input, not a failed fit.
        return replace(self, params=params)


@dataclass(frozen=True)
class Sight:
    """Which labels the candidate takes. Its controls get the same ones, and no others."""

    episode: bool
    intervened: bool

    def limit(self, series: Series) -> Series:
        return replace(
            series,
            episode=series.episode if self.episode else None,
            intervened=series.intervened if self.intervened else None,
        )


@dataclass(frozen=True)
class Draw:
    """One arm of one replicate: standardised, with its columns shuffled alike in every arm."""

    scenario: Scenario
    seed: int
    arm: str
    sight: Sight

    @cached_property
    def key(self) -> str:
        scenario, sight = self.scenario, self.sight if self.arm in ARMS else None
        return digest(scenario.system, scenario.params, scenario.corruption, self.seed, self.arm, sight)

    def load(self) -> Sample:
        sample = self._intervention_arm() if self.arm in ARMS else self._observations()
        variables = sample.series.variables
        shuffled = sample.select(generator(self.seed, "columns").permutation(variables))
        return replace(shuffled, series=replace(shuffled.series, names=default_names(variables)))

    def _intervention_arm(self) -> Sample:
        sample = draw_arm(self.scenario.system, self.seed, self.arm, **self.scenario.params)
        return replace(sample, series=self.sight.limit(sample.series))

    def _observations(self) -> Sample:
        sample = simulate(self.scenario.system, self.seed, holdout=HOLDOUT_ROWS, **self.scenario.params)
        x, holdout = sample.x, sample.holdout
        if self.scenario.corruption:
            rng = generator(self.seed, "corruption")
            wild = x.mean(axis=0) + CORRUPTION_SIZE * x.std(axis=0) * rng.choice([-1.0, 1.0], x.shape)
            x = np.where(rng.random(x.shape) < self.scenario.corruption, wild, x)
        if self.arm == SHIFTED:
            x, holdout = shift_columns(x, generator(self.seed, "shifts")), None
        mean, spread = x.mean(axis=0), x.std(axis=0)
        holdout = None if holdout is None else (holdout - mean) / spread
        return replace(sample, series=Series.of((x - mean) / spread), holdout=holdout)
