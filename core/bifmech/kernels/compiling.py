"""Compiles functions with numba, and keeps their machine code for as long as the source that made it is unchanged.

numba's own cache watches only the file of the compiled function, and fails on a damaged file. It has no public way to
change either, so its cache classes are extended here.
"""

import hashlib
import inspect
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import numba
import numpy as np
from numba.core import caching, event
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.typing import Signature
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., object])

_PACKAGE = Path(__file__).parents[1]
# Searching the text is far quicker than parsing it. ruff bans the relative imports that this would miss.
_IMPORT = re.compile(rb"\n *(?:from|import) bifmech([\w.]*)")


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """A file's hash, and the files of this package that it imports. Importing from a folder counts all of it."""
    source = file.read_bytes()
    imported: list[Path] = []
    for module in _IMPORT.findall(b"\n" + source):
        imported += _files(module.decode())
    return hashlib.sha256(source).digest(), imported


@cache
def _files(module: str) -> list[Path]:
    path = _PACKAGE.joinpath(*module.split("."))
    return list(path.rglob("*.py")) if path.is_dir() else list(filter(Path.is_file, [path.with_suffix(".py")]))


@cache
def source_stamp(file: Path) -> str:
    """A hash of all that can go into a file's kernels: the file, what it imports at any depth, and the compiler."""
    hashes: dict[Path, bytes] = {}
    waiting = [file]
    while waiting:
        source = waiting.pop()
        if source not in hashes:
            hashes[source], imported = _read(source)
            waiting += imported
    versions = f"{numba.__version__} {llvmlite.__version__} {np.__version__}"
    return hashlib.sha256(b"".join(sorted(hashes.values())) + versions.encode()).hexdigest()


class _CacheFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """A file that is damaged or stale counts as missing, so numba compiles again and writes over it."""

    def _load_index(self) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            return super()._load_index()
        return {}

    def load(self, key: Any) -> Any:
        with suppress(Exception):
            made_for, code = super().load(key)
            if made_for == (self._source_stamp, key):
                return code
        return None

    def save(self, key: Any, code: Any) -> None:
        # numba writes the index first, so after an interruption a new index can point at old code.
        made_for = (self._source_stamp, key)
        with suppress(OSError):  # a full disk costs only the next run's time
            super().save(key, (made_for, code))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = source_stamp(Path(inspect.getfile(function)))
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, stamp)


def _keep_code(kernel: Dispatcher | CFunc, function: Callable[..., object]) -> None:
    with suppress(RuntimeError):  # neither folder can be written to
        kernel._cache = _Cache(function)


def compiled(function: Callable[..., Any], *, makes_arrays: bool = True) -> Any:
    """Compile on first use. The cache is beside the source or, if that is read-only, in the user's cache folder."""
    kernel = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=makes_arrays)
    _keep_code(kernel, function)
    return kernel


def in_place(function: Callable[..., Any]) -> Any:
    """As `compiled`, for a kernel that makes no arrays. With no reference counts, it compiles and runs faster."""
    return compiled(function, makes_arrays=False)


def by_address(function: Callable[..., object], signature: Signature) -> CFunc:
    """A kernel that others call through its `address`, which is None until its `compile()` is called.

    numba optimises a function again inside each caller that names it, which takes seconds for a large one.
    """
    kernel = CFunc(function, (signature.args, signature.return_type), locals={}, options={"error_model": "numpy"})
    _keep_code(kernel, function)
    return kernel


def inner(function: _Function) -> _Function:
    """A part of a kernel that makes no arrays. With no reference counts or wrappers, it compiles faster.

    It is cached with the kernels that call it. Called from Python, it runs as plain Python.
    """
    register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function)
    return function


def inlined(function: _Function) -> _Function:
    """As `inner`, for a few lines that run so often that calling them would cost more than they do."""
    register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, forceinline=True)(function)
    return function


@cache
def say_compiling() -> None:
    """Once in a process."""
    logging.getLogger("bifmech").warning("Compiling the numerical kernels; later runs reuse them.")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("bifmech"):
            say_compiling()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
