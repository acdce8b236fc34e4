"""Runs tasks on this machine's cores, in processes that never outlive their parent."""

import multiprocessing.connection
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, as_completed, wait
from functools import cache
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeAlias

Task: TypeAlias = Callable[[], Any]

_WORTH_WORKERS = 2.0  # seconds of work left; starting them takes about half of that
_IDLE_SECONDS = 300  # for which a worker waits for the next stage of a study
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")  # in each worker


class WorkersLostError(Exception):
    """Work stopped through no fault of its own. The message says what was lost."""


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """A pipe whose sending end only this process holds, so that it closes however this process ends."""
    return Pipe(duplex=False)


def _start_worker(lifeline: Connection) -> None:
    def exit_with_parent() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent answers for all
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _block_ctrl_c() -> None:
    """In a thread that starts workers. They inherit this, and need it until `_start_worker` has run."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # starting it later would lift the block
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _in_processes(tasks: Sequence[Task], workers: int, *, and_here: bool) -> Generator[Any, None, None]:
    """With `and_here`, this process runs each task that no worker has begun when its turn comes."""
    from joblib.externals.loky import get_reusable_executor

    receiving_end, _ = _lifeline()
    processes = get_reusable_executor(
        workers, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=(receiving_end,), env=_ONE_THREAD
    )
    # Each of these hands over one task at a time. The processes' own queue would hold on to several.
    couriers = ThreadPoolExecutor(workers, initializer=_block_ctrl_c)
    try:
        futures = [couriers.submit(_run_on, processes, task) for task in tasks]
        begun: set[Future[Any]] = set()
        for task, future in zip(tasks, futures, strict=True):
            if and_here and future.cancel():
                yield task()
                finished, begun = wait(begun, timeout=0)
                yield from (one.result() for one in finished)
            else:
                begun.add(future)
        yield from (one.result() for one in as_completed(begun))
    except BaseException as error:
        couriers.shutdown(wait=False, cancel_futures=True)
        processes.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise WorkersLostError("a worker process died; if memory ran out, ask for fewer --workers") from None
        raise
    couriers.shutdown()


def _run_on(processes: Executor, task: Task) -> Any:
    return processes.submit(task).result()


def _on_every_core(tasks: Sequence[Task]) -> Generator[Any, None, None]:
    """This process is one of those that work, which saves a process's memory, and short work needs no other."""
    from joblib import cpu_count

    others = cpu_count() - 1
    yield tasks[0]()  # it also loads the kernels, so it says little about the rest
    began = time.perf_counter()
    for timed, task in enumerate(tasks[1:], 1):
        yield task()
        left = len(tasks) - 1 - timed
        seconds_each = (time.perf_counter() - began) / timed
        if others and left > 1 and seconds_each * left > _WORTH_WORKERS:
            yield from _in_processes(tasks[-left:], min(others, left - 1), and_here=True)
            return


def run_here(tasks: Sequence[Task], workers: int | None) -> Generator[Any, None, None]:
    """Results as they finish. A number of `workers` above one is so many other processes."""
    if workers == 1 or len(tasks) < 2:
        yield from (task() for task in tasks)
    elif workers is None:
        yield from _on_every_core(tasks)
    else:
        yield from _in_processes(tasks, workers, and_here=False)
