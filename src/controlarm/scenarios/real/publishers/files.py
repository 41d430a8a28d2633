"""A publisher's file: its hash, a cache for what is slow to decode, and the refusal of one that is damaged."""

import hashlib
import io
import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from controlarm.core.errors import InputError
from controlarm.core.files import replacing
from controlarm.read.disk import damage

Arrays = Mapping[str, NDArray[Any]]
log = logging.getLogger("controlarm")


def cache_home() -> Path:
    return user_cache_path("controlarm")


def file_hash(path: Path) -> str:
    """SHA-256, without holding the file in memory."""
    try:
        status = path.stat()
        return _hash(path.absolute(), status.st_ino, status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None


@lru_cache(8)  # A large file is hashed for the cache, and again for the report.
def _hash(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def decoded(path: Path, recipe: str, decode: Callable[[Path], Arrays]) -> Arrays:
    """`decode(path)`, or what it gave before. `recipe` names `decode`, and must change whenever its result would."""
    kept = cache_home() / "decoded" / f"{recipe}-{file_hash(path)[:32]}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), kept.open("rb") as file:  # Absent, or damaged.
        return dict(np.load(file, allow_pickle=False))
    arrays, packed = decode(path), io.BytesIO()
    np.savez(packed, **arrays)  # type: ignore[arg-type]
    try:
        with replacing(kept) as file:
            file.write(packed.getvalue())
    except OSError as error:
        log.warning(
            "%s will be slow to read again, as %s can't be written: %s.", path.name, kept.parent, error.strerror
        )
    return arrays


def reading(path: Path, name: str) -> AbstractContextManager[None]:
    """Refuse a damaged file of the data set `name`, with the command that fetches it again."""
    return damage(str(path), f"file of {name}", f"Run `controlarm data fetch {name}`.")
