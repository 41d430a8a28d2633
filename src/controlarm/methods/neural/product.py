"""Products of matrices so small that a call to BLAS would cost as much as the arithmetic."""

import numpy as np
from numpy.typing import NDArray

from controlarm.core.kernels import kernel
from controlarm.methods.neural.simd import LANES, fill, load, store

Singles = NDArray[np.float32]
_DEPTH = 64  # Rows of `b` in one pass. More would evict each other from the first-level cache.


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
