"""Runs long work in chunks: on every core or a Dask cluster, with progress, and resumable."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError
from bifmech.progress import Pacer, told_to
from bifmech.studies.checkpoints import agree, chunk_files, keep, kept_results, spot_checks
from bifmech.studies.cluster import run_on_cluster
from bifmech.studies.workers import Task, WorkersLostError, run_here

Work: TypeAlias = Callable[..., Any]  # takes the scenario and a chunk's arguments; returns plain JSON data

_CHECK_SECONDS = 10.0  # no further kept chunk is run again after this, or a few long ones would be kept for nothing
_KEPT = "Finished chunks are kept, and the same command goes on from them."


def _numbered(index: int, work: Work, scenario: Scenario, chunk: Sequence[Any]) -> tuple[int, Any]:
    return index, work(scenario, *chunk)


@dataclass
class Runner:
    """Where chunks run. Chunks never depend on the number of workers, so neither do results.

    With `checkpoints`, each finished chunk is stored in that folder, and a later run goes on from them if a spot
    check finds that they still hold.

    Attributes:
        workers: How many processes run chunks; None for one a core, this one among them.
        scheduler: The address of a Dask scheduler, to run them on its cluster instead.
        checkpoints: The folder for finished chunks; None to keep none.
        progress: Whether to show progress on standard error.

    Example:
        >>> import bifmech
        >>> def total(scenario, first, last):
        ...     return sum(range(first, last))
        >>> runner = Runner(workers=1, progress=False)
        >>> runner.map("Adding", total, bifmech.load("tax-two-sectors").scenario, [(0, 5), (5, 10)])
        [10, 35]
    """

    workers: int | None = None
    scheduler: str | None = None
    checkpoints: Path | None = None
    progress: bool = True
    _stored: set[Path] = field(default_factory=set, repr=False)
    _outdated: bool = field(default=False, repr=False)  # once one stage of a study is, so are its later stages

    def map(self, label: str, work: Work, scenario: Scenario, chunks: Sequence[Sequence[Any]]) -> list[Any]:
        """Run `work(scenario, *chunk)` for each chunk; see the class's example.

        Args:
            label: What the progress bar and messages call the work.
            work: A function that can be pickled and returns plain JSON data.
            scenario: Passed to every call.
            chunks: The further arguments of each call.

        Returns:
            The results, in the order of the chunks.
        """
        if self.workers is not None and self.workers < 1:
            raise InputError("must be at least 1", "workers")
        tasks = [partial(_numbered, index, work, scenario, chunk) for index, chunk in enumerate(chunks)]
        files = chunk_files(self.checkpoints, work.__name__, scenario, chunks) if self.checkpoints else []
        is_repeat = bool(files) and self._stored.issuperset(files)
        self._stored.update(files)
        try:
            with told_to(None):
                results = self._resume(label, tasks, files)
            if results and not is_repeat:
                self._say(f"{label}: going on from {len(results)} of {len(tasks)} finished chunks.")
            left = [task for index, task in enumerate(tasks) if index not in results]
            with self._shown(label, len(results), len(tasks)) as show, closing(self._run(left)) as finished:
                for index, result in finished:
                    results[index] = result
                    if files:
                        keep(files[index], result)
                    show(len(results))
        except WorkersLostError as error:
            raise InputError(f"{label} stopped: {error}. {_KEPT}" if files else f"{label} stopped: {error}") from None
        except KeyboardInterrupt:
            if files:
                self._say(f"{label} stopped. {_KEPT}")
            raise
        return [results[index] for index in range(len(tasks))]

    @contextmanager
    def _shown(self, label: str, done: int, total: int) -> Iterator[Callable[[int], None]]:
        """Gives the function to call with the number of finished chunks. A lone chunk tells of its own progress."""
        from rich.progress import Progress

        console = self._console
        has_bar = total - done > 1
        display = Progress(console=console, transient=console.is_terminal, disable=not has_bar)
        bar = display.add_task(label, total=total, completed=done)
        log = Pacer(self._say)

        def show(finished: int) -> None:
            display.update(bar, completed=finished)
            if not console.is_terminal:  # a log gets the bar only when it is full
                log.offer("{}: {:,} of {:,} chunks finished", label, finished, total)

        with display, told_to(None if has_bar else self._say):
            yield show

    @property
    def _console(self) -> Any:
        from rich.console import Console

        return Console(stderr=True, quiet=not self.progress)

    def _say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def _run(self, tasks: Sequence[Task]) -> Generator[tuple[int, Any], None, None]:
        if self.scheduler and tasks:
            return run_on_cluster(tasks, self.scheduler, self._say)
        return run_here(tasks, self.workers)

    def _resume(self, label: str, tasks: Sequence[Task], files: Sequence[Path]) -> dict[int, Any]:
        """The kept results by chunk number, or none if any that is run again comes out differently."""
        kept = kept_results(files)
        if not kept:
            return {}
        if not self._outdated:
            self._outdated = not self._still_hold(kept, tasks)
        if self._outdated:
            self._say(f"{label}: starting afresh, as a plugin or its data changed since the last run.")
            for index in kept:  # all now, or a second stop would leave old chunks among new ones
                files[index].unlink()
            return {}
        return kept

    def _still_hold(self, kept: Mapping[int, Any], tasks: Sequence[Task]) -> bool:
        began = time.monotonic()
        with closing(self._run([tasks[index] for index in spot_checks(list(kept))])) as again:
            for index, result in again:
                if not agree(kept[index], result):
                    return False
                if time.monotonic() - began > _CHECK_SECONDS:
                    break
        return True

    def forget(self) -> None:
        """Delete this run's checkpoints, once its results are safe."""
        for file in self._stored:
            file.unlink(missing_ok=True)
        self._outdated = False
        if self.checkpoints:
            with suppress(OSError):  # another run's are still there
                self.checkpoints.rmdir()
