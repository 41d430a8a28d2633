"""Numba's side of a kernel: its cache on disk, and the notice that it is being compiled."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache

log = logging.getLogger("controlarm")


def cached_dispatcher(function: Callable[..., Any], options: Mapping[str, Any], sources: str) -> Any:
    """`sources` is a hash of all that goes into the machine code."""
    dispatcher = numba.njit(**options)(function)
    try:
        dispatcher._cache = _Cache(function, sources)
    except (RuntimeError, OSError):
        _notice.text = "Compiling numerical kernels. No folder can keep them: set NUMBA_CACHE_DIR to compile once."
    return dispatcher


class _Cache(FunctionCache):
    """Numba watches only a kernel's own file, but its machine code holds the kernels and constants of other files."""

    def __init__(self, function: Callable[..., Any], sources: str) -> None:
        super().__init__(function)
        self._sources = sources

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), self._sources


class _CompileNotice(event.Listener):
    """Says, once a process, why the first call is slow. A kernel loaded from the cache raises no event."""

    text = "Compiling numerical kernels. This happens once; later runs start at once."
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("controlarm."):
            self.said = True
            log.warning(self.text)

    def on_end(self, event: Any) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
