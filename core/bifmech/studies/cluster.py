"""Runs tasks on a Dask cluster, and notices when the cluster can no longer finish them."""

import logging
import pickle
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from bifmech.errors import InputError
from bifmech.studies.workers import Task, WorkersLostError

_ANSWER_SECONDS = 10.0  # a scheduler that is silent for longer counts as gone
_WORKER_SECONDS = 30.0  # time enough for Dask to restart a worker that died
_POLL_SECONDS = 0.1  # short beside a chunk, and no load on the scheduler


def _unpickle_and_run(task: bytes) -> Any:
    return pickle.loads(task)()


@contextmanager
def _without_dasks_log() -> Iterator[None]:
    """Dask logs a traceback for each lost connection, which would bury the one message that matters."""
    with ExitStack() as levels:
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):  # each has a level of its own
            levels.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


def _await_result(client: Any, finished: Any, say: Callable[[str], None]) -> None:
    """Wait for a finished task, for as long as there is a worker to finish one."""
    deadline = None
    while not finished.has_ready():
        if client.status != "running":
            raise ConnectionError
        if client.nthreads(callback_timeout=_ANSWER_SECONDS):
            deadline = None
        elif deadline is None:
            say(f"The cluster has no worker; waiting up to {_WORKER_SECONDS:g} s for one.")
            deadline = time.monotonic() + _WORKER_SECONDS
        elif time.monotonic() > deadline:
            raise WorkersLostError("the Dask cluster has no worker; start one")
        time.sleep(_POLL_SECONDS)


def run_on_cluster(tasks: Sequence[Task], address: str, say: Callable[[str], None]) -> Generator[Any, None, None]:
    """Results as they finish."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError(
            "needs Dask; install bifmech with its extra, as in pip install '.[cluster]'", "scheduler"
        ) from None
    with _without_dasks_log():
        try:
            client = Client(address, timeout=_ANSWER_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address} ({error}); check the address", "scheduler"
            ) from None
        try:
            # Pickled here, so that only the workers rebuild the scenario and need its plugin.
            futures = client.map(_unpickle_and_run, [pickle.dumps(task) for task in tasks], pure=False)
            finished = as_completed(futures, loop=client.loop)
            for _ in futures:
                _await_result(client, finished, say)
                yield next(finished).result(timeout=_ANSWER_SECONDS)
        except KilledWorker:
            raise WorkersLostError("each Dask worker that took one chunk died; see the workers' logs") from None
        except (OSError, CancelledError):
            raise WorkersLostError(f"the Dask scheduler at {address} stopped answering; start it again") from None
        finally:
            with suppress(TimeoutError):  # a scheduler that hangs does not answer a goodbye either
                client.close()
