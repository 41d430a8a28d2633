"""What a stage hands to the engine, and what it gets back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.truth import Sample, Truth
from controlarm.methods.method import Method

Status = Literal["ok", "failed", "timeout"]


class Source(Protocol):
    """A picklable recipe for one data set, which a worker loads exactly as methods are to see it."""

    @property
    def key(self) -> str:
        """Equal keys mean equal samples."""

    def load(self) -> Sample: ...


@dataclass(frozen=True, slots=True)
class Fit:
    """One method on one data set. The first five fields place it in the plan; the rest decide its result."""

    stage: str
    scenario: str
    arm: str
    replicate: int
    role: str  # "candidate", or the name of a control
    method: Method
    source: Source
    max_lag: int
    seed: int

    @property
    def name(self) -> str:
        return f"{self.stage}/{self.scenario}/{self.arm}/{self.replicate}/{self.role}"


@dataclass(frozen=True, eq=False)
class Result:
    """How a fit ended. Only an `ok` one has `values` and `metrics`; the others have a one-line `cause`."""

    status: Status
    seconds: float
    values: Floats | None = None
    truth: Truth | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    redraws: int = 0
    cause: str = ""
    traceback: str = ""


class Results:
    """Fits with their results, looked up by place in the plan. A fit that never ran has the result None."""

    def __init__(self, pairs: Iterable[tuple[Fit, Result | None]]) -> None:
        self._pairs = list(pairs)
        self._cells: dict[tuple[str, str, str], dict[int, Result | None]] = defaultdict(dict)
        for fit, result in self._pairs:
            self._cells[fit.scenario, fit.arm, fit.role][fit.replicate] = result

    def __iter__(self) -> Iterator[tuple[Fit, Result | None]]:
        return iter(self._pairs)

    def of_stage(self, stage: str) -> "Results":
        return Results(pair for pair in self._pairs if pair[0].stage == stage)

    def cell(self, scenario: str, arm: str, role: str) -> list[Result | None]:
        """One role's results on a scenario's arm, in the order of the replicates."""
        replicates = self._cells.get((scenario, arm, role), {})
        return [replicates[index] for index in sorted(replicates)]

    def metric(self, scenario: str, arm: str, role: str, name: str = "auroc") -> Floats:
        """One metric by replicate; NaN where the fit gave none."""
        return np.array([r.metrics.get(name, np.nan) if r else np.nan for r in self.cell(scenario, arm, role)])
