"""The optimiser of every network here: AdamW with the paper's weight decay, after clipping the gradient's norm."""

import math

from controlarm.core.arrays import Singles
from controlarm.core.kernels import kernel
from controlarm.methods.simd import LANES, aligned, fill, load, padded, sqrt, store, total

WEIGHT_DECAY = 1e-4
MAX_NORM = 1.0
WEIGHTS, GRADIENT, _MEAN, _SQUARE = range(4)
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


def new_state(size: int) -> Singles:
    """Zeros for `size` weights, their gradient and its two moments: a row each, padded to whole lanes."""
    state = aligned(4, padded(size))
    state[:] = 0
    return state


@kernel()
def adamw_step(state: Singles, step: int, rate: float) -> bool:
    """Take step number `step`, from 0, as PyTorch does. False, with nothing changed, if the gradient isn't finite."""
    squares = fill(0)
    for i in range(0, state.shape[1], LANES):
        gradient = load(state, (GRADIENT, i))
        squares += gradient * gradient
    norm = math.sqrt(total(squares))
    if not math.isfinite(norm):
        return False
    clip = min(1.0, MAX_NORM / (norm + 1e-6))
    unbias = math.sqrt(1 - _BETA2 ** (step + 1))
    stride = rate * unbias / (1 - _BETA1 ** (step + 1))
    for i in range(0, state.shape[1], LANES):
        gradient = load(state, (GRADIENT, i)) * clip
        mean = load(state, (_MEAN, i)) * _BETA1 + gradient * (1 - _BETA1)
        square = load(state, (_SQUARE, i)) * _BETA2 + gradient * gradient * (1 - _BETA2)
        move = mean * stride / (sqrt(square) + _EPSILON * unbias)
        store(state, (_MEAN, i), mean)
        store(state, (_SQUARE, i), square)
        store(state, (WEIGHTS, i), load(state, (WEIGHTS, i)) * (1 - rate * WEIGHT_DECAY) - move)
    return True
