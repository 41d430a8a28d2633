"""Numba in a worker: compilation is off the clock, and one worker compiles a kernel for all."""

import logging
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from numba.core import event

from controlarm.engine.clock import Clock


class CompiledElsewhere(BaseException):
    """Another worker was compiling, and has finished. Starting again finds the kernel in the cache."""


def share_kernels(scratch: Path, notice: Path, clock: Clock, *, may_restart: bool) -> None:
    """Set this worker up. Only our own methods `may_restart`: a user's could catch the exception that does it."""
    event.register("numba:compiler_lock", _OffTheClock(clock))
    if may_restart:
        event.register("numba:compile", _OneCompiler(FileLock(scratch / "compiling")))
    handler = logging.FileHandler(notice, encoding="utf-8", delay=True)
    handler.addFilter(lambda record: record.module == "kernels")
    logging.getLogger("controlarm").addHandler(handler)


class _OffTheClock(event.Listener):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def on_start(self, event: Any) -> None:
        self._clock.pause()

    def on_end(self, event: Any) -> None:
        self._clock.resume()


class _OneCompiler(event.Listener):
    """Numba raises this event after it has missed the cache, so waiting for the lock is not enough."""

    def __init__(self, lock: FileLock) -> None:
        self._lock = lock

    def on_start(self, event: Any) -> None:
        if self._lock.is_locked or event.data["dispatcher"].stats.cache_path:
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                with self._lock:
                    raise CompiledElsewhere from None

    def on_end(self, event: Any) -> None:
        if self._lock.is_locked:
            self._lock.release()
