"""Seeds and keys derived from names, so that no result depends on order or on global state."""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    """A stable hash of JSON-like `parts` and arrays. Anything else counts by its `repr`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_plain).encode()).hexdigest()[:32]


def derive_seed(*names: object) -> int:
    """A seed below 2**31, which every library takes. The hash is one-way: one role's seed gives away no other's."""
    return int(digest(*names)[:8], 16) >> 1


def generator(*names: object) -> np.random.Generator:
    """A random generator of its own for `names`."""
    return np.random.default_rng(int(digest(*names), 16))


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return [value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, np.generic):
        return value.item()
    return repr(value)
