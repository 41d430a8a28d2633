"""What goes to a worker, and what comes back."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from controlarm.core.result import Result
from controlarm.core.truth import Truth
from controlarm.usercode.payload import Payload


@dataclass(frozen=True)
class Task:
    """Fits on one data set, each a `(method key, seed)`. An `isolated` task has one fit, under `timeout`."""

    source: bytes
    max_lag: int
    fits: tuple[tuple[str, int], ...]
    isolated: bool
    timeout: float | None


@dataclass(frozen=True)
class SampleRecord:
    """What the store keeps of a data set."""

    hash: str
    truth: Truth
    redraws: int
    names: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    """A result for each fit of a task. `exit_code` is set if the process died under it."""

    results: list[Result]
    sample: SampleRecord | None = None
    exit_code: int | None = None


class Backend(Protocol):
    """Somewhere to run tasks."""

    def width(self) -> int:
        """How many tasks can run at once."""

    def submit(self, task: Task, payloads: Mapping[str, Payload]) -> Future[Outcome]: ...

    def notice(self) -> str | None:
        """Asked often while tasks run: something new that the user should know."""

    def close(self) -> None:
        """End every task and worker now."""
