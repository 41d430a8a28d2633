"""From a stream of fits to stored results: what is cached, what runs together, and when to stop."""

import queue
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from controlarm.engine.early_stop import TRIES, EarlyStop
from controlarm.engine.ensembles import UNPLACED, Ensembles
from controlarm.engine.execution import Execution, Tally
from controlarm.engine.keys import Keys
from controlarm.engine.progress import Progress
from controlarm.engine.store.writer import Store
from controlarm.engine.tasks import Backend, Outcome, Task
from controlarm.fits import Fit
from controlarm.usercode.payload import Packer

_TICK = 0.2  # seconds between commits: the most that a kill can lose
_LARGEST_TASK = 64
_QUEUED = 8  # tasks a worker, so that none idles during a commit


@dataclass(frozen=True)
class RunState:
    """What lasts from one call of `execute` to the next."""

    store: Store
    keys: Keys
    packer: Packer
    early_stop: EarlyStop


class Dispatcher:
    """One call of `execute`. It reads only a few tasks ahead, so memory doesn't grow with the plan."""

    def __init__(self, run: RunState, backend: Callable[[], Backend], execution: Execution, progress: Progress) -> None:
        self._store, self._keys, self._packer, self._early_stop = run.store, run.keys, run.packer, run.early_stop
        self._backend, self._execution, self._progress = backend, execution, progress
        self._tasks: dict[Future[Outcome], dict[str, Fit]] = {}
        self._running: set[str] = set()
        self._ended: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
        self._counts: Counter[str] = Counter()
        self._ticked = time.monotonic()

    def execute(self, fits: Iterable[Fit]) -> Tally:
        ensembles = Ensembles(self._store, self._keys)
        fits = list(ensembles.in_place_of(fits)) if isinstance(fits, Collection) else ensembles.in_place_of(fits)
        if self._progress.visible and isinstance(fits, Collection):
            keys = set(map(self._keys.fit, fits))
            self._progress.expect(sum(not (self._store.counted(key) or self._store.succeeded(key)) for key in keys))
        self._run(fits, hold=True)
        self._run(self._early_stop.release(), hold=False)
        ensembles.combine()
        counts: dict[str, Any] = dict(self._counts)
        return Tally(**counts, stopped=self._early_stop.stopped)

    def keep_finished(self) -> None:
        """Store what has ended but was not yet collected."""
        for future in [future for future in self._tasks if future.done()]:
            if not future.cancelled() and future.exception() is None:
                self._finish(future)

    def _run(self, fits: Iterable[Fit], *, hold: bool) -> None:
        for task in self._grouped(self._missing(fits, hold)):
            if self._early_stop.stopped:
                return
            self._submit(task)
            self._collect(self._far_enough_ahead)
        self._collect(lambda: bool(self._tasks))

    def _far_enough_ahead(self) -> bool:
        width = self._backend().width()
        return len(self._tasks) > _QUEUED * width or self._early_stop.running() >= max(width, TRIES)

    def _missing(self, fits: Iterable[Fit], hold: bool) -> Iterator[tuple[str, Fit]]:
        for fit in fits:
            if self._early_stop.stopped:
                return
            self._tick()
            key, version = self._keys.fit(fit), self._keys.version(fit.method)
            if fit.stage != UNPLACED:
                self._store.place(fit, key)
            if key in self._running or self._store.counted(key):
                self._progress.skip()
            elif self._store.succeeded(key):
                self._count(key, "cached")
                self._early_stop.succeeded(version)
                self._progress.skip()
            elif not (hold and self._early_stop.holds(fit)):
                self._running.add(key)
                yield key, fit

    @staticmethod
    def _grouped(missing: Iterator[tuple[str, Fit]]) -> Iterator[dict[str, Fit]]:
        """Tasks. An isolated fit among the controls of one data set doesn't split their task."""
        for _, on_one_source in groupby(missing, lambda pair: (pair[1].source.key, pair[1].max_lag)):
            together: dict[str, Fit] = {}
            for key, fit in on_one_source:
                if _isolated(fit):
                    yield {key: fit}
                    continue
                together[key] = fit
                if len(together) == _LARGEST_TASK:
                    yield together
                    together = {}
            if together:
                yield together

    def _submit(self, fits: dict[str, Fit]) -> None:
        first = next(iter(fits.values()))
        versions = [(self._keys.version(fit.method), fit) for fit in fits.values()]
        task = Task(
            source=self._packer.source(first.source),
            max_lag=first.max_lag,
            fits=tuple((version, fit.seed) for version, fit in versions),
            isolated=_isolated(first),
            timeout=self._execution.timeout if _isolated(first) else None,
        )
        payloads = {version: self._packer.method(version, fit.method) for version, fit in versions}
        if task.isolated and self._execution.stop_early:
            self._early_stop.started(*versions[0])
        future = self._backend().submit(task, payloads)
        self._tasks[future] = fits
        future.add_done_callback(self._ended.put)

    def _collect(self, must_wait: Callable[[], bool]) -> None:
        while not self._early_stop.stopped and (must_wait() or not self._ended.empty()):
            with suppress(queue.Empty):
                self._finish(self._ended.get(timeout=_TICK / 2))
            self._tick()

    def _finish(self, future: Future[Outcome]) -> None:
        outcome, fits = future.result(), self._tasks[future]
        self._store.add(list(fits), outcome)
        del self._tasks[future]
        for (key, fit), result in zip(fits.items(), outcome.results, strict=True):
            self._running.discard(key)
            self._count(key, result.status)
            self._progress.advance(result.status)
            if _isolated(fit):
                self._early_stop.ended(self._keys.version(fit.method), fit, result)

    def _count(self, key: str, how: str) -> None:
        self._store.count(key)
        self._counts[how] += 1

    def _tick(self) -> None:
        if time.monotonic() > self._ticked + _TICK:
            self._store.commit()
            self._progress.show()
            if self._tasks:
                self._progress.say(self._backend().notice())
            self._ticked = time.monotonic()


def _isolated(fit: Fit) -> bool:
    return fit.method.kind in ("user", "heavy")
