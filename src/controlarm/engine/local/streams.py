"""A worker's standard streams, which a method may close, redirect or rewrap."""

import io
import os
import sys
from pathlib import Path


class Streams:
    """Input is empty, and both outputs go to the end of one file."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self._texts = {1: sys.stdout, 2: sys.stderr}

    def reset(self, *, empty: bool = False) -> None:
        """Put them back as a fit is to find them."""
        sys.stdout = sys.stderr = None  # A method's own streams may close ours as they go, so that comes first.
        writing = os.O_WRONLY | os.O_APPEND | os.O_CREAT | (os.O_TRUNC if empty else 0)
        for number, path, mode in ((0, os.devnull, os.O_RDONLY), (1, self._output, writing)):
            opened = os.open(path, mode)
            if opened == number:  # It had been closed.
                os.set_inheritable(number, True)
            else:
                os.dup2(opened, number)
                os.close(opened)
        os.dup2(1, 2)
        for number, text in self._texts.items():
            if getattr(text, "buffer", None) is None or text.closed:
                raw = io.FileIO(number, "w", closefd=False)
                self._texts[number] = io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
        sys.stdout, sys.stderr = self._texts.values()
