"""Mamba's mixer and its gradient as two kernels, which take a sequence at a time through every stage."""

from typing import NamedTuple

import numpy as np

from controlarm.core.kernels import kernel
from controlarm.methods.neural.activations import LOG2_E
from controlarm.methods.neural.lanes import LANES, padded
from controlarm.methods.neural.pointwise import (
    apply_gate,
    convolve,
    convolve_backward,
    gate_backward,
    step_sizes,
    step_sizes_backward,
)
from controlarm.methods.neural.product import Singles, product
from controlarm.methods.neural.scan import CHUNK, scan, scan_backward


class Weights(NamedTuple):
    """A mixer's weights, or their gradients. The width and the channels must be whole lanes."""

    to_u: Singles  # (width, channel)
    to_gate: Singles  # (width, channel)
    taps: Singles  # (TAPS, channel), the oldest first
    tap_bias: Singles  # (channel,)
    to_selection: Singles  # (channel, 2 state + rank): B, C, and the input to the step
    to_step: Singles  # (rank, channel)
    step_bias: Singles  # (channel,)
    log_rate: Singles  # (state, channel); A = −exp(log_rate)
    skip: Singles  # (channel,); D
    to_output: Singles  # (channel, width)


class Kept(NamedTuple):
    """What the way back needs for each sequence, and would be slow to compute again."""

    raw_u: Singles
    gate: Singles
    y: Singles
    selection: Singles
    checkpoints: Singles

    @classmethod
    def empty(cls, weights: Weights, sequences: int, rows: int) -> "Kept":
        state, channels = weights.log_rate.shape
        shapes = [(rows, channels)] * 3 + [(rows, padded(weights.to_selection.shape[1]))]
        shapes.append((rows // CHUNK, channels // LANES, state, LANES))
        return cls(*(np.empty((sequences, *shape), np.float32) for shape in shapes))


def mix(h: Singles, weights: Weights, keep: bool) -> tuple[Singles, Kept]:
    """The mixer's output for `(batch, time, width)` input. Unless `keep`, what is kept can't give a gradient."""
    out, kept = np.empty_like(h), Kept.empty(weights, len(h) if keep else 1, h.shape[1])
    to_selection = np.zeros((len(weights.skip), kept.selection.shape[2]), np.float32)
    to_selection[:, : weights.to_selection.shape[1]] = weights.to_selection
    _forward(h, weights, to_selection, _rates(weights), kept, out)
    return out, kept


def mix_backward(h: Singles, weights: Weights, kept: Kept, d_out: Singles) -> tuple[Singles, Weights]:
    """The gradients of `mix`'s input and weights."""
    d_h, d = np.empty_like(h), Weights(*(np.zeros(w.shape, np.float32) for w in weights))
    d = d._replace(to_selection=np.zeros(weights.to_selection.shape[::-1], np.float32))
    back = tuple(w.T.copy() for w in (weights.to_u, weights.to_gate, weights.to_selection, weights.to_output))
    rates = _rates(weights)
    _backward(h, weights, back, rates, kept, d_out, d_h, d)
    return d_h, d._replace(to_selection=d.to_selection.T, log_rate=d.log_rate * rates / np.float32(LOG2_E))


def _rates(weights: Weights) -> Singles:
    with np.errstate(over="ignore"):  # The optimiser reports a fit that has diverged.
        return np.exp(weights.log_rate) * np.float32(-LOG2_E)


@kernel()
def _forward(h: Singles, w: Weights, to_selection: Singles, rates: Singles, kept: Kept, out: Singles) -> None:
    scratch = np.empty((3, h.shape[1], len(w.skip)), np.float32)
    u, delta, slope = scratch[0], scratch[1], scratch[2]
    for b in range(len(h)):
        slot = b % len(kept.y)
        raw_u, gate, y, selection = kept.raw_u[slot], kept.gate[slot], kept.y[slot], kept.selection[slot]
        product(h[b], w.to_u, raw_u, False)
        convolve(raw_u, w.taps, w.tap_bias, u, slope)
        product(u, to_selection, selection, False)
        step_sizes(selection, 2 * len(rates), w.to_step, w.step_bias, delta, slope, False)
        scan(u, delta, selection, rates, w.skip, y, kept.checkpoints[slot])
        product(h[b], w.to_gate, gate, False)
        apply_gate(y, gate, u)
        product(u, w.to_output, out[b], False)


@kernel()
def _backward(
    h: Singles,
    w: Weights,
    back: tuple[Singles, ...],
    rates: Singles,
    kept: Kept,
    d_out: Singles,
    d_h: Singles,
    d: Weights,
) -> None:
    """`back` holds transposed weights, and `d.to_selection` is transposed too. `d.log_rate` gets A's gradient."""
    from_u, from_gate, from_selection, from_output = back
    first, used = 2 * len(rates), len(from_selection)
    scratch = np.empty((7, h.shape[1], len(w.skip)), np.float32)
    u, u_slope, delta, delta_slope = scratch[0], scratch[1], scratch[2], scratch[3]
    d_y, d_u, d_delta = scratch[4], scratch[5], scratch[6]
    d_selection = np.empty((h.shape[1], used), np.float32)
    for b in range(len(h)):
        selection, gated, d_gate, d_raw = kept.selection[b], u, d_u, d_y
        product(d_out[b], from_output, d_y, False)
        gate_backward(kept.y[b], kept.gate[b], d_y, gated, d_gate)
        product(gated.T, d_out[b], d.to_output, True)
        product(h[b].T, d_gate, d.to_gate, True)
        product(d_gate, from_gate, d_h[b], False)
        convolve(kept.raw_u[b], w.taps, w.tap_bias, u, u_slope)
        step_sizes(selection, first, w.to_step, w.step_bias, delta, delta_slope, True)
        gradients = (d_u, d_delta, d_selection, d.log_rate, d.skip)
        scan_backward(u, delta, selection, rates, w.skip, kept.checkpoints[b], d_y, gradients)
        step_sizes_backward(first, w.to_step, delta_slope, d_delta, d_selection, d.step_bias)
        product(selection[:, first:used].T, d_delta, d.to_step, True)
        product(d_selection.T, u, d.to_selection, True)
        product(d_selection, from_selection, d_u, True)
        convolve_backward(kept.raw_u[b], w.taps, u_slope, d_u, d_raw, d.taps, d.tap_bias)
        product(h[b].T, d_raw, d.to_u, True)
        product(d_raw, from_u, d_h[b], True)
