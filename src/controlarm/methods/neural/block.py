"""A Mamba block and its gradient as two kernels, which take one sequence at a time through every stage."""

import math
from typing import NamedTuple

import numpy as np

from controlarm.core.arrays import Singles
from controlarm.core.kernels import kernel
from controlarm.methods.neural.scan import CHUNK, scan, scan_backward
from controlarm.methods.simd import (
    LANES,
    LOG2_E,
    aligned,
    fill,
    load,
    padded,
    product,
    sigmoid,
    softplus,
    store,
    total,
)

Dropout = tuple[float, int]  # the rate, and the key that decides which cells drop

TAPS = 4

EPSILON = 1e-5


class Weights(NamedTuple):
    """A block's weights, or their gradients. The width and the channels must be whole lanes."""

    norm_gain: Singles  # (width,)
    norm_bias: Singles  # (width,)
    to_u: Singles  # (width, channel)
    to_gate: Singles  # (width, channel)
    taps: Singles  # (TAPS, channel), the oldest first
    tap_bias: Singles  # (channel,)
    to_selection: Singles  # (2 state + rank, channel): B, C, and the input to the step
    to_step: Singles  # (rank, channel)
    step_bias: Singles  # (channel,)
    log_rate: Singles  # (state, channel); A = −exp(log_rate)
    skip: Singles  # (channel,); D
    to_output: Singles  # (channel, width)


class Kept(NamedTuple):
    """What the way back needs for each sequence, and would be slow to compute again."""

    streams: Singles  # (sequence, 3, time, channel): u before the convolution, the gate, and the scan's output
    selection: Singles
    checkpoints: Singles


