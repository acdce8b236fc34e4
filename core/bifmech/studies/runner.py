"""Runs long work in chunks: on every core or a Dask cluster, with progress, and resumable."""

import hashlib
import json
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError
from bifmech.files.output import replace_file, writing_to
from bifmech.version import __version__

Work: TypeAlias = Callable[..., Any]  # takes the scenario and a chunk's arguments; returns plain JSON data

_WORTH_WORKERS = 3.0  # seconds of work left; starting them takes about half of that


def _numbered(index: int, work: Work, scenario: Scenario, chunk: Sequence[Any]) -> tuple[int, Any]:
    return index, work(scenario, *chunk)


def _fingerprint(scenario: Scenario) -> bytes:
    """All that a result depends on besides its chunk: the scenario, this release, and the domain's own code."""
    module = Path(sys.modules[type(scenario.domain).__module__].__file__ or "")
    sources = sorted(module.parent.glob("*.py")) if (module.parent / "__init__.py").exists() else [module]
    code = b"".join(source.read_bytes() for source in sources if source.is_file())
    return hashlib.sha256(json.dumps([__version__, dict(scenario.raw)], default=str).encode() + code).digest()


@dataclass
class Runner:
    """Where chunks run. Chunks never depend on the number of workers, so neither do results.

    With `checkpoints`, each finished chunk is stored there under a digest of all its inputs.
    """

    workers: int | None = None  # None for every core
    scheduler: str | None = None
    checkpoints: Path | None = None
    progress: bool = True
    _stored: set[Path] = field(default_factory=set, repr=False)

    def map(self, label: str, work: Work, scenario: Scenario, chunks: Sequence[Sequence[Any]]) -> list[Any]:
        from rich.console import Console
        from rich.progress import Progress

        if self.workers is not None and self.workers < 1:
            raise InputError("must be at least 1", "workers")
        files, results = self._files(work, scenario, chunks), {}
        for index, file in enumerate(files):
            with suppress(FileNotFoundError, ValueError):
                results[index] = json.loads(file.read_bytes())
        console = Console(stderr=True, quiet=not self.progress)
        if results:
            console.print(f"{label}: going on from {len(results)} of {len(chunks)} finished chunks.")
        left = [(index, work, scenario, chunk) for index, chunk in enumerate(chunks) if index not in results]
        with Progress(console=console, transient=console.is_terminal, disable=len(left) < 2) as progress:
            bar = progress.add_task(label, total=len(chunks), completed=len(results))
            for index, result in self._on_cluster(left) if self.scheduler else self._here(left):
                results[index] = result
                if files:
                    replace_file(files[index], json.dumps(result).encode())
                progress.advance(bar)
        return [results[index] for index in range(len(chunks))]

    def _files(self, work: Work, scenario: Scenario, chunks: Sequence[Sequence[Any]]) -> list[Path]:
        if self.checkpoints is None:
            return []
        with writing_to(self.checkpoints):
            self.checkpoints.mkdir(parents=True, exist_ok=True)
        inputs = _fingerprint(scenario) + work.__name__.encode()
        files = [
            self.checkpoints / f"{hashlib.sha256(inputs + pickle.dumps(chunk)).hexdigest()[:32]}.json"
            for chunk in chunks
        ]
        self._stored.update(files)
        return files

    def _here(self, tasks: list[Any]) -> Iterator[tuple[int, Any]]:
        """Short work stays in this process, unless a number of workers was asked for."""
        done, began = 0, time.perf_counter()
        while done < len(tasks) and self.workers in (None, 1):
            yield _numbered(*tasks[done])
            done += 1
            if done == 1:  # the first chunk also loads the kernels, so it says little about the rest
                began = time.perf_counter()
            elif (
                self.workers is None
                and (time.perf_counter() - began) / (done - 1) * (len(tasks) - done) > _WORTH_WORKERS
            ):
                break
        if done < len(tasks):
            from joblib import Parallel, delayed

            parallel = Parallel(self.workers or -1, return_as="generator_unordered", batch_size=1)
            yield from parallel(delayed(_numbered)(*task) for task in tasks[done:])

    def _on_cluster(self, tasks: list[Any]) -> Iterator[tuple[int, Any]]:
        try:
            from distributed import Client, as_completed
        except ImportError:
            raise InputError(
                "needs Dask; install bifmech with its extra, as in pip install '.[cluster]'", "scheduler"
            ) from None
        try:
            client = Client(self.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {self.scheduler} ({error}); check the address", "scheduler"
            ) from None
        with client:
            # Pickled here, so that only the workers rebuild the scenario and need its plugin.
            futures = [client.submit(_unpickled, pickle.dumps(task), pure=False) for task in tasks]
            for future in as_completed(futures, loop=client.loop):
                yield future.result()

    def forget(self) -> None:
        """Delete this run's checkpoints, once its results are safe."""
        for file in self._stored:
            file.unlink(missing_ok=True)
        if self.checkpoints:
            with suppress(OSError):  # another run's are still there
                self.checkpoints.rmdir()


def _unpickled(task: bytes) -> tuple[int, Any]:
    return _numbered(*pickle.loads(task))
