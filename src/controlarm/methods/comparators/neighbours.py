"""Nearest neighbours by looking at every row. At a few thousand rows and several dimensions, that beats a tree."""

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.kernels import kernel

BLOCK = 16


@kernel(_nrt=False)
def nearest(distances: Floats, bound: float, found: Indices, least: Floats) -> None:
    """Write the `len(found)` least distances, rising, and their places. Of equal ones, the first count.

    That many must be at most `bound`. The lower it is, the fewer distances need a second look.
    """
    last = len(found) - 1
    for rank in range(last + 1):
        least[rank] = np.nextafter(bound, np.inf)
    whole = len(distances) // BLOCK * BLOCK
    for start in range(0, len(distances), BLOCK):
        if start < whole:
            closer, limit = 0, least[last]
            for place in range(BLOCK):
                closer += distances[np.uint64(start + place)] < limit
            if not closer:
                continue
        for place in range(start, min(start + BLOCK, len(distances))):
            distance, rank = distances[np.uint64(place)], last
            if distance < least[last]:
                while rank and distance < least[rank - 1]:
                    least[rank], found[rank] = least[rank - 1], found[rank - 1]
                    rank -= 1
                least[rank], found[rank] = distance, place
