"""The decorator for our Numba kernels."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])
log = logging.getLogger("controlarm")


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit` with a disk cache. In a read-only install Numba keeps it in the user's cache folder."""

    def compile_lazily(function: F) -> F:
        settings: dict[str, Any] = {"nogil": True, "error_model": "numpy", **options}
        try:
            return cast(F, numba.njit(cache=True, **settings)(function))
        except RuntimeError:
            _notice.text = "Compiling numerical kernels. No folder can keep them: set NUMBA_CACHE_DIR to compile once."
            return cast(F, numba.njit(**settings)(function))

    return compile_lazily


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
