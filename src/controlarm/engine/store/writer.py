"""The store of a run that is going: one SQLite file, written by one process."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from controlarm.core.result import Result
from controlarm.core.seeds import digest
from controlarm.engine.store import schema
from controlarm.engine.tasks import Outcome
from controlarm.fits import Fit

_ADD_RESULT = "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_RESULT = (
    f"SELECT {schema.result_columns()} FROM results LEFT JOIN samples ON samples.key = sample WHERE results.key = ?"
)


class Store:
    """Use it inside `schema.explained(store.path)`. Without a path it is a temporary file that leaves no trace."""

    def __init__(self, path: Path | None) -> None:
        self.path = path or Path("the temporary store")
        self._plan = 0
        # The default journal, not WAL, which works neither on a network disk nor from a read-only folder.
        self._db = sqlite3.connect(path or "", timeout=schema.PATIENCE)

    def prepare(self) -> None:
        version = schema.format_of(self._db, self.path)
        (verdict,) = self._db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise schema.damaged(self.path, verdict.splitlines()[-1])
        for migration in (schema.FORMAT_1, schema.TO_FORMAT_2)[version:]:
            self._db.executescript(migration)
        self._db.execute("CREATE TEMP TABLE counted (key TEXT PRIMARY KEY) WITHOUT ROWID")

    def record_plan(self, plan: str, versions: Mapping[str, str], seeds: str, candidate: str | None) -> None:
        """Make this the latest plan. One that is here already keeps its fits and its report."""
        created = datetime.now(UTC).isoformat(timespec="seconds")
        identity = digest(plan, versions, seeds, candidate)
        (turn,) = self._db.execute("SELECT coalesce(max(turn), 0) + 1 FROM plans").fetchone()
        self._db.execute(
            "INSERT INTO plans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL) "
            "ON CONFLICT (identity) DO UPDATE SET turn = excluded.turn",
            (identity, turn, created, plan, json.dumps(versions), seeds, candidate),
        )
        (self._plan,) = self._db.execute("SELECT id FROM plans WHERE identity = ?", (identity,)).fetchone()
        self.commit()

    def versions_tried(self, seeds: str) -> int:
        return int(
            self._db.execute("SELECT count(DISTINCT candidate) FROM plans WHERE seeds = ?", (seeds,)).fetchone()[0]
        )

    def save_report(self, report: str) -> None:
        self._db.execute("UPDATE plans SET report = ? WHERE id = ?", (report, self._plan))
        self.commit()

    def place(self, fit: Fit, key: str) -> None:
        """Note which result belongs at this fit's place in the plan."""
        place = self._plan, fit.stage, fit.scenario, fit.arm, int(fit.replicate), fit.role
        self._db.execute(
            "INSERT INTO fits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (plan, stage, scenario, arm, replicate, role) DO UPDATE "
            "SET method = excluded.method, max_lag = excluded.max_lag, seed = excluded.seed, result = excluded.result "
            "WHERE result != excluded.result",
            (*place, fit.method.name, int(fit.max_lag), str(fit.seed), key),
        )

    def add(self, keys: list[str], outcome: Outcome) -> None:
        sample = schema.encode_sample(outcome.sample) if outcome.sample else None
        if sample:
            self._db.execute("INSERT OR IGNORE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", sample)
        self._db.executemany(
            _ADD_RESULT,
            [(key, *schema.encode_result(result, sample)) for key, result in zip(keys, outcome.results, strict=True)],
        )

    def add_beside(self, other: str, key: str, result: Result) -> None:
        """Add a result that is on the same data as the stored result `other`."""
        sample = self._db.execute(
            "SELECT samples.* FROM results JOIN samples ON samples.key = sample WHERE results.key = ?", (other,)
        ).fetchone()
        self._db.execute(_ADD_RESULT, (key, *schema.encode_result(result, sample)))

    def succeeded(self, key: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM results WHERE key = ? AND status = 'ok'", (key,)).fetchone())

    def result(self, key: str) -> Result | None:
        row = self._db.execute(
            _RESULT,
            (key,),
        ).fetchone()
        return row and schema.decode_result(row, self.path)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One transaction for many look-ups, which would each lock the file."""
        self._db.execute("SAVEPOINT reading")
        try:
            yield
        finally:
            self.commit()

    def count(self, key: str) -> None:
        """Note that this run has counted the fit. The notes are on disk, so that memory stays flat."""
        self._db.execute("INSERT OR IGNORE INTO counted VALUES (?)", (key,))

    def counted(self, key: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM counted WHERE key = ?", (key,)).fetchone())

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()
