"""The lagged linear bottleneck, x_t ≈ W_out (W_in [x_{t−1} … x_{t−L}] + b) + c, read out as |W_out W_in|."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import real_number, whole_number
from controlarm.core.scores import Scores
from controlarm.core.seeds import generator
from controlarm.core.series import Series
from controlarm.methods.neural.adamw import WEIGHTS, new_state
from controlarm.methods.neural.fitting import diverged, finish, outcomes, training_series
from controlarm.methods.neural.lagged_maps import blocks, train_factorised, train_unfactorised
from controlarm.methods.neural.product import Singles
from controlarm.methods.neural.simd import LANES, padded

BATCH = 64
_STEPS_A_CALL = 200  # Keeps the batches in cache, and lets Ctrl-C through.


@dataclass(frozen=True)
class Schedule:
    """How a linear map is trained."""

    steps: int
    learning_rate: float
    penalty: float
    seed: int


@dataclass(frozen=True, eq=False)
class LinearForecaster:
    """`weights` is `(cause, effect, lag - 1)`. Rows before the first count as 0."""

    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        predicted = x @ np.ascontiguousarray(self.weights[:, :, 0]) + self.bias
        for back in range(1, self.weights.shape[2]):
            predicted[back:] += x[:-back] @ np.ascontiguousarray(self.weights[:, :, back])
        return predicted


def bottleneck(
    x: Floats,
    max_lag: int,
    *,
    seed: int = 0,
    episode: Indices | None = None,
    intervened: Mask | None = None,
    width: int = 16,
    steps: int = 2000,
    epochs: int | None = None,
    penalty: float = 0.0,
    learning_rate: float = 1e-3,
) -> Scores:
    """|W_out W_in| by lag, after `steps` of AdamW on batches of 64 rows.

    `epochs` replaces `steps` by epochs × ⌊rows / 64⌋, so that more rows buy more training, as in the paper. `penalty`
    weighs Σ|W_in| + Σ|W_out|.
    """
    series = training_series(x, max_lag, episode, intervened)
    schedule = _schedule(series, max_lag, steps, epochs, learning_rate, penalty, seed)
    return _scores(fit_factorised(series, max_lag, width, schedule), series, trained=True)


def untrained(x: Floats, max_lag: int, *, seed: int = 0, width: int = 16) -> Scores:
    """The bottleneck's readout at the weights from which training starts."""
    series = training_series(x, max_lag, None, None)
    return _scores(fit_factorised(series, max_lag, width, Schedule(0, 0.0, 0.0, seed)), series, trained=False)


def linear_twin(
    x: Floats,
    max_lag: int,
    *,
    seed: int = 0,
    episode: Indices | None = None,
    intervened: Mask | None = None,
    steps: int = 2000,
    epochs: int | None = None,
    penalty: float = 0.0,
    learning_rate: float = 1e-3,
) -> Scores:
    """|W| by lag for x_t ≈ W [x_{t−1} … x_{t−L}] + c, trained as the bottleneck is and on the same batches."""
    series = training_series(x, max_lag, episode, intervened)
    schedule = _schedule(series, max_lag, steps, epochs, learning_rate, penalty, seed)
    return _scores(fit_unfactorised(series, max_lag, schedule), series, trained=True)


vars(bottleneck).update(untrained=untrained, linear_twin=linear_twin)


def initial_layers(sizes: list[int], seed: int) -> list[Floats]:
    """For each affine layer between these sizes, `(inputs + 1, outputs)` weights over its bias: U(±1/√inputs)."""
    random = generator("initial weights", seed)
    return [random.uniform(-1, 1, (sizes[i] + 1, sizes[i + 1])) / sizes[i] ** 0.5 for i in range(len(sizes) - 1)]


def draw_batches(rows: Indices, steps: int, seed: int) -> Iterator[Indices]:
    """Runs of `(steps, BATCH)` rows to predict, drawn with replacement."""
    random = generator("batches", seed)
    for done in range(0, steps, _STEPS_A_CALL):
        yield rows.take(random.integers(len(rows), size=(min(_STEPS_A_CALL, steps - done), BATCH)))


def fit_factorised(series: Series, max_lag: int, width: int, schedule: Schedule) -> LinearForecaster:
    width, k = whole_number("width", width, 1), series.variables
    shape = (k * int(max_lag), padded(width), k)
    state = new_state((shape[0] + 1 + k) * shape[1] + k)
    w_in, w_out, bias = blocks(state[WEIGHTS], *shape)
    first, second = initial_layers([shape[0], width, k], schedule.seed)
    w_in[:, :width], w_out[:, :width], bias[:k] = first, second[:-1].T, second[-1]
    _train(train_factorised, state, shape, series, schedule)
    composed = w_in.astype(np.float64) @ w_out.T
    composed[-1] += bias[:k]
    return _forecaster(composed)


def fit_unfactorised(series: Series, max_lag: int, schedule: Schedule) -> LinearForecaster:
    k = series.variables
    shape = (k * int(max_lag), padded(k), k)
    state = new_state((shape[0] + 1) * shape[1])
    weights = state[WEIGHTS].reshape(-1, shape[1])[:, :k]
    (weights[:],) = initial_layers([shape[0], k], schedule.seed)
    _train(train_unfactorised, state, shape, series, schedule)
    return _forecaster(weights.astype(np.float64))


def _schedule(
    series: Series, max_lag: int, steps: int, epochs: int | None, learning_rate: float, penalty: float, seed: int
) -> Schedule:
    if epochs is not None:
        steps = whole_number("epochs", epochs, 1) * max(1, len(series.windows(max_lag)) // BATCH)
    rate = real_number("learning_rate", learning_rate)
    return Schedule(whole_number("steps", steps, 1), rate, real_number("penalty", penalty, zero=True), seed)


def _train(
    loop: Callable[..., bool], state: Singles, shape: tuple[int, int, int], series: Series, schedule: Schedule
) -> None:
    x, counted = np.zeros((2, series.x.size + LANES), np.float32)
    x[:-LANES], counted[:-LANES] = series.x.ravel(), outcomes(series).ravel()
    rows = series.windows(shape[0] // series.variables)
    for run, batches in enumerate(draw_batches(rows, schedule.steps, schedule.seed)):
        if not loop(state, x, counted, batches, run * _STEPS_A_CALL, shape, schedule.learning_rate, schedule.penalty):
            raise diverged()
    if not np.isfinite(state[WEIGHTS]).all():
        raise diverged()


def _forecaster(affine: Floats) -> LinearForecaster:
    """From weights on a window that runs from the oldest lag to the newest, over the bias."""
    k = affine.shape[1]
    return LinearForecaster(np.moveaxis(affine[:-1].reshape(-1, k, k)[::-1], 0, 2), affine[-1])


def _scores(forecaster: LinearForecaster, series: Series, trained: bool) -> Scores:
    return finish(np.abs(forecaster.weights), forecaster, series, forecaster.weights.shape[2], trained=trained)
