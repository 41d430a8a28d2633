"""A falsification benchmark for causal discovery in time series.

The names in `__all__` are the whole public API. They load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from controlarm.core.errors import InputError
from controlarm.core.version import __version__

if TYPE_CHECKING:
    from controlarm.api.audit import audit
    from controlarm.api.check import check
    from controlarm.api.discover import discover
    from controlarm.api.readout import readout
    from controlarm.core.scores import Scores
    from controlarm.stats.metrics import evaluate
    from controlarm.systems.catalogue import simulate

__all__ = ["InputError", "Scores", "__version__", "audit", "check", "discover", "evaluate", "readout", "simulate"]

_HOMES = {
    "Scores": "core.scores",
    "audit": "api.audit",
    "check": "api.check",
    "discover": "api.discover",
    "evaluate": "stats.metrics",
    "readout": "api.readout",
    "simulate": "systems.catalogue",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'controlarm' has no attribute {name!r}")
    return getattr(import_module(f"controlarm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
