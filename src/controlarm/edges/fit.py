"""Run one method on a user's data."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from controlarm.core.arguments import PathLike
from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError, whole_number
from controlarm.core.scores import Forecaster, Scores, among_constants, constant_note
from controlarm.core.text import printable
from controlarm.engine.usercode.resolve import refuse_unused_python, resolve
from controlarm.methods.catalogue import BUILTINS
from controlarm.methods.method import Method
from controlarm.read.inputs import observe
from controlarm.read.limits import check_lag, check_size
from controlarm.read.options import ReadOptions
from controlarm.read.table import Observed, multiples_note

_RAISED_BY = "Raised by the method "
log = logging.getLogger("controlarm")


def discover(
    x: Any,
    method: str | Callable[..., Any] = "pcmci",
    max_lag: int = 3,
    *,
    seed: int = 0,
    episode: Any = None,
    intervened: Any = None,
    columns: Sequence[str] | None = None,
    read: Mapping[str, Any] | None = None,
    python: PathLike | None = None,
    **params: Any,
) -> Scores:
    """Score every edge between the variables of `x`, as `[cause, effect]` or `[cause, effect, lag - 1]`.

    This is one plain fit. `find_edges` adds the adjustments and controls.

    Args:
        x: A `(time, variable)` array, a data frame, a path, a list of paths, a list of episodes, or an
            `(episode, time, variable)` array. NaN marks a missing value.
        method: A function, a built-in name, "file.py:function" or "package.module:function".
        max_lag: How many rows back the method may look.
        seed: The method's seed.
        episode: A label for each row's recording, or the name of the column that has them.
        intervened: True for each value that an intervention set.
        columns: The variables to use, by name.
        read: The command line's flags for files, as in `{"decimal": ","}`.
        python: The interpreter of another environment, for a method in a file of your own.
        **params: Keyword arguments of the method.

    Returns:
        The method's own `Scores`. Their `notes` say what was understood and what was dropped.
    """
    max_lag, seed = checked_lag(max_lag), whole_number("seed", seed, 0)
    resolved = resolve(method, python, **params)
    refuse_unused_python(python, [resolved])
    return fit(resolved, observe(x, episode, intervened, read_options(read, columns)), max_lag, seed)


def read_options(read: Mapping[str, Any] | ReadOptions | None, columns: Any) -> ReadOptions | None:
    """None if neither is given, so that an array needs no reader."""
    options = None if read is None else ReadOptions.of(read)
    return options if columns is None else replace(options or ReadOptions(), columns=columns)


def checked_lag(max_lag: object) -> int:
    lag = whole_number("max_lag", max_lag, 1)
    check_lag(lag)
    return lag


def fit(method: Method, observed: Observed, max_lag: int, seed: int) -> Scores:
    """`method` on a user's rows, prepared as that method needs them."""
    check_size(observed.series, max_lag, takes_wide_data(method))
    if method.kind == "shared" and observed.recording is None:  # These centre and scale as they go.
        scores = method.run(observed.series, max_lag, seed)
        return replace(scores, notes=observed.notes + scores.notes) if observed.notes else scores

    observed = _as_method_sees(method, observed, max_lag)
    series, scale = observed.standardised()
    notes = observed.notes
    if method.kind != "shared":  # Those name them for themselves.
        notes += multiples_note(series)
    varying = np.flatnonzero(scale)
    if len(varying) < 2:
        return Scores(
            np.zeros((series.variables, series.variables)),
            names=series.names,
            notes=notes + constant_note(series.names, varying),
        )
    if len(varying) == series.variables:
        scores = method.run(series, max_lag, seed)
    else:
        scores = among_constants(method.run(series.select(varying), max_lag, seed), varying, series.names)
    forecaster = scores.forecaster and _in_own_units(scores.forecaster, observed.series.x.mean(axis=0), scale)
    return replace(scores, notes=notes + scores.notes, forecaster=forecaster)


def takes_wide_data(method: Method) -> bool:
    """Whether the method can do with fewer rows than variables."""
    return method.code == BUILTINS["robust-granger"].home


def say(notes: Iterable[str]) -> None:
    """The command shows each note as soon as it is known."""
    for note in notes:
        log.info("%s", printable(note))


@contextmanager
def blaming(method: str) -> Iterator[None]:
    """Whatever is raised within gets a note that names the method, which `blamed` reads."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        error.add_note(_RAISED_BY + method)
        raise


def blamed(error: BaseException) -> str | None:
    notes: list[str] = getattr(error, "__notes__", [])
    return next((note.removeprefix(_RAISED_BY) for note in notes if note.startswith(_RAISED_BY)), None)


def _as_method_sees(method: Method, observed: Observed, max_lag: int) -> Observed:
    """The rows that `method` can use, with a note for whatever it can't."""
    series, notes = observed.series, observed.notes
    if series.intervened is not None and series.intervened.any() and not method.takes("intervened"):
        notes += (f"{method.name} takes no `intervened`, so it treated every value as observed.",)
    if len(series.spans) == 1 or method.takes("episode"):
        return replace(observed, notes=notes)
    longest = series.longest_stretch()
    note = f"{method.name} takes no `episode`, so it got the longest stretch: {longest.rows:,} of {series.rows:,} rows."
    try:
        check_size(longest, max_lag)
    except InputError:
        raise InputError(f"{note} That is too few. Give it an `episode` parameter, or use a built-in method.") from None
    return Observed(longest, None, (*notes, note))


def _in_own_units(forecaster: Forecaster, mean: Floats, scale: Floats) -> Forecaster:
    varying = np.flatnonzero(scale)
    level, spread = mean[varying], scale[varying]

    def forecast(x: Floats) -> Floats:
        predicted = np.array(x, dtype=np.float64)  # A constant column stays where it is.
        predicted[:, varying] = forecaster((predicted[:, varying] - level) / spread) * spread + level
        return predicted

    return forecast
