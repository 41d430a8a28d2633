"""A run's use of the cache of built-in methods' fits.

A run copies what it takes into its own store. So the cache may lose anything at any time, and its faults end no run.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from controlarm.core.text import printable
from controlarm.engine.store import schema
from controlarm.engine.store.cache_file import CacheDamaged, CacheError, CacheFile
from controlarm.engine.store.schema import Entry

_WRITE_EVERY = 2.0  # seconds
log = logging.getLogger("controlarm")


class SharedCache:
    """With no `folder`, or after a fault that it tells of through `say`, it finds and keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._file = None if folder is None else CacheFile(folder)
        self._unwritten: list[tuple[str, Entry]] = []
        self._written = time.monotonic()
        self._emptied = False
        self.say: Callable[[str], None] = log.warning

    def take(self, keys: Sequence[str]) -> Iterator[list[Entry]]:
        """The entries that it has of these keys, some at a time."""
        for first in range(0, len(keys), schema.KEYS_A_QUERY):
            if self._file:
                found = []
                with self._survived():
                    found = self._file.read(keys[first : first + schema.KEYS_A_QUERY])
                if found:
                    yield found

    def give(self, method: str, entry: Entry) -> None:
        if self._file:
            self._unwritten.append((method, entry))
            if time.monotonic() > self._written + _WRITE_EVERY:
                self.write()

    def write(self) -> None:
        entries, self._unwritten = self._unwritten, []
        if self._file and entries:
            with self._survived():
                self._file.write(entries)
        self._written = time.monotonic()

    def forget(self, method: str) -> None:
        self.write()
        if self._file:
            with self._survived():
                self._file.forget(method)

    @contextmanager
    def _survived(self) -> Iterator[None]:
        assert self._file
        try:
            try:
                yield
            except CacheDamaged:
                if self._emptied:
                    raise CacheError(f"the cache {self._file.path} is damaged again. Check its disk.") from None
                self._file.clear()
                self._emptied = True
                self.say(printable(f"The cache {self._file.path} was damaged, so it has been emptied."))
        except CacheError as error:
            self._file = None
            self.say(printable(f"Going on without the shared cache of fits: {error}"))
