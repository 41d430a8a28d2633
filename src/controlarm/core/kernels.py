"""The decorator for our Numba kernels."""

import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])
log = logging.getLogger("controlarm")


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit` with a disk cache. In a read-only install Numba keeps it in the user's cache folder."""

    def compile_lazily(function: F) -> F:
        settings: dict[str, Any] = {"nogil": True, "error_model": "numpy", **options}
        dispatcher = numba.njit(**settings)(function)
        try:
            dispatcher._cache = _Cache(function)
        except (RuntimeError, OSError):
            _notice.text = "Compiling numerical kernels. No folder can keep them: set NUMBA_CACHE_DIR to compile once."
        return cast(F, dispatcher)

    return compile_lazily


class _Cache(FunctionCache):
    """Numba watches only a kernel's own file, but its machine code holds the kernels and constants of other files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._sources = _sources(function.__module__)

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), self._sources


@cache
def _sources(name: str) -> str:
    """A hash of this module's text and constants, and those of the package's compiled modules that it reaches."""
    found, names = hashlib.sha256(), [name] if name in sys.modules else []
    for each in names:  # The list grows on the way.
        namespace = vars(sys.modules[each])
        if file := namespace.get("__file__"):
            found.update(Path(file).read_bytes())
        for key, value in namespace.items():
            home = _home(value)
            if home.partition(".")[0] == name.partition(".")[0] and home not in names:
                if isinstance(value, ModuleType) or _uses_numba(home):
                    names.append(home)
            elif not key.startswith("__"):
                found.update(_constant(value))
    return found.hexdigest()


def _home(value: Any) -> str:
    return value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))


def _uses_numba(name: str) -> bool:
    values = vars(sys.modules[name]).values() if name in sys.modules else ()
    return any(value is kernel or _home(value).startswith("numba") for value in values)


def _constant(value: Any) -> bytes:
    """What Numba would freeze into machine code."""
    if isinstance(value, tuple):
        return b"(%b)" % b",".join(map(_constant, value))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.tobytes()
    return repr(value).encode() if isinstance(value, int | float | complex | str | np.generic) else b""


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
