"""The selective scan of one sequence, s_t = exp(Δ A) s_{t−1} + Δ B u and y_t = C·s_t + D u, and its gradient.

`u`, `delta` and `y` are `(time, channel)`; `a` is A × log₂e as `(state, channel)`. A row of `selection` starts with B,
then C. Only every `CHUNK`th state is kept, in `checkpoints`: the others are computed again on the way back, a chunk at
a time, so that they never leave the processor's cache.
"""

import numpy as np

from controlarm.core.arrays import Singles
from controlarm.core.kernels import kernel
from controlarm.methods.simd import LANES, LOG2_E, exp2, fill, load, store, total

CHUNK = 8


@kernel()
def scan(
    u: Singles, delta: Singles, selection: Singles, a: Singles, d: Singles, y: Singles, checkpoints: Singles
) -> None:
    """Write `y`, and to `checkpoints` the `(chunk, channel / LANES, state, LANES)` state after each chunk."""
    size = len(a)
    state, rates = np.empty((size, LANES), np.float32), np.empty((size, LANES), np.float32)
    for block in range(u.shape[1] // LANES):
        c = block * LANES
        for n in range(size):
            store(state, (n, 0), fill(0))
            store(rates, (n, 0), load(a, (n, c)))
        for t in range(len(u)):
            step, value = load(delta, (t, c)), load(u, (t, c))
            drive, out = step * value, load(d, (c,)) * value
            for n in range(size):
                s = exp2(step * load(rates, (n, 0))) * load(state, (n, 0)) + drive * selection[t, n]
                store(state, (n, 0), s)
                out += s * selection[t, np.uintp(size + n)]
            store(y, (t, c), out)
            if t % CHUNK == CHUNK - 1:
                for n in range(size):
                    store(checkpoints, (t // CHUNK, block, n, 0), load(state, (n, 0)))


@kernel()
def scan_backward(
    u: Singles,
    delta: Singles,
    selection: Singles,
    a: Singles,
    d: Singles,
    checkpoints: Singles,
    d_y: Singles,
    gradients: tuple[Singles, Singles, Singles, Singles, Singles],
) -> None:
    """Write the gradients of `u`, `delta` and `selection`, and add to those of log(−A) and `d`."""
    d_u, d_delta, d_selection, d_log_rate, d_d = gradients
    size, blocks = len(a), u.shape[1] // LANES
    carried = np.zeros((blocks, size, LANES), np.float32)
    rates, d_rates = np.empty((size, LANES), np.float32), np.zeros((blocks, size, LANES), np.float32)
    states, decays = np.empty((CHUNK + 1, size, LANES), np.float32), np.empty((CHUNK, size, LANES), np.float32)
    sums = np.zeros((CHUNK, 2 * size, LANES), np.float32)
    for chunk in range((len(u) - 1) // CHUNK, -1, -1):
        start = chunk * CHUNK
        rows = min(CHUNK, len(u) - start)
        for block in range(blocks):
            c = block * LANES
            for n in range(size):
                store(rates, (n, 0), load(a, (n, c)))
                store(states, (0, n, 0), load(checkpoints, (chunk - 1, block, n, 0)) if chunk else fill(0))
            for i in range(rows):
                t = np.uintp(start + i)
                step, d_out = load(delta, (t, c)), load(d_y, (t, c))
                drive = step * load(u, (t, c))
                for n in range(size):
                    decay = exp2(step * load(rates, (n, 0)))
                    s = decay * load(states, (i, n, 0)) + drive * selection[t, n]
                    store(decays, (i, n, 0), decay)
                    store(states, (i + 1, n, 0), s)
                    store(sums, (i, size + n, 0), load(sums, (i, size + n, 0)) + s * d_out)
            for i in range(rows - 1, -1, -1):
                t = np.uintp(start + i)
                step, value, d_out = load(delta, (t, c)), load(u, (t, c)), load(d_y, (t, c))
                drive, d_drive, d_step = step * value, fill(0), fill(0)
                for n in range(size):
                    d_state = load(carried, (block, n, 0)) + d_out * selection[t, np.uintp(size + n)]
                    d_before = d_state * load(decays, (i, n, 0))
                    d_exponent = d_before * load(states, (i, n, 0))
                    d_drive += d_state * selection[t, n]
                    d_step += d_exponent * load(rates, (n, 0))
                    store(carried, (block, n, 0), d_before)
                    store(sums, (i, n, 0), load(sums, (i, n, 0)) + d_state * drive)
                    store(d_rates, (block, n, 0), load(d_rates, (block, n, 0)) + d_exponent * step)
                store(d_delta, (t, c), d_step * (1 / LOG2_E) + d_drive * value)
                store(d_u, (t, c), d_drive * step + d_out * load(d, (c,)))
                store(d_d, (c,), load(d_d, (c,)) + d_out * value)
        for i in range(rows):
            for n in range(2 * size):
                d_selection[np.uintp(start + i), n] = total(load(sums, (i, n, 0)))
                store(sums, (i, n, 0), fill(0))
    for block in range(blocks):
        for n in range(size):
            at = (n, block * LANES)
            store(d_log_rate, at, load(d_log_rate, at) + load(d_rates, (block, n, 0)) * load(a, at) * (1 / LOG2_E))
