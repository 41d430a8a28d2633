"""What every network does before and after training: check its input, and finish its scores."""

import math

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError, whole_number
from controlarm.core.kernels import kernel
from controlarm.core.scores import Forecaster, Scores
from controlarm.core.series import Series
from controlarm.core.text import count

# The least shortfall, as a share of variance, that counts as undertraining. Without it, data such as daily returns,
# whose own lags explain next to nothing, would be judged by noise.
_LEAST_SHORTFALL = 0.05


def training_series(x: Floats, max_lag: int, episode: Indices | None, intervened: Mask | None) -> Series:
    """The arguments of a method as a series, refused unless a network can train on them."""
    whole_number("max_lag", max_lag, 1)
    x = np.ascontiguousarray(x, dtype=np.float64)
    if x.ndim != 2 or not x.size:
        raise InputError(f"x has shape {x.shape}; expected (time, variable).")
    if not (fits := np.abs(x) < np.finfo(np.float32).max).all():
        row, column = np.argwhere(~fits)[0]
        raise InputError(f"x[{row}, {column}] is {x[row, column]}, but networks need finite float32 values.")
    for name, given, shape in (("episode", episode, x.shape[:1]), ("intervened", intervened, x.shape)):
        if given is not None and np.shape(given) != shape:
            raise InputError(f"{name} has shape {np.shape(given)}; expected {shape}, to match x.")
    series = Series.of(
        x,
        None if episode is None else np.asarray(episode),
        None if intervened is None else np.asarray(intervened, bool),
    )
    if (rows := len(series.windows(max_lag))) < max_lag + 2:
        raise InputError(
            f"only {count(rows, 'row')} can be predicted from {count(max_lag, 'lag')} within an episode, and a network "
            f"needs {max_lag + 2}. Lower max_lag, or give longer episodes; x is (time, variable)."
        )
    return series


def outcomes(series: Series) -> Mask:
    """The `(time, variable)` cells that count in the loss."""
    return np.ones(series.x.shape, bool) if series.intervened is None else ~series.intervened


def diverged() -> InputError:
    return InputError("training diverged: its values are no longer finite. Standardise x, or lower learning_rate.")


def finish(
    values: Floats, forecaster: Forecaster, series: Series, max_lag: int, *, trained: bool, notes: tuple[str, ...] = ()
) -> Scores:
    """A network's scores, with 0 where the data says nothing, and flagged if training fell short."""
    values, rows = values.copy(), series.windows(max_lag)
    constant = (series.x == series.x[0]).all(axis=0)
    unseen = ~outcomes(series)[rows].any(axis=0) & ~constant
    values[constant] = values[:, constant | unseen] = 0
    notes += tuple(f"column {k} is constant, so its edges score 0." for k in np.flatnonzero(constant))
    notes += tuple(f"column {k} is always intervened on, so edges into it score 0." for k in np.flatnonzero(unseen))
    warning = _undertraining(forecaster, series, rows, max_lag) if trained else ()
    return Scores(values, notes=notes + warning, flags=("undertrained",) if warning else (), forecaster=forecaster)


def _undertraining(forecaster: Forecaster, series: Series, rows: Indices, max_lag: int) -> tuple[str, ...]:
    """A note if the network explains under half of what each variable's own lags do, both as means of R²."""
    predicted = np.concatenate([forecaster(series.x[start:stop]) for start, stop in series.spans])
    if not np.isfinite(predicted).all():
        raise diverged()
    cells, missed, cross = _own_lag_sums(series.x, predicted, outcomes(series), rows, max_lag)
    judged = (cells > max_lag + 1) & (cross[:, 0, 0] > 0)
    if not judged.any():
        return ()
    cells, missed, cross = cells[judged], missed[judged], cross[judged]
    spread, shared = cross[:, 0, 0], cross[:, 1:, :1]
    fitted = (shared * (np.linalg.pinv(cross[:, 1:, 1:], hermitian=True) @ shared)).sum(axis=(1, 2))
    own = np.mean(1 - (1 - fitted / spread) * (cells - 1) / (cells - 1 - max_lag))
    explained = np.mean(1 - missed / spread)
    noise = math.sqrt(2 * max_lag * np.sum(cells**-2.0)) / len(cells)  # the spread of `own` on white noise
    if explained >= own / 2 or own - explained <= max(_LEAST_SHORTFALL, 3 * noise):
        return ()
    return (
        f"The network is undertrained: its R² on its training rows is {explained:.2f}, where each variable's own lags "
        f"reach {own:.2f}. Train it for more steps, or at another learning rate.",
    )


@kernel()
def _own_lag_sums(
    x: Floats, predicted: Floats, counted: Mask, rows: Indices, lags: int
) -> tuple[Floats, Floats, Floats]:
    """For each variable: its counted cells, the squared error, and the centred cross-products of lags 0 to `lags`."""
    variables = x.shape[1]
    cells, missed = np.zeros(variables), np.zeros(variables)
    sums, cross = np.zeros((lags + 1, variables)), np.zeros((lags + 1, lags + 1, variables))
    window = np.empty((lags + 1, variables))
    for t in rows:
        for k in range(variables):
            cells[k] += counted[t, k]
            missed[k] += counted[t, k] * (predicted[t - 1, k] - x[t, k]) ** 2
        for a in range(lags + 1):
            for k in range(variables):
                window[a, k] = counted[t, k] * (x[t - a, k] - x[rows[0], k])
                sums[a, k] += window[a, k]
            for b in range(a + 1):
                for k in range(variables):
                    cross[a, b, k] += window[a, k] * window[b, k]
    centred = np.empty((variables, lags + 1, lags + 1))
    for k in range(variables):
        for a in range(lags + 1):
            for b in range(a + 1):
                centred[k, a, b] = centred[k, b, a] = cross[a, b, k] - sums[a, k] * sums[b, k] / max(cells[k], 1)
    return cells, missed, centred
