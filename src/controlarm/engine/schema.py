"""Format 1 of a run folder's store: its tables, and how values go into them and come out."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from controlarm.core.errors import InputError
from controlarm.core.truth import Truth
from controlarm.engine.tasks import SampleRecord
from controlarm.fits import Result

FORMAT = 1
STORE = "run.sqlite"
APPLICATION = 0x6341726D  # "cArm"
PATIENCE = 60.0  # seconds that a reader and the writer wait for each other

TABLES = f"""
BEGIN;
CREATE TABLE plans (
    id INTEGER PRIMARY KEY, identity TEXT NOT NULL UNIQUE, turn INTEGER NOT NULL, created TEXT NOT NULL,
    plan TEXT NOT NULL, versions TEXT NOT NULL, seeds TEXT NOT NULL, candidate TEXT, report TEXT
);
CREATE TABLE fits (
    plan INTEGER, stage TEXT, scenario TEXT, arm TEXT, replicate INTEGER, role TEXT,
    method TEXT NOT NULL, max_lag INTEGER NOT NULL, seed TEXT NOT NULL, result TEXT NOT NULL,
    PRIMARY KEY (plan, stage, scenario, arm, replicate, role)
) WITHOUT ROWID;
CREATE TABLE samples (
    key TEXT PRIMARY KEY, hash TEXT NOT NULL, redraws INTEGER NOT NULL, variables INTEGER NOT NULL,
    edges BLOB NOT NULL, by_lag BLOB, excluded BLOB
);
CREATE TABLE results (
    key TEXT PRIMARY KEY, sample TEXT, checksum INTEGER NOT NULL, status TEXT NOT NULL, seconds REAL NOT NULL,
    lags INTEGER, scores BLOB, metrics TEXT NOT NULL, flags TEXT NOT NULL, notes TEXT NOT NULL,
    cause TEXT NOT NULL, traceback TEXT NOT NULL
);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""

# What `decode_result` takes, from `results` joined with `samples`.
RESULT_COLUMNS = (
    "checksum, status, seconds, lags, scores, metrics, flags, notes, cause, traceback, "
    "hash, redraws, variables, edges, by_lag, excluded"
)
Row = tuple[Any, ...]


def is_empty(connection: sqlite3.Connection, path: Path) -> bool:
    """Whether the file has no tables yet. One that isn't a store of ours, in a format that we know, is refused."""
    (application,), (version,) = (
        connection.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
    )
    if connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None:
        return True
    if application != APPLICATION:
        raise InputError(f"{path} is a database, but not a controlarm store. Choose another folder.")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this controlarm reads format {FORMAT}. Upgrade controlarm.")
    return False


def damaged(path: Path, detail: object) -> InputError:
    return InputError(
        f"{path} is damaged ({detail}), and was left as it is. Restore it from a copy, or choose another folder."
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the faults of the disk and of the file at `path` into messages that say what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise cannot_write(path, error) from None
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            raise InputError(f"can't use {path}: {error}. Check its permissions, or choose another folder.") from None
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(f"another program is holding {path} locked. Close it, and try again.") from None
        if isinstance(error, sqlite3.ProgrammingError):
            raise
        raise damaged(path, error) from None


def cannot_write(path: Path | str, detail: object) -> InputError:
    return InputError(
        f"can't write {path}: {detail}. If the disk is full, free some space and run the same command again; "
        "the fits stored so far are kept."
    )


def encode_sample(sample: SampleRecord) -> Row:
    """A row of `samples`. Its key is its content, so a result always stays with the very data that it came from."""
    masks = sample.truth.edges, sample.truth.by_lag, sample.truth.excluded
    blobs = (None if mask is None else np.asarray(mask, bool).tobytes() for mask in masks)
    cells = sample.hash, int(sample.redraws), len(sample.truth.edges), *blobs
    return f"{sample.hash}-{_checksum(cells):08x}", *cells


def encode_result(result: Result, sample: Row | None) -> Row:
    """A row of `results`, without its key."""
    values = result.values
    lags = values.shape[2] if values is not None and values.ndim == 3 else None
    scores = None if values is None else values.astype("<f8", copy=False).tobytes()
    texts = map(json.dumps, (result.metrics, result.flags, result.notes))
    cells = result.status, result.seconds, lags, scores, *texts, result.cause, result.traceback
    sample_key, *sample_cells = sample or (None,)
    return sample_key, _checksum([*cells, *sample_cells]), *cells


def decode_result(row: Sequence[Any], path: Path) -> Result:
    checksum, *cells = row
    if checksum != _checksum(cells):  # SQLite checks its own structure, but not what the rows hold.
        raise damaged(path, "a result fails its checksum")
    status, seconds, lags, scores, metrics, flags, notes, cause, traceback, _, redraws, variables, *masks = cells
    if status != "ok":
        return Result(status, seconds, cause=cause, traceback=traceback)
    values = np.frombuffer(scores, "<f8").reshape((variables, variables, lags) if lags else (variables, variables))
    truth = _truth(variables, *masks)
    return Result("ok", seconds, values, truth, json.loads(metrics), _texts(flags), _texts(notes), redraws)


def _checksum(cells: Sequence[Any]) -> int:
    parts = (cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells if cell is not None)
    return zlib.crc32(b"\0".join(parts))


@lru_cache(64)
def _texts(encoded: str) -> tuple[str, ...]:
    return tuple(json.loads(encoded))


@lru_cache(64)
def _truth(variables: int, edges: bytes, by_lag: bytes | None, excluded: bytes | None) -> Truth:
    def mask(blob: bytes, *lags: int) -> Any:
        return np.frombuffer(blob, bool).reshape(variables, variables, *lags)

    return Truth(mask(edges), mask(by_lag, -1) if by_lag else None, mask(excluded) if excluded else None)
