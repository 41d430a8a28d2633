"""Training loops for the two linear maps from a window of lags to the next row, each wholly in Numba.

Both take `x` and `counted` (1 where a cell is an outcome, else 0) as flat float32 rows with one lane of slack at the
end, and `batches` as `(steps, batch)` rows to predict. A window runs from the oldest lag to the newest, then a 1 for
the bias. Weights live in an AdamW state, in the blocks that `_blocks` cuts; their padding starts at 0 and stays there.
"""

from collections.abc import Iterable

import numpy as np

from controlarm.core.arrays import Floats, Indices, Singles
from controlarm.core.kernels import kernel
from controlarm.core.series import Series
from controlarm.methods.neural.adamw import GRADIENT, WEIGHTS, adamw_step, new_state
from controlarm.methods.neural.fitting import diverged, outcomes
from controlarm.methods.simd import LANES, fill, load, padded, product, store, total


def train(layers: list[Floats], series: Series, runs: Iterable[Indices], rate: float, penalty: float) -> Floats:
    """The map that one or two `layers` compose after these runs of batches. Each has its weights over its bias."""
    k, (first, *later) = series.variables, layers
    inputs, width = len(first) - 1, first.shape[1]
    shape = (inputs, padded(width), k)
    state = new_state((inputs + 1) * shape[1] + (k * shape[1] + k if later else 0))
    w_in = state[WEIGHTS, : (inputs + 1) * shape[1]].reshape(inputs + 1, -1)
    w_in[:, :width] = first
    if later:
        _, w_out, bias = _blocks(state[WEIGHTS], *shape)
        w_out[:, :width], bias[:k] = later[0][:-1].T, later[0][-1]
    x, counted = np.zeros((2, series.x.size + LANES), np.float32)
    x[:-LANES], counted[:-LANES] = series.x.ravel(), outcomes(series).ravel()
    loop, done = _train_factorised if later else _train_unfactorised, 0
    for batches in runs:
        if not loop(state, x, counted, batches, done, shape, rate, penalty):
            raise diverged()
        done += len(batches)
    if not np.isfinite(state[WEIGHTS]).all():
        raise diverged()
    if not later:
        return w_in[:, :k].astype(np.float64)
    composed = w_in.astype(np.float64) @ w_out.T
    composed[-1] += bias[:k]
    return composed


@kernel()
def _blocks(flat: Singles, inputs: int, width: int, variables: int) -> tuple[Singles, Singles, Singles]:
    """W_in over its bias `(inputs + 1, width)`, W_out `(variables, width)`, and the padded output bias."""
    first, second = (inputs + 1) * width, (inputs + 1 + variables) * width
    return flat[:first].reshape(inputs + 1, width), flat[first:second].reshape(variables, width), flat[second:]


@kernel()
def _train_factorised(
    state: Singles,
    x: Singles,
    counted: Singles,
    batches: Indices,
    done: int,
    shape: tuple[int, int, int],
    rate: float,
    penalty: float,
) -> bool:
    """Train W_out (W_in window + b) + c, after `done` steps. `shape` is `_blocks`' arguments. False if it diverges."""
    inputs, width, variables = shape
    w_in, w_out, bias = _blocks(state[WEIGHTS], inputs, width, variables)
    d_in, d_out, d_bias = _blocks(state[GRADIENT], inputs, width, variables)
    batch = batches.shape[1]
    windows = np.empty((batch, inputs + LANES), np.float32)
    hidden, d_hidden = np.empty((batch, width), np.float32), np.empty((batch, width), np.float32)
    errors, w_across = np.empty((batch, len(bias)), np.float32), np.zeros((width, len(bias)), np.float32)
    for step in range(len(batches)):
        _gather(x, batches[step], inputs, variables, windows)
        for effect in range(variables):
            for unit in range(width):
                w_across[unit, effect] = w_out[effect, unit]
        for j in range(0, len(bias), LANES):
            for i in range(batch):
                store(errors, (i, j), load(bias, (j,)))
        product(windows[:, : inputs + 1], w_in, hidden, False)
        product(hidden[:, :width], w_across, errors, True)
        _loss_gradient(x, counted, batches[step], variables, errors)
        product(errors[:, :variables], w_out, d_hidden, False)
        product(errors[:, :variables].T, hidden, d_out, False)
        product(windows[:, : inputs + 1].T, d_hidden, d_in, False)
        for j in range(0, len(bias), LANES):
            summed = fill(0)
            for i in range(batch):
                summed += load(errors, (i, j))
            store(d_bias, (j,), summed)
        if penalty:
            _penalise(w_in[:inputs], d_in, penalty)
            _penalise(w_out, d_out, penalty)
        if not adamw_step(state, done + step, rate):
            return False
    return True


@kernel()
def _train_unfactorised(
    state: Singles,
    x: Singles,
    counted: Singles,
    batches: Indices,
    done: int,
    shape: tuple[int, int, int],
    rate: float,
    penalty: float,
) -> bool:
    """The same for W window + b, whose `state` holds the first block alone, as wide as the padded variables."""
    inputs, width, variables = shape
    weights, d_weights = state[WEIGHTS].reshape(inputs + 1, width), state[GRADIENT].reshape(inputs + 1, width)
    windows = np.empty((batches.shape[1], inputs + LANES), np.float32)
    errors = np.empty((batches.shape[1], width), np.float32)
    for step in range(len(batches)):
        _gather(x, batches[step], inputs, variables, windows)
        product(windows[:, : inputs + 1], weights, errors, False)
        _loss_gradient(x, counted, batches[step], variables, errors)
        product(windows[:, : inputs + 1].T, errors, d_weights, False)
        if penalty:
            _penalise(weights[:inputs], d_weights, penalty)
        if not adamw_step(state, done + step, rate):
            return False
    return True


@kernel()
def _gather(x: Singles, rows: Indices, inputs: int, variables: int, windows: Singles) -> None:
    for i in range(len(rows)):
        start = rows[i] * variables - inputs
        for j in range(0, inputs, LANES):
            store(windows, (i, j), load(x, (start + j,)))
        windows[i, inputs] = 1


_LEADING = np.repeat(np.array([1, 0], np.float32), LANES)


@kernel()
def _loss_gradient(x: Singles, counted: Singles, rows: Indices, variables: int, predicted: Singles) -> None:
    """Turn predictions into the gradient of their mean squared error over the counted cells."""
    cells = fill(0)
    for j in range(0, variables, LANES):
        real = load(_LEADING, (max(0, j + LANES - variables),))
        for i in range(len(rows)):
            start = rows[i] * variables + j
            weight = load(counted, (start,)) * real
            store(predicted, (i, j), (load(predicted, (i, j)) - load(x, (start,))) * weight)
            cells += weight
    scale = 2 / max(total(cells), 1)
    for j in range(0, variables, LANES):
        for i in range(len(rows)):
            store(predicted, (i, j), load(predicted, (i, j)) * scale)


@kernel()
def _penalise(weights: Singles, gradient: Singles, penalty: float) -> None:
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            gradient[i, j] += np.float32(penalty) * np.sign(weights[i, j])
