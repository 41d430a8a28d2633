"""A run folder, read without the code that made it."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controlarm.core.errors import InputError
from controlarm.engine import schema
from controlarm.fits import Result


@dataclass(frozen=True)
class StoredFit:
    """A place in the plan. `result` is None if the fit never ran; `data_hash` is None also if its process died."""

    stage: str
    scenario: str
    arm: str
    replicate: int
    role: str
    method: str
    max_lag: int
    seed: int
    data_hash: str | None
    result: Result | None


@dataclass(frozen=True)
class StoredRun:
    """The latest plan of a folder. `report` is None until a run of that plan has finished."""

    folder: Path
    plan: Mapping[str, Any]
    versions: Mapping[str, str]
    report: Mapping[str, Any] | None
    _plan_id: int

    def fits(self) -> list[StoredFit]:
        """The fits that the run has reached, ordered by their place."""
        path = self.folder / schema.STORE
        with _reading(path) as db:
            rows = db.execute(
                f"SELECT stage, scenario, arm, replicate, role, method, max_lag, seed, hash, {schema.RESULT_COLUMNS} "
                "FROM fits LEFT JOIN results ON results.key = result LEFT JOIN samples ON samples.key = sample "
                "WHERE plan = ? ORDER BY stage, scenario, arm, replicate, role",
                (self._plan_id,),
            ).fetchall()
        return [_stored_fit(row, path) for row in rows]


def read_run(folder: str | Path, *, finished: bool = False) -> StoredRun:
    """Open a run folder's latest plan, or its latest `finished` one if it has any. Nothing is written."""
    folder = Path(folder).expanduser().absolute()
    path = folder / schema.STORE
    if not path.is_file():
        found = f"{folder} holds no {schema.STORE}" if folder.is_dir() else f"there is no folder {folder}"
        raise InputError(f"{found}. Give the folder that a run wrote with --out.")
    with _reading(path) as db:
        latest = "SELECT plan, versions, report, id FROM plans ORDER BY ? AND report IS NULL, turn DESC LIMIT 1"
        row = None if schema.is_empty(db, path) else db.execute(latest, (finished,)).fetchone()
    if row is None:
        raise InputError(f"{folder} holds no plan: its run ended before it began. Run the same command again.")
    try:
        plan, versions, report = (text and json.loads(text) for text in row[:3])
    except ValueError as error:
        raise schema.damaged(path, error) from None
    return StoredRun(folder, plan, versions, report, row[3])


def _stored_fit(row: Any, path: Path) -> StoredFit:
    stage, scenario, arm, replicate, role, method, max_lag, seed, data_hash, *result = row
    decoded = schema.decode_result(result, path) if result[0] is not None else None
    return StoredFit(stage, scenario, arm, replicate, role, method, max_lag, int(seed), data_hash, decoded)


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    with schema.explained(path), ExitStack() as stack:
        db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=schema.PATIENCE)
        stack.enter_context(closing(db))
        try:
            db.execute("SELECT 1 FROM sqlite_master").fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
                raise
            # The run was killed in mid-commit. Undoing that commit needs a write, so it is done on a copy.
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for name in (f"{path.name}-journal", path.name):
                shutil.copyfile(path.with_name(name), scratch / name)
            db = stack.enter_context(closing(sqlite3.connect(scratch / path.name)))
        yield db
