"""The other Python, seen from ours: finding it, starting it, asking it, and ending it."""

import json
import os
import shutil
import subprocess
import sys
import threading
import weakref
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import psutil

from controlarm.core.errors import InputError
from controlarm.core.seeds import seed_in_force
from controlarm.engine.environments import child, wire
from controlarm.engine.fit import RaisedElsewhere
from controlarm.engine.local import clock, guard

_LAST_WORDS = 1.0  # seconds for it to end by itself, and so to flush the method's files


def find_python(given: object) -> str:
    """The interpreter at a path, in an environment's folder or on the PATH. A link stays one: it names the venv."""
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError(f'python must be the path of an interpreter, such as ".venv/bin/python", not {given!r}.')
    text = os.path.expanduser(given)  # noqa: PTH111 - a Path would drop the "./" of "./python"
    inside = (str(Path(text, name).absolute()) for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    if found := next(filter(None, map(shutil.which, (*inside, text))), None):
        return str(Path(found).absolute())
    raise InputError(
        f'no Python at "{os.fspath(given)}" (looked for {Path(text).absolute()}). '
        "Give the path of an environment's interpreter, such as .venv/bin/python."
    )


class Interpreter:
    """A running Python. It ends with `close`, or when nothing refers to it any more, or with this process."""

    def __init__(self, python: str) -> None:
        self.released: list[int] = []  # the numbers of forecasters that it may forget
        self._turn, self._memory = threading.Lock(), 0
        ending = ExitStack()
        self._finalizer = weakref.finalize(self, _end, ending, os.getpid())
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
        variables["PATH"] = os.pathsep.join([str(Path(python).parent), *os.get_exec_path()])  # as if it were activated
        try:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = ending.enter_context(guard.guarded([python, "-u", child.__file__], env=variables, **pipes))
        except OSError as error:
            raise InputError(f"{python} can't be run: {error.strerror}. Give the path of a Python.") from None
        self._requests, self._answers = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        ending.callback(_let_end, self._process)
        try:
            self.about = self._greeting(python)
        except BaseException:
            self.close()
            raise

    def _greeting(self, python: str) -> dict[str, Any]:
        """Its `python` and `numpy` versions and its `path`. Whatever its start-up printed comes before them."""
        line = next((line for line in self._answers if line.startswith(child.GREETING)), None)
        if line is None:
            raise InputError(f"{python} did not start as Python 3.8 or later. Give an interpreter of such a version.")
        about: dict[str, Any] = json.loads(line.removeprefix(child.GREETING))
        if "error" in about:
            raise InputError(
                f"{python} can't import NumPy ({' '.join(about['error'].split())[:300]}), which a method's "
                f"environment needs. Install it there: {python} -m pip install numpy"
            )
        return about

    def ask(self, request: str, **given: Any) -> Any:
        """What the script's request of this name returns. It runs in our folder, under our seed and our time limit."""
        with self._turn:
            if not self._finalizer.alive:
                raise RaisedElsewhere("the method's process has ended")
            released = [self.released.pop() for _ in range(len(self.released))]
            state = {"folder": str(Path.cwd()), "seed": seed_in_force.get(), "timed": clock.is_running()}
            message = wire.packed({"request": request, "given": given, "released": released, **state})
            try:
                answer = self._exchange(message)
            except (EOFError, BrokenPipeError):
                self.close()
                raise RaisedElsewhere(guard.exit_cause(self._process.returncode)) from None
            except BaseException:  # Such as Ctrl-C. It is still at work, and its answer would be taken for the next.
                guard.kill_family(self._process.pid, guard.descendants(self._process.pid))
                self._process.kill()
                self.close()
                raise
        for arguments in answer["opened"]:
            sys.audit("open", *arguments)  # So they are recorded as if the method had opened them here.
        if error := answer.get("error"):
            raise RaisedElsewhere.like(error["type"], error["message"], error["traceback"], error["place"])
        return answer["value"]

    def _exchange(self, message: bytes) -> dict[str, Any]:
        self._requests.write(message)
        self._requests.flush()
        receive = partial(wire.receive, self._answers)
        answer = receive()
        while "clock_stopped" in answer:  # at the start and the end of an import or a compilation
            answer = clock.untimed(receive) if answer["clock_stopped"] else receive()
        return answer

    def fit_for_more(self) -> bool:
        """Whether it is alive, and has not leaked much since this was first asked. If not, it is closed."""
        if self._finalizer.alive and self._process.poll() is None:
            memory = psutil.Process(self._process.pid).memory_info().rss
            self._memory = self._memory or memory
            if memory < self._memory + guard.LARGEST_LEAK:
                return True
        self.close()
        return False

    def close(self) -> None:
        self._finalizer()


def _end(ending: ExitStack, owner: int) -> None:
    if os.getpid() == owner:  # A fork of ours must leave it running.
        ending.close()


def _let_end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        cast(IO[bytes], process.stdin).close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_LAST_WORDS)


def started_by(pid: int) -> list[int]:
    """The other Pythons that this process runs."""
    with suppress(psutil.Error):
        return [each.pid for each in psutil.Process(pid).children() if child.__file__ in each.cmdline()]
    return []
