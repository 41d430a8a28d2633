"""The cache that all of a user's runs share. It has fits of built-in or published methods on built-in scenarios.

A run copies what it takes into its own store. So the cache may lose anything at any time, and its faults end no run.
"""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from controlarm.core.errors import InputError
from controlarm.core.text import printable
from controlarm.engine.store import schema
from controlarm.engine.store.schema import Entry

VARIABLE = "CONTROLARM_CACHE"
LIMIT = 2_000_000_000  # bytes
_FILE = "fits-{}.sqlite"
_PATIENCE = 10.0  # seconds to wait for another run, which holds the cache for a fraction of one
_WRITE_EVERY = 2.0  # seconds
_CELLS = schema.RESULT_CELLS + schema.SAMPLE_CELLS
# A batch is what one run wrote at one moment. The batch that was used longest ago is the first to go.
_TABLES = f"""
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS batches (id INTEGER PRIMARY KEY, used REAL);
CREATE TABLE IF NOT EXISTS fits (batch, method, checksum, key UNIQUE, {", ".join(f"c{n}" for n in range(1, _CELLS))});
CREATE INDEX IF NOT EXISTS fits_by_batch ON fits (batch);
"""
_OLDEST = "SELECT id FROM batches ORDER BY used LIMIT 1"
_PAGES = "page_count", "freelist_count", "page_size"
_OF_THE_DISK = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)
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


def cache_folder() -> Path | None:
    """Where the cache is, or None if it is turned off."""
    chosen = os.environ.get(VARIABLE, "").strip()
    if chosen.lower() == "off":
        return None
    return Path(os.path.expanduser(chosen)).absolute() if chosen else user_cache_path("controlarm")  # noqa: PTH111


class CacheError(InputError):
    """The cache can't be used."""


class CacheDamaged(CacheError):
    """The cache holds something other than what was written to it."""


class CacheFile:
    """Each call locks the cache, opens it and closes it again. So it can be deleted between any two calls."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / _FILE.format(schema.FORMAT)
        # No fit in the cache of an earlier format has a key of today's, and some were made from users' own data.
        for earlier in range(1, schema.FORMAT):
            with suppress(OSError):
                _delete(folder / _FILE.format(earlier))

    def size(self) -> tuple[int, int]:
        """How many fits it holds, and its bytes on disk."""
        if not os.path.exists(self.path):  # noqa: PTH110
            return 0, 0
        with self._opened() as db:
            return db.execute("SELECT count(*) FROM fits").fetchone()[0], self.path.stat().st_size

    def read(self, keys: Sequence[str]) -> list[Entry]:
        with self._opened() as db:
            rows = db.execute(f"SELECT * FROM fits WHERE key IN ({', '.join('?' * len(keys))})", keys).fetchall()
            if any(row[2] != schema.checksum(row[3:]) for row in rows):
                raise sqlite3.DatabaseError("a fit fails its checksum")
            now = time.time()
            db.executemany("UPDATE batches SET used = ? WHERE id = ?", {(now, row[0]) for row in rows})
        return [Entry(row[3:][: schema.RESULT_CELLS], row[3:][schema.RESULT_CELLS :]) for row in rows]

    def write(self, entries: Sequence[tuple[str, Entry]]) -> None:
        """Add these entries, each with its method, and keep to the limit."""
        rows = [(method, *entry.result, *entry.sample) for method, entry in entries]
        with self._opened() as db:
            batch = db.execute("INSERT INTO batches VALUES (NULL, ?)", (time.time(),)).lastrowid
            db.executemany(
                f"INSERT OR IGNORE INTO fits VALUES ({', '.join('?' * (3 + _CELLS))})",
                ((batch, row[0], schema.checksum(row[1:]), *row[1:]) for row in rows),
            )
            while _bytes_in_use(db) > LIMIT and (oldest := db.execute(_OLDEST).fetchone()):
                db.execute("DELETE FROM fits WHERE batch = ?", oldest)
                db.execute("DELETE FROM batches WHERE id = ?", oldest)

    def forget(self, method: str) -> None:
        with self._opened() as db:
            db.execute("DELETE FROM fits WHERE method = ?", (method,))

    def clear(self) -> None:
        """Delete the cache's own files, and nothing else in its folder."""
        if os.path.exists(self.path):  # noqa: PTH110
            with self._locked():
                _delete(self.path)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), timeout=_PATIENCE):
                yield
        except Timeout:
            raise self._unusable(f"another program has held it for {_PATIENCE:g} s") from None
        except FileExistsError:
            raise self._unusable("a file has its folder's name") from None
        except (OSError, NotImplementedError) as error:
            raise self._unusable(getattr(error, "strerror", None) or "its file system has no locks") from None

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._locked():
            # Private, whatever its folder is. SQLite gives the journal the same mode.
            if not self.path.exists():
                self.path.touch(0o600)
            try:
                with closing(sqlite3.connect(self.path, timeout=_PATIENCE)) as db, db:
                    db.executescript(_TABLES)
                    yield db
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _OF_THE_DISK:
                    raise self._unusable(error) from None
                raise CacheDamaged(f"the cache {self.path} is damaged") from None

    def _unusable(self, why: object) -> CacheError:
        return CacheError(f"can't use the cache {self.path}: {why}. Set {VARIABLE} to another folder, or to off.")


def _delete(path: Path) -> None:
    path.unlink(missing_ok=True)
    Path(f"{path}-journal").unlink(missing_ok=True)


def _bytes_in_use(db: sqlite3.Connection) -> int:
    pages, free, size = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in _PAGES)
    return int((pages - free) * size)
