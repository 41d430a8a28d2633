"""The edges of a pickled `networkx.DiGraph`, read without importing or calling anything that the pickle names."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from controlarm.core.errors import InputError

_GRAPH = ("networkx.classes.digraph", "DiGraph")
_VIEWS = ("networkx.classes.coreviews", "networkx.classes.reportviews")  # A graph keeps those that it has handed out.
_SCALARS = (("numpy.core.multiarray", "scalar"), ("numpy._core.multiarray", "scalar"))


def pickled_edges(path: Path) -> list[tuple[Any, Any, dict[str, Any]]]:
    """Each edge's `(cause, effect, attributes)`. A pickle that names anything but a graph's parts is refused."""
    with path.open("rb") as file:
        try:
            graph = _Unpickler(file).load()
        except _Unexpected as name:
            raise InputError(
                f"{path} is refused: it names {name}, which is no part of a graph. Nothing in it was run."
            ) from None
    if not isinstance(graph, _Graph):
        raise InputError(f"{path} is refused: it holds no networkx.DiGraph.")
    successors = graph.state["_succ"] if "_succ" in graph.state else graph.state["_adj"]
    return [(cause, effect, facts) for cause, effects in successors.items() for effect, facts in effects.items()]


class _Unexpected(Exception):
    pass


class _Part:
    """Takes the place of an object, and only keeps what the pickle would have built it from."""

    state: Any

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Graph(_Part):
    pass


def _scalar(dtype: _Part, content: bytes) -> Any:
    """A NumPy number or string, as Python's own. NumPy makes no object from bytes."""
    return np.frombuffer(content, np.dtype(dtype.arguments[0]).newbyteorder(dtype.state[1]), 1)[0].item()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == _GRAPH:
            return _Graph
        if (module in _VIEWS and name.endswith("View")) or (module, name) == ("numpy", "dtype"):
            return _Part
        if (module, name) in _SCALARS:
            return _scalar
        raise _Unexpected(repr(f"{module}.{name}"[:100]))
