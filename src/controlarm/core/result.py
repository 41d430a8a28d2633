"""How one fit ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from controlarm.core.arrays import Floats
from controlarm.core.scores import Scores
from controlarm.core.truth import Truth

Status = Literal["ok", "failed", "timeout"]


@dataclass(frozen=True, eq=False)
class Result:
    """Only an `ok` result has `scores` and `truth`; the others have a one-line `cause`.

    A forecaster can't be stored, so `test_error` stands for it. `metrics` is never stored: a `FitTable` computes it.
    """

    status: Status
    seconds: float
    scores: Scores | None = None
    truth: Truth | None = None
    test_error: float | None = None
    redraws: int = 0
    cause: str = ""
    traceback: str = ""
    metrics: Mapping[str, float] = field(default_factory=dict)

    @property
    def values(self) -> Floats | None:
        return self.scores.values if self.scores else None

    @property
    def flags(self) -> tuple[str, ...]:
        return self.scores.flags if self.scores else ()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.scores.notes if self.scores else ()
