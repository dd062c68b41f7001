"""A status line on standard error, for work that turns out to be long.

A public function opens the line, and any code that runs inside it may report. The line lives in a
context variable, so that the optimiser and the readers need no argument for it.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_QUIET_SECONDS = 2.0


@dataclass
class _Line:
    title: str
    start: float
    due: float
    # Terminals and notebooks can redraw a line. A file gets a new one now and then.
    redraws: bool
    stage: str = ""
    width: int = 0


_LINE: ContextVar[_Line | None] = ContextVar("progress", default=None)


@contextmanager
def progress_line(title: str, enabled: bool) -> Iterator[None]:
    """Work that ends within two seconds prints nothing."""
    now, redraws = time.monotonic(), enabled and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    line = _Line(title, now, now + _QUIET_SECONDS, redraws)
    token = _LINE.set(line if enabled else None)
    try:
        yield
    finally:
        _LINE.reset(token)
        if line.redraws and line.width:
            sys.stderr.write(f"\r{'':{line.width}}\r")


def report_progress(stage: str = "", title: str = "") -> None:
    """Call this often. With no arguments it only refreshes the elapsed time."""
    if (line := _LINE.get()) is None:
        return
    now, line.stage, line.title = time.monotonic(), stage or line.stage, title or line.title
    if now >= line.due:
        text = f"{line.title}: {line.stage} ({now - line.start:.0f} s)"
        line.due, line.width = now + (0.5 if line.redraws else 5), max(line.width, len(text))
        sys.stderr.write(f"\r{text:{line.width}}" if line.redraws else f"{text}\n")
        sys.stderr.flush()
