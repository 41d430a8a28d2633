"""Exponentials on lanes, good to a few units in the last place of a float32."""

import math
from typing import Any

from numba.extending import register_jitable

from controlarm.methods.neural.simd import add_to_exponent, larger

LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2**23  # Adding it leaves the nearest whole number in a float32's last bits.
_FLOOR = -60.0  # Far below rounding error, yet products of results stay clear of the slow subnormal numbers.


@register_jitable
def exp2(x: Any) -> Any:
    """2ˣ for x up to 127. The polynomial has the least largest relative error on [−½, ½]."""
    x = larger(x, _FLOOR)
    rounded = x + _ROUNDER
    f = x - (rounded - _ROUNDER)
    power = ((((0.00132647274 * f + 0.00967151297) * f + 0.0555073375) * f + 0.240222421) * f + 0.693146978) * f + 1
    return add_to_exponent(power, rounded)


@register_jitable
def sigmoid(x: Any) -> Any:
    return 1 / (1 + exp2(larger(x, _FLOOR / LOG2_E) * -LOG2_E))


@register_jitable
def softplus(x: Any) -> Any:
    """max(x, 0) + log(1 + e), with e = exp(−|x|) and the logarithm as the series of 2 artanh(e / (2 + e))."""
    e = exp2(larger(x, 0 - x) * -LOG2_E)
    s = e / (2 + e)
    q = s * s
    return larger(x, 0) + s * (2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13)))))))
