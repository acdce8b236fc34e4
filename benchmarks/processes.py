"""Runs a bifmech command, and measures its time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from threading import Event, Thread
from typing import NamedTuple

import psutil

from timing import duration

_LOOK_SECONDS = 0.05  # between two readings of memory


class Cost(NamedTuple):
    seconds: float
    memory: int  # the peak of the command's and its workers' resident sizes together

    def __str__(self):
        return f"{duration(self.seconds)}, {self.memory / 1e9:.2f} GB"


def _watch_memory(process, has_ended, readings):
    while not has_ended.wait(_LOOK_SECONDS):
        with suppress(psutil.Error):  # one ended meanwhile
            readings.append(sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))


def command(*arguments, **environment):
    """In an empty folder, and with Python's bytecode cached as in any install."""
    call = [sys.executable, "-m", "bifmech", *map(str, arguments)]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    has_ended = Event()
    readings = [0]
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process = subprocess.Popen(call, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        Thread(target=_watch_memory, args=(psutil.Process(process.pid), has_ended, readings)).start()
        _, said = process.communicate()
        seconds = time.perf_counter() - began
        has_ended.set()
    assert process.returncode == 0, (call, said)
    return Cost(seconds, max(readings))


def best_of_three(*arguments):
    return min(command(*arguments) for _ in range(3))
