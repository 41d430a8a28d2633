"""Cache keys: two fits with one key have one result."""

import hashlib
import platform
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path

from controlarm.core.seeds import digest
from controlarm.core.version import __version__
from controlarm.engine.fit import Fit
from controlarm.engine.usercode.fingerprint import describe
from controlarm.engine.usercode.packages import installed_files, installed_versions
from controlarm.methods.catalogue import BUILTINS
from controlarm.methods.method import Method

_IN_EVERY_FIT = frozenset({"llvmlite", "numba", "numpy", "scipy"})  # They simulate the data too.


@cache
def build() -> str:
    """Our version with a hash of our source, which changes between releases too."""
    root = Path(__file__).parents[1]
    source = hashlib.sha256()
    for name in sorted(file.relative_to(root).as_posix() for file in root.rglob("*.py")):
        source.update(name.encode() + (root / name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__}+{source.hexdigest()[:16]}"


class Keys:
    """The keys of one run. `stale` says how often each method's fits have been set apart, by its `identity`."""

    def __init__(self, stale: Mapping[str, int] | None = None) -> None:
        self._stale = dict(stale or {})
        self._versions, self._files = cache(installed_versions), cache(installed_files)
        self.identity = lru_cache(1024)(self._identity)
        self.version = lru_cache(1024)(self._version)
        self.shareable = lru_cache(1024)(self._shareable)
        self._prefix = lru_cache(1024)(self._method_and_libraries)

    def fit(self, fit: Fit) -> str:
        text = f"{self._prefix(fit.method)} {fit.max_lag} {fit.seed} {fit.source.key}"
        return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]

    def set_apart(self, method: Method) -> None:
        """Give the method new keys, and so each ensemble that it belongs to."""
        identity = self.identity(method)
        self._stale[identity] = self._stale.get(identity, 0) + 1
        self.version.cache_clear()
        self.shareable.cache_clear()
        self._prefix.cache_clear()

    def _identity(self, method: Method) -> str:
        """The method's code and parameters. A user's code includes the versions of the packages that it imports."""
        params = {name: describe(value) for name, value in method.params.items()}
        return digest(method.code or describe(method.function), params)

    def _version(self, method: Method) -> str:
        identity = self.identity(method)
        changes: list[object] = [*map(self.version, method.members)]
        if identity in self._stale:
            changes.append(self._stale[identity])
        return digest(identity, changes) if changes else identity

    def _shareable(self, method: Method) -> bool:
        """Whether the method's keys mean the same in every folder: no code of a user's, and no fits set apart."""
        is_ours = method.kind != "user" and getattr(method.function, "__module__", "").startswith("controlarm.")
        is_ours = is_ours or getattr(method, "published", False)
        return is_ours and _is_plain(list(method.params.values())) and self.version(method) == self.identity(method)

    def _method_and_libraries(self, method: Method) -> str:
        libraries = _IN_EVERY_FIT | _extras(method)
        # The quick built-in methods aren't always repeated, so their key must notice a reinstall by itself.
        installed = self._versions(libraries), self._files(libraries) if method.kind in ("shared", "light") else ""
        members = map(self._prefix, method.members)
        return digest(build(), platform.python_version(), installed, self.version(method), *members)


def _is_plain(value: object) -> bool:
    return (
        all(map(_is_plain, value)) if isinstance(value, list | tuple) else isinstance(value, float | int | str | None)
    )


def _extras(method: Method) -> set[str]:
    """The optional libraries that a built-in method uses. A slow one from outside the catalogue may use any."""
    entries = [entry for entry in BUILTINS.values() if entry.home == method.code]
    return {entry.extra for entry in entries or (BUILTINS.values() if method.kind == "heavy" else ()) if entry.extra}
