"""A run's progress on standard error: a bar on a terminal or in a notebook, and a line now and then elsewhere."""

import logging
import sys
import time
from datetime import timedelta
from importlib.util import find_spec
from types import TracebackType
from typing import TYPE_CHECKING, Self

from controlarm.core.result import Status
from controlarm.core.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_FIRST_LINE, _LONGEST_SILENCE = 5.0, 300.0
_FITS_TO_JUDGE_BY = 50
log = logging.getLogger("controlarm")


class Progress:
    """Counts the fits that need work."""

    def __init__(self, *, visible: bool, label: str = "") -> None:
        self._label = label and f"{label}: "
        self._total = self._ran = self._failed = 0
        self._start = self._first_ended = time.monotonic()
        self._next_line = _FIRST_LINE
        self._visible = visible
        self._bar: Bar | None = None
        if visible:
            self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, status: Status) -> None:
        self._ran += 1
        if self._ran == 1:
            self._first_ended = time.monotonic()
        self._failed += status != "ok"

    def expect(self, fits: int) -> None:
        """The number of fits that need work."""
        self._total = fits

    def say(self, notice: str | None) -> None:
        if notice:
            if self._bar:
                self._bar.stop()  # `show` brings it back, below the notice.
            log.warning(printable(notice))

    def show(self) -> None:
        if not self._total:
            return
        elapsed = time.monotonic() - self._start
        if self._bar:
            text = self._text()
            self._bar.update(self._bar.task_ids[0], total=self._total, completed=self._ran, description=text)
            self._bar.start()
            self._bar.refresh()
        elif self._visible and elapsed >= self._next_line:
            print(self._text(), file=sys.stderr, flush=True)
            self._next_line = elapsed + min(elapsed, _LONGEST_SILENCE)

    def _text(self) -> str:
        parts = [f"{self._label}{self._ran:,} of {self._total:,} fits"]
        if self._failed:
            parts.append(f"{self._failed:,} failed")
        # The first fits wait for workers to start, and would make the rest look slow.
        if self._ran > max(1, min(self._total // 20, _FITS_TO_JUDGE_BY)):
            left = max(self._total - self._ran, 0) * (time.monotonic() - self._first_ended) / (self._ran - 1)
            parts.append(f"about {timedelta(seconds=round(left))} left")
        return ", ".join(parts)

    def _open(self) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        # In a notebook, rich draws its bar with ipywidgets, and without them draws nothing.
        if find_spec("ipywidgets") if console.is_jupyter else console.is_interactive:
            columns = progress.BarColumn(), progress.TextColumn("{task.description}")
            self._bar = progress.Progress(
                *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._bar.add_task("", total=self._total)
