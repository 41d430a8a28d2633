"""A Mamba block and its gradient as two kernels, which take one sequence at a time through every stage."""

from typing import NamedTuple

import numpy as np

from controlarm.core.kernels import kernel
from controlarm.methods.neural.activations import LOG2_E
from controlarm.methods.neural.pointwise import (
    apply_gate,
    convolve,
    convolve_backward,
    gate_backward,
    step_sizes,
    step_sizes_backward,
)
from controlarm.methods.neural.product import Singles, product
from controlarm.methods.neural.residual import add_skipped, drop, normalise, normalise_backward
from controlarm.methods.neural.scan import CHUNK, scan, scan_backward
from controlarm.methods.neural.simd import LANES, aligned, padded

Dropout = tuple[float, int]  # the rate, and the key that decides which cells drop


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
