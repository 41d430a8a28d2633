"""A run: its plan, its fits and its report, in one folder."""

import platform
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from controlarm.core.errors import require_extra
from controlarm.engine.dispatch import Dispatcher, RunState
from controlarm.engine.early_stop import EarlyStop
from controlarm.engine.execution import Execution, Tally
from controlarm.engine.keys import Keys, build
from controlarm.engine.progress import Progress
from controlarm.engine.store import schema
from controlarm.engine.store.folder import locked, strict_json, write_whole
from controlarm.engine.store.writer import Store
from controlarm.engine.tasks import Backend
from controlarm.fits import Fit
from controlarm.methods.method import Method
from controlarm.stats.table import FitTable
from controlarm.usercode.packages import installed_versions
from controlarm.usercode.payload import Packer

__all__ = ["Execution", "Interrupted", "Run", "Tally", "open_run"]

_NUMERICAL_PACKAGES = ("numba", "numpy", "pandas", "scipy", "torch")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. The message says how to go on."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(
            f"Interrupted. The finished fits are kept in {folder}: run the same command again to go on."
            if folder
            else "Interrupted. Nothing was kept: give the run a folder (--out, or out=) to be able to go on."
        )


@contextmanager
def open_run(folder: Path | None) -> Iterator["Run"]:
    """A run in `folder`, which is created and locked. With None, nothing is kept."""
    folder = None if folder is None else Path(folder).expanduser().absolute()
    path = folder and folder / schema.STORE
    with ExitStack() as stack:
        if folder:
            stack.enter_context(locked(folder))
        with schema.explained(path or Path()):
            store = stack.enter_context(closing(Store(path)))
            store.prepare()
        try:
            yield stack.enter_context(closing(Run(folder, store)))
        except KeyboardInterrupt:
            raise Interrupted(folder) from None


class Run:
    def __init__(self, folder: Path | None, store: Store) -> None:
        self.folder = folder
        self._store, self._keys = store, Keys()
        self._state = RunState(store, self._keys, Packer(), EarlyStop())
        self._backend: tuple[object, Backend] | None = None

    def record_plan(self, plan: Mapping[str, Any], *, seeds: str, candidate: Method | None = None) -> None:
        """Fix the plan, before the first fit. `seeds` names the data that this version of `candidate` is tried on."""
        version = self._keys.version(candidate) if candidate else None
        versions = _versions() | dict(getattr(candidate, "packages", {}))
        with schema.explained(self._store.path):
            self._store.record_plan(strict_json(plan), versions, seeds, version)
        self.write("plan.json", strict_json({"format": schema.FORMAT, **plan, "versions": versions}))

    def versions_tried(self, seeds: str) -> int:
        """How many versions of a candidate, by code and parameters, this folder has seen on these seeds."""
        with schema.explained(self._store.path):
            return self._store.versions_tried(seeds)

    def execute(self, fits: Iterable[Fit], execution: Execution, total: int | None = None) -> Tally:
        """Run those of `fits` that have no result yet. A fit that an earlier call counted isn't counted again."""
        with schema.explained(self._store.path), Progress(total, visible=execution.progress) as progress:
            dispatcher = Dispatcher(self._state, lambda: self._backend_for(execution), execution, progress)
            try:
                tally = dispatcher.execute(fits)
            except BaseException as error:
                with closing(self), suppress(sqlite3.Error):
                    dispatcher.keep_finished()
                    self._store.commit()
                if isinstance(error, KeyboardInterrupt):
                    raise Interrupted(self.folder) from None
                raise
            self._store.commit()
            progress.say(self._backend and self._backend[1].notice())
        if tally.stopped:
            self.close()
        return tally

    def results(self, fits: Iterable[Fit]) -> FitTable[Fit]:
        with schema.explained(self._store.path), self._store.reading():
            result = cache(self._store.result)
            return FitTable((fit, result(self._keys.fit(fit))) for fit in fits).measured()

    def save_report(self, report: Mapping[str, Any]) -> None:
        text = strict_json(report)
        with schema.explained(self._store.path):
            self._store.save_report(text)
        self.write("report.json", text)

    def write(self, name: str, text: str) -> None:
        """Write a file of the folder, whole or not at all. A run without a folder writes nothing."""
        if self.folder:
            write_whole(self.folder / name, text)

    def close(self) -> None:
        """End the workers. A later `execute` starts new ones."""
        if self._backend:
            (_, backend), self._backend = self._backend, None
            backend.close()

    def _backend_for(self, execution: Execution) -> Backend:
        wanted = execution.jobs, execution.scheduler
        if self._backend is None or self._backend[0] != wanted:
            self.close()
            self._backend = wanted, _start_backend(execution)
        return self._backend[1]


def _start_backend(execution: Execution) -> Backend:
    if execution.scheduler is not None:
        require_extra("distributed", "dask", "a scheduler")
        from controlarm.engine.dask.client import ClusterBackend

        return ClusterBackend(execution.scheduler)
    from controlarm.engine.local.pool import LocalBackend

    return LocalBackend(execution.jobs)


def _versions() -> dict[str, str]:
    return {"controlarm": build(), "python": platform.python_version()} | installed_versions(_NUMERICAL_PACKAGES)
