"""One fit: as a study lists it for the engine, and as a process performs it."""

import re
import time
import traceback
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError
from controlarm.core.result import Result
from controlarm.core.scores import Forecaster, Scores
from controlarm.core.seeds import digest
from controlarm.core.text import without_home
from controlarm.core.truth import Sample, Truth
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.method import Method
from controlarm.stats.metrics import measure
from controlarm.stats.ranking import all_tie
from controlarm.stats.table import Place

OUT_OF_GPU_MEMORY = (
    "it ran out of GPU memory. Give --jobs 1 for one fit at a time, free the GPU of other programs, "
    "or make the model or its batches smaller"
)
_GPU_IS_FULL = re.compile(
    r"CUDA (error: )?out of memory|\[CUDA\]: out of memory|CU(BLAS|DNN|SOLVER)_STATUS_ALLOC_FAILED"
)
_LONGEST_CAUSE = 500
_LONGEST_TRACEBACK = 20_000
_PLUMBING = (str(Path(__file__).parent), str(Path(__file__).parents[1] / "methods" / "method.py"), "<frozen ")


class RaisedElsewhere(Exception):
    """The end of a method's own process, or, in a subclass of the same name, an exception that it raised there."""

    traceback = ""
    place: tuple[str, int] | None = None  # the last file and line of the user's that it passed

    @classmethod
    def like(cls, name: str, message: str, traceback: str, place: tuple[str, int] | None) -> "RaisedElsewhere":
        error = type(name, (cls,), {"traceback": traceback, "place": place})(message)
        error.add_note(f"In the method's own Python:\n{traceback.rstrip()}")
        return error

    @property
    def cause(self) -> str:
        name = "" if type(self) is RaisedElsewhere else type(self).__name__
        return ": ".join(filter(None, (name, " ".join(str(self).split()))))


class Source(Protocol):
    """A picklable recipe for one data set, which a worker loads exactly as methods are to see it."""

    @property
    def key(self) -> str:
        """Equal keys mean equal samples."""

    def load(self) -> Sample: ...


@dataclass(frozen=True, slots=True)
class Fit(Place):
    """One method on one data set, at its place in the table. These four fields decide its result."""

    method: Method
    source: Source
    max_lag: int
    seed: int


@dataclass(frozen=True)
class SampleRecord:
    """What the store keeps of a data set."""

    hash: str
    truth: Truth
    redraws: int
    names: tuple[str, ...]


@dataclass(eq=False)
class Loaded:
    """A sample, with what the fits on it share. Fits that are `timed_apart` share no work, so each time is its own."""

    sample: Sample
    max_lag: int
    timed_apart: bool = False

    @cached_property
    def lagged(self) -> Lagged:
        return Lagged(self.sample.series, self.max_lag)

    @cached_property
    def record(self) -> SampleRecord:
        sample, series = self.sample, self.sample.series
        masks = () if series.missing is None else (series.missing,)
        data_hash = digest(series.x, series.episode, series.intervened, sample.holdout, *masks)
        return SampleRecord(data_hash, sample.truth, sample.redraws, series.names)


def perform(fit: Fit, *, propagate: bool = False) -> Result:
    """Run and measure `fit` here. An exception becomes a failed result, unless `propagate` lets it through."""
    start = time.perf_counter()
    try:
        result = score(fit.method, Loaded(fit.source.load(), fit.max_lag), fit.seed)
        return replace(result, metrics=measure([result])[0])
    except (Exception, SystemExit) as error:
        if propagate:
            raise
        return failure(error, time.perf_counter() - start)


def score(method: Method, loaded: Loaded, seed: int) -> Result:
    """The result of a method that returns. Whatever it raises passes through."""
    sample, start = loaded.sample, time.perf_counter()
    shares = method.kind == "shared" and not loaded.timed_apart
    scores = method.run(sample.series, loaded.max_lag, seed, loaded.lagged if shares else None)
    seconds = time.perf_counter() - start
    flags, notes, test_error = scores.flags, scores.notes, None
    if scores.forecaster is not None and sample.holdout is not None:
        with method.seeded(seed):
            test_error = _test_error(scores.forecaster, sample.holdout, loaded.max_lag)
        if not np.isfinite(test_error):
            test_error, notes = None, (*notes, "The forecasts are not all finite, so there is no test error.")
    if all_tie(scores.values) and "degenerate" not in flags:
        flags += ("degenerate",)
    # Copies, since the method may go on to reuse its arrays.
    parts = {name: _copy(getattr(scores, name)) for name in ("values", "pvalues", "selected", "lag0", "lag0_directed")}
    kept = Scores(**parts, names=scores.names, notes=notes, flags=flags)
    return Result("ok", seconds, kept, sample.truth, test_error, sample.redraws)


def _copy(cells: Any) -> Any:
    return None if cells is None else np.array(cells)


def failure(error: BaseException, seconds: float) -> Result:
    """The result of a fit that raised `error`. Its traceback starts at the method's own frame."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_PLUMBING)]
    message = " ".join(str(report).split())
    cause = f"{type(error).__name__}: {message}" if message else type(error).__name__
    text = "".join(report.format())
    if isinstance(error, RaisedElsewhere):
        cause, text = error.cause, error.traceback
    cause, text = without_home(cause), without_home(text)
    if _GPU_IS_FULL.search(message):
        cause = OUT_OF_GPU_MEMORY
    if len(cause) > _LONGEST_CAUSE:
        cause = cause[: _LONGEST_CAUSE - 1] + "…"
    return Result("failed", seconds, cause=_encodable(cause), traceback=_encodable(text[-_LONGEST_TRACEBACK:]))


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _test_error(forecaster: Forecaster, holdout: Floats, max_lag: int) -> float:
    predicted = np.asarray(forecaster(holdout.copy()), dtype=np.float64)
    if predicted.shape != holdout.shape:
        raise InputError(f"the forecaster returned shape {predicted.shape}; expected its input's, {holdout.shape}.")
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.mean((predicted[max_lag - 1 : -1] - holdout[max_lag:]) ** 2))
