"""`find_edges`: read a table, adjust it, fit each method, run its two controls, and select the edges."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from controlarm.core.arrays import Mask
from controlarm.core.errors import InputError
from controlarm.edges import hints
from controlarm.edges.adjust.table import Adjusted, adjust
from controlarm.edges.coefficients import coefficients
from controlarm.edges.controls import Controls, too_short
from controlarm.edges.discovery import Discovery
from controlarm.edges.fit import blaming, fit, read_options, say, takes_wide_data
from controlarm.edges.report.files import Outputs
from controlarm.edges.request import DEFAULT_LAG, DEFAULT_METHOD, Named, Pair, Request
from controlarm.edges.results import Edges, by_lag, votes
from controlarm.edges.selection import select, with_stability
from controlarm.methods.method import Method
from controlarm.read.inputs import read_raw
from controlarm.read.limits import check_size
from controlarm.read.options import ReadOptions
from controlarm.read.table import RawTable

File = str | os.PathLike[str] | None


def find_edges(
    x: Any,
    method: Named | Sequence[Named] = DEFAULT_METHOD,
    max_lag: int | str = DEFAULT_LAG,
    *,
    adjust: str | Sequence[str] = "auto",
    null: str | int = "auto",
    fdr: float | None = None,
    top: int | None = None,
    target: str | Sequence[str] | None = None,
    forbid: Pair | Sequence[Pair] | None = None,
    stability: int | None = None,
    seed: int = 0,
    timezone: str | None = None,
    holidays: str | None = None,
    episode: Any = None,
    intervened: Any = None,
    columns: Sequence[str] | None = None,
    read: Mapping[str, Any] | ReadOptions | None = None,
    out: File = None,
    graph: File = None,
    report: File = None,
    python: File = None,
    method_params: Mapping[str, Any] | None = None,
    **params: Any,
) -> Discovery:
    """Find the edges in `x` at a false discovery rate that is checked on copies of `x` itself.

    By default the method is "robust-granger", `max_lag` is 3, and `fdr` is 0.05.

    `x`, `episode`, `intervened`, `columns`, `read` and `params` are as for `discover`, which is one plain fit. The
    other arguments are the flags of `controlarm discover`: `method`, `target` and `forbid` may be lists, and a
    forbidden edge is `"a:b"` or, in a list, `("a", "b")`. `method_params` holds any parameter of the method that has
    the name of an argument here.

    Returns:
        The result, with `edges` (a data frame of the selected ones), `to_frame()` (every tested pair) and `notes`.
            `scores` are the first method's, and `visible` is the strength that its positive control found.
    """
    params |= method_params or {}
    request = Request.of(
        method, params, max_lag, adjust, null, fdr, top, target, forbid, stability, seed, timezone, holidays, python
    )
    outputs = Outputs(*(None if file is None else Path(file).expanduser() for file in (out, graph, report)))
    parts = x if isinstance(x, list | tuple) else [x]
    outputs.check([Path(part).expanduser() for part in parts if isinstance(part, str | os.PathLike)])
    table = read_raw(
        x, episode, intervened, read_options(read, columns), refuse_sentinels="codes" not in request.adjust
    )
    discovery = _search(table, request)
    say(outputs.write(discovery))
    return discovery


def _search(table: RawTable, request: Request) -> Discovery:
    data = adjust(table, request.adjust, request.max_lag or DEFAULT_LAG, request.place)
    reading, adjustments = data.observed.notes, data.notes
    say(reading + adjustments)
    data = replace(data, observed=replace(data.observed, notes=()))
    check_size(data.observed.series, request.max_lag or DEFAULT_LAG, all(map(takes_wide_data, request.methods)))
    allowed, series = request.allowed(data.observed.series.names), data.observed.standardised()[0]
    allowed[list(data.held)] = False
    if not allowed.any():
        raise InputError(
            "every cause that is left was filled in from a coarser step. Give the data at that step, as the note says."
        )
    max_lag, advice = request.max_lag or 0, hints.drift_hint(series, request.copies != 0)
    if not max_lag:
        max_lag, chosen = hints.chosen_lag(series, allowed)
        advice += (chosen,)
    elif not request.plain:
        advice += hints.longer_lags_hint(series, allowed, max_lag)
    say(advice)

    found = []
    for method in request.methods:
        with blaming(method.name):
            found.append(_method_edges(method, data, allowed, max_lag, request))
        say(found[-1].notes)
    if not request.plain:
        more = hints.nonlinear_hint(series, allowed & (votes(found) == 0), max_lag, [e.method for e in found])
        more += () if any(0 in edges.lags for edges in found) else hints.same_time_hint(series, allowed, max_lag)
        say(more)
        advice += more
    return Discovery(
        tuple(found), max_lag, reading, adjustments, advice, data.read, series.x, data.changed, request.headings
    )


def _method_edges(method: Method, data: Adjusted, allowed: Mask, max_lag: int, request: Request) -> Edges:
    scores, selection = fit(method, data.observed, max_lag, request.seed), request.selection
    notes = (*scores.notes, *(f"{method.name} raised the flag {flag}." for flag in scores.flags))
    tested = np.repeat(allowed[:, :, None], len(by_lag(scores, same_time=not request.plain)[1]), axis=2)
    null = power = None
    if request.copies != 0 and (reason := too_short(data, max_lag)):
        if scores.pvalues is None and selection.fdr is not None:
            raise InputError(f"{method.name} gives no p-values, and {reason}. Add rows, or choose edges with --top.")
        instead = "There are no q-values" if scores.pvalues is None else "The q-values rest on the method's p-values"
        notes += (f"No controls ran, as {reason}. {instead}.",)
    elif request.copies != 0:
        controls = Controls(method, data, max_lag, request.seed, scores, tested, selection.level)
        null = controls.negative(request.copies)
        power = controls.positive(null)
        if controls.failures:
            notes += (
                f"{method.name} failed on {len(controls.failures)} copies, which are left out: {controls.failures[0]}",
            )
    edges = replace(select(method.name, scores, tested, selection, null), power=power, notes=notes)
    if request.stability:
        edges = with_stability(edges, method, data.observed, max_lag, request.seed, selection, request.stability)
    return edges if request.plain else replace(edges, coefficients=coefficients(edges, data, max_lag))
