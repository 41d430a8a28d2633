"""Tasks on Dask distributed: a Dask worker's side. It runs them in processes of its own, as a laptop does."""

import multiprocessing
import pickle
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import Reschedule, WorkerPlugin, get_worker

from controlarm.core.errors import InputError
from controlarm.engine.keys import build
from controlarm.engine.local.pool import Batch, Workers
from controlarm.engine.tasks import Outcome, Outcomes, Payload

_IDLE = 60.0  # seconds after which processes end, in case the client died without a word
_ENDED_FROM_OUTSIDE = (-9, -15)


class Delivery(WorkerPlugin):
    def __init__(self, payload: Payload) -> None:
        self.payload = payload


class Node(WorkerPlugin):
    """Holds one run's processes on one Dask worker."""

    def __init__(self, client_build: str) -> None:
        self.client_build = client_build

    def setup(self, worker: Any) -> None:
        multiprocessing.current_process().daemon = False  # As Dask starts it, it may have no children.
        self.wanted: set[str] = set()
        self._lock = threading.Lock()
        self._workers: Workers | None = None
        self._busy = 0
        self._timer: threading.Timer | None = None

    def transition(self, key: Any, start: str, finish: str, **details: Any) -> None:
        if start == "executing":  # It has ended, or nobody is waiting for it any more.
            self.wanted.discard(key)

    def teardown(self, worker: Any) -> None:
        self._close(force=True)

    @contextmanager
    def workers(self) -> Iterator[Workers]:
        with self._lock:
            self._busy += 1
            self._workers = workers = self._workers or Workers()
        try:
            yield workers
        finally:
            with self._lock:
                self._busy -= 1
                if self._timer:
                    self._timer.cancel()
                self._timer = threading.Timer(_IDLE, self._close)
                self._timer.daemon = True
                self._timer.start()

    def _close(self, force: bool = False) -> None:
        with self._lock:
            if self._workers is None or (self._busy and not force):
                return
            workers, self._workers = self._workers, None
        workers.close()


def _cut_short(outcome: Outcome) -> bool:
    return outcome.exit_code in _ENDED_FROM_OUTSIDE or any(each.cause for each in outcome.repeats.values())


def run_on_node(name: str, key: str, pickled: bytes) -> Outcomes:
    worker = get_worker()
    plugins: dict[str, Any] = worker.plugins
    node = plugins[name]
    if node.client_build != build():
        raise InputError(
            f"the Dask worker at {worker.address} has controlarm {build()}, but this is {node.client_build}. "
            "Install the same one on both, and restart the workers."
        )
    tasks, sent = pickle.loads(pickled)
    payloads = {version: plugins[each].payload if isinstance(each, str) else each for version, each in sent.items()}
    node.wanted.add(key)
    try:
        with node.workers() as workers:
            attempt = partial(workers.run, Batch(tasks, payloads), abandoned=lambda: key not in node.wanted)
            outcomes = attempt()
            # A batch system signals every process of a job. That is no fault of the method's, unless it comes again.
            return attempt() if any(map(_cut_short, outcomes.values())) else outcomes
    except CancelledError:  # If this worker is shutting down, another is to take the task.
        raise Reschedule from None
    finally:
        node.wanted.discard(key)
