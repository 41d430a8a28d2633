"""A run's progress on standard error: a bar on a terminal or in a notebook, and a line now and then elsewhere."""

import logging
import time
from datetime import timedelta
from types import TracebackType
from typing import TYPE_CHECKING, Self

from controlarm.core.result import Status

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress as Bar

_FIRST_LINE, _LONGEST_SILENCE = 5.0, 300.0
_FITS_TO_JUDGE_BY = 50
log = logging.getLogger("controlarm")


class Progress:
    """Counts the fits that need work. Of a stream's `total`, those that don't drop out as they are met."""

    def __init__(self, total: int | None, *, visible: bool) -> None:
        self.visible = visible
        self._total, self._exact = total, False
        self._ran = self._failed = 0
        self._start = self._first_ended = time.monotonic()
        self._next_line = _FIRST_LINE
        self._console: Console | None = None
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
        """The exact number of fits that need work."""
        self._total, self._exact = fits, True

    def skip(self) -> None:
        """A fit that needed no work, and so says nothing about the time left."""
        if self._total and not self._exact:
            self._total -= 1

    def say(self, notice: str | None) -> None:
        if notice:
            if self._bar:
                self._bar.stop()  # `show` brings it back, below the notice.
            log.warning(notice)

    def show(self) -> None:
        elapsed = time.monotonic() - self._start
        if self._bar:
            text = self._text()
            self._bar.update(self._bar.task_ids[0], total=self._total, completed=self._ran, description=text)
            self._bar.start()
            self._bar.refresh()
        elif self._console and elapsed >= self._next_line:
            self._console.print(self._text(), highlight=False)
            self._next_line = elapsed + min(elapsed, _LONGEST_SILENCE)

    def _text(self) -> str:
        parts = [f"{self._ran:,} of {self._total:,} fits" if self._total else f"{self._ran:,} fits"]
        if self._failed:
            parts.append(f"{self._failed:,} failed")
        # The first fits wait for workers to start, and would make the rest look slow.
        if self._total and self._ran > max(1, min(self._total // 20, _FITS_TO_JUDGE_BY)):
            left = max(self._total - self._ran, 0) * (time.monotonic() - self._first_ended) / (self._ran - 1)
            parts.append(f"about {timedelta(seconds=round(left))} left")
        return ", ".join(parts)

    def _open(self) -> None:
        from rich import progress
        from rich.console import Console

        self._console = console = Console(stderr=True)
        if console.is_interactive or console.is_jupyter:
            columns = progress.BarColumn(), progress.TextColumn("{task.description}")
            self._bar = progress.Progress(
                *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._bar.add_task("", total=self._total)
