"""Says how far a long search has come. Its length is not known beforehand, so it has a count and no bar."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

_QUIET_SECONDS = 5.0  # between two lines, and before the first, so that usual work says nothing
_QUIET_SHARE = 0.1  # of the time so far, if that is longer, so that a night's work does not fill a log

# What can be counted, each as its line.
CANDIDATES = "Searching: {:,} schedules or rules tried"
STARTS = "Looking for equilibria: {:,} starts tried"
TRACED_POINTS = "Following branches: {:,} points found"
FITTED_SETS = "Fitting: {:,} sets of values tried"


class Pacer:
    """Passes on a line now and then, with the time since it was first given one."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._began: float | None = None
        self._due = _QUIET_SECONDS

    def offer(self, line: str, *values: object) -> None:
        """`values` fill the line's braces."""
        if self._began is None:
            self._began = time.monotonic()
        elapsed = time.monotonic() - self._began
        if elapsed >= self._due:
            self._due = elapsed + max(_QUIET_SECONDS, _QUIET_SHARE * elapsed)
            self._say(f"{line.format(*values)} ({elapsed:.0f} s)")


class _Tally(NamedTuple):
    pacer: Pacer
    counts: Counter[str]


_TALLY: ContextVar[_Tally | None] = ContextVar("tally", default=None)


def advance(line: str, count: int = 1) -> None:
    if tally := _TALLY.get():
        tally.counts[line] += count
        tally.pacer.offer(line, tally.counts[line])


@contextmanager
def told_to(say: Callable[[str], None] | None) -> Iterator[None]:
    """Within this, lines go to `say`, or with None nowhere."""
    token = _TALLY.set(_Tally(Pacer(say), Counter()) if say else None)
    try:
        yield
    finally:
        _TALLY.reset(token)