def run_block(h: Singles, weights: Weights, dropout: Dropout, keep: bool) -> tuple[Singles, Kept]:
    """The block's output for `(batch, time, width)` input. Unless `keep`, what is kept can't give a gradient."""
    sequences, rows = len(h) if keep else 1, h.shape[1]
    (state, channels), selected = weights.log_rate.shape, len(weights.to_selection)
    kept = Kept(
        aligned(sequences, 3, rows, channels),
        np.empty((sequences, rows, padded(selected)), np.float32),
        aligned(sequences, rows // CHUNK, channels // LANES, state, LANES),
    )
    out, to_selection = aligned(*h.shape), np.zeros((channels, padded(selected)), np.float32)
    to_selection[:, :selected] = weights.to_selection.T
    _forward(h, weights, to_selection, dropout, kept, out)
    return out, kept


def block_gradients(
    h: Singles, weights: Weights, dropout: Dropout, kept: Kept, d_out: Singles
) -> tuple[Singles, Weights]:
    """The gradients of `run_block`'s input and weights."""
    d_h, d = aligned(*h.shape), Weights(*(np.zeros(w.shape, np.float32) for w in weights))
    _backward(h, weights, dropout, kept, d_out, d_h, d)
    return d_h, d


@kernel()
def _forward(h: Singles, w: Weights, to_selection: Singles, dropout: Dropout, kept: Kept, out: Singles) -> None:
    rows, rates = h.shape[1], _rates(w.log_rate)
    wide, narrow = np.empty((3, rows, len(w.skip)), np.float32), np.empty((2, rows, h.shape[2]), np.float32)
    u, delta, slope, normed, spare, scales = wide[0], wide[1], wide[2], narrow[0], narrow[1], np.empty(rows, np.float32)
    for b in range(len(h)):
        slot = b % len(kept.streams)
        raw_u, gate, y = kept.streams[slot, 0], kept.streams[slot, 1], kept.streams[slot, 2]
        normalise(h[b], w.norm_gain, w.norm_bias, spare, scales, normed)
        product(normed, w.to_u, raw_u, False)
        convolve(raw_u, w.taps, w.tap_bias, u, slope)
        product(u, to_selection, kept.selection[slot], False)
        step_sizes(kept.selection[slot], 2 * len(rates), w.to_step, w.step_bias, delta, slope, False)
        scan(u, delta, kept.selection[slot], rates, w.skip, y, kept.checkpoints[slot])
        product(normed, w.to_gate, gate, False)
        apply_gate(y, gate, u)
        product(u, w.to_output, spare, False)
        drop(spare, dropout[0], dropout[1] + b * spare.size, out[b])
        add_skipped(h[b], out[b])


@kernel()
def _backward(h: Singles, w: Weights, dropout: Dropout, kept: Kept, d_out: Singles, d_h: Singles, d: Weights) -> None:
    from_u, from_gate, from_output = _transposed(w.to_u), _transposed(w.to_gate), _transposed(w.to_output)
    rows, rates, first, selected = h.shape[1], _rates(w.log_rate), 2 * len(w.log_rate), len(w.to_selection)
    wide, narrow = np.empty((7, rows, len(w.skip)), np.float32), np.empty((3, rows, h.shape[2]), np.float32)
    u, u_slope, delta, delta_slope, d_y, d_u, d_delta = wide[0], wide[1], wide[2], wide[3], wide[4], wide[5], wide[6]
    standard, normed, d_mixed = narrow[0], narrow[1], narrow[2]
    gated, d_gate, d_raw = u, d_u, d_y  # Each of these shares an array that is free at the time.
    scales, d_selection = np.empty(rows, np.float32), np.empty((rows, selected), np.float32)
    for b in range(len(h)):
        raw_u, gate, y, selection = kept.streams[b, 0], kept.streams[b, 1], kept.streams[b, 2], kept.selection[b]
        normalise(h[b], w.norm_gain, w.norm_bias, standard, scales, normed)
        drop(d_out[b], dropout[0], dropout[1] + b * d_mixed.size, d_mixed)
        product(d_mixed, from_output, d_y, False)
        gate_backward(y, gate, d_y, gated, d_gate)
        product(gated.T, d_mixed, d.to_output, True)
        product(normed.T, d_gate, d.to_gate, True)
        product(d_gate, from_gate, d_h[b], False)
        convolve(raw_u, w.taps, w.tap_bias, u, u_slope)
        step_sizes(selection, first, w.to_step, w.step_bias, delta, delta_slope, True)
        gradients = (d_u, d_delta, d_selection, d.log_rate, d.skip)
        scan_backward(u, delta, selection, rates, w.skip, kept.checkpoints[b], d_y, gradients)
        step_sizes_backward(first, w.to_step, delta_slope, d_delta, d_selection, d.step_bias)
        product(selection[:, first:selected].T, d_delta, d.to_step, True)
        product(d_selection.T, u, d.to_selection, True)
        product(d_selection, w.to_selection, d_u, True)
        convolve_backward(raw_u, w.taps, u_slope, d_u, d_raw, d.taps, d.tap_bias)
        product(normed.T, d_raw, d.to_u, True)
        product(d_raw, from_u, d_h[b], True)
        normalise_backward(standard, scales, w.norm_gain, d_h[b], d_out[b], d.norm_gain, d.norm_bias)


@kernel()
def _rates(log_rate: Singles) -> Singles:
    """A × log₂e, which the scan takes."""
    rates = np.empty(log_rate.shape, np.float32)
    for n in range(log_rate.shape[0]):
        for c in range(log_rate.shape[1]):
            rates[n, c] = -LOG2_E * np.exp(log_rate[n, c])
    return rates


@kernel()
def _transposed(matrix: Singles) -> Singles:
    out = np.empty((matrix.shape[1], matrix.shape[0]), np.float32)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = matrix[j, i]
    return out


# The mixer's stages around the scan, each with its gradient. Arrays are one sequence's `(time, channel)`.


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


# What surrounds the mixer in a block: layer normalisation, dropout and the skip path. Arrays are `(time, width)`.


@kernel()
def normalise(h: Singles, gain: Singles, bias: Singles, standard: Singles, scales: Singles, out: Singles) -> None:
    """Write each row standardised, the `(time,)` factors that did it, and the normalised rows."""
    share = np.float32(1 / h.shape[1])
    for t in range(len(h)):
        summed = squares = fill(0)
        for c in range(0, h.shape[1], LANES):
            summed += load(h, (t, c))
        mean = total(summed) * share
        for c in range(0, h.shape[1], LANES):
            centred = load(h, (t, c)) - mean
            store(standard, (t, c), centred)
            squares += centred * centred
        scales[t] = np.float32(1) / math.sqrt(total(squares) * share + np.float32(EPSILON))
    for t in range(len(h)):
        for c in range(0, h.shape[1], LANES):
            value = load(standard, (t, c)) * scales[t]
            store(standard, (t, c), value)
            store(out, (t, c), value * load(gain, (c,)) + load(bias, (c,)))


@kernel()
def normalise_backward(
    standard: Singles,
    scales: Singles,
    gain: Singles,
    gradient: Singles,
    skipped: Singles,
    d_gain: Singles,
    d_bias: Singles,
) -> None:
    """Take `gradient` back through the normalisation in place, plus the `skipped` one; add to `d_gain` and `d_bias`."""
    share = np.float32(1 / len(gain))
    for t in range(len(standard)):
        summed = along = fill(0)
        for c in range(0, len(gain), LANES):
            d_out, value = load(gradient, (t, c)), load(standard, (t, c))
            store(d_gain, (c,), load(d_gain, (c,)) + d_out * value)
            store(d_bias, (c,), load(d_bias, (c,)) + d_out)
            d_value = d_out * load(gain, (c,))
            summed += d_value
            along += d_value * value
        mean, slope = total(summed) * share, total(along) * share
        for c in range(0, len(gain), LANES):
            d_centred = load(gradient, (t, c)) * load(gain, (c,)) - mean - load(standard, (t, c)) * slope
            store(gradient, (t, c), d_centred * scales[t] + load(skipped, (t, c)))


@kernel()
def drop(values: Singles, rate: float, key: int, out: Singles) -> None:
    """Write `values` after dropout. MurmurHash3's finaliser of `key` plus a cell's index decides its fate."""
    threshold, kept = np.uint32(rate * 2**32), np.float32(1 / (1 - rate))
    source, target = values.reshape(-1), out.reshape(-1)
    for i in range(len(source)):
        bits = np.uint32(key + i)
        bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        bits = np.uint32((bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        target[i] = source[i] * (kept if np.uint32(bits ^ (bits >> np.uint32(16))) >= threshold else np.float32(0))


@kernel()
def add_skipped(h: Singles, out: Singles) -> None:
    for t in range(len(h)):
        for c in range(0, h.shape[1], LANES):
            store(out, (t, c), load(out, (t, c)) + load(h, (t, c)))
