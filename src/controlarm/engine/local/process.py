"""One worker process, seen from outside: a loky pool of one, so that killing it costs no other task."""

import os
import pickle
import re
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import replace
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor
from loky.backend.context import LokyContext

from controlarm.core.errors import InputError
from controlarm.core.result import Result
from controlarm.core.text import without_home
from controlarm.engine.environments.interpreter import started_by
from controlarm.engine.fit import OUT_OF_GPU_MEMORY
from controlarm.engine.local import gpus, guard, worker
from controlarm.engine.local.clock import Deadline
from controlarm.engine.repeats import Repeat, repeat
from controlarm.engine.tasks import Known, Outcome, Outcomes, Payload, Task

_POLL = 0.05
_TAIL = 4_000
_LARGEST_OUTPUT = 1 << 20
# The rest of a stack dump, from where we called the method.
_OUR_FRAMES = re.compile(
    r'  File "[^"]*controlarm.(methods.method|engine.environments.child)\.py", line \d+ in (run|fit)\n.*', re.DOTALL
)
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in _THREAD_POOLS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",  # Sets iterate alike in every worker.
    "PYTHONUNBUFFERED": "1",  # What a method printed survives its crash.
    "MPLBACKEND": "agg",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would replace the process unseen; `fit_for_more` does it.
}

T = TypeVar("T")


class _Context(LokyContext):
    """Remembers the process that the pool starts, for its id and exit code."""

    process: Any = None

    def Process(self, **options: Any) -> Any:
        if sys.platform != "win32":
            # The process inherits this thread's mask, and so prints no traceback at a Ctrl-C during its start-up.
            resource_tracker.ensure_running()  # Starting it later would clear the mask.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        self.process = LokyContext.Process(**options)
        return self.process


class WorkerProcess:
    def __init__(self, scratch: Path, home: str, gpu: str) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        self._output = self._folder / worker.OUTPUT
        self._output.touch()
        self._deadline = Deadline(self._folder / worker.DEADLINE, create=True)
        self._context = _Context()
        self._pool = ProcessPoolExecutor(
            1,
            context=self._context,
            initializer=worker.start,
            initargs=(self._folder, os.getpid(), home),
            env=_ENVIRONMENT | ({gpus.VISIBLE: gpu} if gpu else {}),
        )
        self._sent: set[str] = set()
        self._repeated: set[str] = set()
        self._first: dict[str, Task] = {}
        self._memory: int | None = None
        self._measured = 0.0
        self._gpu, self._stopped, self._spoilt_the_gpu = gpu, False, False

    def run(self, task: Task, payloads: Mapping[str, Payload], cancelled: Callable[[], bool]) -> Outcome:
        for fit in task.fits:
            if fit[0] not in self._first:
                self._first[fit[0]] = replace(task, fits=(fit,), timeout=None)
        return self.run_batch([task], payloads, cancelled)[0]

    def run_batch(
        self, tasks: Sequence[Task], payloads: Mapping[str, Payload], cancelled: Callable[[], bool]
    ) -> Outcomes:
        """If the process dies or is killed, only the task that it had reached has an outcome."""
        unsent = {key: payload for key, payload in payloads.items() if key not in self._sent}
        if unsent:
            self._sent.update(unsent)
            self._memory = None  # A new method may bring large imports, which are no leak.
        start, answer, self._deadline.place = time.perf_counter(), None, 0
        request = pickle.dumps(([replace(task, known=()) for task in tasks], unsent))
        with suppress(BrokenProcessPool):
            answer = self._wait(self._pool.submit(worker.run, request), cancelled)
        if answer:
            outcomes = dict(enumerate(pickle.loads(answer)))
        else:
            place = self.reached
            outcomes = {place: self._cut_short(tasks[place], time.perf_counter() - start)}
        last = outcomes[place := max(outcomes)]
        # An error on the device breaks the process's CUDA context, so that all of its later fits would fail too.
        failed = [result.cause for result in last.results if result.status != "ok"]
        self._spoilt_the_gpu |= OUT_OF_GPU_MEMORY in failed or bool(self._gpu and failed)
        return outcomes | {place: replace(last, results=[self._with_output(result) for result in last.results])}

    @property
    def reached(self) -> int:
        """The place of the running task in its batch."""
        return self._deadline.place

    def is_new_to(self, known: Known) -> bool:
        """Whether this process has yet to give the known result, or one of a method with the same code."""
        if known.code in self._repeated:
            return False
        return self._first.get(known.task.fits[0][0]) != replace(known.task, timeout=None)

    def repeat(self, known: Known, payloads: Mapping[str, Payload], cancelled: Callable[[], bool]) -> Repeat:
        found = repeat(known.result, lambda: self.run_batch([known.task], payloads, cancelled)[0].results[0])
        if found.passed:
            self._repeated.add(known.code)
        return found

    def call(self, function: Callable[[], T], cancelled: Callable[[], bool]) -> T:
        with suppress(BrokenProcessPool):
            if answer := self._wait(self._pool.submit(worker.call, pickle.dumps(function)), cancelled):
                return pickle.loads(answer)
        self._kill()
        raise InputError(
            f"a worker stopped: {guard.exit_cause(self._context.process.exitcode or 0)}. Try fewer --jobs."
        )

    def fit_for_more(self) -> bool:
        """Whether the process is alive, has not leaked much since it settled in, and has had no fault on a GPU."""
        if self._stopped or self._spoilt_the_gpu or not self._context.process.is_alive():
            return False
        if self._memory is not None and time.monotonic() < self._measured + 0.2:
            return True
        try:
            memory = psutil.Process(self._context.process.pid).memory_info().rss
        except psutil.Error:
            return False
        self._memory, self._measured = self._memory or memory, time.monotonic()
        return memory < self._memory + guard.LARGEST_LEAK

    def close(self) -> None:
        self._kill()
        self._deadline.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _wait(self, future: Future[bytes], cancelled: Callable[[], bool]) -> bytes | None:
        while not cancelled():
            with suppress(TimeoutError):
                return future.result(_POLL)
            # loky misses a death while a fork of the method's holds the worker's pipe open.
            if self._deadline.passed() or not self._context.process.is_alive():
                return None
            if self._output.stat().st_size > _LARGEST_OUTPUT:
                self._output.write_bytes(self._tail())
        raise CancelledError

    def _cut_short(self, task: Task, seconds: float) -> Outcome:
        process = self._context.process
        if process.is_alive() and self._deadline.passed():
            if sys.platform != "win32":
                for pid in started_by(process.pid) or [process.pid]:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGUSR1)
                time.sleep(2 * _POLL)  # For it to print its stack.
            self._kill()
            return Outcome([Result("timeout", seconds, cause=f"timed out after {task.timeout:g} s")])
        self._kill()
        code = process.exitcode or 0
        return Outcome([Result("failed", seconds, cause=guard.exit_cause(code))] * len(task.fits), exit_code=code)

    def _kill(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        pid = self._context.process and self._context.process.pid
        family = guard.descendants(pid) if pid else []
        self._pool.shutdown(kill_workers=True)
        if pid:
            guard.kill_family(pid, family)

    def _tail(self) -> bytes:
        with self._output.open("rb") as file:
            file.seek(max(0, self._output.stat().st_size - 4 * _TAIL))
            return file.read(4 * _TAIL)

    def _with_output(self, result: Result) -> Result:
        if result.status == "ok":
            return result
        printed = without_home(_OUR_FRAMES.sub("", self._tail().decode(errors="replace"))).strip()[-_TAIL:]
        if not printed:
            return result
        return replace(result, traceback=f"{result.traceback}\nLast output:\n{printed}\n".lstrip())
