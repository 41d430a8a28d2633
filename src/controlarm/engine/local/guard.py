"""A small process that outlives a killed run for just long enough to end its workers.

A worker can't do this itself: a method that hangs in C holds the interpreter's lock.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_PID = "pid"


def start(scratch: Path) -> "subprocess.Popen[bytes]":
    """Start the guard. It acts when its input closes, which the death of this process does too."""
    return subprocess.Popen(
        [sys.executable, "-P", __file__, str(scratch)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def enlist(folder: Path, parent: int) -> None:
    """Put this worker in the guard's care, at the head of a process group that its children will join."""
    try:
        if sys.platform != "win32":
            os.setpgid(0, 0)  # Not a session of its own, which Linux would schedule regardless of the run's `nice`.
            for stop in signal.SIGTTIN, signal.SIGTTOU:  # A method that asks at the terminal is to fail, not to stop.
                signal.signal(stop, signal.SIG_IGN)
        (folder / _PID).write_text(str(os.getpid()))
    except OSError:
        os._exit(1)
    if sys.platform != "win32" and os.getppid() != parent:  # The guard may have come and gone already.
        os._exit(1)


def descendants(pid: int) -> list[Any]:
    import psutil

    try:
        return list(psutil.Process(pid).children(recursive=True))
    except psutil.Error:
        return []


def kill_family(pid: int, family: list[Any]) -> None:
    """Kill the group of worker `pid`, which holds even orphans, and the `family` that may have left it."""
    import psutil

    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    for process in family:
        with suppress(psutil.Error):
            process.kill()


def _end_workers(scratch: Path) -> None:
    ended = scratch.with_name(f"{scratch.name}-ended")
    with suppress(OSError):
        scratch = scratch.rename(ended)  # A worker that is still starting now fails to enlist.
    for file in scratch.glob(f"*/{_PID}"):
        import psutil

        with suppress(OSError, ValueError, psutil.Error):
            pid = int(file.read_text())
            family = descendants(pid)
            kill_family(pid, family)
            psutil.Process(pid).kill()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    _end_workers(Path(sys.argv[1]))
