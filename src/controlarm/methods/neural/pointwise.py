"""The mixer's stages around the scan, each with its gradient. Arrays are one sequence's `(time, channel)`."""

import numpy as np

from controlarm.core.kernels import kernel
from controlarm.methods.neural.activations import sigmoid, softplus
from controlarm.methods.neural.product import Singles
from controlarm.methods.neural.simd import LANES, fill, load, store, total

TAPS = 4


@kernel()
def convolve(raw: Singles, taps: Singles, bias: Singles, u: Singles, slope: Singles) -> None:
    """Write SiLU of the causal depthwise convolution to `u`, and SiLU's derivative to `slope`."""
    for t in range(len(raw)):
        for c in range(0, raw.shape[1], LANES):
            x = load(bias, (c,))
            for back in range(TAPS):
                if back <= t:
                    x += load(taps, (TAPS - 1 - back, c)) * load(raw, (t - back, c))
            s = sigmoid(x)
            store(u, (t, c), x * s)
            store(slope, (t, c), s + x * s * (1 - s))


@kernel()
def convolve_backward(
    raw: Singles, taps: Singles, slope: Singles, d_u: Singles, d_raw: Singles, d_taps: Singles, d_bias: Singles
) -> None:
    """Write `d_raw`, and add to `d_taps` and `d_bias`. `d_u` is spent."""
    for t in range(len(raw) - 1, -1, -1):
        for c in range(0, raw.shape[1], LANES):
            d_x = load(d_u, (t, c)) * load(slope, (t, c))
            store(d_u, (t, c), d_x)
            store(d_bias, (c,), load(d_bias, (c,)) + d_x)
            value, summed = load(raw, (t, c)), fill(0)
            for ahead in range(TAPS):
                if t + ahead < len(raw):
                    tap, d_later = (TAPS - 1 - ahead, c), load(d_u, (t + ahead, c))
                    summed += load(taps, tap) * d_later
                    store(d_taps, tap, load(d_taps, tap) + value * d_later)
            store(d_raw, (t, c), summed)


@kernel()
def step_sizes(
    selection: Singles, first: int, to_step: Singles, bias: Singles, delta: Singles, slope: Singles, sloped: bool
) -> None:
    """Write Δ, from the columns of `selection` that start at `first`; and if `sloped`, softplus's derivative."""
    for t in range(len(delta)):
        for c in range(0, delta.shape[1], LANES):
            x = load(bias, (c,))
            for r in range(len(to_step)):
                x += load(to_step, (r, c)) * selection[t, np.uintp(first + r)]
            store(delta, (t, c), softplus(x))
            if sloped:
                store(slope, (t, c), sigmoid(x))


@kernel()
def step_sizes_backward(
    first: int, to_step: Singles, slope: Singles, d_delta: Singles, d_selection: Singles, d_bias: Singles
) -> None:
    """Take `d_delta` back through softplus in place, write the step's columns of `d_selection`, and add to `d_bias`."""
    for t in range(len(slope)):
        for c in range(0, slope.shape[1], LANES):
            d_x = load(d_delta, (t, c)) * load(slope, (t, c))
            store(d_delta, (t, c), d_x)
            store(d_bias, (c,), load(d_bias, (c,)) + d_x)
        for r in range(len(to_step)):
            summed = fill(0)
            for c in range(0, slope.shape[1], LANES):
                summed += load(d_delta, (t, c)) * load(to_step, (r, c))
            d_selection[t, first + r] = total(summed)


@kernel()
def apply_gate(y: Singles, gate: Singles, gated: Singles) -> None:
    """Write y SiLU(gate)."""
    for t in range(len(y)):
        for c in range(0, y.shape[1], LANES):
            z = load(gate, (t, c))
            store(gated, (t, c), load(y, (t, c)) * z * sigmoid(z))


@kernel()
def gate_backward(y: Singles, gate: Singles, gradient: Singles, gated: Singles, d_gate: Singles) -> None:
    """Turn the `gradient` of the gated output into that of `y`, and write `gated` and `d_gate`."""
    for t in range(len(y)):
        for c in range(0, y.shape[1], LANES):
            z, value, d_gated = load(gate, (t, c)), load(y, (t, c)), load(gradient, (t, c))
            s = sigmoid(z)
            store(gated, (t, c), value * (z * s))
            store(gradient, (t, c), d_gated * (z * s))
            store(d_gate, (t, c), d_gated * value * (s + z * s * (1 - s)))
