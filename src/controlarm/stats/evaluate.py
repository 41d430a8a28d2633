"""`evaluate`: the metrics of scores and a graph that a caller passes in any form."""

from typing import Any

import numpy as np

from controlarm.core.errors import InputError
from controlarm.core.labels import column_names, in_order
from controlarm.core.result import Result
from controlarm.core.scores import Scores, dense
from controlarm.core.series import default_names
from controlarm.core.text import listing
from controlarm.core.truth import Truth
from controlarm.stats.metrics import measure


def evaluate(scores: Any, truth: Any) -> dict[str, float]:
    """Compare scores with a true graph. Each may be an array, `(cause, effect)` or `(cause, effect, lag - 1)`.

    Data frames are matched by their labels, where both sides have names. Returns every metric that applies: `auroc`
    and `average_precision` always do, and `f1`, for example, only for scores with p-values or selected edges.
    """
    names = scores.names if isinstance(scores, Scores) else column_names(scores)
    scores = scores if isinstance(scores, Scores) else Scores(_in_order(scores, names))
    graph = as_truth(truth, names)
    if scores.values.shape[:2] != graph.shape:
        raise InputError(f"the scores are for {len(scores.values)} variables, but the truth is for {len(graph.edges)}.")
    (metrics,) = measure([Result("ok", 0.0, scores, graph)])
    if not {"auroc", "same_time_auroc"} & metrics.keys():
        raise InputError("AUROC needs an edge and an absent edge between different variables; this truth lacks one.")
    return metrics


def _in_order(table: Any, names: tuple[str, ...]) -> Any:
    """A labelled square frame's cells, in the order of `names`, or of its own columns where those are unnamed."""
    own = column_names(table)
    if own and set(own) != set(names):
        if names not in ((), default_names(len(names))):
            raise InputError(f"the scores name {listing(names)}, but the truth names {listing(own)}. Make them agree.")
        names = own
    return in_order(table, names, "the frame's rows or columns")


def as_truth(graph: Any, names: tuple[str, ...] = ()) -> Truth:
    """A graph from an array or a data frame that is non-zero at each edge. A frame is put in the order of `names`."""
    if isinstance(graph, Truth):
        return graph
    cells = np.ma.filled(dense(_in_order(graph, names)), 0)  # A masked cell is no edge.
    if cells.dtype.kind not in "biuf" or cells.ndim not in (2, 3) or cells.shape[0] != cells.shape[1]:
        raise InputError(f"the truth must be a (K, K) or (K, K, lags) array of numbers, not of shape {cells.shape}.")
    if not np.isfinite(cells).all():
        raise InputError("the truth holds NaN or infinity. Mark each pair with 0 or 1.")
    return Truth.from_lags(cells != 0) if cells.ndim == 3 else Truth(cells != 0)
