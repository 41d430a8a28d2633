"""The worker processes of one machine."""

import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from loky import cpu_count

from controlarm.engine.local import guard, worker
from controlarm.engine.local.process import WorkerProcess
from controlarm.engine.store.schema import cannot_write
from controlarm.engine.tasks import Outcome, Payload, Task
from controlarm.usercode.payload import BUILT_IN


class Workers:
    """Runs a task for each thread that calls. Users' code never shares a process with the built-in methods."""

    def __init__(self) -> None:
        with _in_temporary_folder():
            self.scratch = Path(tempfile.mkdtemp(prefix="controlarm-"))
        self._guard = guard.start(self.scratch)
        self._idle: dict[str, list[WorkerProcess]] = defaultdict(list)
        self._busy = 0
        self._changed = threading.Condition()
        self._closed = False

    def run(self, task: Task, payloads: Mapping[str, Payload], abandoned: Callable[[], bool] = bool) -> Outcome:
        home = payloads[task.fits[0][0]].home
        with self._changed:
            if self._closed:
                raise CancelledError
            self._busy += 1
        try:
            outcome = self._run_at(home, task, payloads, lambda: self._closed or abandoned())
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()
        if outcome.exit_code is None or len(task.fits) == 1:
            return outcome
        # Any of the fits may have ended the process; one by one, it costs only that fit.
        alone = [self.run(replace(task, fits=(fit,)), payloads, abandoned) for fit in task.fits]
        return Outcome([each.results[0] for each in alone], next(filter(None, (each.sample for each in alone)), None))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._busy)
            for processes in self._idle.values():
                while processes:
                    processes.pop().close()
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._guard.kill()
        self._guard.communicate()

    def _run_at(self, home: str, task: Task, payloads: Mapping[str, Payload], cancelled: Callable[[], bool]) -> Outcome:
        process = self._take(home)
        try:
            outcome = process.run(task, payloads, cancelled)
        except BaseException:
            process.close()
            raise
        if process.fit_for_more():
            with self._changed:
                self._idle[home].append(process)
        else:
            process.close()
        return outcome

    def _take(self, home: str) -> WorkerProcess:
        while True:
            with self._changed:
                process = self._idle[home].pop() if self._idle[home] else None
            if process is None:
                with _in_temporary_folder():
                    return WorkerProcess(self.scratch, built_in=home == BUILT_IN)
            if process.fit_for_more():
                return process
            process.close()


class LocalBackend:
    def __init__(self, jobs: int | None) -> None:
        self._jobs: int = jobs or cpu_count()
        self._workers = Workers()
        self._threads = ThreadPoolExecutor(self._jobs)
        self._notice: Path | None = self._workers.scratch / worker.NOTICE

    def width(self) -> int:
        return self._jobs

    def submit(self, task: Task, payloads: Mapping[str, Payload]) -> Future[Outcome]:
        return self._threads.submit(self._workers.run, task, payloads)

    def notice(self) -> str | None:
        if self._notice and self._notice.exists() and (text := self._notice.read_text(encoding="utf-8")):
            self._notice = None
            return text.splitlines()[0]
        return None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.close()


@contextmanager
def _in_temporary_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write("the workers' temporary files", error) from None
