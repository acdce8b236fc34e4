"""Writes a folder of results whole or not at all, and only over what bifmech itself wrote there."""

import csv
import hashlib
import io
import json
import math
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, is_dataclass
from decimal import Decimal
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import TypeAlias

from bifmech.errors import InputError

MANIFEST = ".bifmech-files.json"

Manifest: TypeAlias = dict[str, dict[str, list[str]]]  # for each job that wrote here, its files and their digests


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


def json_data(value: object) -> object:
    """Any value as JSON can hold it: NaN and infinities become null, and what has no JSON form becomes its text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal) or (isinstance(value, Real) and not isinstance(value, Integral)):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {_json_key(name): json_data(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [json_data(item) for item in value]
    if isinstance(value, set | frozenset):
        return json_data(sorted(value, key=str))  # so that the same run gives the same bytes
    if hasattr(type(value), "tolist") and not hasattr(value, "units"):  # NumPy's and pandas'; a quantity keeps its unit
        return json_data(value.tolist())  # type: ignore[attr-defined]
    if hasattr(type(value), "to_dict"):  # a DataFrame, or one of bifmech's results
        return json_data(value.to_dict())  # type: ignore[attr-defined]
    if is_dataclass(value) and not isinstance(value, type):
        return json_data(asdict(value))
    return str(value)


def _json_key(name: object) -> str:
    return json.dumps(name) if name is None or isinstance(name, int | float) else str(name)


def json_text(value: object) -> str:
    return json.dumps(json_data(value), indent=2) + "\n"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and requests to terminate back until the block ends. Only the main thread receives them."""
    held: list[int] = []
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                previous = signal.signal(number, lambda received, _: held.append(received))
                handlers.callback(signal.signal, number, previous)
        yield
    if held:
        signal.raise_signal(held[0])


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot be written ({error.strerror}); choose another place with -o", file=str(path)
        ) from None


@contextmanager
def _replacing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        locked = "close it in any program that has it open, such as Excel, or check its permissions, and run again"
        fix = locked if isinstance(error, PermissionError) else "check the disk, and run again"
        raise InputError(
            f"cannot be replaced ({error.strerror}), so nothing was changed; {fix}", file=str(path)
        ) from None


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part. The file keeps its permissions."""
    with _replacing(path), tempfile.TemporaryDirectory(dir=path.parent, prefix=".bifmech-") as staging:
        staged = Path(staging, path.name)
        staged.write_bytes(content)
        if path.exists():
            shutil.copymode(path, staged)
        staged.replace(path)


def _manifest(folder: Path) -> Manifest:
    try:
        jobs = json.loads((folder / MANIFEST).read_bytes())
        return {job: {name: list(digests) for name, digests in files.items()} for job, files in jobs.items()}
    except (FileNotFoundError, ValueError, AttributeError, TypeError):
        return {}  # then no file counts as ours, which is the safe side


def _is_ours(folder: Path, name: str, jobs: Manifest) -> bool:
    """Whether bifmech wrote this file, and nobody has edited it since."""
    path = folder / name
    if path.is_symlink() or not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
        return False
    with _replacing(path):
        digest = _digest(path.read_bytes())
    return any(digest in files.get(name, ()) for files in jobs.values())


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    source.replace(target)
    undo.callback(shutil.move, target, source)


def _swap(folder: Path, staging: Path, old: Sequence[str], new: Mapping[str, Path], manifest: Manifest) -> None:
    """Move the old files out and the staged ones in; if any move fails, all are taken back.

    `manifest` covers both versions, so a kill in between blocks no later run. As every old file leaves before the
    first new one comes, not even a kill leaves the two side by side.
    """
    with ExitStack() as undo:
        record = folder / MANIFEST
        restore = partial(replace_file, record, record.read_bytes()) if record.exists() else record.unlink
        replace_file(record, json_text(manifest).encode())
        undo.callback(restore)
        for index, name in enumerate(old):
            with _replacing(folder / name):
                _move(folder / name, staging / f"old-{index}", undo)
        for name, staged in new.items():
            with _replacing(folder / name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                _move(staged, folder / name, undo)
        undo.pop_all()


def write_folder(folder: Path, job: str, files: Mapping[str, str | bytes]) -> Path:
    """Replace the output of `job` in the folder: all of it or, if one file cannot be replaced, none."""
    contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        jobs = _manifest(folder)
        earlier = jobs.get(job, {})
        old = [name for name in {**earlier, **contents} if _is_ours(folder, name, jobs)]
        for name in contents:
            if os.path.lexists(folder / name) and name not in old:
                fix = "move it, or choose another folder with -o"
                raise InputError(f"was not written by bifmech, or was edited since; {fix}", file=str(folder / name))

        written = {name: [_digest(content)] for name, content in contents.items()}
        both = {name: earlier.get(name, []) + written.get(name, []) for name in {**earlier, **written}}
        after = {other: {name: done[name] for name in done if name not in written} for other, done in jobs.items()}
        after[job] = written
        contents[MANIFEST] = json_text({other: done for other, done in after.items() if done}).encode()  # moves last

        prefix = f".bifmech-staging-{job}-"
        for abandoned in folder.glob(f"{prefix}*"):  # by a run that was killed
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=prefix, ignore_cleanup_errors=True) as staging:
            staged = {name: Path(staging, f"new-{index}") for index, name in enumerate(contents)}
            for name, content in contents.items():
                staged[name].write_bytes(content)
            with _uninterrupted():
                _swap(folder, Path(staging), old, staged, jobs | {job: both})
    return folder
