"""Compiles a record's routines with LLVM, and keeps their machine code under a digest of all that goes into it."""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numba
from llvmlite import binding, ir
from numba.extending import intrinsic

from bifmech.errors import InputError
from bifmech.kernels.compiling import say_compiling, source_stamp
from bifmech.kernels.lanes import Rows
from bifmech.kernels.record import MAX_OPERATIONS, Record
from bifmech.kernels.taylor import slopes, taylor_steps

_ROUTINE = ir.FunctionType(ir.VoidType(), [ir.DoubleType().as_pointer()])
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LLVM = Lock()  # it may not be used from two threads at once


class Routines(NamedTuple):
    """The addresses of the routines in `taylor`. They are valid for as long as `engine` lives."""

    taylor_steps: int
    slopes: int
    engine: Any


@intrinsic  # type: ignore[untyped-decorator]
def call(typing_context: Any, address: Any, work: Any) -> Any:
    """In compiled code, `call(address, work)` runs one of the routines."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[1])(context, builder, arguments[1]).data
        builder.call(builder.inttoptr(arguments[0], _ROUTINE.as_pointer()), [data])
        return context.get_dummy_value()

    return numba.void(address, work), generate


@cache
def _processor() -> tuple[str, str]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


def _target_machine() -> Any:
    name, features = _processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=2, jit=True)


def _compile(record: Record, varies: tuple[bool, ...], order: int) -> bytes:
    say_compiling()
    module = ir.Module()
    for name, routine in {"taylor_steps": partial(taylor_steps, order=order), "slopes": partial(slopes)}.items():
        function = ir.Function(module, _ROUTINE, name)
        builder = ir.IRBuilder(function.append_basic_block())
        routine(record, varies, Rows(builder, function.args[0]))
        builder.ret_void()
    module.triple = binding.get_process_triple()
    return bytes(_target_machine().emit_object(binding.parse_assembly(str(module))))


def _cache_file(record: Record, varies: tuple[bool, ...], order: int) -> Path:
    from platformdirs import user_cache_path

    made_from = repr((source_stamp(Path(__file__)), _processor(), record, varies, order))
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("bifmech"), "kernels")
    return folder / hashlib.sha256(made_from.encode()).hexdigest()[:40]


def _machine_code(record: Record, varies: tuple[bool, ...], order: int) -> bytes:
    """A cached file starts with its checksum, since running a damaged one would crash."""
    file = _cache_file(record, varies, order)
    with suppress(OSError):
        stored = file.read_bytes()
        if hashlib.sha256(code := stored[_CHECKSUM_BYTES:]).digest() == stored[:_CHECKSUM_BYTES]:
            return code
    code = _compile(record, varies, order)
    with suppress(OSError):  # that costs only the next run's time
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as staged:
            staged.write(hashlib.sha256(code).digest() + code)
        Path(staged.name).replace(file)
    return code


@lru_cache(maxsize=64)
def routines(record: Record, varies: tuple[bool, ...], order: int) -> Routines:
    """`varies` says which coefficients are polynomials in time; it is empty if none is. `order` is the series'."""
    if len(record.operations) > MAX_OPERATIONS:
        raise InputError(
            f"the dynamics take {len(record.operations):,} operations, which is over the limit of "
            f"{MAX_OPERATIONS:,}; use fewer populations or actions"
        )
    with _LLVM:
        code = _machine_code(record, varies, order)
        engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target_machine())
        engine.add_object_file(binding.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return Routines(engine.get_function_address("taylor_steps"), engine.get_function_address("slopes"), engine)
