"""The decorator for our Numba kernels. It imports no Numba, which is slow to load, until a kernel is called."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit` with a disk cache. In a read-only install Numba keeps it in the user's cache folder."""

    def compile_lazily(function: F) -> F:
        return cast(F, _Kernel(function, {"nogil": True, "error_model": "numpy", **options}))

    return compile_lazily


class _Kernel:
    """Stands for Numba's dispatcher. Other kernels can call it, or inline it, as it has what Numba looks for."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func, self.targetoptions = function, options
        self._sources = _sources(function.__module__)  # Now, since the files may change before the first call.

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    @cached_property
    def dispatcher(self) -> Any:
        from controlarm.core.compiler import cached_dispatcher

        return cached_dispatcher(self.py_func, self.targetoptions, self._sources)

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_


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
