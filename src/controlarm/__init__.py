"""A falsification benchmark for causal discovery in time series.

The names in `__all__` are the whole public API. They load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from controlarm.core.errors import InputError
from controlarm.core.version import __version__

if TYPE_CHECKING:
    from controlarm.core.scores import Scores
    from controlarm.methods.neural.readout import readout
    from controlarm.scenarios.systems.catalogue import simulate
    from controlarm.stats.evaluate import evaluate
    from controlarm.studies.audit.check import check
    from controlarm.studies.audit.run import audit
    from controlarm.studies.discover.fit import discover

__all__ = ["InputError", "Scores", "__version__", "audit", "check", "discover", "evaluate", "readout", "simulate"]

_HOMES = {
    "Scores": "core.scores",
    "audit": "studies.audit.run",
    "check": "studies.audit.check",
    "discover": "studies.discover.fit",
    "evaluate": "stats.evaluate",
    "find_edges": "studies.discover.find_edges",
    "load_data": "studies.data",
    "readout": "methods.neural.readout",
    "simulate": "scenarios.systems.catalogue",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'controlarm' has no attribute {name!r}")
    return getattr(import_module(f"controlarm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
