"""Runs tasks on this machine's cores, in processes that never outlive their parent."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor
from functools import cache
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, TypeAlias

Task: TypeAlias = Callable[[], Any]

_WORTH_WORKERS = 3.0  # seconds of work left; starting them takes about half of that


class WorkersLostError(Exception):
    """Work stopped through no fault of its own. The message says what was lost."""


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """A pipe whose sending end only this process holds, so that it closes however this process ends."""
    return Pipe(duplex=False)


def _start_worker(lifeline: Connection) -> None:
    def exit_with_parent() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent answers for all
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _in_processes(tasks: Sequence[Task], workers: int | None) -> Generator[Any, None, None]:
    from joblib import Parallel, delayed

    receiving_end, _ = _lifeline()
    parallel = Parallel(
        workers or -1,
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start_worker,
        initargs=(receiving_end,),
    )
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")  # its advice on work that is stopped
    try:
        yield from parallel(delayed(task)() for task in tasks)
    except BrokenExecutor:
        raise WorkersLostError("a worker process died; if memory ran out, ask for fewer --workers") from None


def run_here(tasks: Sequence[Task], workers: int | None) -> Generator[Any, None, None]:
    """Results as they finish. Short work stays in this process, unless a number of workers was asked for."""
    done = 0
    began = time.perf_counter()
    while done < len(tasks) and workers in (None, 1):
        yield tasks[done]()
        done += 1
        if done == 1:  # the first task also loads the kernels, so it says little about the rest
            began = time.perf_counter()
            continue
        seconds_each = (time.perf_counter() - began) / (done - 1)
        if workers is None and seconds_each * (len(tasks) - done) > _WORTH_WORKERS:
            break
    if done < len(tasks):
        yield from _in_processes(tasks[done:], workers)
