"""What surrounds the mixer in a block: layer normalisation, dropout and the skip path. Arrays are `(time, width)`."""

import math

import numpy as np

from controlarm.core.kernels import kernel
from controlarm.methods.neural.product import Singles
from controlarm.methods.neural.simd import LANES, fill, load, store, total

EPSILON = 1e-5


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
