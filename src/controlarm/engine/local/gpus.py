"""Sharing out this machine's GPUs among the workers whose fits ask for one."""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec

VISIBLE = "CUDA_VISIBLE_DEVICES"
_MEMORY_A_FIT = 8 << 30  # bytes
_MOST_A_GPU = 4  # Processes take turns on a GPU, so more than a few only use up its memory.
_POLL = 0.05


class Gpus:
    """A fit on `cuda` goes to the GPU with the most room, and one on `cuda:N` waits for room on that one."""

    def __init__(self) -> None:
        self._running: Counter[int] = Counter()
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, device: str, cancelled: Callable[[], bool]) -> Iterator[str]:
        """Wait for room. It gives the worker's `CUDA_VISIBLE_DEVICES`, or "" to leave that as it is.

        Workers are reused only under the same value, so each GPU has a value of its own, even the only GPU. Otherwise
        every worker would come to take a fit on it, and hold some of its memory from then on.
        """
        asked = re.fullmatch(r"cuda(?::(\d+))?", device)
        if not asked:
            yield ""
            return
        with self._changed:
            room = self._room
            choices = [int(asked[1])] if asked[1] else range(len(room) or 1)

            def load(gpu: int) -> float:
                # On a GPU that PyTorch doesn't see, the fit fails by itself, or uses another library.
                return self._running[gpu] / (room[gpu] if gpu < len(room) else 1)

            while load(gpu := min(choices, key=load)) >= 1:
                self._changed.wait(_POLL)
                if cancelled():
                    raise CancelledError
            self._running[gpu] += 1
        try:
            # A batch system may have given this job only some of the GPUs, which PyTorch then numbers from 0.
            names = os.environ[VISIBLE].split(",") if VISIBLE in os.environ else range(len(room))
            first = 0 if asked[1] else gpu  # `cuda:N` must stay number N.
            yield ",".join(str(name).strip() for name in names[first : gpu + 1]) if gpu < len(room) else ""
        finally:
            with self._changed:
                self._running[gpu] -= 1
                self._changed.notify_all()

    @cached_property
    def _room(self) -> list[int]:
        """How many fits each GPU takes at once."""
        return [max(1, min(round(size / _MEMORY_A_FIT), _MOST_A_GPU)) for size in _memory()]


def _memory() -> list[int]:
    if not find_spec("torch"):
        return []
    from torch import cuda

    return [cuda.get_device_properties(gpu).total_memory for gpu in range(cuda.device_count() * cuda.is_available())]
