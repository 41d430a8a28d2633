"""`controlarm discover`: read files, run a method, and write what it found."""

import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from rich.console import Console
from rich.progress import track

from controlarm.core.errors import InputError, whole_number
from controlarm.core.series import Series
from controlarm.core.text import count, listing, printable
from controlarm.files.disk import check_destination, check_file, write_whole
from controlarm.files.options import ReadOptions
from controlarm.methods.method import Method
from controlarm.report.edges import Edges, causeme_result, edges_csv
from controlarm.studies.arguments import parse_params
from controlarm.studies.discover.edges import Selection, select, with_stability
from controlarm.studies.discover.fit import checked_lag, fit
from controlarm.usercode.resolve import resolve

PICTURES = (".png", ".svg", ".pdf")
_NOT_CSV = (*PICTURES, ".xlsx", ".xls", ".parquet", ".npy", ".json", ".bz2", ".gz", ".zip", ".tsv", ".py", ".toml")

T = TypeVar("T")
log = logging.getLogger("controlarm")


class MethodFailed(Exception):
    """The method raised or exited. The message is one line."""


@dataclass(frozen=True)
class Search:
    """The command's arguments."""

    files: Sequence[Path]
    method: str
    params: Sequence[str]
    max_lag: int
    seed: int
    read: ReadOptions
    selection: Selection
    stability: int | None
    out: Path | None
    graph: Path | None
    method_sha: str | None


def discover_files(search: Search) -> Edges | Path:
    """The edges in the files; for a CauseMe experiment, the path of its result."""
    checked_lag(search.max_lag)
    whole_number("--seed", search.seed, 0)
    for path in search.files:
        check_file(path)
    from controlarm.files.reader.read import causeme_experiment  # After the limits: it takes a while to load.

    experiment = None if search.read.sheet or len(search.files) > 1 else causeme_experiment(search.files[0])
    return _causeme(search, experiment) if experiment else _one_series(search)


def _one_series(search: Search) -> Edges:
    from controlarm.files.reader.read import read_files

    _check_outputs(search)
    observed = read_files(search.files, search.read)
    _say(observed.notes + _drift_note(observed.series))
    observed = replace(observed, notes=())
    method = resolve(search.method, **parse_params(search.params))
    if search.stability and not method.takes("episode"):
        raise InputError(f"--stability refits on blocks of time, so {method.name} needs an `episode` parameter.")
    with _running(method):
        edges = select(method.name, fit(method, observed, search.max_lag, search.seed), search.selection)
        if search.stability:
            resamples = _progress(range(search.stability), search.stability, "Resamples")
            edges = with_stability(edges, method, observed, search.max_lag, search.seed, search.selection, resamples)
    _say(edges.scores.notes)
    _say(f"{method.name} raised the flag {flag}." for flag in edges.scores.flags)
    if search.out:
        write_whole(search.out, edges_csv(edges, with_qvalues=search.selection.fdr is not None))
        _say([f"Wrote every pair's score to {search.out}."])
    if search.graph:
        from controlarm.report.graph import graph_picture

        write_whole(search.graph, graph_picture(edges, search.graph.suffix.lower()[1:]))
        _say([f"Drew the graph in {search.graph}."])
    return edges


def _causeme(search: Search, experiment: str) -> Path:
    from controlarm.files.reader.read import read_causeme

    archive = search.files[0]
    if (
        search.graph
        or search.stability
        or search.selection != Selection()
        or (search.out and search.out.suffix != ".bz2")
    ):
        raise InputError(
            f"{archive} is a CauseMe experiment of many data sets, whose one output is --out NAME.json.bz2. "
            f"For the edges of one data set, give --sheet {experiment}_0001.txt."
        )
    method = resolve(search.method, **parse_params(search.params))
    out = search.out or Path(re.sub(r"[^\w.-]+", "-", f"{experiment}_{Path(method.name).name}") + ".json.bz2")
    check_destination(out, search.files)
    total, members = read_causeme(archive, search.read)
    fits = []
    for name, observed in _progress(members, total, "Data sets"):
        start = time.perf_counter()
        with _running(method, f"{name}: "):
            scores = fit(method, replace(observed, notes=()), search.max_lag, search.seed)
        fits.append((replace(scores, forecaster=None), time.perf_counter() - start))
    _say(list(dict.fromkeys(note for scores, _ in fits for note in scores.notes))[:10])
    params = {"max_lag": search.max_lag, **method.params}
    write_whole(out, causeme_result(experiment, search.method_sha or "", params, fits))
    _say([f"Ran {method.name} on {count(total, 'data set')} of the CauseMe experiment {experiment}."])
    if not search.method_sha:
        _say(["To upload the result, run again with --method-sha and the hash that CauseMe gave your method."])
    return out


def _drift_note(series: Series) -> tuple[str, ...]:
    """Prices and running totals wander, and then every test here calls too many edges."""
    later = series.windows(1)
    if len(later) < 100:
        return ()
    with np.errstate(all="ignore"):
        # Half this ratio is one less the lag-1 autocorrelation, which for a random walk is about 5 / rows.
        roughness = (series.x[later] - series.x[later - 1]).var(axis=0) / series.x.var(axis=0)
    drifting = [f'"{name}"' for name, ratio in zip(series.names, roughness, strict=True) if ratio * len(later) < 30]
    if not drifting or len(series.spans) > len(later) / 100:
        return ()
    named = listing(drifting if len(drifting) < 5 else [*drifting[:3], f"{len(drifting) - 3} more"])
    return (f"Trending or wandering like a random walk: {named}. That gives false edges; consider differences.",)


def _check_outputs(search: Search) -> None:
    """Before the fit, which may be long."""
    if search.stability is not None:
        whole_number("--stability", search.stability, 2)
    if search.method_sha:
        raise InputError("--method-sha is for a CauseMe experiment: a zip of <experiment>_0001.txt and so on.")
    if search.graph and search.graph.suffix.lower() not in PICTURES:
        raise InputError(f"--graph writes {', '.join(PICTURES)}, not {search.graph.name}. Change its ending.")
    for path in (search.out, search.graph):
        if path:
            check_destination(path, search.files)
    if search.out and search.out.suffix.lower() in _NOT_CSV:
        raise InputError(f"--out writes CSV, not {search.out.name}. End it in .csv; --graph draws a picture.")


@contextmanager
def _running(method: Method, where: str = "") -> Iterator[None]:
    """Keep a method's prints out of the results, and its failure to one line."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError as error:
        raise InputError(f"{where}{error}") from None
    except (Exception, SystemExit) as error:
        raise MethodFailed(
            f"{where}{method.name} raised {type(error).__name__}: {error}. "
            "Call controlarm.discover from Python for the traceback."
        ) from error


def _progress(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    console = Console(stderr=True)
    return track(items, label, total, console=console, transient=True) if console.is_interactive else items


def _say(notes: Iterable[str]) -> None:
    for note in notes:
        log.info("%s", printable(note))
