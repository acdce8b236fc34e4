"""Writes a folder of results whole or not at all, and only over what bifmech itself wrote there."""

import csv
import hashlib
import io
import json
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from bifmech.errors import InputError

MANIFEST = ".bifmech-files.json"


def as_text_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return "" if value != value else value


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text_cell, columns))
    writer.writerows(map(as_text_cell, row) for row in rows)
    return text.getvalue()


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False, default=lambda array: array.tolist()) + "\n"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends. Only the main thread receives it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if held:
        raise KeyboardInterrupt


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot be written ({error.strerror}); choose another place with -o", file=str(path)
        ) from None


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    with writing_to(path), tempfile.TemporaryDirectory(dir=path.parent, prefix=".bifmech-") as staging:
        (Path(staging) / path.name).write_bytes(content)
        (Path(staging) / path.name).replace(path)


def _manifest(folder: Path) -> dict[str, dict[str, list[str]]]:
    """For each job that wrote here, its files and their digests."""
    try:
        jobs = json.loads((folder / MANIFEST).read_bytes())
        return {job: {name: list(digests) for name, digests in files.items()} for job, files in jobs.items()}
    except (FileNotFoundError, ValueError, AttributeError, TypeError):
        return {}  # then no file counts as ours, which is the safe side


def write_folder(folder: Path, job: str, files: Mapping[str, str | bytes]) -> Path:
    """Replace the output of `job` in the folder. Every file is complete on disk before the first one is moved in."""
    contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        jobs = _manifest(folder)

        def ours(name: str) -> bool:
            path = folder / name
            if path.is_symlink() or not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
                return False
            return _digest(path.read_bytes()) in (digest for done in jobs.values() for digest in done.get(name, ()))

        for name in contents:
            if ((folder / name).exists() or (folder / name).is_symlink()) and not ours(name):
                fix = "move it, or choose another folder with -o"
                raise InputError(f"was not written by bifmech, or was edited since; {fix}", file=str(folder / name))
        stale = [name for name in jobs.get(job, {}) if name not in contents and ours(name)]
        written = {name: [_digest(content)] for name, content in contents.items()}
        with tempfile.TemporaryDirectory(dir=folder, prefix=".bifmech-") as staging:
            for index, (name, content) in enumerate(contents.items()):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (Path(staging) / str(index)).write_bytes(content)
            with _uninterrupted():
                # Both versions count as ours until all have moved, so a kill in between blocks no later run.
                replace_file(folder / MANIFEST, json_text({**jobs, f"{job} (being written)": written}).encode())
                for index, name in enumerate(contents):
                    (Path(staging) / str(index)).replace(folder / name)
                for name in stale:
                    (folder / name).unlink()
                kept = {other: {n: d for n, d in done.items() if n not in written} for other, done in jobs.items()}
                replace_file(
                    folder / MANIFEST, json_text({n: d for n, d in (kept | {job: written}).items() if d}).encode()
                )
    return folder
