"""Which tasks go to a worker together. Sending one costs about as much as a quick fit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import TypeVar

from controlarm.core.result import Result
from controlarm.engine.tasks import Task

_SECONDS = 0.25  # of work in a batch
_LEAST = 0.004  # seconds that a task is taken to cost beside its fits, for its data

T = TypeVar("T")


class Batcher:
    """Expects a fit to take as long as its method's last. So a method that has yet to succeed goes alone."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}

    def ended(self, version: str, result: Result) -> None:
        self._seconds[version] = result.seconds if result.status == "ok" else inf

    def batches(self, items: Iterable[T], task_of: Callable[[T], Task], *, isolated: bool) -> Iterator[list[T]]:
        """An isolated method's tasks are batched only with each other, and only if `isolated`."""
        waiting: dict[str, list[T]] = defaultdict(list)
        work: dict[str, float] = defaultdict(float)
        for item in items:
            task = task_of(item)
            seconds = _LEAST + sum(self._seconds.get(version, inf) for version, _ in task.fits)
            if seconds > _SECONDS or (task.isolated and not isolated):
                yield [item]
                continue
            lane = task.fits[0][0] if task.isolated else ""
            waiting[lane].append(item)
            work[lane] += seconds
            if work[lane] > _SECONDS:
                del work[lane]
                yield waiting.pop(lane)
        yield from waiting.values()
