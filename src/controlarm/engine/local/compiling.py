"""Numba in a worker: compilation is off the clock, and one worker compiles a kernel for all."""

import logging
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from numba.core import event
from numba.core.caching import Cache

from controlarm.engine.local.clock import Clock
from controlarm.engine.usercode.sources import is_local


class CompiledElsewhere(BaseException):
    """Another worker was compiling, and has finished. Starting again finds the kernel in the cache."""


def share_kernels(scratch: Path, notice: Path, clock: Clock, *, may_restart: bool) -> None:
    """Set this worker up. Only our own methods `may_restart`: a user's could catch the exception that does it."""
    turn = FileLock(scratch / "compiling")
    event.register("numba:compiler_lock", _InNumba(clock, turn))
    if may_restart:
        event.register("numba:compile", _CacheMiss(turn))
    handler = logging.FileHandler(notice, encoding="utf-8", delay=True)
    handler.addFilter(lambda record: record.module == "compiler")
    logging.getLogger("controlarm").addHandler(handler)


def follow_sources(sources: str) -> None:
    """Numba's cache watches only a function's own file. Make a user's depend on `sources`, a hash of all of theirs."""
    own_key = Cache._index_key

    def key(cache: Any, *arguments: Any) -> Any:
        found = own_key(cache, *arguments)
        return (found, sources) if is_local(cache._py_func.__code__.co_filename) else found

    Cache._index_key = key  # type: ignore[method-assign]


class _InNumba(event.Listener):
    """Spans all of Numba's work on a function, from the look in the cache to the save there. The spans nest."""

    def __init__(self, clock: Clock, turn: FileLock) -> None:
        self._clock, self._turn, self._depth = clock, turn, 0

    def on_start(self, event: Any) -> None:
        self._depth += 1
        self._clock.pause()

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        self._clock.resume()
        if not self._depth and self._turn.is_locked:
            self._turn.release()


class _CacheMiss(event.Listener):
    """By this event Numba is set on compiling, so a worker that has waited its turn must start again."""

    def __init__(self, turn: FileLock) -> None:
        self._turn = turn

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].stats.cache_path and not self._turn.is_locked:
            try:
                self._turn.acquire(timeout=0)
            except Timeout:
                with self._turn:
                    raise CompiledElsewhere from None

    def on_end(self, event: Any) -> None:
        pass
