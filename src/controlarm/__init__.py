"""A falsification benchmark for causal discovery in time series.

The names in `__all__` are the whole public API. They load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from controlarm.core.errors import InputError
from controlarm.core.version import __version__

if TYPE_CHECKING:
    from controlarm.auditing.audit import audit
    from controlarm.auditing.wiring_check import check
    from controlarm.benchmarking.board.run import board
    from controlarm.benchmarking.run import benchmark
    from controlarm.cli.main import run_command
    from controlarm.core.scores import Scores
    from controlarm.core.truth import Truth
    from controlarm.edges.fit import discover
    from controlarm.edges.search import find_edges
    from controlarm.methods.neural.readout import readout
    from controlarm.paper.run import reproduce
    from controlarm.runs.compare import compare
    from controlarm.runs.export import export
    from controlarm.runs.saved import load_fits, load_run, render
    from controlarm.runs.verify.run import verify
    from controlarm.scenarios.real.catalogue import load_data
    from controlarm.scenarios.scenario import Scenario
    from controlarm.scenarios.systems.catalogue import simulate
    from controlarm.scenarios.violations.violation import Violation
    from controlarm.stats.metrics import Metric, evaluate

__all__ = [
    "InputError",
    "Metric",
    "Scenario",
    "Scores",
    "Truth",
    "Violation",
    "__version__",
    "audit",
    "benchmark",
    "board",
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
    "Truth": "core.truth",
    "Violation": "scenarios.violations.violation",
    "audit": "auditing.audit",
    "benchmark": "benchmarking.run",
    "board": "benchmarking.board.run",
    "check": "auditing.wiring_check",
    "compare": "runs.compare",
    "discover": "edges.fit",
    "evaluate": "stats.metrics",
    "export": "runs.export",
    "find_edges": "edges.search",
    "load_data": "scenarios.real.catalogue",
    "load_fits": "runs.saved",
    "load_run": "runs.saved",
    "readout": "methods.neural.readout",
    "render": "runs.saved",
    "reproduce": "paper.run",
    "run_command": "cli.main",
    "simulate": "scenarios.systems.catalogue",
    "verify": "runs.verify.run",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'controlarm' has no attribute {name!r}")
    return getattr(import_module(f"controlarm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
