"""Sixteen float32 values that a Numba kernel handles as one, with arithmetic, exponentials and small matrix products.

Numba's own vectoriser neither keeps a tile of sums in registers nor has a vector `exp`. These are plain LLVM vectors,
which LLVM maps to whatever the processor has: no instruction set is assumed. Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

from controlarm.core.arrays import Singles
from controlarm.core.kernels import kernel

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)

LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2**23  # Adding it leaves the nearest whole number in a float32's last bits.
_FLOOR = -60.0  # Far below rounding error, yet products of results stay clear of the slow subnormal numbers.

_DEPTH = 64  # Rows of `b` in one pass. More would evict each other from the first-level cache.


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _Lanes()


def padded(count: int) -> int:
    """`count`, rounded up to whole lanes."""
    return -(-count // LANES) * LANES


def aligned(*shape: int) -> Singles:
    """An empty array that starts on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + LANES, np.float32)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + size].reshape(shape)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors, a number filling every lane."""

    def spread(value: Any, kind: Any) -> Any:
        first = builder.insert_element(
            _FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
        )
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    return [
        value if kind == _LANES else spread(value, kind) for value, kind in zip(values, signature.args, strict=True)
    ]


def _unary(emit: Callable[..., Any], returns: Any = _LANES) -> Any:
    def typed(typing: Any, a: Any) -> Any:
        return returns(a), lambda context, builder, *call: emit(builder, *_operands(context, builder, *call))

    return intrinsic(typed)


def _binary(emit: Callable[..., Any]) -> Any:
    def typed(typing: Any, a: Any, b: Any) -> Any:
        return _LANES(a, b), lambda context, builder, *call: emit(builder, *_operands(context, builder, *call))

    return intrinsic(typed)


def _arithmetic(instruction: str, *operators: Any) -> None:
    # "contract" lets a product and a sum fuse, and allows no reordering.
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kinds = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True)
    index = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
    first = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, values[0]), index
    )
    return builder.bitcast(first, _FLOATS.as_pointer())


def _holds_lanes(array: Any, index: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C" and array.ndim == len(index)


def _load(typing: Any, array: Any, index: Any) -> Any:
    """The lanes that start at the tuple `index` of a C-ordered float32 array."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4)

    return (_LANES(array, index), emit) if _holds_lanes(array, index) else None


def _store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes where `load` reads them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, index, _LANES), emit) if _holds_lanes(array, index) else None


def _call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), [a])

    return emit


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        while (half := a.type.count // 2) > 0:
            picks = ir.VectorType(ir.IntType(32), half)
            a = combine(builder, *(builder.shuffle_vector(a, a, picks(list(range(i, i + half)))) for i in (0, half)))
        return builder.extract_element(a, ir.IntType(32)(0))

    return _unary(emit, types.float32)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


def _on_bits(combine: Callable[..., Any]) -> Any:
    """An operation on the lanes' bits, as integers."""

    def emit(builder: Any, *operands: Any) -> Any:
        return builder.bitcast(combine(builder, *(builder.bitcast(each, _INTEGERS) for each in operands)), _FLOATS)

    return _binary(emit)


def _above(builder: Any, a: Any, b: Any) -> Any:
    return builder.bitcast(builder.sext(builder.fcmp_ordered(">", a, b), _INTEGERS), _FLOATS)


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
larger = _binary(_larger)  # A NaN in the first argument is kept.
smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
above = _binary(_above)  # A mask: all bits are set where a > b.
masked = _on_bits(ir.IRBuilder.and_)  # a where the mask b is set, else 0
tally = _on_bits(ir.IRBuilder.sub)  # The integer a, plus 1 where the mask b is set. `from_integers` reads it.
from_integers = _unary(lambda builder, a: builder.sitofp(builder.bitcast(a, _INTEGERS), _FLOATS))
# a × 2ⁿ, for the whole number n in the last bits of b
add_to_exponent = _on_bits(lambda builder, a, b: builder.add(a, builder.shl(b, _INTEGERS([23] * LANES))))
fill = _unary(lambda builder, a: a)
sqrt = _unary(_call("sqrt"))
total, greatest = _reduction(ir.IRBuilder.fadd), _reduction(_larger)


# Exponentials on lanes, good to a few units in the last place of a float32.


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


# Products of matrices so small that a call to BLAS would cost as much as the arithmetic.


@kernel()
def product(a: Singles, b: Singles, out: Singles, add: bool) -> None:
    """Write `a @ b` to the first rows of `out`, or add it to them. `b` and `out` have rows of whole lanes."""
    for start in range(0, a.shape[1], _DEPTH):
        _tiles(a, b, out, add or start > 0, np.uintp(start), np.uintp(min(start + _DEPTH, a.shape[1])))


@kernel(inline="always")
def _tiles(a: Singles, b: Singles, out: Singles, add: bool, start: np.uintp, stop: np.uintp) -> None:
    last = len(a) - 1
    for j in range(0, b.shape[1], LANES):
        for i0 in range(0, len(a), 4):
            # Four rows at a time stay in registers. Past the end, the last row is computed again.
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            s0 = s1 = s2 = s3 = fill(0)
            if add:
                s0, s1, s2, s3 = load(out, (i0, j)), load(out, (i1, j)), load(out, (i2, j)), load(out, (i3, j))
            for k in range(start, stop):
                row = load(b, (k, j))
                s0 += row * a[np.uintp(i0), k]
                s1 += row * a[np.uintp(i1), k]
                s2 += row * a[np.uintp(i2), k]
                s3 += row * a[np.uintp(i3), k]
            store(out, (i0, j), s0)
            store(out, (i1, j), s1)
            store(out, (i2, j), s2)
            store(out, (i3, j), s3)
