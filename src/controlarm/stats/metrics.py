"""How well scores match a graph. Self-edges never count, and lags merge by their maximum."""

from typing import Any

import numpy as np

from controlarm.core.arrays import Floats, Mask
from controlarm.core.errors import InputError
from controlarm.core.scores import Scores, merge_lags
from controlarm.core.series import default_names
from controlarm.core.text import listing
from controlarm.core.truth import Truth


def evaluate(scores: Any, truth: Any) -> dict[str, float]:
    """Compare scores with a true graph. Each may be an array, `(cause, effect)` or `(cause, effect, lag - 1)`.

    Data frames are matched by their labels, where both sides have names. Returns `auroc` and `average_precision`;
    `direction` where the graph has one-way edges; and `auroc_by_lag` where both resolve lags.
    """
    names = scores.names if isinstance(scores, Scores) else _labels(scores)
    values = (scores if isinstance(scores, Scores) else Scores(_in_order(scores, names))).values
    graph = truth if isinstance(truth, Truth) else _as_truth(_in_order(truth, names))
    if values.shape[:2] != graph.shape:
        raise InputError(f"the scores are for {len(values)} variables, but the truth is for {len(graph.edges)}.")
    metrics = graph_metrics(values, graph)
    if not metrics:
        raise InputError("AUROC needs an edge and an absent edge between different variables; this truth lacks one.")
    return metrics


def graph_metrics(values: Floats, truth: Truth) -> dict[str, float]:
    """The metrics of `evaluate` that are defined: none for an empty or a complete graph."""
    merged, scored = merge_lags(values), truth.scored
    edges = truth.edges[scored]
    if edges.all() or not edges.any():
        return {}
    metrics = {"auroc": auroc(merged[scored], edges), "average_precision": average_precision(merged[scored], edges)}
    one_way = truth.edges & ~truth.edges.T & scored & scored.T
    if one_way.any():
        metrics["direction"] = float((np.sign(merged - merged.T)[one_way].mean() + 1) / 2)
    if values.ndim == 3 and truth.by_lag is not None:
        # A true lag beyond the method's horizon counts as missed.
        lags = max(values.shape[2], truth.by_lag.shape[2])
        metrics["auroc_by_lag"] = auroc(_pad(values[scored], lags).ravel(), _pad(truth.by_lag[scored], lags).ravel())
    return metrics


def auroc(scores: Floats, edges: Mask) -> float:
    """The chance that an edge outscores an absent one, a tie counting a half. Both arrays are `(pairs,)`."""
    absent, present = np.sort(scores[~edges]), scores[edges]
    wins = absent.searchsorted(present, "left").sum() + absent.searchsorted(present, "right").sum()
    return float(wins / (2 * len(present) * len(absent)))


def average_precision(scores: Floats, edges: Mask) -> float:
    """The mean over the edges of the precision at each one's score; tied scores enter together."""
    present = np.sort(scores[edges])
    found = len(present) - present.searchsorted(present, "left")
    called = len(scores) - np.sort(scores).searchsorted(present, "left")
    return float((found / called).mean())


def forecast_error(predicted: Floats, x: Floats, max_lag: int) -> float:
    """The mean squared one-step error on `x`, where `predicted[t]` is for `x[t + 1]`, after `max_lag` rows."""
    return float(np.mean((predicted[max_lag - 1 : -1] - x[max_lag:]) ** 2))


def between_variables(values: Floats) -> Floats:
    """Scores without the self-edges, as `(pair,)` or `(pair, lag - 1)`."""
    return values[~np.eye(len(values), dtype=bool)]


def all_tie(values: Floats) -> bool:
    """Whether the scores rank no pair of different variables above another."""
    pairs = between_variables(merge_lags(values))
    return bool((pairs == pairs[0]).all())


def _pad(cells: Any, lags: int) -> Any:
    padded = np.zeros((len(cells), lags), cells.dtype)
    padded[:, : cells.shape[1]] = cells
    return padded


def _labels(table: Any) -> tuple[str, ...]:
    """A data frame's column names; none for an array, or for columns that are only numbered."""
    columns = tuple(getattr(table, "columns", ()))
    return columns if all(isinstance(column, str) for column in columns) else ()


def _in_order(table: Any, names: tuple[str, ...]) -> Any:
    """A labelled square frame's cells, in the order of `names`, or of its own columns where those are unnamed."""
    own = _labels(table)
    if not own or not hasattr(table, "loc") or len(table) != len(own):
        return table
    if set(own) != set(names):
        if names not in ((), default_names(len(names))):
            raise InputError(f"the scores name {listing(names)}, but the truth names {listing(own)}. Make them agree.")
        names = own
    causes = table if set(table.index) == set(own) else table.set_axis(own)
    return causes.reindex(index=list(names), columns=list(names)).to_numpy()


def _as_truth(graph: Any) -> Truth:
    cells = np.asarray(graph)
    if cells.dtype.kind not in "biuf" or cells.ndim not in (2, 3) or cells.shape[0] != cells.shape[1]:
        raise InputError(f"the truth must be a (K, K) or (K, K, lags) array of numbers, not of shape {cells.shape}.")
    if not np.isfinite(cells).all():
        raise InputError("the truth holds NaN or infinity. Mark each pair with 0 or 1.")
    return Truth.from_lags(cells != 0) if cells.ndim == 3 else Truth(cells != 0)
