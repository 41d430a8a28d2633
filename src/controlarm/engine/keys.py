"""Cache keys: two fits with one key have one result."""

import hashlib
import uuid
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from controlarm.core.seeds import digest
from controlarm.core.version import __version__
from controlarm.fits import Fit
from controlarm.methods.method import Method
from controlarm.usercode.fingerprint import describe


@cache
def build() -> str:
    """Our version with a hash of our source, which changes between releases too."""
    root = Path(__file__).parents[1]
    source = hashlib.sha256()
    for name in sorted(file.relative_to(root).as_posix() for file in root.rglob("*.py")):
        source.update(name.encode() + (root / name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__}+{source.hexdigest()[:16]}"


class Keys:
    """The keys of one run. What can't be identified gets a key that holds in this run and in no other."""

    def __init__(self) -> None:
        self._run = uuid.uuid4().hex
        self._unidentified: dict[int, Any] = {}
        self.version = lru_cache(1024)(self._version)

    def fit(self, fit: Fit) -> str:
        parts = build(), self.version(fit.method), fit.max_lag, fit.seed, fit.source.key
        return hashlib.sha256(" ".join(map(str, parts)).encode(errors="backslashreplace")).hexdigest()[:32]

    def _version(self, method: Method) -> str:
        """The method's code and parameters."""
        params = {name: describe(value) or self._identity(value) for name, value in method.params.items()}
        return digest(method.code or self._identity(method.function), params, *map(self.version, method.members))

    def _identity(self, value: Any) -> str:
        self._unidentified[id(value)] = value  # Kept alive, so that no other object takes its id.
        return f"{self._run}:{id(value)}"
