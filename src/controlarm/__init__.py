"""A falsification benchmark for causal discovery in time series.

The names in `__all__` are the whole public API. They load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from controlarm.core.errors import InputError
from controlarm.core.version import __version__

if TYPE_CHECKING:
    from controlarm.cli.main import run_command
    from controlarm.core.scores import Scores
    from controlarm.methods.neural.readout import readout
    from controlarm.scenarios.scenario import Scenario
    from controlarm.scenarios.systems.catalogue import simulate
    from controlarm.scenarios.violations.violation import Violation
    from controlarm.stats.evaluate import evaluate
    from controlarm.stats.metrics import Metric
    from controlarm.studies.audit.check import check
    from controlarm.studies.audit.export import export
    from controlarm.studies.audit.run import audit
    from controlarm.studies.benchmark.run import benchmark
    from controlarm.studies.compare import compare
    from controlarm.studies.data import load_data
    from controlarm.studies.discover.find_edges import find_edges
    from controlarm.studies.discover.fit import discover
    from controlarm.studies.paper.run import reproduce
    from controlarm.studies.saved import load_run
    from controlarm.studies.tables import load_fits, render
    from controlarm.studies.verify.run import verify

__all__ = [
    "InputError",
    "Metric",
    "Scenario",
    "Scores",
    "Violation",
    "__version__",
    "audit",
    "benchmark",
    "check",
    "compare",
    "discover",
    "evaluate",
    "export",
    "find_edges",
    "load_data",
    "load_fits",
    "load_run",
    "readout",
    "render",
    "reproduce",
    "run_command",
    "simulate",
    "verify",
]

_HOMES = {
    "Metric": "stats.metrics",
    "Scenario": "scenarios.scenario",
    "Scores": "core.scores",
    "Violation": "scenarios.violations.violation",
    "audit": "studies.audit.run",
    "benchmark": "studies.benchmark.run",
    "check": "studies.audit.check",
    "compare": "studies.compare",
    "discover": "studies.discover.fit",
    "evaluate": "stats.evaluate",
    "export": "studies.audit.export",
    "find_edges": "studies.discover.find_edges",
    "load_data": "studies.data",
    "load_fits": "studies.tables",
    "load_run": "studies.saved",
    "readout": "methods.neural.readout",
    "render": "studies.tables",
    "reproduce": "studies.paper.run",
    "run_command": "cli.main",
    "simulate": "scenarios.systems.catalogue",
    "verify": "studies.verify.run",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'controlarm' has no attribute {name!r}")
    return getattr(import_module(f"controlarm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
