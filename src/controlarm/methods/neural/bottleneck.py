"""The lagged linear bottleneck, x_t ≈ W_out (W_in [x_{t−1} … x_{t−L}] + b) + c, read out as |W_out W_in|."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import real_number, whole_number
from controlarm.core.scores import Scores
from controlarm.core.seeds import generator
from controlarm.core.series import Series
from controlarm.methods.neural.fitting import finish, training_series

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
    return _scores(_fit(series, max_lag, [width], schedule), series, trained=True)


def untrained(x: Floats, max_lag: int, *, seed: int = 0, width: int = 16) -> Scores:
    """The bottleneck's readout at the weights from which training starts."""
    series = training_series(x, max_lag, None, None)
    return _scores(_fit(series, max_lag, [width], Schedule(0, 0.0, 0.0, seed)), series, trained=False)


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
    return _scores(_fit(series, max_lag, [], schedule), series, trained=True)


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


def _fit(series: Series, max_lag: int, hidden: list[int], schedule: Schedule) -> LinearForecaster:
    """A map through one `hidden` layer of this width, or through none."""
    from controlarm.methods.neural.linear_maps import train  # It loads Numba, which planning a run can do without.

    k = series.variables
    layers = initial_layers([k * int(max_lag), *(whole_number("width", n, 1) for n in hidden), k], schedule.seed)
    batches = draw_batches(series.windows(max_lag), schedule.steps, schedule.seed)
    affine = train(layers, series, batches, schedule.learning_rate, schedule.penalty)
    return LinearForecaster(np.moveaxis(affine[:-1].reshape(-1, k, k)[::-1], 0, 2), affine[-1])


def _schedule(
    series: Series, max_lag: int, steps: int, epochs: int | None, learning_rate: float, penalty: float, seed: int
) -> Schedule:
    if epochs is not None:
        steps = whole_number("epochs", epochs, 1) * max(1, len(series.windows(max_lag)) // BATCH)
    rate = real_number("learning_rate", learning_rate)
    return Schedule(whole_number("steps", steps, 1), rate, real_number("penalty", penalty, zero=True), seed)


def _scores(forecaster: LinearForecaster, series: Series, trained: bool) -> Scores:
    return finish(np.abs(forecaster.weights), forecaster, series, forecaster.weights.shape[2], trained=trained)
